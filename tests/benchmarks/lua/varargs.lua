-- Varargs and multiple results: counted, selected, forwarded, packed and unpacked.
local unpack = table.unpack or unpack

local function sum(...)
  local total = 0
  for index = 1, select("#", ...) do total = total + (select(index, ...)) end
  return total
end

local function rotate(first, ...)
  local list = { ... }
  list[#list + 1] = first
  return unpack(list)
end

local function logged(action, ...)
  return select("#", ...), action(...)
end

function benchmark(size)
  local total = 0
  for n = 1, size do
    local count, result = logged(sum, n, 2, 3, 4)
    local a, b, c = rotate(n, count, result)
    total = total + a + b - c + sum(rotate(1, 2))
  end
  return total
end
