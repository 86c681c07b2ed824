--- table.concat: 3 x 700000, 100000 x 3
local parts = list(size, key)
for i = 1, rounds do sum = sum + #table.concat(parts, ", ") end

--- table.concat/bytes: 8 x 400000, 100000 x 60
local parts = list(size, function(i) return string.char(i % 256) end)
for i = 1, rounds do sum = sum + #table.concat(parts) end

--- table.concat/numbers: 3 x 180000, 100000 x 3
local parts = list(size, function(i) return i % 2 == 0 and i or i / 4 end)
for i = 1, rounds do sum = sum + #table.concat(parts, " ") end

--- table.concat/long: 100 x 400000, 1000000 x 100
local parts = list(8, function() return text(size) end)
for i = 1, rounds do sum = sum + #table.concat(parts) end

--- table.insert: 4 x 220000, 500000 x 3
for i = 1, rounds do
  local values = {}
  for j = 1, size do table.insert(values, j) end
  sum = sum + #values
end

--- table.insert/front: 4 x 190000, 3000 x 2
for i = 1, rounds do
  local values = {}
  for j = 1, size do table.insert(values, 1, key) end
  sum = sum + #values
end

--- table.insert/proxy: 4 x 110000, 10000 x 130
for i = 1, rounds do
  local values = {}
  local proxy = setmetatable({}, {__index = values, __newindex = values, __len = function() return #values end})
  for j = 1, size do table.insert(proxy, j) end
  sum = sum + #values
end

--- table.move: 4 x 1300000, 100000 x 140
local values = list(size + 1)
for i = 1, rounds do sum = sum + table.move(values, 1, size, 2)[size] end

--- table.move/fresh: 4 x 300000, 100000 x 3
local values = list(size, key)
for i = 1, rounds do sum = sum + #table.move(values, 1, size, 1, {}) end

--- table.pack: 3 x 500000, 5000 x 1400
local values = list(size)
for i = 1, rounds do sum = sum + table.pack(table.unpack(values)).n end

--- table.remove: 4 x 400000, 100000 x 12
local values = {}
for i = 1, rounds do
  for j = 1, size do values[j] = j end
  for j = 1, size do sum = sum + table.remove(values) end
end

--- table.remove/front: 4 x 1100000, 10000 x 1400
local queue = list(size, key)
for i = 1, rounds do queue[size] = table.remove(queue, 1) sum = sum + #queue[1] end

--- table.sort/numbers: 6 x 130000, 50000 x 5
for i = 1, rounds do
  local values = list(size, scattered)
  table.sort(values)
  sum = sum + values[2]
end

--- table.sort/strings: 6 x 110000, 50000 x 2
local keys = list(size, function(i) return key(scattered(i)) end)
for i = 1, rounds do
  local values = table.move(keys, 1, size, 1, {})
  table.sort(values)
  sum = sum + #values[2]
end

--- table.sort/comparator: 6 x 90000, 30000 x 3
local records = list(size, function(i) return {rank = scattered(i)} end)
for i = 1, rounds do
  local values = table.move(records, 1, size, 1, {})
  table.sort(values, function(a, b) return a.rank < b.rank end)
  sum = sum + values[2].rank
end

--- table.sort/metamethod: 6 x 90000, 20000 x 6
local class = {__lt = function(a, b) return a.rank < b.rank end}
local records = list(size, function(i) return setmetatable({rank = scattered(i)}, class) end)
for i = 1, rounds do
  local values = table.move(records, 1, size, 1, {})
  table.sort(values)
  sum = sum + values[2].rank
end

--- table.sort/sorted: 6 x 400000, 50000 x 9
local values = list(size)
for i = 1, rounds do table.sort(values) sum = sum + values[2] end

--- table.unpack: 3 x 1300000, 100000 x 260
local values = list(size)
for i = 1, rounds do sum = sum + select("#", table.unpack(values, i % 2 + 1)) end

--- table.unpack/copying: 3 x 800000, 5000 x 3000
local values = list(size, key)
for i = 1, rounds do sum = sum + #{table.unpack(values)} end
