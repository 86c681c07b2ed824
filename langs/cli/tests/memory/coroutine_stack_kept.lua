-- Suspended coroutines that once recursed 5,000 deep must give that stack back.
local function f(d) if d == 0 then return 0 end return 1 + f(d - 1) end
local c = {}
for i = 1, tonumber(arg[1]) or 2000 do c[i] = coroutine.wrap(function() f(5000) coroutine.yield() end) c[i]() end
print(#c)
