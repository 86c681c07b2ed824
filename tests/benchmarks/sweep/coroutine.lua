--- coroutine.close: 1 x 240000, 150 x 10000
local function body() under(size, coroutine.yield) end
for i = 1, rounds do
  local thread = coroutine.create(body)
  coroutine.resume(thread)
  if coroutine.close(thread) then sum = sum + 1 end
end

--- coroutine.create: 1 x 700000, 20000 x 90000
local threads = {}
for i = 1, rounds do threads[(i - 1) % size + 1] = coroutine.create(key) end
sum = #threads

--- coroutine.create/abandoned: 1 x 270000, 150 x 11000
local function body() under(size, coroutine.yield) end
for i = 1, rounds do if coroutine.resume(coroutine.create(body)) then sum = sum + 1 end end

--- coroutine.isyieldable: 1 x 3000000, 150 x 4000000
coroutine.wrap(under)(size, function()
  for i = 1, rounds do if coroutine.isyieldable() then sum = sum + 1 end end
end)

--- coroutine.resume: 1 x 600000, 20000 x 500000
local function body(value) while true do value = coroutine.yield(value + 1) end end
local threads = list(size, function() return coroutine.create(body) end)
for i = 1, rounds do sum = sum + select(2, coroutine.resume(threads[i % size + 1], i)) end

--- coroutine.resume/failing: 1 x 150000, 150 x 8000
local function fail() error("failed") end
for i = 1, rounds do sum = sum + #select(2, coroutine.resume(coroutine.create(under), size, fail)) end

--- coroutine.resume/dead: 1 x 1400000
local thread = coroutine.create(key)
for i = 1, rounds do sum = sum + #select(2, coroutine.resume(thread, i)) end

--- coroutine.running: 1 x 4000000, 150 x 3000000
coroutine.wrap(under)(size, function()
  for i = 1, rounds do if coroutine.running() then sum = sum + 1 end end
end)

--- coroutine.status: 1 x 2100000, 1000 x 2100000
local threads = list(size, function() return coroutine.create(key) end)
for i = 1, rounds do sum = sum + #coroutine.status(threads[i % size + 1]) end

--- coroutine.wrap: 1 x 250000, 10000 x 70
local function count() for i = 1, size do coroutine.yield(i) end end
for i = 1, rounds do for value in coroutine.wrap(count) do sum = sum + value end end

--- coroutine.wrap/nested: 2 x 400000, 150 x 5000
local function relay(source) return coroutine.wrap(function() while true do coroutine.yield(source() + 1) end end) end
local last = function() return 0 end
for i = 1, size do last = relay(last) end
for i = 1, rounds do sum = sum + last() end

--- coroutine.yield: 2 x 500000, 200 x 60000
local values = list(size)
local produce = coroutine.wrap(function() while true do coroutine.yield(table.unpack(values)) end end)
for i = 1, rounds do sum = sum + select("#", produce()) end

--- coroutine.yield/deep: 2 x 700000, 150 x 500000
local function body() while true do coroutine.yield(1) end end
local threads = list(500, function() return coroutine.wrap(function() under(size, body) end) end)
for i = 1, rounds do sum = sum + threads[i % 500 + 1]() end

--- coroutine.yield/protected: 1 x 500000, 50 x 29000
local function nest(depth) if depth == 0 then coroutine.yield(1) else pcall(nest, depth - 1) end end
local produce = coroutine.wrap(function() while true do nest(size) end end)
for i = 1, rounds do sum = sum + produce() end
