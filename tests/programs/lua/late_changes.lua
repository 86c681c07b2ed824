-- Compiled code that meets something new goes on from where it was: effects happen once, locals
-- keep their types, and allocations that had been removed come back with their sharing.
local N, LATE = 400, 380

local effects = {}
local function note(label, i, value)
  if i >= LATE and i <= LATE + 2 then effects[#effects + 1] = label end
  return value
end
local surprises = { [LATE] = 1.5, [LATE + 1] = "10", [LATE + 2] = {} }
local function combine(i) return note("a", i, 2) * note("b", i, surprises[i] or 3) - note("c", i, 1) end
local total = 0
for i = 1, N do
  local ok, value = pcall(combine, i)
  total = total + (ok and value or 1000)
end
print(total, table.concat(effects))

local escaped
for i = 1, N do
  local count = 0
  local function bump() count = count + 1; return count end
  local ring = { value = i, list = { i, i + 0.5 } }
  ring.next = { next = ring, list = ring.list, bump = bump }
  bump()
  if i == LATE then escaped = ring end
  ring.list[2] = bump()
end
print(escaped.next.next == escaped, escaped.list == escaped.next.list, escaped.list[2], escaped.next.bump())

local function drift(sum, step, unused)
  local i = 0
  repeat
    i = i + 1
    sum = sum + step
    if i == LATE then step = 0.5 elseif i == LATE + 5 then step = "1" end
  until i == N
  return sum, step, unused
end
print(drift(0, 1, "text"))
print(drift(0.0, 1, 2.5))
print(drift(1 << 60, -1))

local function several(i)
  if i == LATE then return elseif i == LATE + 1 then return 1, 2, 3 end
  return i, i
end
local counted = 0
for i = 1, N do
  local a, b, c = several(i)
  counted = counted + select("#", several(i)) + #{ 0, several(i) } + (c or 0) + (a == b and 1 or 0)
end
print(counted)
