-- Tables agree with a list of pairs through growth, removal and changes of representation, and
-- keep their order while they are traversed.
local seed = 7
local function random(limit)
  seed = (seed * 1103515245 + 12345) % 2147483648
  return seed // 65536 % limit + 1
end

local keys = { 0, -1, 1.5, 2 ^ 53, true, false, print, {}, ("long"):rep(20), "x", "y", "z", "__index" }
for i = 1, 40 do keys[#keys + 1] = i end
local function check(subject, model)
  local count = 0
  for i, key in ipairs(keys) do
    assert(subject[key] == model[i])
    if model[i] then count = count + 1 end
  end
  for key, value in pairs(subject) do count = count - 1; assert(subject[key] == value) end
  local border = #subject
  assert(count == 0 and subject[border + 1] == nil and (border == 0 or subject[border]))
  assert(subject.x == model[10] and subject[("long"):rep(20)] == model[9] and subject[3.0] == model[16])
end
for round = 1, 8 do
  local subject, model = round % 2 == 0 and {} or { nil, nil, x = nil, y = nil }, {}
  for step = 1, 120 do
    local index, value = random(#keys), random(3) > 1 and step or nil
    subject[keys[index]], model[index] = value, value
    if step % 7 == 0 then subject.x, model[10] = value, value end
    if step == 40 and round > 4 then for _ = 1, 2 do setmetatable({}, subject) end end
    if step == 80 and round % 4 == 0 then setmetatable(subject, { __mode = "kv" }) end
    if step % 6 == 0 then check(subject, model) end
  end
end

local Class = { 1, 2, first = 1, second = 2, [true] = 3 }
for i = 1, 60 do Class["field" .. i] = i end
local instance, visited = setmetatable({}, { __index = Class }), 0
for key, value in next, Class do
  visited = visited + 1
  assert(instance[key] == value and not instance.absent and instance.field30 ~= 0)
  Class[key] = visited % 2 == 0 and value or nil
end
print(visited)

local queue, head = {}, 1
for tail = 1, 2000 do
  queue[tail] = tail
  if tail > 3 then queue[head], head = nil, head + 1 end
end
print(head, queue[head], queue[2000], queue[head - 1])

local stack = {}
for i = 1, 300 do stack[#stack + 1] = i; if i % 3 == 0 then stack[#stack] = nil end end
print(#stack, #{ 1, nil, 3 }, #{ n = 1 }, #{ table.unpack(stack, 1, 5) }, ({ "a", [1] = "b", x = 1, x = 2 }).x)

local function make() return setmetatable({}, { __index = Class }) end
for _ = 1, 100 do make() end
local left, right = make(), make()
print(getmetatable(left) == getmetatable(left), getmetatable(left) == getmetatable(right), next(getmetatable(right)) == "__index")
