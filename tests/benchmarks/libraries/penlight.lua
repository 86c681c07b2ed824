-- Penlight: lists, string utilities, templates, a lexer, and tables written out and read back.
package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
local List, lexer, pretty = require "pl.List", require "pl.lexer", require "pl.pretty"
local stringx, tablex, template = require "pl.stringx", require "pl.tablex", require "pl.template"

local PAGE = "<ul>\n# for _, row in ipairs(rows) do\n<li>$(row.name): $(row.score)</li>\n# end\n</ul>\n"

function benchmark(size)
  local total = 0
  for n = 1, size do
    local rows = List.range(1, 20):map(function(k)
      return { name = stringx.title("player number " .. k), score = k * n % 101 }
    end):filter(function(row) return row.score % 4 ~= 0 end)
    local text = pretty.write(rows)
    assert(tablex.deepcompare(pretty.read(text), rows, true))
    for kind in lexer.lua(text) do
      if kind == "number" then total = total + 1 end
    end
    total = total + #stringx.splitlines(template.substitute(PAGE, { rows = rows, ipairs = ipairs }))
  end
  return total
end
