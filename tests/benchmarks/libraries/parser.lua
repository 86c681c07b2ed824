-- Luacheck's parser: builds the syntax trees of some of Penlight's modules.
package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
local decoder, parser = require "luacheck.decoder", require "luacheck.parser"

local modules = { "tablex", "stringx", "xml", "List", "lexer", "pretty", "Date", "utils", "data", "dir" }

local function text_of(module)
  local file = assert(io.open(assert(package.searchpath("pl." .. module, package.path))))
  local text = file:read("*a")
  file:close()
  return text
end

function benchmark(size)
  local modules_with_result = 0
  for n = 1, size do
    local tree = parser.parse(decoder.decode(text_of(modules[n % #modules + 1])))
    if tree[#tree].tag == "Return" then modules_with_result = modules_with_result + 1 end
  end
  return modules_with_result
end
