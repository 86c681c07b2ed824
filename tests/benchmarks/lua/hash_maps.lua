-- Hash maps with string, integer and table keys: insertion, look-up, removal and traversal.
function benchmark(size)
  local words, objects = {}, {}
  for n = 1, 5000 do words[n], objects[n] = "word" .. n * 7, {} end
  local counts, sparse, owners, seed = {}, {}, {}, 1
  for n = 1, size do
    seed = seed * 48271 % 2147483647
    local word, key = words[seed % 5000 + 1], seed % 20011 * 1009
    counts[word] = (counts[word] or 0) + 1
    if sparse[key] then sparse[key] = nil else sparse[key] = n end
    owners[objects[seed % 4999 + 1]] = n
  end
  local total = 0
  for word, count in pairs(counts) do total = total + #word * count end
  for key, n in pairs(sparse) do total = total + key % 7 + n end
  for _, n in pairs(owners) do total = total + n end
  return total
end
