-- A call site first runs a builtin without a frame, and long lists are copied as blocks. A call that
-- needs more than its site has seen must act as any other call does.

agrees("string.find(a, b, c)", {"a b", "%s", 1}, {"a b", "%", 1}, {"a b", "(b)()", -1}, {12, 2}, {})
agrees("string.gsub(a, b, c)", {"a b", "%s", "_"}, {"a b", "%w", string.upper}, {"a b", "%w", "%2"})

-- Runs `use` with its usual argument until it is compiled, and then with another.
local function after_warming(use, usual, ...)
  for _ = 1, 300 do use(usual) end
  return pcall(use, ...)
end

local function repeated(count) return (("ab"):rep(count)) end
local line = debug.getinfo(repeated, "S").linedefined
local _, message = after_warming(repeated, 2, {})
assert(message:find(":" .. line .. ": bad argument #1 to 'rep' (number expected, got table)", 1, true), message)
same("abab")(repeated(2))

-- A handler and a metamethod run once, and see the builtin on the stack.
local calls = 0
local function shown(value) return (string.format("%d%s", 1, value)) end
local object = setmetatable({}, {__tostring = function()
  calls = calls + 1
  return debug.getinfo(2, "n").name
end})
same(true, "1format")(after_warming(shown, "a", object))
local function raised(text) return (text:upper(text:lower():rep(text))) end
for _ = 1, 300 do raised("1") end
same(false, "rep")(xpcall(raised, function()
  calls = calls + 1
  return debug.getinfo(2, "n").name
end, "x"))
same(2)(calls)

-- An iterator that has to poll skips no match.
local function words(text)
  local found = {}
  for word in text:gmatch("%a+") do found[#found + 1] = #word end
  return table.concat(found, " ")
end
same(true, "1 1200000 2")(after_warming(words, "a bc", "a " .. ("b"):rep(1200000) .. " cd"))

local function joined(parts) return (table.concat(parts, "--")) end
same(true, "a--1--2.5")(after_warming(joined, {"a", "", "bc"}, {"a", 1, 2.5}))
same("a----bc")(joined({"a", "", "bc"}))
same(("x"):rep(700000) .. "--" .. ("y"):rep(700000) .. "--z")(joined({("x"):rep(700000), ("y"):rep(700000), "z"}))
for length = 0, 20 do
  local text = ("0123456789abcdefghijk"):sub(1, length)
  same(("<%s--%s"):format(text, text))("<" .. joined({text, text}))
end

local function first_and(value, ...) return value, ... end
local function passed_on(...) return first_and(0, ...) end
local function doubled(first, ...) if first then return first * 2, doubled(...) end end
local function total(sum, first, ...) if first then return total(sum + first, ...) end return sum end
for _, count in ipairs {0, 1, 2, 11, 12, 13, 14, 40, 127, 128, 130, 3} do
  local list = {}
  for i = 1, count do list[i] = i end
  same(0, table.unpack(list))(passed_on(table.unpack(list)))
  same(true, 0, table.unpack(list))(pcall(passed_on, table.unpack(list)))
  same(count * (count + 1))(total(0, doubled(table.unpack(list))))
  same(count + 3)(select("#", passed_on(table.unpack(list, 1, count + 2))))
  same(count)(select(-1, passed_on(table.unpack(list))))
  list[count // 2 + 1] = nil
  same(table.unpack(list, 0, count))(table.unpack({table.unpack(list, 1, count)}, 0, count))
  list[1] = 0.5
  same(table.unpack(list, 1, count))(table.unpack({table.unpack(list, 1, count)}, 1, count))
end

local function from_end(position, ...) return select(position, ...) end
same(true, 2, 3)(after_warming(function(position) return from_end(position, 1, 2, 3) end, 1, -2))
same(1, 2, 3)(from_end(-3, 1, 2, 3))
fails("index out of range", from_end, -4, 1, 2, 3)
fails("index out of range", from_end, math.mininteger, 1)

local text = ("aé€"):rep(100)
for index = 1, 301 do
  same((index - 1) // 3 * 6 + ({1, 2, 4})[(index - 1) % 3 + 1])(utf8.offset(text, index))
end
same(nil)(utf8.offset(text, 302))

-- A long list reaches callable objects and builtins, and is what `debug.setlocal` has made it.
local long = {}
for i = 1, 40 do long[i] = i end
local callable = setmetatable({}, {__call = function(_, ...) return ... end})
same(table.unpack(long))((function(...) return callable(...) end)(table.unpack(long)))
same(40)((function(...) return (select("#", callable(...))) end)(table.unpack(long)))
same(99)((function(...) debug.setlocal(1, -20, 99) return math.max(...) end)(table.unpack(long)))
local function is_tail_call() return debug.getinfo(1, "t").istailcall end
same(true)((function(...) return is_tail_call(...) end)(table.unpack(long)))
same(false)((function(...) return (is_tail_call(...)) end)(table.unpack(long)))
fails("bad argument #41 to 'char'", function(...) return string.char(...) end, table.unpack(long, 1, 41))

local function sum_of_steps(from, to, step)
  local sum = 0
  for x = from, to, step do sum = sum + x end
  return sum
end
for _ = 1, 300 do same(4.5)(sum_of_steps(0.5, 3, 1)) end
same(0, 4.5, 6, 0)(sum_of_steps(4.0, 3, 1), sum_of_steps(2, 1, -0.5), sum_of_steps(1, 3.5, 1), sum_of_steps(1, 0 / 0, 1))
fails("'for' step is zero", sum_of_steps, 0.5, 3, 0)

agrees("next({[a] = 1, [b] = nil, [c] = nil})", {"x", 2, 0.5}, {1, 2, 3}, {nil, 1, 2}, {1, 0 / 0, 2})

-- Runs of plain bytes in a pattern end before a quantifier, and may be of any length.
local word = ("abcdefghij"):rep(7)
same(2, 72)(("x" .. word .. "."):find(word .. "%."))
same(nil)((word:sub(1, -2) .. "x."):find(word .. "%."))
same("a.bbb", "a.", "a$b", "^a]")(("a.bbb"):match("a%.b+"), ("a.c"):match("a%.b?"), ("a$b"):match("a$b$"), ("^a]"):match("^^a]"))
same("*a", "ab-")(("b*a"):match("*a"), ("ab-"):match("ab%-"))

-- A seek within the buffer sees what has been written.
local file = io.tmpfile()
file:write("0123456789 -12.5e1x"):seek("set")
same("012", 7, "78", 1, "1")(file:read(3), file:seek("set", 7), file:read(2), file:seek("set", 1), file:read(1))
same(2)(file:seek())
file:write("AB")
same(0, "01AB4", 10, -125.0, "x")(file:seek("set"), file:read(5), file:seek("set", 10), file:read("n"), file:read("a"))
file:close()

-- All operands but one may be empty, and a lazy match stops at a byte that its class lacks.
local function between(left, middle, right) return left .. middle .. right end
same("", "a", "b", "c", "ac", "1", word)(between("", "", ""), between("a", "", ""), between("", "b", ""),
  between("", "", "c"), between("a", "", "c"), between("", 1, ""), between("", word, ""))
same("cd", "ab", nil)(("ab cd;"):match("(%a-)[;,]"), ("ab  "):match("^(.-)%s*$"), ("ab c;"):match("^%a-;"))
