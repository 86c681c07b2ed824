-- What hooks hear: in calls that were in progress, in hot code, and for each coroutine.

local function recorder(events)
  return function(event, line)
    events[#events + 1] = line or event .. ":" .. (debug.getinfo(2, "n").name or "?")
  end
end

-- The first hook of all is set deep inside loops that are compiled by then.
local heard = {}
local function start(i, j)
  if i == 40 and j == 3 then debug.sethook(recorder(heard), "lr") end
  return false
end
local function running()
  local i, shared = 0, 0
  local function bump() shared = shared + 1 end
  while i < 41 do
    i = i + 1
    for j = 1, 4 do
      if start(i, j) then
        error("never")
      elseif j == 4 then
        bump()
      end
      shared = shared + math.abs(
        j)
    end
  end
  return shared
end
print(running())
debug.sethook()
print(table.concat(heard, " "))

-- Each trace is the same however hot its function has become.
local function trace(mask, f, ...)
  local first
  for _ = 1, 30 do
    local events = {}
    debug.sethook(recorder(events), mask)
    f(...)
    debug.sethook()
    local text = table.concat(events, " ")
    assert(text == (first or text), text)
    first = text
  end
  print(first)
end

trace("l", function(a)
  local none
  local nor = nil
  local t = {
    x = a,
    [a] = 2,
    a,
    "last",
  }
  local text = t.x ..
    "-" ..
    #t
  local either = a > 5 and
    t.x or
    t[2]
  t.y =
    select("#", text,
      either
    )
  return t,
    text
end, 3)

trace("l", function()
  for i = 1, 3 do local _ = i end
  for _, v in ipairs { 1, 2 } do
    if v == 1 then
      goto continue
    end
    local _ = function() return v end
    ::continue::
  end
  local n = 0
  repeat
    n = n + 1
    if n == 1 then
      if n > 0 then
        n = n + 1
      end
    else
      break
    end
  until n > 5
  while n < 5 do n = n + 1 end
  ::again:: n = n - 1 if n > 2 then goto again end
  for _ = 1, 2 do end
end)

-- Builtins that run inside their caller, idioms and every way of making a tail call are all heard.
local function leaf(n) return math.floor(n) end
local function countdown(n) if n > 0 then return countdown(n - 1) end return leaf(n) end
local even, odd
function even(n) if n == 0 then return true end return odd(n - 1) end
function odd(n) return n > 0 and even(n - 1) end
local function hands_over() return leaf(1) end
trace("cr", function(...)
  for _ in pairs { 1 } do end
  local _ = type(select(1, ...)), ("x"):find("x"), setmetatable({}, { __index = string })
  countdown(2)
  even(2)
  hands_over()
  pcall(error)
end, 1)

-- A hook belongs to its thread, and can change a local.
local events = {}
local co = coroutine.create(function(x)
  coroutine.yield(x)
  return x
end)
debug.sethook(co, function(event, line)
  events[#events + 1] = line or event
  if line then debug.setlocal(2, 1, line) end
end, "crl")
print(debug.gethook(), select(2, debug.gethook(co)))
print(coroutine.resume(co, 0))
print(coroutine.resume(co))
print(table.concat(events, " "))

-- A count hook can end any endless loop, and cannot yield.
local function forever() return forever() end
for _, endless in ipairs {
  function() while true do end end,
  function() repeat until false end,
  function() for _ = 1, math.huge do end end,
  function() ::top:: goto top end,
  forever,
} do
  local thread = coroutine.create(endless)
  debug.sethook(thread, function() error("too long", 0) end, "", 1000)
  print(coroutine.resume(thread))
end
co = coroutine.create(function() for _ = 1, 100 do end end)
debug.sethook(co, coroutine.yield, "", 10)
print(coroutine.resume(co))

-- A return hook sees the results.
local function three() return "a", "b", "c" end
debug.sethook(function()
  local info = debug.getinfo(2, "fr")
  if info.func == three then
    print(info.ntransfer, select(2, debug.getlocal(2, info.ftransfer + 2)))
  end
end, "r")
three()
debug.sethook()
print(pcall(debug.sethook, 1, "l"))

-- A run of `..` is on the line of its last operator.
print(pcall(function(none) return "a" ..
  "b" ..
  none end))

-- Parts of a line that take no instruction are not heard, and each round of a generic `for` is.
local squares, slot = {1, 4, 9}, 4
trace("l", function(n)
  n = n < 0 and 0 or
    n
  n = n + (n > 0 and 1 or
    0)
  n = squares[n -
    1]
  squares[n +
    0] = 16
  squares[n] =
    25
  squares[slot] =
    36
  for _, step in ipairs {1, 2} do n = n + step end
  for _ in ipairs {1, 2} do end
  for _ in ipairs {} do n = 0 end
  for _ in ipairs {1, 2} do while n < 9 do n = n + 1 end end
  for _ in ipairs {1, 2} do
    repeat n = n + 1 until n % 2 == 0
  end
  return n
end, 2)
