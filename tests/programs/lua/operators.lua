-- Every operator, compiled for one pair of types, then given every other pair: signs, zeros,
-- limits, infinities, strings and metamethods. Constant operands are folded separately.
local min, max, inf = math.mininteger, math.maxinteger, math.huge
local object = setmetatable({}, {
  __add = function() return "add" end, __mod = function() return "mod" end,
  __shl = function() return "shl" end, __unm = function() return "unm" end,
  __lt = function() return 1 end, __le = function() end, __concat = function() return "concat" end,
})
local values = { 0, 1, -1, 7, -7, 64, min, max, 0.0, -0.0, 2.5, -2.5, 3.0, 2.0 ^ 53, 2.0 ^ 63, inf, -inf,
  0 / 0, (1 << 53) + 1, "3", "x", false, object }

local function show(ok, value)
  if not ok then return value end
  if value ~= value then return "nan" end
  return math.type(value) == "float" and ("%a"):format(value) or tostring(value):gsub("%-nan", "nan")
end

local function digest(expression, warm_left, warm_right)
  local f = load("local a, b = ... return " .. expression, "=case")
  for _ = 1, 60 do f(warm_left, warm_right) end
  local hash = 0
  for _, a in ipairs(values) do
    for _, b in ipairs(expression:find("b") and values or { 0 }) do
      local text = show(pcall(f, a, b))
      for i = 1, #text do hash = (hash * 31 + text:byte(i)) % 1000000007 end
    end
  end
  return hash
end

for operator in ("+ - * / // % ^ & | ~ << >> < <= > >= == ~= .."):gmatch("%S+") do
  local expression = "a " .. operator .. " b"
  print(expression, digest(expression, 9, 4), digest(expression, 9.0, 4))
end
for _, expression in ipairs { "-a", "~a", "not a", "a // 8", "a % 8", "a // -3", "a % -3", "a // 7", "a % 7",
  "a // -1", "a % -1", "a + 0.0", "a - 0.0", "0.0 - a", "a * 0.0", "a * 1", "a + 0", "a - a", "a / 1", "a ^ 2",
  "a << 3", "a >> 70", "a >> -2", "a == a", "a < 2.5", "a == 3", "a == 'x'", "a ~= false" } do
  print(expression, digest(expression, 9), digest(expression, 9.0))
end

-- Without `__le`, `a <= b` asks `__lt` about `b < a`, and `b` first.
local asked
local function ranked(name, rank)
  return setmetatable({ rank = rank }, { __lt = function(a, b)
    asked = name
    if coroutine.isyieldable() then coroutine.yield "yielded" end
    return (tonumber(a) or a.rank) < (tonumber(b) or b.rank)
  end })
end
local low, high = ranked("low", 1), ranked("high", 2)
local function order(a, b) return a <= b, asked, a >= b, asked, a <= 1, a >= 2 end
for _ = 1, 60 do order(low, high) end
print(order(low, high))
print(order(high, high))
print(order(3, low))
local resume = coroutine.wrap(function() return high <= low end)
print(resume(), resume())
getmetatable(low).__le = function() asked = "le" end
print(order(low, high))
getmetatable(high).__lt = nil
print(pcall(order, high, 1))
