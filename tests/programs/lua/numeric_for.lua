-- Numeric loops stop at the limits of integers, take floats late, and keep their own counter.
local min, max = math.mininteger, math.maxinteger
local function trips(...)
  local start, limit, step = ...
  local count, last = 0, "none"
  for value = start, limit, step do
    count, last = count + 1, value
    if count == 50 then break end
  end
  return count, last
end
local function upwards(start, limit)
  local sum = 0
  for value = start, limit do sum = sum + value end
  return sum
end
for i = 1, 300 do trips(i, i + 5, 2); upwards(i, i + 3) end
for _, case in ipairs {
  { max - 5, max, 2 }, { max, max, max }, { min + 3, min, -1 }, { min, max, max }, { max, min, min },
  { 1, 0, 1 }, { 0, 1, -1 }, { max - 1, 1e100, 1 }, { min + 1, -1e100, -1 }, { 1, -1e100, 1 }, { max, 1e100, -1 },
  { 1, 2.9, 1 }, { 3, 0.1, -1 }, { 1, 0 / 0, 1 }, { 0.5, 2, 0.5 }, { 2, 1, -0.25 }, { 1, 2, 0 }, { 1.0, 2, 0 },
  { 1, "3", 1 }, { {}, 2, 1 }, { 1, "x", 1 }, { 1, 2, false },
} do
  print(select(2, pcall(trips, table.unpack(case))))
end
print(upwards(max - 2, max), upwards(1.5, 3), upwards(5, 4))

local closures, seen = {}, 0
for i = 1, 300 do
  closures[i] = function() return i end
  i = i * 2
  seen = seen + 1
end
print(seen, closures[1](), closures[300]())
