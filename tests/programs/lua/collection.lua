-- Values that are held only by an expression in progress survive a collection; weak tables and
-- finalisers let go of the rest.
local watched = setmetatable({}, { __mode = "v" })
local function make(name) local object = { name }; watched[name] = object; return object end
local function collect(i)
  if i % 50 == 0 then collectgarbage(); assert(watched.argument and watched.element and watched.operand) end
  return 1
end
local function take(argument, list) return #argument[1] + #list[1][1] end
local total = 0
for i = 1, 300 do
  total = total + take(make "argument", { make "element", make "operand" == collect(i) })
end
print(total)

local function count(t) local n = 0; for _ in pairs(t) do n = n + 1 end; return n end
local kept, values, keys = {}, setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "k" })
local finalized = 0
local Finalized = { __gc = function() finalized = finalized + 1 end }
local function fill()
  for i = 1, 200 do
    local key = {}
    values[i], keys[key] = key, { key }
    if i % 2 == 0 then kept[#kept + 1] = key end
    setmetatable({}, Finalized)
  end
  values.text, keys[1] = "te" .. "xt", {}
end
fill()
collectgarbage()
print(count(values), count(keys), values[200] == kept[100], values.text, finalized)

local gone
local function doom() for _ = 1, 20 do setmetatable({}, { __gc = function() gone = true end }) end end
doom()
repeat local _ = {} until gone
print(gone)

-- A loop that waits for a finaliser ends, whatever compiled code or its callers last held. Any of a
-- few values will do.
local function wait(last)
  local done = false
  local Doomed = { __gc = function() done = true end }
  local held = setmetatable({}, Doomed)
  local other = setmetatable({ x = 1 }, Doomed)
  local third = setmetatable({ x = 1, y = 2 }, Doomed)
  repeat held, other, third = last and {} or 0 until done
end
for i = 1, 6 do wait(i == 6) end

-- Generators that are dropped half-way give their stacks back, and a weak table that hot code keeps
-- writing to still lets go.
local seen = setmetatable({}, { __mode = "k" })
for i = 1, 300 do
  local generator = coroutine.wrap(function() for k = i, math.huge do coroutine.yield(k) end end)
  seen[generator] = generator() + generator()
end
collectgarbage()
assert(count(seen) == 0)
