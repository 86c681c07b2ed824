-- Nodes that take several results, or open a loop without them, notice when those change.

local function give(count)
  if count == 0 then return end
  if count == 1 then return "a" end
  if count == 2 then return "a", "b" end
  if count == 3 then return "a", "b", "c" end
  return "a", "b", "c", "d"
end

local function take(count)
  local x, y, z = give(count)
  local same
  same, same = give(count)
  z, x = give(count)
  return table.concat({tostring(x), tostring(y), tostring(z), tostring(same)}, " ")
end

for _, count in ipairs {3, 2, 4, 1, 0, 3} do
  local taken
  for _ = 1, 60 do taken = take(count) end
  print(count, taken)
end

local function sum(pairs, ipairs, object)
  local total = 0
  for _, value in pairs(object) do total = total + value end
  for _, value in ipairs(object) do total = total + 100 * value end
  return total
end

local function report(title, ...)
  local ok, total
  for _ = 1, 60 do ok, total = pcall(sum, ...) end
  print(title, ok, total)
end

local closed = 0
local closer = setmetatable({}, {__close = function() closed = closed + 1 end})
local function closing(object) return next, object, nil, closer end

report("plain", pairs, ipairs, {1, 2, x = 3})
report("swapped", ipairs, pairs, {1, 2, x = 3})
report("__pairs", pairs, ipairs, setmetatable({1}, {__pairs = function() return next, {7} end}))
report("__index", pairs, ipairs, setmetatable({}, {__index = {4, 5}}))
report("closing", closing, closing, {1})
print(closed)
report("callable", setmetatable({}, {__call = function(_, it) return ipairs(it) end}), ipairs, {1, x = 2})
report("no table", pairs, ipairs, nil)
report("no function", nil, ipairs, {})
report("plain", pairs, ipairs, {1, 2, x = 3})
