-- Coroutines: a pipeline of generators, and many short-lived tasks.
local function range(count)
  return coroutine.wrap(function()
    for n = 1, count do coroutine.yield(n) end
  end)
end

local function filter(source, keep)
  return coroutine.wrap(function()
    for value in source do
      if keep(value) then coroutine.yield(value) end
    end
  end)
end

local function task(start)
  return start + coroutine.yield(start) + coroutine.yield(start + 1)
end

function benchmark(size)
  local total = 0
  for value in filter(range(size), function(n) return n % 3 ~= 0 end) do total = total + value end
  for n = 1, math.floor(size / 20) do
    local thread = coroutine.create(task)
    while coroutine.status(thread) ~= "dead" do
      local _, value = coroutine.resume(thread, n)
      total = total + value
    end
  end
  return total
end
