-- json.lua decodes and encodes, arg[1] times.
local U = require "drivers.util"
local json = dofile "json.lua/json.lua"
-- The input is the 25 KB document inside Are We Fast Yet's Json benchmark, and a servlet configuration.
local s = U.read "awfy/benchmarks/JavaScript/json.js":match "'({\"head\".-)';"
local t = U.read "LuLPeg/tests/servlet.json"
local n = 0
for _ = 1, tonumber(arg[1]) or 1 do n = n + #json.decode(s).operations + #json.encode(json.decode(t)) end
print(n)
