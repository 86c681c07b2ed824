-- Tail calls, goto, varargs, <close> and coroutines, each hot enough to be compiled.
local function count_down(n, sum) if n == 0 then return sum end return count_down(n - 1, sum + n) end
local is_even, is_odd
function is_even(n) if n == 0 then return true, "even" end return is_odd(n - 1) end
function is_odd(n) if n == 0 then return false, "odd" end return is_even(n - 1) end
local function rotate(n, first, ...) if n == 0 then return first, ... end return rotate(n - 1, ..., first) end
local callable = setmetatable({}, { __call = function(self, n) if n == 0 then return "called" end return self(n - 1) end })
print(count_down(3000, 0), callable(3000), is_even(3001))
print(rotate(301, "a", "b", "c"))

local function blame() error("blamed", 2) end
local function pass_on() return blame() end
local function caller() pass_on() end
for i = 1, 100 do
  local _, message = pcall(caller)
  if i % 99 == 1 then print(message:match(":(%d+): blamed")) end
end

local sum, i = 0, 0
::again::
i = i + 1
for j = 1, 4 do
  if j == 2 then goto continue end
  if j == 4 and i % 2 == 0 then goto skip end
  sum = sum + j
  ::continue::
end
sum = sum + 100
::skip::
if i < 200 then goto again end
print(sum)

local function tally(...)
  local total = 0
  for k = 1, select("#", ...) do total = total + (select(k, ...) or 100) end
  return total, select(-1, 0, ...)
end
for k = 1, 100 do tally(k, k) end
print(tally(1, nil, 3, nil)); print(tally())

local log
local function resource(name, fails)
  return setmetatable({}, { __close = function(_, problem)
    log[#log + 1] = name .. ":" .. tostring(problem)
    if fails then error(name, 0) end
  end })
end
local function use(way)
  local outer <close> = resource("outer")
  for _ in next, { 1 }, nil, resource("loop") do
    local inner <close> = resource("inner", way == "twice")
    if way == "break" then break elseif way == "return" then return "returned" end
    if way == "goto" then goto done elseif way == "yield" then coroutine.yield() end
    if way == "error" or way == "twice" then error(way, 0) end
  end
  ::done::
  return "ended"
end
for _ = 1, 100 do log = {}; use("plain") end
for _, way in ipairs { "plain", "break", "return", "goto", "error", "twice" } do
  log = {}
  print(way, select(2, pcall(use, way)), table.concat(log, " "))
end
log = {}
local suspended = coroutine.create(function() pcall(use, "yield"); print("not reached") end)
coroutine.resume(suspended)
print(coroutine.close(suspended), table.concat(log, " "))

local lazy = setmetatable({}, { __index = function(_, key) return coroutine.yield(key) end })
local worker = coroutine.wrap(function()
  local total = 0
  for k = 1, 200 do total = total + select(2, pcall(function() return lazy[k] end)) end
  return nil, total
end)
local key, total = worker()
while key do key, total = worker(key == 190 and 0.5 or key) end
print(total)
print(coroutine.resume(coroutine.create(table.sort), { 1, 2 }, coroutine.yield))
