-- A coroutine that dies, is abandoned or is closed inside builtins leaves every other as it was.
local function index(f) return setmetatable({}, {__index = f, __len = function() return 1 end}) end
local through = {
  function(f) string.gsub("a", "a", f) end,
  function(f) string.gsub("a", "a", index(f)) end,
  function(f) table.sort({1, 2}, f) end,
  function(f) tostring(setmetatable({}, {__tostring = f})) end,
  function(f) string.format("%s", setmetatable({}, {__tostring = f})) end,
  function(f) package.preload.m = f require "m" end,
  function(f) table.concat(index(f)) end,
  function(f) table.unpack(index(f)) end,
  function(f) table.insert(setmetatable({}, {__newindex = f}), 1) end,
  function(f) table.move(index(f), 1, 1, 1, {}) end,
  function(f) for _ in ipairs(index(f)) do end end,
  function(f) math.max(setmetatable({}, {__lt = f}), 1) end,
  function(f) os.time(index(f)) end,
  function(f) return "1" + setmetatable({}, {__add = f}) end,
}

local function nest(depth, enter, last)
  if depth == 0 then return last() end
  enter(function() return nest(depth - 1, enter, last) end)
end

-- How many callbacks can be nested from here.
local function room()
  local depth = 0
  local function deeper() depth = depth + 1 string.gsub("a", "a", deeper) end
  pcall(deeper)
  return depth
end

local function crash()
  for depth, enter in ipairs(through) do
    local thread = coroutine.create(nest)
    assert(not coroutine.resume(thread, depth % 3 + 1, enter, error))
    if depth % 4 == 0 then assert(not coroutine.close(thread)) end
    coroutine.wrap(function() pcall(pcall, coroutine.yield) end)()
  end
end

print("no builtin can be yielded across")
for _, enter in ipairs(through) do
  print(coroutine.resume(coroutine.create(enter), coroutine.yield))
end

print("the limit on nesting stays")
local before = room()
for _ = 1, 30 do crash() collectgarbage() end
print(room() == before)

print("a collection changes nothing for the thread that it interrupts")
for depth = 0, 3 do
  crash()
  print(coroutine.wrap(function()
    local could
    pcall(nest, depth, through[1], function()
      collectgarbage()
      could = coroutine.isyieldable()
    end)
    collectgarbage()
    coroutine.yield(could)
  end)())
end

print("nor for the count of protected calls")
local function protected(depth)
  if depth == 0 then crash() collectgarbage() return "reached" end
  return (select(2, pcall(protected, depth - 1)))
end
for _ = 1, 10 do assert(protected(150) == "reached") end

print("closing runs each handler once, and cannot yield")
local thread = coroutine.create(nest)
coroutine.resume(thread, 3, function(f)
  local _ <close> = setmetatable({}, {__close = function(_, e) print(e, coroutine.isyieldable()) end})
  string.gsub("a", "a", f)
end, function() error("deep", 0) end)
string.gsub("a", "a", function() print(coroutine.close(thread)) end)
print(room() == before)

print("a thread that waits inside a builtin is not yieldable")
coroutine.wrap(function()
  local outer = coroutine.running()
  local function ask() print(coroutine.wrap(coroutine.isyieldable)(outer)) end
  ask()
  string.gsub("a", "a", ask)
end)()

print("a variable that an error leaves inside a builtin may yield, if the pcall could")
local function closer(name, after)
  return setmetatable({}, {__close = function(_, e)
    print(name, e, coroutine.isyieldable() and coroutine.yield(name))
    if after then after() end
  end})
end
local function fail_inside(name, after)
  string.gsub("a", "a", function()
    local _ <close> = closer(name .. " outer")
    table.sort({1, 2}, function()
      local _ <close> = closer(name .. " inner", after)
      error(name, 0)
    end)
  end)
end
for _, body in ipairs {
  function() print(pcall(fail_inside, "plain")) end,
  function() print(xpcall(fail_inside, string.upper, "first", function() fail_inside "second" end)) end,
  function() print(pcall(function() local _ <close> = closer "outside" fail_inside "mixed" end)) end,
  function() string.gsub("a", "a", function() print(pcall(fail_inside, "enclosed")) end) end,
  function() print(pcall(load, function() fail_inside "reader" end)) end,
} do
  local running = coroutine.create(body)
  repeat assert(coroutine.resume(running, "resumed")) until coroutine.status(running) == "dead"
end
thread = coroutine.create(pcall)
print(coroutine.resume(thread, fail_inside, "closed"))
print(coroutine.close(thread))
