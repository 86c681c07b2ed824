same(string, package, _G)(require("string"), package.loaded.package, package.loaded._G)

package.preload.early = function(...) return table.concat({ ... }, " ") end
same("early :preload:", ":preload:")(require("early"))
same("early :preload:")(require("early"))

local base = os.tmpname()
local function module(name, text)
  local file <close> = assert(io.open(base .. name, "wb"))
  file:write(text)
end
package.path, package.cpath = base .. "?", "none/?.so"
module("marked", "\xEF\xBB\xBF#!lua\r\nreturn select(2, ...)\r\n")
module("silent", "")
module("own", "package.loaded[...] = 'own'")
module("broken", "x =")
same(base .. "marked", base .. "marked")(require("marked"))
same(true, "own")((require("silent")), (require("own")))
fails("error loading module 'broken' from file '" .. base .. "broken':\n\t", require, "broken")
fails("module 'a.b' not found:\n\tno field package.preload['a.b']\n\tno file '" .. base .. "a/b'"
  .. "\n\tno file 'none/a/b.so'\n\tno file 'none/a.so'", require, "a.b")
same(base .. "own")(package.searchpath("o-n", "none/?;" .. base .. "?", "-", "w"))
same(nil, "no file 'none/x'\n\tno file 'none/xx'")(package.searchpath("x", "none/?;none/??"))

table.insert(package.searchers, 1, function(name) return name == "made" and function() return 42 end or "not made" end)
same(42, nil)(require("made"))
fails("not found:\n\tnot made\n", require, "other")
package.searchers = nil
fails("'package.searchers' must be a table", require, "other")
for _, name in ipairs { "", "marked", "silent", "own", "broken" } do assert(os.remove(base .. name)) end
