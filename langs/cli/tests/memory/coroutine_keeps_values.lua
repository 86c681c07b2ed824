-- 2,000 idle workers (connections). Each was handed one 200 KB message and has dropped it.
-- Stock keeps 0 messages after a full collection.
local mode = arg[1] or "arg"
local alive, workers = setmetatable({}, {__mode = "k"}), {}
local function message(i) local m = {("x"):rep(200000) .. i} alive[m] = true return m end
local function handle(m) return #m[1] end
for i = 1, tonumber(arg[2]) or 2000 do
  if mode == "arg" then
    workers[i] = coroutine.wrap(function(m) handle(m) m = nil coroutine.yield() end)
    workers[i](message(i))
  elseif mode == "resume" then
    workers[i] = coroutine.wrap(function() while true do handle(coroutine.yield()) end end)
    workers[i]() workers[i](message(i))
  elseif mode == "yield" then
    workers[i] = coroutine.wrap(function() while true do coroutine.yield(message(i)) end end)
    handle(workers[i]())
  elseif mode == "temp" then
    workers[i] = coroutine.wrap(function() while true do handle(message(i)) coroutine.yield() end end)
    workers[i]()
  end
end
for _ = 1, 3 do collectgarbage() end
local n = 0 for _ in pairs(alive) do n = n + 1 end
print(n, #workers)
