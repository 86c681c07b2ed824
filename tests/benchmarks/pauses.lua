-- Builds about 1 GB of live data, changes it in place, and replaces it, to show the collector's pauses.
--
--   perigord run --stats tests/benchmarks/pauses.lua [KIND [MEGABYTES]]
--
-- `gc_longest_pause_ms` is the collector's own figure. The program also prints the longest that any
-- 1,000 of its operations took, which includes the copying of tables that grow.

local kind_name, megabytes = arg[1] or "mixed", tonumber(arg[2]) or 1024

local clock, random = os.clock, math.random
math.randomseed(1)

local function tree(depth)
  if depth == 0 then return {} end
  return {left = tree(depth - 1), right = tree(depth - 1)}
end

local function count_nodes(node)
  return node.left and 1 + count_nodes(node.left) + count_nodes(node.right) or 1
end

local function itself(index) return index end

-- Each kind keeps its items in one table. `key` and `item` make those of an index, and `index_of`
-- finds the index again in an item, so that the run checks what the collector has kept.
local kinds = {
  trees = {
    key = itself,
    item = function(index) return {index = index, root = tree(3)} end,
    index_of = function(item) return count_nodes(item.root) == 15 and item.index end,
  },
  array = {
    key = itself,
    item = function(index) return {index = index} end,
    index_of = function(item) return item.index end,
  },
  hash = {
    key = function(index) return index + 0.5 end,
    item = function(index) return {index = index} end,
    index_of = function(item) return item.index end,
  },
  strings = {
    key = itself,
    item = function(index) return index .. ":" .. random(1 << 40) end,
    index_of = function(item) return tonumber(item:match("%d+")) end,
  },
  closures = {
    key = itself,
    item = function(index)
      local calls = 0
      return function() calls = calls + 1 return index end
    end,
    index_of = function(item) return item() end,
  },
}

local chosen = {kinds[kind_name]}
if kind_name == "mixed" then
  chosen = {kinds.trees, kinds.array, kinds.hash, kinds.strings, kinds.closures}
end
assert(chosen[1], "the kinds are trees, array, hash, strings, closures and mixed")

local longest, last, operations = 0, clock(), 0

local function tick()
  operations = operations + 1
  if operations % 1000 == 0 then
    local now = clock()
    longest, last = math.max(longest, now - last), now
  end
end

local function report(phase)
  print(("%-8s %5.0f MB in use, %6.1f s, longest wait %6.1f ms"):format(
    phase, collectgarbage("count") / 1024, clock(), longest * 1000))
  longest, last = 0, clock()
end

for place, kind in ipairs(chosen) do
  local items, count = {}, 0
  repeat
    for _ = 1, 1000 do
      count = count + 1
      items[kind.key(count)] = kind.item(count)
      tick()
    end
  until collectgarbage("count") / 1024 >= megabytes * place / #chosen
  kind.items, kind.count = items, count
end
report("built")

-- Stores all over the tables, of new items and of old ones, with short-lived garbage in between.
for _, kind in ipairs(chosen) do
  local items, key, count = kind.items, kind.key, kind.count
  for _ = 1, count // 4 do
    local index, other = random(count), key(random(count))
    items[key(index)] = kind.item(index)
    items[other] = items[other]
    kind.garbage = kind.item(0)
    tick()
  end
end
report("changed")

for _ = 1, 2 do
  for _, kind in ipairs(chosen) do
    local items, key = kind.items, kind.key
    for index = 1, kind.count do
      assert(kind.index_of(items[key(index)]) == index)
      items[key(index)] = kind.item(index)
      tick()
    end
  end
end
report("replaced")

-- Everything dies, and the program goes on until the memory has been given back.
for _, kind in ipairs(chosen) do kind.items = nil end
local recent = {}
repeat
  for index = 1, 1000000 do
    recent[index] = {index}
    tick()
  end
until collectgarbage("count") / 1024 < math.max(megabytes / 2, 400)
report("dropped")
