-- Luacheck: every analysis, on some of Penlight's modules. Much code runs, and little of it is hot.
package.path = package.path .. ";/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
local luacheck = require "luacheck"

local modules = { "tablex", "stringx", "xml", "List", "lexer", "pretty", "Date", "utils", "data", "dir" }

function benchmark(size)
  local paths = {}
  for n = 1, size do paths[n] = assert(package.searchpath("pl." .. modules[n % #modules + 1], package.path)) end
  local report = luacheck.check_files(paths)
  return #report - report.fatals - report.errors
end
