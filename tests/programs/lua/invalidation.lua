-- Whatever compiled code takes for a constant stops being one at once, even in a caller that is
-- still running: globals, upvalues, module fields, methods, metatables and metamethods.
local function trial(name, read, change)
  local function step(i)
    local before = read()
    if i == 150 then change() end
    return before, read()
  end
  for i = 1, 200 do
    local before, after = step(i)
    if before ~= after or i == 200 then print(name, i, before, after) end
  end
end

answer = 1
trial("global", function() return answer end, function() _G["ans" .. "wer"] = 2 end)
trial("absent global", function() return missing end, function() rawset(_G, "missing", true) end)
trial("removed global", function() return missing end, function() missing = nil end)

local shared = 1
trial("upvalue", function() return shared end, coroutine.wrap(function() shared = 2 end))
local fixed, other = 1, 3
local function get_fixed() return fixed end
trial("setupvalue", get_fixed, function() debug.setupvalue(get_fixed, 1, 2) end)
trial("upvaluejoin", get_fixed, function() debug.upvaluejoin(get_fixed, 1, function() return other end, 1) end)
print(fixed)

local function counter(start) return function() return start end end
local current = counter(1)
trial("second closure", function() return current() end, function() current = counter(2) end)

local floor = math.floor
trial("builtin", function() return math.floor(2.5) end, function() math.floor = math.ceil end)
math.floor = floor
trial("string method", function() return ("a"):upper() end, function() string.upper = string.lower end)

local Base = { name = function() return "base" end }
local Middle = setmetatable({}, { __index = Base })
local Leaf = setmetatable({}, { __index = Middle })
Leaf.__index = Leaf
local object = setmetatable({}, Leaf)
local function name() return object:name() end
local function constant(value) return function() return value end end
trial("method", name, function() Base.name = constant "replaced" end)
trial("override", name, function() Middle.name = constant "middle" end)
trial("removed override", name, function() Middle.name = nil end)
trial("reparent", name, function() setmetatable(Middle, { __index = { name = constant "adopted" } }) end)
trial("implied __index", name, function() getmetatable(Leaf).__index = Base end)
trial("__index function", name, function() Leaf.__index = function(_, key) return constant(key) end end)
trial("own field", name, function() object.name = constant "own" end)
trial("nil field", name, function() object.name = nil end)

local Meta = {}
local a, b = setmetatable({ 1 }, Meta), setmetatable({}, Meta)
trial("__eq", function() return a == b end, function() Meta.__eq = constant(true) end)
trial("__len", function() return #a end, function() Meta.__len = constant(9) end)
trial("__newindex", function()
  local fresh = setmetatable({}, Meta)
  fresh.x, fresh[1] = 1, 2
  return next(fresh) ~= nil
end, function() Meta.__newindex = constant() end)
trial("__metatable", function() return (pcall(function() setmetatable(setmetatable({}, Meta), Meta) end)) end,
  function() Meta.__metatable = false end)
trial("setmetatable", function() return setmetatable({}, { __index = Base }).name ~= nil end,
  function() setmetatable = function(object) return object end end)
