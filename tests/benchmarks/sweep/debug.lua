--- debug.gethook: 1 x 3000000
for i = 1, rounds do sum = sum + (debug.gethook() and 0 or 1) end

--- debug.getinfo/line: 1 x 400000, 150 x 29000
local function probe() sum = sum + debug.getinfo(size, "l").currentline end
for i = 1, rounds do under(size, probe) end

--- debug.getinfo/source: 1 x 160000, 5000 x 60000
local probe = load("return debug.getinfo(1, 'S').short_src" .. ("\n-- comment"):rep(size))
for i = 1, rounds do sum = sum + #probe() end

--- debug.getinfo/all: 1 x 90000, 150 x 24000
local function probe() sum = sum + debug.getinfo(size).nups end
for i = 1, rounds do under(size, probe) end

--- debug.getinfo/function: 1 x 140000, 500 x 17000
local subject = load(copies(size, "x = #", "\n"))
for i = 1, rounds do sum = sum + (debug.getinfo(subject, "SL").activelines[1] and 1 or 0) end

--- debug.getinfo/depth: 3 x 200000, 150 x 2300
local function probe()
  local level = 1
  while level < size and debug.getinfo(level, "f") do level = level + 1 end
  sum = sum + level
end
for i = 1, rounds do under(size, probe) end

--- debug.getlocal: 1 x 1200000, 150 x 250000
local subject = load(copies(size, "local v# = #") .. " local _, value = debug.getlocal(1, ...) return value")
for i = 1, rounds do sum = sum + subject(i % size + 1) end

--- debug.getlocal/caller: 1 x 700000, 150 x 30000
local function probe() sum = sum + select(2, debug.getlocal(size + 2, 1)) end
for i = 1, rounds do under(size, probe) end

--- debug.getlocal/table: 1 x 300000, 100 x 50000
local function peek() return select(2, debug.getlocal(2, 2)) end
local function subject(i) local values = {list(size)[1], i} return peek()[2] + values[1] end
for i = 1, rounds do sum = sum + subject(i) end

--- debug.getlocal/vararg: 1 x 900000, 200 x 100000
local values = list(size)
local function subject(...) local _, value = debug.getlocal(1, -size) return value end
for i = 1, rounds do sum = sum + subject(table.unpack(values)) end

--- debug.getlocal/coroutine: 1 x 1300000, 150 x 300000
local thread = coroutine.create(under)
coroutine.resume(thread, size, coroutine.yield)
for i = 1, rounds do sum = sum + select(2, debug.getlocal(thread, size, 1)) end

--- debug.getmetatable: 1 x 2600000, 1000 x 2800000
local objects = list(size, function(i) return setmetatable({}, {id = i}) end)
for i = 1, rounds do sum = sum + debug.getmetatable(objects[i % size + 1]).id end

--- debug.getregistry: 1 x 2100000
for i = 1, rounds do sum = sum + #type(debug.getregistry()) end

--- debug.getupvalue: 1 x 1500000, 150 x 1000000
local subject = load(copies(size, "local v# = #") .. " return function() return " .. copies(size, "v#", "+") .. " end")()
for i = 1, rounds do sum = sum + select(2, debug.getupvalue(subject, i % size + 1)) end

--- debug.getuservalue: 1 x 2400000
for i = 1, rounds do sum = sum + (debug.getuservalue(io.stdout, 1) or 1) end

--- debug.setcstacklimit: 1 x 4000000
for i = 1, rounds do sum = sum + (debug.setcstacklimit(200) and 1) end

--- debug.sethook: 1 x 1900000
for i = 1, rounds do debug.sethook() sum = sum + 1 end

--- debug.setlocal: 1 x 1300000, 150 x 240000
local subject = load(copies(size, "local v# = #") .. " debug.setlocal(1, ...) return v1")
for i = 1, rounds do sum = sum + subject(i % size + 1, i) end

--- debug.setlocal/loop: 1 x 900000, 150 x 30000
local function probe() debug.setlocal(size + 3, 1, 2) end
local function subject(value) for i = 1, rounds do under(size, probe) sum = sum + value value = 1 end end
subject(1)

--- debug.setmetatable: 1 x 1300000, 1000 x 1300000
local classes = list(size, function(i) return {__index = {id = i}} end)
for i = 1, rounds do sum = sum + debug.setmetatable({}, classes[i % size + 1]).id end

--- debug.setmetatable/number: 1 x 1500000
local class = {__index = {id = 1}}
for i = 1, rounds do debug.setmetatable(0, class) sum = sum + i.id debug.setmetatable(0, nil) end

--- debug.setupvalue: 1 x 1500000, 150 x 160000
local subject = load(copies(size, "local v# = #") .. " return function() return " .. copies(size, "v#", "+") .. " end")()
for i = 1, rounds do debug.setupvalue(subject, i % size + 1, i) sum = sum + subject() end

--- debug.setuservalue: 1 x 2100000
for i = 1, rounds do sum = sum + (debug.setuservalue(io.stdout, i, 2) and 0 or 1) end

--- debug.traceback: 1 x 4000, 5000 x 300
under(size, function() for i = 1, rounds do sum = sum + debug.traceback("message"):byte() end end)

--- debug.traceback/handler: 1 x 3000, 150 x 800
local function fail() error("failed") end
for i = 1, rounds do sum = sum + select(2, xpcall(under, debug.traceback, size, fail)):byte() end

--- debug.upvalueid: 1 x 2300000, 1000 x 2400000
local closures = list(size, function(i) return function() return i end end)
for i = 1, rounds do sum = sum + (debug.upvalueid(closures[i % size + 1], 1) and 1) end

--- debug.upvaluejoin: 2 x 1300000, 1000 x 1300000
local closures = list(size, function(i) return function() return i end end)
local value = 0
local function subject() return value end
for i = 1, rounds do debug.upvaluejoin(subject, 1, closures[i % size + 1], 1) sum = sum + subject() end
