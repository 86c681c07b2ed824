local registry = debug.getregistry()
same(package.loaded, _G, (coroutine.running()))(registry._LOADED, registry[2], registry[1])
same(io.stdin, io.stdout)(registry._IO_input, registry._IO_output)
local loaded = registry._LOADED
registry[2], registry._LOADED = {x = 1}, {m = 2}
same(1, 2)(load "return x"(), require "m")
registry[2], registry._LOADED = _G, loaded

same(200)(debug.setcstacklimit(1000))
fails("number expected", debug.setcstacklimit)
same("(C temporary)", 0)(debug.getlocal(0, 1))

local function set(when, index, value)
  local name = when and debug.setlocal(2, -index, value)
  return name
end
local function varargs(when, ...)
  local name, missing = set(when, 2, "new"), set(when, 4, "none")
  set(when, 3, nil)
  return name, missing, select("#", ...), (select(2, ...)), select(2, debug.getlocal(1, -2)), (...), ...
end
local list = {1, 2, 3}
for _ = 1, 3000 do varargs(false, table.unpack(list)) end
for _ = 1, 10 do
  same("(vararg)", nil, 3, "new", "new", 1, 1, "new", nil)(varargs(true, table.unpack(list)))
  same(false, false, 3, 2, 2, 1, 1, 2, 3)(varargs(false, table.unpack(list)))
end

local thread = coroutine.create(function(...) coroutine.yield() return ... end)
coroutine.resume(thread, "only")
same("(vararg)")(debug.setlocal(thread, 1, -1, list))
collectgarbage()
same(true, list)(coroutine.resume(thread))
