-- Many live coroutines, each with a shallow stack.
local function body() while true do coroutine.yield() end end
local tasks = {}
for i = 1, tonumber(arg[1]) or 100000 do tasks[i] = coroutine.wrap(body); tasks[i]() end
for round = 1, 10 do for i = 1, #tasks do tasks[i]() end end
print(#tasks)
