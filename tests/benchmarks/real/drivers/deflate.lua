-- LibDeflate compresses and expands four of its test files, arg[1] times.
local U = require "drivers.util"; U.path "LibDeflate"
local n = tonumber(arg[1]) or 1; arg = nil
local L = require "LibDeflate"
for _ = 1, n do for _, f in ipairs{"alice29.txt", "lcet10.txt", "html", "geo.protodata"} do
  local s = U.read("LibDeflate/tests/data/3rdparty/" .. f)
  local c = L:CompressDeflate(s, {level = 6}); assert(L:DecompressDeflate(c) == s); print(f, #s, #c)
end end
