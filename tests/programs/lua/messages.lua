-- Errors from compiled code have stock Lua's wording, lines and variable names.
local function fails(source, good, bad)
  local f = load("local up; return function(x)\nup = x\n" .. source .. "\nend", "=case")()
  for _ = 1, 60 do f(good) end
  print(select(2, pcall(f, bad)))
end
local object = { method = type, inner = {} }
fails("return x.y", {}, nil)
fails("return up.inner.y", object, {})
fails("global = x; global.y = 1", {}, 1)
fails("x:method()", object, {})
fails("x:method()", object, true)
fails("return x.method(1)", object, { method = 3 })
fails("return 1 +\nx", 1, {})
fails("return x & 1", 1, 1.5)
fails("return x | 1", 1, "a")
fails("type(x); return 1 // x", 1, 0)
fails("type(x); return 1 % x", 1, 0)
fails("return 'a' .. x .. 'b'", 1, {})
fails("return #x", "", 5)
fails("return x < 1", 1, "1")
fails("return x >= x", 1, setmetatable({}, { __name = "Named" }))
fails("local t = {}; t[x] = 1", 1, nil)
fails("local t = { [x] = 1 }", 1, 0 / 0)
fails("for _ in x do end", function() end, 1)
fails("for _ in pairs(x) do end", {}, nil)
fails("local y <close> = x", false, 1)
fails("setmetatable(x, { __index = {} })", {}, 1)
fails("return (('x'):rep(x))", 1, {})
fails("assert(x)", 1, false)
fails("assert(x, \"placed\")", 1, false)

local function deep(n)
  if n == 0 then return debug.traceback("here", 1) end
  local text = deep(n - 1)
  return text
end
local function through() return deep(1) end
for _ = 1, 60 do through() end
print((through():gsub("[^\t\n<]*messages.lua", ""):match("^(.-main chunk)")))

local function peek(a)
  local b = a * 2
  do local hidden = b end
  local name, value = debug.getlocal(1, 2)
  if a == 100 then debug.setlocal(1, 2, "changed") end
  return name, value, b
end
for k = 1, 99 do peek(k) end
print(peek(100))
print(xpcall(error, function(problem) return problem.code end, { code = 7 }))
