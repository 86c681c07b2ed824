--- assert: 1 x 1700000, 200 x 100000
local values = list(size)
for i = 1, rounds do sum = sum + assert(i, table.unpack(values)) end

--- assert/failing: 10 x 400000, 10000 x 400000
local message = text(size)
for i = 1, rounds do sum = sum + (pcall(assert, false, message) and 0 or 1) end

--- collectgarbage/collect: 100 x 24000, 200000 x 3
local live = list(size, function(i) return {i} end)
for i = 1, rounds do collectgarbage() sum = sum + #live end

--- collectgarbage/step: 100 x 20000, 200000 x 1000
local live = list(size, function(i) return {i} end)
for i = 1, rounds do collectgarbage("step") sum = sum + #live end

--- collectgarbage/count: 100 x 2100000, 200000 x 2000000
local live = list(size, function(i) return {i} end)
for i = 1, rounds do sum = sum + (collectgarbage("count") > 0 and #live or 0) end

--- collectgarbage/stop: 100 x 1500000, 200000 x 1500000
local live = list(size, function(i) return {i} end)
for i = 1, rounds do collectgarbage("stop") collectgarbage("restart") sum = sum + #live end

--- dofile: 1 x 13000, 2000 x 180
with_file("local x = 0 " .. copies(size, "x = x + #") .. " return x", function(name)
  for i = 1, rounds do sum = sum + dofile(name) end
end)

--- error/string: 1 x 200000, 150 x 16000
local function fail(depth) if depth == 1 then error("failed") end fail(depth - 1) end
for i = 1, rounds do sum = sum + #select(2, pcall(fail, size)) end

--- error/table: 1 x 300000, 150 x 15000
local function fail(depth, i) if depth == 1 then error({code = i}) end fail(depth - 1, i) end
for i = 1, rounds do sum = sum + select(2, pcall(fail, size, i)).code end

--- error/level: 2 x 200000, 150 x 16000
local function fail(depth) if depth == 1 then error("failed", size) end fail(depth - 1) end
for i = 1, rounds do sum = sum + #select(2, pcall(fail, size)) end

--- error/operator: 1 x 150000, 150 x 13000
local function fail(depth, t) if depth == 1 then return t.x.y end return 1 + fail(depth - 1, t) end
for i = 1, rounds do sum = sum + #select(2, pcall(fail, size, {})) end

--- error/argument: 1 x 120000, 10000 x 120000
package.loaded.large = map(size, key)
for i = 1, rounds do sum = sum + #select(2, pcall(function() string.rep() end)) end

--- error/unnamed_argument: 1 x 30000, 1000 x 2600
package.loaded.large = map(size, key)
for i = 1, rounds do sum = sum + #select(2, pcall(string.rep)) end

--- error/overflow: 1 x 2
local function endless() return 1 + endless() end
for i = 1, rounds do sum = sum + (pcall(endless) and 0 or 1) end

--- getmetatable: 1 x 2100000, 1000 x 2200000
local objects = list(size, function(i) return setmetatable({}, {id = i}) end)
for i = 1, rounds do sum = sum + getmetatable(objects[i % size + 1]).id end

--- ipairs: 3 x 800000, 100000 x 40
local values = list(size)
for i = 1, rounds do for _, value in ipairs(values) do sum = sum + value end end

--- ipairs/proxy: 3 x 600000, 100000 x 30
local proxy = setmetatable({}, {__index = list(size)})
for i = 1, rounds do for _, value in ipairs(proxy) do sum = sum + value end end

--- load: 1 x 60000, 2000 x 190
local source = "local x = ... " .. copies(size, "x = x + #") .. " return x"
for i = 1, rounds do sum = sum + load(source)(i) end

--- load/data: 3 x 30000, 5000 x 27
local source = "return {" .. copies(size, "{id = #, name = 'n#'},") .. "}"
for i = 1, rounds do sum = sum + #load(source)() end

--- load/functions: 1 x 29000, 1000 x 60
local source = "local m = {} " .. copies(size, "function m.f#(a, b) return a * # + b end") .. " return m"
for i = 1, rounds do sum = sum + load(source)().f1(i, 1) end

--- load/reader: 3 x 80000, 2000 x 500
for i = 1, rounds do
  local count = 0
  sum = sum + load(function() count = count + 1 return count == 1 and "return 0" or count <= size and "+1" or nil end)()
end

--- load/syntax_error: 1 x 70000, 2000 x 280
local source = copies(size, "x = #") .. " ="
for i = 1, rounds do sum = sum + (load(source) and 0 or 1) end

--- loadfile: 1 x 13000, 2000 x 270
with_file(copies(size, "x = #"), function(name)
  for i = 1, rounds do sum = sum + (loadfile(name) and 1 or 0) end
end)

--- next: 3 x 600000, 100000 x 2
local entries = map(size, key)
for i = 1, rounds do
  local name, value = next(entries)
  while name do sum = sum + value name, value = next(entries, name) end
end

--- next/draining: 4 x 160000, 4000 x 13
local keys = list(size, key)
for i = 1, rounds do
  local entries = {}
  for j = 1, size do entries[keys[j]] = j end
  while next(entries) do entries[next(entries)] = nil sum = sum + 1 end
end

--- pairs/list: 3 x 800000, 100000 x 40
local values = list(size)
for i = 1, rounds do for _, value in pairs(values) do sum = sum + value end end

--- pairs/strings: 3 x 700000, 100000 x 2
local entries = map(size, key)
for i = 1, rounds do for _, value in pairs(entries) do sum = sum + value end end

--- pairs/copying: 4 x 210000, 50000 x 3
local entries = map(size, key)
for i = 1, rounds do
  local copy = {}
  for name, value in pairs(entries) do copy[name] = value end
  sum = sum + copy.key1
end

--- pairs/metamethod: 3 x 600000, 100000 x 40
local values = list(size)
local proxy = setmetatable({}, {__pairs = function() return next, values, nil end})
for i = 1, rounds do for _, value in pairs(proxy) do sum = sum + value end end

--- pcall: 1 x 800000, 200 x 60000
local values = list(size)
local function echo(...) return ... end
for i = 1, rounds do sum = sum + select("#", pcall(echo, table.unpack(values))) end

--- pcall/nested: 2 x 600000, 150 x 4000
local function nest(depth) if depth == 0 then return 1 end return (select(2, pcall(nest, depth - 1))) end
for i = 1, rounds do sum = sum + nest(size) end

--- print: 1 x 70000, 50 x 13000
local values = list(size)
for i = 1, rounds do print(table.unpack(values)) end

--- rawequal: 8 x 2500000, 10000 x 1000000
local one, others = text(size), {text(size), text(size + 1)}
for i = 1, rounds do if rawequal(one, others[i % 2 + 1]) then sum = sum + 1 end end

--- rawget: 4 x 2800000, 100000 x 3
local entries, keys = map(size, key)
for i = 1, rounds do sum = sum + rawget(entries, keys[i % size + 1]) end

--- rawlen: 4 x 4000000, 100000 x 3000000
local values = {list(size), text(size)}
for i = 1, rounds do sum = sum + rawlen(values[i % 2 + 1]) end

--- rawset: 4 x 2200000, 100000 x 3
local entries, keys = map(size, key)
for i = 1, rounds do rawset(entries, keys[i % size + 1], i) end
sum = entries.key1

--- require: 1 x 2100000, 1000 x 1100000
local names = list(size, key)
for i = 1, size do package.loaded[names[i]] = i end
for i = 1, rounds do sum = sum + require(names[i % size + 1]) end

--- require/preloaded: 1 x 500000
package.preload.module = function() return 1 end
for i = 1, rounds do package.loaded.module = nil sum = sum + require("module") end

--- require/missing: 1 x 22000, 30 x 2500
package.path, package.cpath = copies(size, "missing#/?.lua", ";"), "missing/?.so"
for i = 1, rounds do sum = sum + (pcall(require, "module") and 0 or 1) end

--- package.searchpath: 1 x 60000, 30 x 2700
local path = copies(size, "missing#/?.lua", ";")
for i = 1, rounds do sum = sum + #select(2, package.searchpath("a.b", path)) end

--- select: 3 x 500000, 1000 x 190
local function total(...) for i = 1, select("#", ...) do sum = sum + select(i, ...) end end
local values = list(size)
for i = 1, rounds do total(table.unpack(values)) end

--- select/negative: 3 x 1000000, 1000 x 20000
local function last(...) return (select(-1, ...)) end
local values = list(size)
for i = 1, rounds do sum = sum + last(table.unpack(values)) end

--- select/recursive: 3 x 300000, 500 x 400
local function total(...) if select("#", ...) == 0 then return 0 end return (...) + total(select(2, ...)) end
local values = list(size)
for i = 1, rounds do sum = sum + total(table.unpack(values)) end

--- setmetatable: 1 x 1300000, 1000 x 1200000
local classes = list(size, function(i) return {__index = {id = i}} end)
for i = 1, rounds do sum = sum + setmetatable({}, classes[i % size + 1]).id end

--- setmetatable/fresh: 1 x 300000, 30 x 60000
local keys = list(size, key)
for i = 1, rounds do
  local metatable = {__index = function() return i end}
  for j = 1, size do metatable[keys[j]] = j end
  sum = sum + setmetatable({}, metatable).id
end

--- tonumber/integer: 1 x 2500000, 15 x 2000000
local texts = list(100, function(i) return ("7"):rep(size - 1) .. i % 10 end)
for i = 1, rounds do sum = sum + tonumber(texts[i % 100 + 1]) end

--- tonumber/float: 1 x 1200000, 40 x 500000
local texts = list(100, function(i) return i .. "." .. ("3"):rep(size) end)
for i = 1, rounds do sum = sum + tonumber(texts[i % 100 + 1]) end

--- tonumber/base: 2 x 2000000, 15 x 1100000
local texts = list(100, function(i) return ("f"):rep(size - 1) .. i % 10 end)
for i = 1, rounds do sum = sum + tonumber(texts[i % 100 + 1], 16) end

--- tonumber/failing: 5 x 1800000, 10000 x 2200000
local texts = {text(size), text(size + 1)}
for i = 1, rounds do sum = sum + (tonumber(texts[i % 2 + 1]) or 1) end

--- tostring/integer: 100 x 900000, 1000000000000 x 600000
for i = 1, rounds do sum = sum + #tostring(i * 7919 % size) end

--- tostring/float: 2 x 290000, 7919 x 300000
for i = 1, rounds do sum = sum + #tostring(i / size) end

--- tostring/other: 4 x 700000, 10000 x 700000
local values = list(size, function(i) return i % 2 == 0 and {} or true end)
for i = 1, rounds do sum = sum + tostring(values[i % size + 1]):byte() end

--- tostring/metamethod: 8 x 1500000, 10000 x 1500000
local object = setmetatable({name = text(size)}, {__tostring = function(self) return self.name end})
for i = 1, rounds do sum = sum + #tostring(object) end

--- type: 1 x 2500000, 6 x 2500000
local values = {1, "s", {}, print, true, 1.5}
for i = 1, rounds do sum = sum + #type(values[i % size + 1]) end

--- warn: 8 x 2800000, 10000 x 3000000
local message = text(size)
for i = 1, rounds do warn(message, "!") sum = sum + 1 end

--- xpcall: 1 x 700000, 200 x 80000
local values = list(size)
local function count(...) return select("#", ...) end
for i = 1, rounds do sum = sum + select(2, xpcall(count, print, table.unpack(values))) end

--- xpcall/failing: 1 x 200000, 150 x 17000
local function fail(depth) if depth == 1 then error("failed") end fail(depth - 1) end
local function handle(message) return #message end
for i = 1, rounds do sum = sum + select(2, xpcall(fail, handle, size)) end
