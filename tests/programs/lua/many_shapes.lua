-- Sites that see more shapes than a cache holds still notice every change to a class.

local Base = {inherited = 1}
Base.__index = Base

local objects, classes = {}, {}
for k = 1, 24 do
  local class = setmetatable({}, Base)
  class.__index = class
  classes[k] = class
  objects[k] = setmetatable(k % 2 == 0 and {own = k} or load("return {f" .. k .. " = 0, own = 1}")(), class)
end

local function report(title)
  local sum
  for round = 1, 12 do
    sum = 0
    for _, object in ipairs(objects) do
      sum = sum + (object.own or 1000) + (object.inherited or 10000) + (object.absent or 0)
      object.added = nil
      object.added = round
    end
  end
  print(title, sum)
end

report "start"
Base.inherited = 2
report "overwritten"
classes[3].inherited = 50
report "overridden"
classes[3].inherited, Base.absent = nil, 7
report "removed and added"
objects[4].own, classes[6].own, objects[6].own = nil, 300, nil
report "own is nil"
classes[8].__index = function(_, key) return #key end
report "handler"
setmetatable(classes[10], nil)
report "no base"
local stores = 0
classes[12].__newindex = function() stores = stores + 1 end
report "newindex"
print(stores, objects[12].added, objects[14].added)

-- What the shared table knows of a class does not keep its former base alive.
local bases = setmetatable({}, {__mode = "k"})
local function rebase()
  local base = {inherited = 3}
  bases[base], classes[16].__index = true, base
end
rebase()
report "rebased"
classes[16].__index = classes[16]
collectgarbage()
collectgarbage()
print(next(bases))
