-- `load` asks its reader for no more than it needs.
local function reading(pieces)
  local calls = 0
  local chunk, message = load(function() calls = calls + 1 return pieces(calls) end, "=text")
  return calls, chunk and chunk() or message
end
local function listed(...) local all = {...} return function(index) return all[index] end end
same(2, "text:1: unexpected symbol near '='")(reading(function(n) return n == 1 and "x = " or "= 1 " end))
same(3, "text:2: unfinished string near '\"b'")(reading(listed("x = 1\n", "y = \"b", "\n", "z = 2")))
same(4, 123)(reading(listed("ret", "urn 1", "23")))
same(2, 1)(reading(listed("return 1", "", "2")))
same(true, 2, "stopped")(pcall(reading, function(n) return n == 1 and "return " or error("stopped", 0) end))

-- Every token means the same wherever it is cut.
local source = "--[==[ ]] ]==] return #[=[\r\na]]\r\n]=] .. '\\x41\\065\\u{41}\\z \r\n' .. 0x1p4 // 1e+1 .. (1 ~= 2 and 1 << 2) -- x"
same(#source + 1, "4AAA1.04")(reading(function(n) return source:sub(n, n) end))
local long = "return #[[" .. ("x"):rep(3000) .. "]] + 1"
same(#long + 1, 3001)(reading(function(n) return long:sub(n, n) end))

same("generational")(collectgarbage("incremental", 300, 400, 13))
same(300, 400)(collectgarbage("setpause", 150), collectgarbage("setstepmul", 100))
same("incremental", "generational")(collectgarbage("generational", 20, 100), collectgarbage("incremental", 0, 0))
same(148, 100)(collectgarbage("setpause", 200), collectgarbage("setstepmul", 100))
fails("bad argument #4", collectgarbage, "incremental", 1, 1, {})
fails("bad argument #3", collectgarbage, "generational", 1, "x")
