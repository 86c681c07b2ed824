-- Below the main chunk lies a C function, and programs look for it.
local caller = debug.getinfo(2)
print(caller.what, caller.source, caller.short_src, caller.currentline, type(caller.func))
print(debug.getinfo(3), (pcall(debug.getlocal, 4, 1)))
print(debug.traceback())
print(coroutine.wrap(function() return debug.getinfo(2) end)())

local function depth(n) if n == 0 then return debug.traceback() end return (depth(n - 1)) end
for n = 18, 21 do print(select(2, depth(n):gsub("\n", "")), depth(n):match "skipping %d+") end

local function count(n) if n == 0 then return debug.getinfo(1, "t").istailcall end return count(n - 1) end
print(count(0), count(1), count(5000), count(0))

local name
for _ = 1, 20 do setmetatable({}, {__gc = function() name = debug.getinfo(1, "n").name end}) end
collectgarbage()
print(name)
