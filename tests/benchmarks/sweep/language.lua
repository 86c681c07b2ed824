--- operator/integer: 1 x 2500000, 300 x 26000
local run = load("local x = ... " .. copies(size, "x = (x * 3 + # - x // 7) % 1009") .. " return x")
for i = 1, rounds do sum = sum + run(i) end

--- operator/float: 1 x 1200000, 300 x 9000
local run = load("local x = ... " .. copies(size, "x = -x * 0.5 + # / 3 - x % 2.5 // 1") .. " return x")
for i = 1, rounds do sum = sum + run(i + 0.5) end

--- operator/power: 2 x 11000000, 40 x 4000000
for i = 1, rounds do sum = sum + (i / rounds) ^ size end

--- operator/mixed: 2 x 6000000, 1000 x 5000000
local values = list(size, function(i) return i % 2 == 0 and i or i / 2 end)
for i = 1, rounds do local x = values[i % size + 1] if x < i then sum = sum + x * 2 end end

--- operator/bitwise: 1 x 2500000, 300 x 30000
local run = load("local x = ... " .. copies(size, "x = (x << 3 ~ x >> 2 | #) & ~1") .. " return x")
for i = 1, rounds do sum = sum ~ run(i) end

--- operator/coercion: 1 x 1200000, 15 x 900000
local values = {("1"):rep(size), ("2"):rep(size) .. ".5"}
for i = 1, rounds do sum = sum + values[i % 2 + 1] * 2 end

--- operator/logical: 2 x 3000000, 150 x 300000
local run = load("local x = ... return " .. copies(size, "not (x ~= #) and #", " or ") .. " or 0")
for i = 1, rounds do sum = sum + run(i % size) end

--- operator/string_equality: 8 x 6000000, 10000 x 900000
local values = list(3, function(i) return text(size) .. i % 2 end)
for i = 1, rounds do if values[1] == values[i % 3 + 1] then sum = sum + 1 end end

--- operator/string_order: 8 x 4000000, 10000 x 500000
local values = list(3, function(i) return text(size) .. i end)
for i = 1, rounds do if values[2] < values[i % 3 + 1] then sum = sum + 1 end end

--- operator/length: 4 x 2600000, 100000 x 2600000
local values = list(size)
for i = 1, rounds do values[#values] = nil values[#values + 1] = i sum = sum + #values end

--- operator/length_of_hash: 4 x 7000000, 100000 x 7000000
local values = {}
for i = size, 1, -1 do values[i] = i end
for i = 1, rounds do values[1] = i sum = sum + #values end

--- concatenation/pair: 4 x 1200000, 100000 x 60000
local values = {text(size), text(size + 1)}
for i = 1, rounds do sum = sum + (values[i % 2 + 1] .. "!"):byte(-1) end

--- concatenation/chain: 3 x 1300000, 60 x 120000
local run = load("local a = ... return " .. copies(size, "a .. '#'", " .. "))
for i = 1, rounds do sum = sum + #run(i % 2 == 0 and "x" or "yy") end

--- concatenation/numbers: 10 x 600000, 1000000 x 400000
for i = 1, rounds do sum = sum + #(i % size .. ":" .. i % 7) end

--- concatenation/appending: 10 x 150000, 10000 x 3
for i = 1, rounds do
  local joined = ""
  for j = 1, size do joined = joined .. "word " end
  sum = sum + #joined
end

--- strings/kept: 100 x 500000, 500000 x 260000
local kept = {}
for i = 1, rounds do kept[(i - 1) % size + 1] = key(i) end
sum = #kept[2]

--- call/arguments: 1 x 2600000, 150 x 280000
local run = load(("local function f(%s) return a1 end return function(x) return (f(%s)) end")
  :format(copies(size, "a#", ","), copies(size, "x", ",")))()
for i = 1, rounds do sum = sum + run(i) end

--- call/results: 2 x 2200000, 150 x 210000
local run = load(("local function f(x) return %s end return function(x) local %s = f(x) return a2 end")
  :format(copies(size, "x + #", ","), copies(size, "a#", ",")))()
for i = 1, rounds do sum = sum + run(i) end

--- call/recursion: 10 x 400000, 150000 x 30
local function depth(n) if n == 0 then return 0 end return 1 + depth(n - 1) end
for i = 1, rounds do sum = sum + depth(size) end

--- call/tail: 10 x 500000, 1000000 x 7
local odd
local function even(n) if n == 0 then return 1 end return odd(n - 1) end
function odd(n) if n == 0 then return 0 end return even(n - 1) end
for i = 1, rounds do sum = sum + even(size + i % 2) end

--- call/many_targets: 2 x 4000000, 2000 x 3000000
local functions = load("return {" .. copies(size, "function(x) return x + # end,") .. "}")()
for i = 1, rounds do sum = sum + functions[i % size + 1](i) end

--- call/many_builtins: 2 x 4000000, 8 x 4000000
local functions = {math.abs, math.floor, tonumber, math.ceil, math.max, math.min, assert, math.tointeger}
for i = 1, rounds do sum = sum + functions[i % size + 1](i) end

--- call/method: 1 x 2300000, 500 x 2300000
local objects = list(size, function(i) return setmetatable({id = i}, {__index = {get = function(self) return self.id end}}) end)
for i = 1, rounds do sum = sum + objects[i % size + 1]:get() end

--- call/inherited: 1 x 3000000, 50 x 230000
local object = {get = function(self, i) return i end}
for i = 1, size do object.__index = object object = setmetatable({}, object) end
for i = 1, rounds do sum = sum + object:get(i) end

--- varargs/forwarding: 2 x 800000, 1000 x 19000
local function count(...) return select("#", ...) end
local function forward(...) return 1 + count(0, ...) end
local values = list(size)
for i = 1, rounds do sum = sum + forward(table.unpack(values)) end

--- varargs/table: 2 x 700000, 1000 x 15000
local function count(...) return #{...} end
local values = list(size)
for i = 1, rounds do sum = sum + count(table.unpack(values)) end

--- varargs/mapping: 3 x 500000, 1000 x 160
local function double(first, ...) if first then return first * 2, double(...) end end
local values = list(size)
for i = 1, rounds do sum = sum + select("#", double(table.unpack(values))) end

--- varargs/folding: 3 x 700000, 1000 x 190
local function fold(total, first, ...) if first then return fold(total + first, ...) end return total end
local values = list(size)
for i = 1, rounds do sum = fold(sum, table.unpack(values)) end

--- varargs/growing: 3 x 800000, 1000 x 200
local function grow(n, ...) if n == 0 then return ... end return grow(n - 1, n, ...) end
for i = 1, rounds do sum = sum + select("#", grow(size)) end

--- varargs/results: 3 x 800000, 1000 x 400
local function range(from) if from <= size then return from, range(from + 1) end end
for i = 1, rounds do sum = sum + select("#", range(1)) end

--- closure/creation: 1 x 800000, 100 x 27000
local make = load("local x = ... " .. copies(size, "local v# = x") .. " return function() return " .. copies(size, "v#", "+") .. " end")
local kept = {}
for i = 1, rounds do kept[1] = make(i) sum = sum + kept[1]() end

--- closure/counters: 1 x 3000000, 100000 x 3000000
local counters = list(size, function(count) return function() count = count + 1 return count end end)
for i = 1, rounds do sum = sum + counters[i % size + 1]() end

--- closure/chain: 3 x 230000, 150 x 5000
for i = 1, rounds do
  local run = scattered
  for j = 1, size do local inner = run run = function(x) return inner(x) + j end end
  sum = sum + run(i)
end

--- variable/assignment: 2 x 9000000, 60 x 400000
local run = load(("local %s = 1, 2 for i = 1, ... do %s = %s, v1 end return v1 or 0")
  :format(copies(size, "v#", ","), "v1, " .. copies(size, "v#", ","), copies(size, "v#", ",")))
sum = run(rounds)

--- variable/global: 1 x 2500000, 1000 x 4000
local run = load(copies(size, "g# = (g# or 0) + 1") .. " return g1")
for i = 1, rounds do sum = sum + run() end

--- variable/new_globals: 4 x 1700000, 10000 x 800000
local keys = list(size, key)
for i = 1, rounds do _G[keys[i % size + 1]] = i % 3 > 0 and i or nil sum = sum + math.abs(i) end

--- variable/environment: 1 x 1700000, 1000 x 1700000
local environments = list(size, function(i) return setmetatable({x = i}, {__index = _G}) end)
local function run(_ENV) return math.abs(x) end
for i = 1, rounds do sum = sum + run(environments[i % size + 1]) end

--- variable/close: 1 x 1600000, 100 x 30000
local run = load("local r = ... " .. copies(size, "local v# <close> = r"))
local resource = setmetatable({}, {__close = function() sum = sum + 1 end})
for i = 1, rounds do run(resource) end

--- variable/close_on_error: 1 x 400000, 100 x 27000
local run = load("local r = ... " .. copies(size, "local v# <close> = r") .. " error(r)")
local resource = setmetatable({}, {__close = function() sum = sum + 1 end})
for i = 1, rounds do pcall(run, resource) end

--- control/if: 3 x 3000000, 500 x 90000
local run = load("local x = ... if " .. copies(size, "x == # then return #", " elseif ") .. " end return 0")
for i = 1, rounds do sum = sum + run(i % size) end

--- control/if_strings: 3 x 2400000, 200 x 210000
local run = load("local x = ... if " .. copies(size, "x == 'key#' then return #", " elseif ") .. " end")
local keys = list(size, key)
for i = 1, rounds do sum = sum + run(keys[i % size + 1]) end

--- control/for: 2 x 5000000, 1000000 x 23
for i = 1, rounds do for j = size, 1, -1 do sum = sum + j end end

--- control/for_floats: 2 x 3000000, 1000000 x 11
for i = 1, rounds do for x = 0.5, size, 0.5 do sum = sum + x end end

--- control/for_iterator: 2 x 500000, 1000000 x 3
local function range(last) local i = 0 return function() if i < last then i = i + 1 return i end end end
for i = 1, rounds do for j in range(size) do sum = sum + j end end

--- control/while: 2 x 4000000, 1000000 x 13
for i = 1, rounds do local j = 0 while true do j = j + 1 if j > size then break end sum = sum + j end end

--- control/repeat: 2 x 4000000, 1000000 x 8
for i = 1, rounds do local j = 0 repeat local after = j + 1 j, sum = after, sum + j until after == size end

--- control/continue: 2 x 3000000, 1000000 x 11
for i = 1, rounds do for j = 1, size do if j % 2 == 0 then goto continue end sum = sum + j ::continue:: end end

--- control/goto: 3 x 11000000, 300 x 12000000
local states = list(size, function(i)
  return ("::s%d:: n = n - 1 if n < 0 then return x end x = x + %d goto s%d"):format(i, i, i * 7 % size + 1)
end)
sum = load("local n, x = ..., 0 " .. table.concat(states, " "))(rounds)

--- control/long_function: 10 x 800000, 5000 x 2200
local run = load("local x = ... " .. copies(size, "if x % 3 == 0 then x = x + # else x = x - 1 end") .. " return x")
for i = 1, rounds do sum = sum + run(i) end

--- constructor/list: 3 x 900000, 1000 x 22000
local make, kept = load("local x = ... return {" .. copies(size, "x,") .. "}"), {}
for i = 1, rounds do kept[1] = make(i) sum = sum + #kept[1] end

--- constructor/record: 3 x 700000, 300 x 15000
local make, kept = load("local x = ... return {" .. copies(size, "f# = x,") .. "}"), {}
for i = 1, rounds do kept[1] = make(i) sum = sum + kept[1].f2 end

--- constructor/keys: 3 x 600000, 300 x 17000
local make, kept = load("local x = ... return {" .. copies(size, "[x + # * 10] = x,") .. "}"), {}
for i = 1, rounds do kept[1] = make(i) sum = sum + kept[1][i + 10] end

--- constructor/tree: 3 x 80000, 17 x 2
local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
for i = 1, rounds do sum = sum + #tree(size) end

--- index/list: 8 x 4000000, 1000000 x 4000000
local values = list(size)
for i = 1, rounds do local at = i * 31 % size + 1 values[at] = values[at] + 1 sum = sum + values[at] end

--- index/appending: 4 x 280000, 1000000 x 3
for i = 1, rounds do local values = {} for j = 1, size do values[#values + 1] = j end sum = sum + #values end

--- index/backwards: 4 x 240000, 200000 x 8
for i = 1, rounds do local values = {} for j = size, 0, -1 do values[j] = j end sum = sum + #values end

--- index/queue: 4 x 3000000, 100000 x 2700000
local queue = list(size)
for i = 1, rounds do queue[i + size] = i sum = sum + queue[i] queue[i] = nil end

--- index/sparse: 4 x 270000, 100000 x 14
for i = 1, rounds do local values = {} for j = 1, size do values[j * 1024] = j end sum = sum + values[1024] end

--- index/floats: 4 x 1300000, 100000 x 1800000
local entries, keys = map(size, function(i) return i + 0.5 end)
for i = 1, rounds do sum = sum + entries[keys[i % size + 1]] + (entries[i + 0.0] or 0) end

--- index/strings: 4 x 5000000, 100000 x 2
local entries, keys = map(size, key)
for i = 1, rounds do sum = sum + entries[keys[i * 31 % size + 1]] end

--- index/long_strings: 4 x 220000, 10000 x 190000
local entries, keys = map(size, function(i) return text(100) .. i end)
for i = 1, rounds do sum = sum + entries[keys[i % size + 1]:sub(1, -2) .. (i % size + 1) % 10] end

--- index/new_strings: 4 x 230000, 100000 x 2
local keys = list(size + 100, key)
for i = 1, rounds do local entries = {} for j = 1, size do entries[keys[j + i % 100]] = j end sum = sum + entries[keys[1 + i % 100]] end

--- index/objects: 4 x 250000, 100000 x 20
local keys = list(size, function() return {} end)
for i = 1, rounds do local seen = {} for j = 1, size do seen[keys[j]] = j end sum = sum + seen[keys[2]] end

--- index/turnover: 4 x 2100000, 50000 x 290000
local entries, keys = {}, list(2 * size, key)
for i = 1, rounds do entries[keys[i % #keys + 1]] = i entries[keys[(i + size) % #keys + 1]] = nil end
for _ in pairs(entries) do sum = sum + 1 end

--- field/shapes: 1 x 4000000, 500 x 2900000
local objects = list(size, function(i) return load("return {f" .. i .. " = 0, x = 1}")() end)
for i = 1, rounds do local object = objects[i % size + 1] object.x = object.x + 1 sum = sum + object.x end

--- field/adding: 3 x 280000, 100 x 22000
local make = load("local t = {} " .. copies(size, "t.f# = ...") .. " return t")
local kept = {}
for i = 1, rounds do kept[1] = make(i) sum = sum + kept[1].f2 end

--- field/removing: 3 x 3000000, 100 x 3000000
local object = map(size, key)
for i = 1, rounds do object.key2 = nil object.key2 = i sum = sum + object.key2 + (object.absent or 0) end

--- metamethod/index: 1 x 3000000, 50 x 40000
local object = setmetatable({}, {__index = function(_, i) return i end})
for i = 2, size do local inner = object object = setmetatable({}, {__index = function(_, j) return inner[j] end}) end
for i = 1, rounds do sum = sum + object[i] end

--- metamethod/newindex: 1 x 2200000, 500 x 2300000
local objects = list(size, function() return setmetatable({}, {__newindex = function(_, _, i) sum = sum + i end}) end)
for i = 1, rounds do objects[i % size + 1].x = i end

--- metamethod/arithmetic: 1 x 1300000, 500 x 1400000
local objects = list(size, function(id) return setmetatable({}, {__add = function(_, i) return id + i end, __unm = function() return id end}) end)
for i = 1, rounds do local object = objects[i % size + 1] sum = sum + (object + i) + -object end

--- metamethod/comparison: 2 x 1500000, 500 x 700000
local class = {__eq = function(a, b) return a.id == b.id end, __lt = function(a, b) return a.id < b.id end, __le = function(a, b) return a.id <= b.id end}
local objects = list(size, function(id) return setmetatable({id = id}, class) end)
for i = 1, rounds do local a, b = objects[i % size + 1], objects[2] if a == b or a < b or b <= a then sum = sum + a.id end end

--- metamethod/call: 1 x 1500000, 200 x 90000
local object, values = setmetatable({}, {__call = function(_, first) return first end}), list(size)
for i = 1, rounds do sum = sum + object(i, table.unpack(values)) end

--- metamethod/concat: 1 x 1000000, 500 x 1100000
local objects = list(size, function(id) return setmetatable({}, {__concat = function() return id end, __len = function() return id end}) end)
for i = 1, rounds do local object = objects[i % size + 1] sum = sum + ("a" .. object) + #object end

--- metamethod/changing: 1 x 1000000, 500 x 900000
local class = {}
local objects = list(size, function() return setmetatable({}, class) end)
for i = 1, rounds do class.__index = {id = i} sum = sum + objects[i % size + 1].id end

--- metamethod/gc: 1 x 800000, 100000 x 500000
local class, kept = {__gc = function() end}, {}
for i = 1, rounds do kept[(i - 1) % size + 1] = setmetatable({}, class) end
sum = #kept

--- weak/values: 100 x 700000, 100000 x 400000
local cache, kept = setmetatable({}, {__mode = "v"}), {}
for i = 1, rounds do local value = {i} cache[i], kept[(i - 1) % size + 1] = value, value sum = sum + cache[i][1] end

--- weak/keys: 100 x 280000, 100000 x 220000
local notes, kept = setmetatable({}, {__mode = "k"}), {}
for i = 1, rounds do local object = {} notes[object], kept[(i - 1) % size + 1] = {object}, object sum = sum + #notes[object] end

--- weak/many_tables: 10 x 800000, 20000 x 500000
local class, kept = {__mode = "k"}, {}
for i = 1, rounds do kept[(i - 1) % size + 1] = setmetatable({[kept] = i}, class) end
sum = kept[2][kept]
