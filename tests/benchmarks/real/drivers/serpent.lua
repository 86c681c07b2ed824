-- Serpent writes a servlet configuration and reads it back, arg[1] times.
local U = require "drivers.util"; U.path "serpent/src"
local serpent, json = require "serpent", dofile "json.lua/json.lua"
local t, n = json.decode(U.read "LuLPeg/tests/servlet.json"), 0
for _ = 1, tonumber(arg[1]) or 1 do
  local s = serpent.block(t, {comment = false}); local ok, u = serpent.load(s); assert(ok)
  n = n + #s + #serpent.line(u, {comment = false})
end
print(n)
