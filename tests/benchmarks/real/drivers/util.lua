-- What the drivers share. Paths are relative to the folder of checkouts.
local U = {}
function U.read(p) local f = assert(io.open(p, "rb")); local s = f:read("*a"); f:close(); return s end
function U.path(p) package.path = p .. "/?.lua;" .. p .. "/?/init.lua;" .. package.path end
return U
