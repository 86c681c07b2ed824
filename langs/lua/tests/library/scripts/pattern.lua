same(2, 3)(("abc"):find("bc"))
same(2, 2)(("a.c"):find(".", 1, true))
same(4, 3)(("abc"):find("", 4))
same(nil)(("abc"):find("", 5))
same(3, 3, "c", 4)(("abc"):find("(%a)()", -1))
same(nil)(("abc"):find("^b"))
same("b")(("abc"):match("^b", 2))
same("key", "1")(("key = 1"):match("(%w+)%s*=%s*(%w+)"))
fails("malformed pattern", string.match, "a", "[a")
fails("unfinished capture", string.find, "a", "(a")
fails("too complex", string.match, ("a"):rep(300), (".?"):rep(300))

local function all(...)
  local found = {}
  for a, b in string.gmatch(...) do found[#found + 1] = a .. (b or "") end
  return table.concat(found, "|")
end
same("one|two")(all("one two", "%a+"))
same("a||b")(all("a,,b", "[^,]*"))
same("a1|b2")(all("a=1 b=2", "(%a)=(%d)"))
same("^a")(all("a^a", "^a"))
same("c")(all("abc", ".", -1))
same("")(all("abc", ".*", 9))

same("-a-b-", 3)(("ab"):gsub("", "-"))
same("x", 1)(("abc"):gsub("%w*", "x"))
same("xbab", 1)(("abab"):gsub("^a", "x"))
same("xbab", 1)(("abab"):gsub("a", "x", 1))
same("abab", 0)(("abab"):gsub("a", "x", 0))
same("[b%a ab]", 1)(("ab"):gsub("(a)(b)", "[%2%%%1 %0]"))
same("aa1b", 1)(("ab"):gsub("a", "%1%0" .. 1))
same("12", 2)(("ab"):gsub("().", "%1"))
same("1b2.5", 3)(("abc"):gsub(".", { a = 1, b = false, c = 2.5 }))
same("Ab", 2)(("ab"):gsub(".", function(c) return c == "a" and c:upper() or nil end))
same("aabb", 2)(("ab"):gsub(".", setmetatable({}, { __index = function(_, k) return k .. k end })))
fails("invalid capture index %2", string.gsub, "a", ".", "%2")
fails("invalid use of '%'", string.gsub, "a", ".", "%")
fails("invalid replacement value (a table)", string.gsub, "a", ".", function() return {} end)
fails("string/function/table expected, got boolean", string.gsub, "a", ".", true)

-- A callback may collect, and may push the running pattern out of any cache.
local count = 0
same(("<7>"):rep(20), 20)(string.gsub(("7"):rep(20), "(%d)", function(digit)
  for _ = 1, 30 do
    count = count + 1
    assert(("x" .. count):match("x" .. count .. "$"))
  end
  collectgarbage()
  return "<" .. digit .. ">"
end))
