-- A function whose compiled frame is large checks the stack before it makes it. It is called with a
-- poll pending, and on a coroutine's stack that has yet to grow.
local names, values = {}, {}
for i = 1, 150 do names[i], values[i] = "v" .. i, "list[" .. i .. "]" end
local wide = load(("local list, pause = ... local %s = %s pause() return %s")
  :format(table.concat(names, ", "), table.concat(values, ", "), table.concat(names, " + ")))
local list = {}
for i = 1, 150 do list[i] = i end

local function run()
  local sum = 0
  for i = 1, 100 do
    -- This string spends the collector's budget, and nothing polls between it and the call.
    sum = sum + wide(list, os.clock, i % 20 == 0 and ("x"):rep(1 << 23))
  end
  return sum
end
print(run(), coroutine.wrap(run)())
