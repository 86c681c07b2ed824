-- Sorting: records by table.sort with a comparison function, and numbers by a heapsort in Lua.
local function sift(heap, parent, last)
  local value = heap[parent]
  while 2 * parent <= last do
    local child = 2 * parent
    if child < last and heap[child] < heap[child + 1] then child = child + 1 end
    if heap[child] <= value then break end
    heap[parent] = heap[child]
    parent = child
  end
  heap[parent] = value
end

local function heapsort(heap)
  for parent = math.floor(#heap / 2), 1, -1 do sift(heap, parent, #heap) end
  for last = #heap, 2, -1 do
    heap[1], heap[last] = heap[last], heap[1]
    sift(heap, 1, last - 1)
  end
end

function benchmark(size)
  local numbers, records, seed = {}, {}, 1
  for n = 1, size do
    seed = seed * 48271 % 2147483647
    numbers[n], records[n] = seed, { key = seed, rank = n }
  end
  heapsort(numbers)
  table.sort(records, function(a, b) return a.key < b.key end)
  local checksum = 0
  for n, record in ipairs(records) do
    assert(record.key == numbers[n])
    checksum = (checksum * 31 + record.rank) % 1000000007
  end
  return checksum
end
