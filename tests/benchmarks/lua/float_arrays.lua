-- Arrays of floats: a matrix product, and then heat spreading through the result.
local function matrix(size, element)
  local rows = {}
  for i = 1, size do
    local row = {}
    for j = 1, size do row[j] = element(i, j) end
    rows[i] = row
  end
  return rows
end

function benchmark(size)
  local a = matrix(size, function(i, j) return (i - j) / size end)
  local b = matrix(size, function(i, j) return math.sqrt(i + j) end)
  local grid = matrix(size, function(i, j)
    local row, column, sum = a[i], b[j], 0
    for k = 1, size do sum = sum + row[k] * column[k] end
    return sum
  end)
  for _ = 1, 40 do
    for i = 2, size - 1 do
      local above, row, below = grid[i - 1], grid[i], grid[i + 1]
      for j = 2, size - 1 do row[j] = (above[j] + below[j] + row[j - 1] + row[j + 1]) * 0.25 end
    end
  end
  local total = 0
  for i = 1, size do total = total + math.abs(grid[i][i]) end
  return math.floor(total * 1000)
end
