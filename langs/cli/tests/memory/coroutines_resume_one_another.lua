-- 1,200 live coroutines resume one another in chains, from the bottom of recursions of many depths.
-- Each frame checks that its locals have come through the switches and the collections in between.
local COUNT, CHAIN, ROUNDS = 1200, 24, 3
local tasks, sum, inspections = {}, 0, 0

local function mix(n) sum = (sum * 31 + n) % 1000000007 end

local function mix_traceback(co)
  local text = debug.traceback(co)
  for line in text:gmatch(":(%d+):") do mix(tonumber(line)) end
end

-- The level and the index of the innermost local of `co` with that name.
local function find_local(co, name)
  for level = 1, 4 do
    for index = 1, 8 do
      if debug.getlocal(co, level, index) == name then return level, index end
    end
  end
  error("no local " .. name)
end

-- Reads one local of a coroutine that is not running, and replaces another with a new table.
local function inspect(id, status)
  local co = tasks[id]
  assert(coroutine.status(co) == status)
  assert(select(2, debug.getlocal(co, find_local(co, "owner"))) == id)
  local level, index = find_local(co, "gift")
  local _, gift = debug.getlocal(co, level, index)
  debug.setlocal(co, level, index, {gift[1] + id})
  inspections = inspections + 1
  if inspections % 7 == 0 then mix_traceback(co) end
end

-- `chain` lists the coroutines that are to resume one another, and this one is at `position`.
local function serve(owner, chain, position)
  local gift = {0}
  if position > 1 then inspect(chain[position // 2], "normal") end
  local following = chain[position + 1]
  if following then
    local reply = select(2, assert(coroutine.resume(tasks[following], chain, position + 1)))
    mix(reply[1])
    inspect(following, "suspended")
  elseif chain.collects then
    collectgarbage()
  end
  chain, position = coroutine.yield({owner + gift[1]})
  mix(gift[1])
  return chain, position
end

local function descend(id, depth, chain, position)
  if depth == 0 then return serve(id, chain, position) end
  local box, half, count = {id, depth}, depth / 2, 0
  local function bump() count = count + 1 end
  bump()
  if depth % 50 == 2 then
    chain, position = select(2, assert(pcall(descend, id, depth - 1, chain, position)))
  else
    chain, position = descend(id, depth - 1, chain, position)
  end
  bump()
  assert(box[1] == id and box[2] == depth and half * 2 == depth and count == 2)
  return chain, position
end

for id = 1, COUNT do
  tasks[id] = coroutine.create(function(chain, position)
    local closing <close> = setmetatable({}, {__close = function() mix(id) end})
    for round = 1, math.huge do
      -- A stack that was deep in one round is shallow in the next.
      local depth = (id + round * 67) % 200 == 0 and 1000 or (id * round) % 9
      chain, position = descend(id, depth, chain, position)
    end
  end)
end

-- These strides are prime to COUNT, so a round resumes each coroutine once, among new neighbours.
local strides = {1, 7, 601}
for round = 1, ROUNDS do
  for first = 0, COUNT - 1, CHAIN do
    local chain = {collects = first % (CHAIN * 20) == 0}
    for position = 1, CHAIN do chain[position] = (first + position) * strides[round] % COUNT + 1 end
    mix(select(2, assert(coroutine.resume(tasks[chain[1]], chain, 1)))[1])
  end
  collectgarbage()
  for id = round, COUNT, 5 do inspect(id, "suspended") end
  print("round " .. round, sum, inspections)
end

for id = 1, COUNT, 2 do assert(coroutine.close(tasks[id])) end
collectgarbage()
for id = 2, COUNT, 2 do inspect(id, "suspended") end
print("closed half", sum, inspections)
