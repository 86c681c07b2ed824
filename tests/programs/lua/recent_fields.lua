-- What sites of several shapes remember of a field stays right as objects change and shapes die.

local function read(object) return object.value end
local function write(object, value) object.value = value end

local function make(round, kind)
  local padding = {}
  for field = 1, kind do padding[field] = ("f%d_%d = 0, "):format(round, field) end
  return load("return {" .. table.concat(padding) .. (kind % 3 > 0 and "value = 1}" or "}"))()
end

local function total(objects)
  local sum
  for _ = 1, 8 do
    sum = 0
    for _, object in ipairs(objects) do sum = sum + (read(object) or 100) end
  end
  return sum
end

local diverted = 0
local guard = {
  __index = function() return 10000 end,
  __newindex = function() diverted = diverted + 1 end,
}

for round = 1, 6 do
  local objects = {}
  for kind = 1, round * 2 do objects[kind] = make(round, kind) end
  local before = total(objects)
  for _ = 1, 8 do
    for _, object in ipairs(objects) do write(object, round) end
  end
  local written = total(objects)
  write(objects[1], nil)
  setmetatable(objects[1], guard)
  setmetatable(objects[2], guard)
  for _ = 1, 3 do write(objects[1], 5) write(objects[2], 7) end
  print(round, before, written, total(objects), diverted)
  objects = nil
  collectgarbage()
end

-- An object of its own kind with methods keeps its fields in boxes. Its twin has them in slots.
local function counter()
  local self = {count = 0}
  function self.step() self.count = self.count + 1 end
  return self
end
local function run(object)
  for _ = 1, 60 do object:step() end
  return object.count
end
local first = counter()
print(run(first), run(counter()), run(first))
first.step = function(self) self.count = self.count - 1 end
print(run(first))
first.step = nil
print(pcall(run, first))
