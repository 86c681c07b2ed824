-- A table is as weak as the `__mode` that its metatable has at the time of a collection.
local function size(t) local n = 0 for _ in pairs(t) do n = n + 1 end return n end
local function fill(t) for i = 1, 50 do t[{}] = i t[i] = {} t["k" .. i] = {} end return t end
local function report(what, t)
  collectgarbage()
  print(what, size(t))
end

local writers = {
  {"field", function(mt, mode) mt.__mode = mode end},
  {"index", function(mt, mode) local key = "__mode" mt[key] = mode end},
  {"rawset", function(mt, mode) rawset(mt, "__mode", mode) end},
  {"several", function(mt, mode) mt.x, mt.__mode = 1, mode end},
}
for _, writer in ipairs(writers) do
  local name, write = writer[1], writer[2]
  for _ = 1, 100 do write({}, "k") write({__mode = "v"}, nil) end
  -- A metatable that many tables have is kept in their shapes, and one of a kind is not.
  for _, users in ipairs {1, 3} do
    local mt, t = {}, nil
    for _ = 1, users do t = setmetatable({}, mt) end
    for _, mode in ipairs {"k", "v", false, "kv", "", "v", "none"} do
      for key in pairs(t) do t[key] = nil end
      collectgarbage "stop"
      fill(t)
      write(mt, mode ~= "none" and mode or nil)
      collectgarbage "restart"
      report(name .. " " .. users .. " " .. tostring(mode), t)
    end
  end
end

local Class = {}
local function new() return setmetatable({}, {__index = Class}) end
for _ = 1, 100 do new() end
local object = fill(new())
getmetatable(object).__mode = "v"
report("implied metatable", object)

local kept = fill(setmetatable({}, {__mode = "kv"}))
getmetatable(kept).__mode = nil
fill(kept)
for _ = 1, 20000 do local _ = {kept} end
print("strong in minor collections too", size(kept) >= 150)

print "fields that compiled code has read go too, and the others stay"
local module, stays = {}, {}
for i = 1, 60 do module["f" .. i] = {} end
module.stays, module.number = stays, 1
local source = "local m = ... local n = 0 "
for i = 1, 60 do source = source .. "if m.f" .. i .. " then n = n + 1 end " end
local count = load(source .. "m.number = m.number + 1 return n, m.stays")
for _ = 1, 100 do count(module) end
setmetatable(module, {__mode = "v"})
collectgarbage()
local n, found = count(module)
print(n < 10, found == stays, module.number)

print "a traversal meets each key once, whenever the table turns weak"
for _, way in ipairs {"pairs", "next"} do
  for moment = 1, 12, 2 do
    local mt, values, seen, step = {}, {}, {}, 0
    local t = setmetatable({1, 2, 3, 4, a = 5, b = 6, c = 7, d = 8}, mt)
    t[true], t[2.5], t[values], t[-1] = 9, 10, 11, 12
    local function visit(key, value)
      step, seen[value] = step + 1, (seen[value] or 0) + 1
      if step % 3 == 1 then t[key] = nil end
      if step == moment then mt.__mode = "kv" collectgarbage() end
      if step == moment + 2 then setmetatable(t, nil) end
    end
    if way == "pairs" then
      for key, value in pairs(t) do visit(key, value) end
    else
      local key, value = next(t)
      while key do visit(key, value) key, value = next(t, key) end
    end
    io.write(table.concat(seen), ":", size(t), " ")
  end
  print(way)
end

print "a program may wait for an entry to go"
local mt = {}
local weak = setmetatable({}, mt)
for i = 1, 50 do weak[i] = {} end
mt.__mode = "v"
while size(weak) > 25 do local _ = {} end

print "a metatable that turns weak lets go of its metamethods"
do
  local class, finalized = {}, 0
  class.__gc = function() finalized = finalized + 1 end
  class.__index = {kept = true}
  class.__len = function() return finalized + 7 end
  local objects = {}
  for i = 1, 100 do objects[i] = setmetatable({}, class) end
  local function probe()
    local found, length = 0, 0
    for _, object in ipairs(objects) do
      found, length = found + (object.kept and 1 or 0), length + #object
    end
    return found, length
  end
  print(probe())
  local index = class.__index
  setmetatable(class, {__mode = "v"})
  collectgarbage()
  print(class.__gc, class.__len, probe())
  index = nil
  collectgarbage()
  print(class.__index, probe())
  objects = nil
  collectgarbage()
  print(finalized)
end

print "and its tables see the metamethods that it gains afterwards"
do
  local class, objects, index = {}, {}, {late = 1}
  for i = 1, 100 do objects[i] = setmetatable({}, class) end
  local function sum()
    local total = 0
    for _, object in ipairs(objects) do total = total + (object.late or 0) end
    return total
  end
  print(sum())
  setmetatable(class, {__mode = "v"})
  class.__index = index
  print(sum(), index.late)
end

print "the same goes for the metatable of a type"
do
  local weak = setmetatable({__index = {kept = true}}, {__mode = "v"})
  local index = weak.__index
  debug.setmetatable(true, weak)
  print((true).kept, index.kept)
  index = nil
  collectgarbage()
  print(pcall(function() return (true).kept end) == false)
  debug.setmetatable(true, nil)
end
