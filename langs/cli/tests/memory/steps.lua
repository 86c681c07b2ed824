-- Steps of collection, with the program changing strong and weak tables between them.

local function fill(count)
  local list = {}
  for index = 1, count do list[index] = {index} end
  return list
end

local function size(table)
  local count = 0
  for _ in pairs(table) do count = count + 1 end
  return count
end

local function finish_cycle(between)
  local steps = 0
  repeat
    steps = steps + 1
    if between then between(steps) end
  until collectgarbage("step")
  return steps
end

collectgarbage("incremental")
collectgarbage("stop")
local world = fill(60000)
collectgarbage()
print("a cycle takes many steps", finish_cycle() > 1)
print("a large step takes one", collectgarbage("step", 1000000))

do -- Values move between places that have been marked and places that have not.
  local shelf = {}
  finish_cycle(function(step)
    local last = #world + 1 - step
    shelf[step], world[last] = {world[last]}, false
  end)
  fill(20000)
  local is_intact = true
  for step, box in ipairs(shelf) do is_intact = is_intact and box[1][1] == #world + 1 - step end
  print("moved values are intact", is_intact)
end

for _, mode in ipairs{"k", "v", "kv"} do -- Entries are rescued, one in each step.
  local weak, rescued = setmetatable({}, {__mode = mode}), {}
  local function add(index)
    local item = {index}
    if mode == "v" then weak[index] = item else weak[item] = mode == "k" and {item} or item end
  end
  for index = 1, 3000 do add(index) end
  finish_cycle(function(step)
    for key, value in pairs(weak) do
      local item = mode == "v" and value or key
      if not rescued[item] then rescued[item] = true break end
    end
    add(3000 + step)
  end)
  collectgarbage()
  fill(20000)
  local is_intact = size(weak) == size(rescued)
  for item in pairs(rescued) do
    local found = weak[mode == "v" and item[1] or item]
    is_intact = is_intact and (mode == "k" and found[1] or found) == item
  end
  print("rescued entries are intact", mode, is_intact)
end

do -- Strings that have died are made again.
  local names = {}
  for index = 1, 3000 do local _ = "name" .. index end
  finish_cycle(function(step) names["name" .. step] = step end)
  for index = 1, 3000 do local _ = "other" .. index end
  local is_intact = true
  for step = 1, size(names) do is_intact = is_intact and names["name" .. step] == step end
  print("strings made again are the same", is_intact)
end

do -- A finaliser sees all that its value refers to, and no weak reference to it.
  local weak, seen = setmetatable({}, {__mode = "v"}), nil
  local function doom()
    weak[1] = setmetatable(fill(20000), {__gc = function(list)
      seen = #list == 20000 and list[20000][1] == 20000 and weak[1] == nil
    end})
  end
  doom()
  finish_cycle()
  finish_cycle()
  print("the finaliser has run", seen)
end

do -- A coroutine is all that holds a value.
  local holder = coroutine.wrap(function()
    local held = {0}
    while true do held = {held[1] + coroutine.yield(held[1])} end
  end)
  holder()
  local steps = finish_cycle(function() holder(1) end)
  fill(20000)
  print("the coroutine has kept count", holder(0) == steps)
end

do -- A table that stops being weak keeps what is stored afterwards.
  collectgarbage("generational")
  local metatable = {__mode = "v"}
  local weak = setmetatable({}, metatable)
  local function store(key) weak[key] = {} end
  collectgarbage()
  store(1)
  collectgarbage("step")
  metatable.__mode = nil
  store(2)
  collectgarbage("step")
  print("a young step clears young values", weak[1] == nil, weak[2] ~= nil)
end

do -- A table that was empty at the last full collection is still watched.
  collectgarbage("restart")
  local weak = setmetatable({}, {__mode = "v"})
  collectgarbage()
  local function store() weak[1] = {} end
  store()
  collectgarbage("step")
  print("one step is enough for one young value", weak[1] == nil)
end
