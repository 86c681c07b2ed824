-- Lists of values pass both ways through a switch, also after the code has met only single ones.
local create, resume, yield = coroutine.create, coroutine.resume, coroutine.yield
local function echo(...) return echo(yield(...)) end
local function relay(thread, ...) return resume(thread, ...) end
local function call(wrapped, ...) return wrapped(...) end

local thread, wrapped, sum = create(echo), coroutine.wrap(echo), 0
for i = 1, 20000 do sum = sum + select(2, relay(thread, i)) + call(wrapped, i) end
print(sum)
for count = 0, 3 do
  print(relay(thread, table.unpack({ nil, false, "c" }, 1, count)))
  print(select("#", call(wrapped, table.unpack({}, 1, count))))
end

-- A switch that is refused passes nothing on to the next, and keeps nothing alive.
local weak = setmetatable({}, { __mode = "k" })
local function watched()
  local value = {}
  weak[value] = true
  return value
end
local dead = create(function() end)
print(relay(dead))
print(relay(dead, watched()))
print(relay(coroutine.running(), watched()))
print(relay(create(function() error("failed", 0) end), watched()))
print(pcall(resume))
print(pcall(call, coroutine.wrap(error), 7))
print(relay(create(function() return pcall(string.gsub, "a", "a", function() yield(watched()) end) end)))
print(pcall(yield, watched()))
collectgarbage()
print(next(weak), relay(thread))

-- While one thread is being closed it cannot yield, but another that it resumes can.
local closing = create(function()
  local _ <close> = setmetatable({}, { __close = function()
    print(relay(thread, "inner"))
    print(pcall(yield))
  end })
  yield()
end)
relay(closing)
print(coroutine.close(closing))

-- More coroutines than there are stacks keep their own locals, at equal and at unequal depths.
local function count_from(total, depth)
  if depth > 0 then return (count_from(total, depth - 1)) end
  while true do total = total + yield(total) end
end
local ring = {}
for i = 1, 400 do
  ring[i] = coroutine.wrap(count_from)
  ring[i](i * 1000, i % 7 == 0 and 2 or 0)
end
for round = 1, 60 do
  for i, step in ipairs(ring) do assert(step(i) == i * (1000 + round)) end
end
print(ring[400](0))
