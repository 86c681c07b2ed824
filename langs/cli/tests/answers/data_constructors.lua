-- A constructor gives the same table whether it is built from nodes or as data.

local function show(value)
  if type(value) ~= "table" then return string.format("%q", value) end
  local parts = {}
  for key, item in pairs(value) do parts[#parts + 1] = "[" .. show(key) .. "]=" .. show(item) end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

local calls
function note(value, ...)
  calls[#calls + 1] = tostring(value)
  return value, ...
end

local function run(source)
  calls = {}
  local ok, result = pcall(assert(load(source, "=data")))
  return (ok and show(result) or result) .. " " .. table.concat(calls, " ")
end

local function fields(count, pattern)
  local parts = {}
  for index = 1, count do parts[index] = pattern:gsub("#", index) end
  return table.concat(parts, ",")
end

-- The top level of a long chunk takes every constructor for data, and a function only large ones.
local padding = "--" .. ("x"):rep(5000) .. "\n"
local long = ("n"):rep(50)
for _, constructor in ipairs {
  [[{1, -2.5, "a\0b", true, false, 1 << 40, {}, {{3}}}]],
  [[{a = 1, b = {a = 2, b = {}}, ["c d"] = 3, e = nil}]],
  [[{a = 1, b = 2, a = 3}]],
  [[{self = 1, ["self"] = 2, _ENV = 3}]],
  [[{[1] = "key", "element", [3] = "c", [2] = "b", [2.0] = "float", [0] = 0, [true] = 1, [1.5] = 2}]],
  [[{"element", [1] = "key", nil, 3}]],
  [[{[1] = 1, [2] = 2, [4] = 4, [2] = nil}]],
  "{" .. long .. " = 1, a = 2, " .. long .. " = 3, b = 4}",
  [[{note(1), 2, {x = note(3, 4), {note(5), 6}}, y = note(nil), (note(7, 8))}]],
  [[{1, {2, note(3, 4)}, {[note(5)] = 6}, note(7, 8)}]],
  [[{1, note(2), {3, error("stop")}, note(4), 5}]],
  [[{1, {[nil] = 2}}]],
  [[{1, x = {y = missing.field}}]],
} do
  local as_nodes, as_data = run("\nreturn " .. constructor), run(padding .. "return " .. constructor)
  assert(as_nodes == as_data, as_data)
  print(as_data)
end

local function check(source, count, is_right)
  local make = assert(load("return function(k) return {" .. source .. "} end"))()
  local first, second = make(1), make(2)
  assert(first ~= second)
  for index = 1, count do assert(is_right(first, index, 1) and is_right(second, index, 2)) end
  local size = 0
  for _ in pairs(second) do size = size + 1 end
  print(size, #second)
  return make
end

check(fields(300, "#"), 300, function(t, i) return t[i] == i end)
check(fields(300, "#.5"), 300, function(t, i) return t[i] == i + 0.5 end)
check(fields(300, "[#] = #"), 300, function(t, i) return t[i] == i end)
check(fields(300, "[#000] = #"), 300, function(t, i) return t[i * 1000] == i end)
check(fields(300, "f# = #") .. ", f1 = 1, f300 = 300", 300, function(t, i) return t["f" .. i] == i end)
check(fields(1500, "{f# = #, g = 0}"), 1500, function(t, i) return t[i]["f" .. i] == i and t[i].g == 0 end)
local make = check(fields(40, "{id = #, k = k}"), 40, function(t, i, k) return t[i].id == i and t[i].k == k end)

-- Each run makes new tables, which may grow, also once the constructor is hot.
local sum = 0
for round = 1, 500 do
  local records = make(round)
  assert(records[7].extra == nil)
  records[7].extra, records[7].id = round, 0
  sum = sum + records[7].extra + records[8].id + records[40].k
end
print(sum)

-- A metatable that is data has its effect, and a value may yield.
local weak = setmetatable({{}}, load(padding .. "return {__mode = 'v', __name = 'cache'}")())
collectgarbage()
print(#weak, tostring(weak):match "^%a+")
local resume = coroutine.wrap(load(padding .. "return {1, {{}}, ({}), coroutine.yield(), {coroutine.yield(), 2}}"))
resume()
resume({"a"})
collectgarbage()
print(show(resume("b")))
