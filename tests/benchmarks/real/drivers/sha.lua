-- pure_lua_SHA takes seven hashes of arg[1] copies of a text.
local U = require "drivers.util"; U.path "pure_lua_SHA"
local sha = require "sha2"
local s = U.read "LibDeflate/tests/data/3rdparty/lcet10.txt":rep(tonumber(arg[1]) or 1)
for _, f in ipairs{"md5", "sha1", "sha256", "sha512", "sha3_256", "blake2b", "blake3"} do print(f, sha[f](s)) end
