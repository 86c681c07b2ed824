-- Keys of every kind come and go in hot loops, and the table agrees with a model that is a plain list.
local keys = { 0, -1, 0.5, true, false, print, math.mininteger, 1 << 40, ("long"):rep(20), "x", "y" }
for i = 1, 20 do
  for _, key in ipairs { i, i * 1024, "name" .. i, {} } do keys[#keys + 1] = key end
end

local seed = 1
local function random(limit)
  seed = seed * 48271 % 2147483647
  return seed % limit + 1
end

local function churn(subject, rounds)
  local model, sum = {}, 0
  for index = 1, #keys do model[index] = subject[keys[index]] or false end
  for round = 1, rounds do
    local index = random(#keys)
    local key = keys[index]
    if math.type(key) == "integer" and round % 3 == 0 then key = key + 0.0 end
    assert((subject[key] or false) == model[index])
    model[index] = random(3) > 1 and round
    subject[key] = model[index] or nil
    assert((subject.x or false) == model[10])
    if round % 7 == 0 then subject.y, model[11] = round, round end
  end
  local key, value = next(subject)
  while key ~= nil do
    sum = sum + value
    key, value = next(subject, key)
  end
  for _, expected in ipairs(model) do sum = sum - (expected or 0) end
  return sum
end

print(churn({}, 600), churn({ 1, 2, 3, x = 4 }, 600))

-- The same code meets a weak table, and one whose fields compiled code has folded.
Module = { x = 1, name3 = 2 }
local function read() return (Module.x or 0) + (Module.name3 or 0) + (Module.name4 or 0) end
for _ = 1, 300 do read() end
print(churn(setmetatable({}, { __mode = "k" }), 300), churn(Module, 300))
print(read() == (rawget(Module, "x") or 0) + (rawget(Module, "name3") or 0) + (rawget(Module, "name4") or 0))

-- A removed key is absent for the metamethods too.
local stores = 0
local guarded = setmetatable({}, {
  __index = function() return -1 end,
  __newindex = function(t, key, value) stores = stores + 1; rawset(t, key, value) end,
})
local total = 0
for i = 1, 400 do
  local key = keys[i % #keys + 1]
  total = total + guarded[key]
  guarded[key] = i
  if i % 3 == 0 then guarded[key] = nil end
end
print(total, stores)

-- Arrays filled from either end, and a window that moves on.
local up, down, window = {}, {}, {}
for i = 0, 1100 do
  up[i], down[1100 - i], window[i], window[i - 40] = i, 1100 - i, i, nil
end
for i = 0, 1100 do assert(up[i] == i and down[i] == i and window[i] == (i > 1060 and i or nil)) end
print(#up, #down)
