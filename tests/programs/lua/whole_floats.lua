-- Floats that are whole numbers take short cuts as divisors, keys, limits and text.
local function modulo(a, b) return a % b end
local function by_constants(a) return a % 68719476736.0, a % 139968, a % 0.5 end
local function set(t, key, value) t[key] = value end
local function get(t, key) return t[key] end
local function last(first, limit, step)
  local found
  for i = first, limit, step do found = i end
  return found
end

local list = { 1, 2, 3, 4 }
for i = 1, 20000 do
  local key = modulo(i + 0.0, 4.0) + 1
  set(list, key, get(list, key) + by_constants(i + 0.0) + last(1, key, 1))
end
print(table.concat(list, " "))

local function exactly(...)
  local texts = { ... }
  for i, x in ipairs(texts) do texts[i] = x ~= x and "nan" or string.format("%a", x) end
  return table.concat(texts, " ")
end
for _, a in ipairs { 0.0, -0.0, 6.0, -6.0, -7.5, 6 - 2^-50, -5e-324, 2^53 - 1, 1 - 2^53, 2^60, 1e300, 1 / 0 } do
  print(exactly(modulo(a, 3.0), modulo(a, -3.0), modulo(a, 0.1), modulo(a, 0.0), modulo(a, 1 / 0), by_constants(a)))
end

for _, key in ipairs { 2.0, 5.0, 0.0, -0.0, -1.0, 1.5, 100.0, 2^53, 2^63 } do
  local before = get(list, key)
  set(list, key, key)
  print(before, get(list, key), list[math.tointeger(key) or key])
end
print(get(list, 0 / 0), (pcall(set, list, 0 / 0, 1)))
local holed = setmetatable({ 1, nil, 3 }, { __newindex = function(_, key) print("new", key) end })
set(holed, 2.0, "b")
set(holed, 3.0, "c")
print(holed[2], holed[3])

print(last(1, 2.5, 1), last(1, -2.5, -1), last(1, 0.5, 1), last(1, 0 / 0, 1))
print(last(math.maxinteger - 1, 2^63, 1), last(math.mininteger + 1, -2^63, -1))
print(0.0, -0.0, -3.0, 99999999999999.0, 1e14, -1e15, 2^63, 1e14 - 0.5, -12.0 .. "")
