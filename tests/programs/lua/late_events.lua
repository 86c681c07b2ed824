-- Every event is looked up when it happens, however hot the code and however it is cached.
local log
local function note(value) return function() log = value return value end end
local uses = {
  {"__index", function(o) return o.missing end},
  {"__index", function(o) return o[1] end},
  {"__newindex", function(o) o.missing = nil return log end},
  {"__newindex", function(o) o[1] = nil return log end},
  {"__call", function(o) return (o()) end},
  {"__close", function(o) do local _ <close> = o end return log end},
  {"__tostring", function(o) return (tostring(o):gsub(": .*", "")) end},
  {"__pairs", function(o) return pairs(o) == next or log end},
  {"__len", function(o) return #o end},
  {"__concat", function(o) return o .. "" end},
  {"__eq", function(o) return o == {} and log end},
  {"__lt", function(o) return o < 1 and log end},
  {"__le", function(o) return o <= 1 and log end},
  {"__add", function(o) return o + 1 end},
  {"__unm", function(o) return -o end},
  {"__band", function(o) return o & 1 end},
  {"__name", function(o) return (tostring(o):gsub(": .*", "")) end, true},
  {"__name", function(o) return select(2, pcall(math.abs, o)):match "got (%a+)" end, true},
  {"__metatable", function(o) local mt = getmetatable(o) return type(mt) == "string" and mt end, true},
  {"__metatable", function(o) return (pcall(setmetatable, o, debug.getmetatable(o))) end, true},
}
local Class = {}
local makers = {
  function() return setmetatable({}, {}) end,
  function() local mt = {} setmetatable({}, mt) return setmetatable({}, mt) end,
  function() return setmetatable({}, {__index = Class}) end,
}
for _, use in ipairs(uses) do
  local event, run, is_value = table.unpack(use)
  io.write(event)
  for _, make in ipairs(makers) do
    local object = make()
    for _, handler in ipairs {false, "first", "second", false} do
      local ok, result
      for round = 1, 25 do
        if round == 2 then
          debug.getmetatable(object)[event] = handler and (is_value and handler or note(handler)) or nil
        end
        log = nil
        ok, result = pcall(run, object)
      end
      io.write(" ", ok and tostring(result) or "error")
    end
  end
  print()
end

-- An object is marked for finalisation when it gets its metatable, and `__gc` is read at its death.
for _, case in ipairs {{false, "late"}, {"early", "late"}, {"early", false}} do
  local counts, mt = {early = 0, late = 0}, {}
  local function counter(name) return name and function() counts[name] = counts[name] + 1 end or nil end
  local function make() local all = {} for i = 1, 100 do all[i] = setmetatable({}, mt) end return all end
  mt.__gc = counter(case[1])
  local all = make()
  mt.__gc = counter(case[2])
  for i = 1, 100 do all[i] = nil end
  collectgarbage()
  print(case[1], case[2], counts.early > 50, counts.late > 50)
end

local closed, files = 0, getmetatable(io.stdout)
local usual = files.__gc
files.__gc = function(file) closed = closed + 1 usual(file) end
for _ = 1, 20 do io.tmpfile() end
collectgarbage()
print("files use a new __gc", closed > 10)
