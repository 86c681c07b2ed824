-- One check for each way to hold a reference and to let it go. Each prints, for every `look`, whether
-- its object has survived full collections. A check runs for `arg[1]` rounds, so that it is compiled,
-- and looks in the first and the last of them, which must agree.
local rounds = tonumber(arg[1]) or 12
local values, keys = setmetatable({}, {__mode = "v"}), setmetatable({}, {__mode = "k"})
local due, seen = true, {}

local function watch(x) values[1], keys[x] = x, true return x end
local function new() return watch({}) end
local function pass(...) return ... end
local function note(text) if due then seen[#seen + 1] = text end end

local function verdict()
  local is_value, is_key = values[1] ~= nil, next(keys) ~= nil
  note(is_value ~= is_key and "in one weak table only" or is_value and "kept" or "gone")
end

-- The second collection removes the keys that the first has finalised.
local function look()
  if due then collectgarbage() collectgarbage() verdict() end
end

local function check(name, body, times)
  local first
  times = times or rounds
  for round = 1, times do
    due, seen = round == 1 or round == times, {}
    body()
    first = first or table.concat(seen, ", ")
  end
  local last = table.concat(seen, ", ")
  print(name .. ": " .. first .. (last == first and "" or "; but when hot: " .. last))
  -- A check that fails must not make those after it fail.
  for key in pairs(keys) do keys[key] = nil end
end

-- Locals

check("local set to nil", function() local x = new() look() x = nil look() end)
check("local set to a number", function() local x = new() look() x = 1 look() end)
check("local out of scope", function() do local x = new() look() end look() end)
check("local copied", function() local x = new() local y = x x = nil look() y = nil look() end)
check("local of an earlier iteration", function() for _ = 1, 2 do look() local x = new() end end)
check("local left by break", function() while true do local x = new() break end look() end)
check("local of a function that has returned", function() pass(function() local x = new() end)() look() end)
check("loop variable", function() for _, x in ipairs({new()}) do look() end look() end)
check("loop variable, while the iterator runs", function()
  for _, x in function(_, k) if k then look() else return 1, new() end end do look() end
end)
check("condition", function() if new() then look() end end)

-- Parameters

local function drop(x) look() x = nil look() end
local function drop_second(_, x) look() x = nil look() end

check("parameter", function() drop(new()) end)
check("parameter through pcall", function() pcall(drop, new()) end)
check("parameter through xpcall", function() xpcall(drop, print, new()) end)
check("parameter of a method", function() local o = {f = drop_second} o:f(new()) end)
check("self", function() watch({f = drop}):f() end)
check("parameter before varargs", function() pass(function(x, ...) look() x = nil look() end)(new(), 1, 2) end)
check("varargs", function() pass(function(...) look() end)(1, new()) look() end)
check("surplus argument", function() pass(function() look() end)(new()) end)
check("parameter of a tail call", function() return drop(new()) end)
check("local before a tail call", function() local x = new() return look() end)
check("parameter from spread results", function() drop(pass(new(), 1)) end)
check("parameter from unpack", function() drop(table.unpack({new()})) end)
check("parameter through wrap", function() coroutine.wrap(drop)(new()) end)
check("parameter through resume", function() coroutine.resume(coroutine.create(drop), new()) end)
check("parameter through __call", function() setmetatable({}, {__call = drop_second})(new()) end)
check("callee of __call", function() setmetatable(new(), {__call = drop})() end)

-- Unfinished expressions

check("pending argument", function() pass(new(), look()) look() end)
check("pending operand", function() note(tostring(new() == look())) look() end)
check("pending item", function() pass({new(), look()}) look() end)
check("pending key", function() pass({[new()] = not look()}) look() end)
check("pending callee", function() local n = 1 watch(function() return n end)(look()) look() end)
check("pending target", function() new().field = look() look() end)
check("pending result", function() pass(function() return new(), look() end)() look() end)
check("result taken", function() local _, x = pass(1, new(), 2) look() x = nil look() end)
check("result left over", function() local _ = pass(1, 2, new()) look() end)

-- Upvalues, globals and fields

check("open upvalue", function() local x = new() local function clear() x = nil end look() clear() look() end)

check("closed upvalue", function()
  local get
  do local x = new() get = function() return x end end
  get() look() get = nil look()
end)

check("upvalue of another closure", function()
  local other
  do local x, y = new(), 1 pass(function() return x end) other = function() return y end end
  look() other()
end)

check("upvalue of a declaration that runs once", function()
  local x = watch({n = 1})
  local function get() return x.n end
  for _ = 1, rounds * 10 do get() end
  look() x = nil look()
end, 1)

check("global", function() Global = new() look() Global = nil look() end)

check("global that hot code has read", function()
  Constant = watch({n = 1})
  local function get() return Constant.n end
  for _ = 1, rounds * 10 do get() end
  look() Constant = nil look()
end, 1)

check("field", function() local t = {x = new()} look() t.x = nil look() end)
check("element", function() local t = {1, new()} look() table.remove(t) look() end)
check("key", function() local t = {[new()] = 1} look() t[next(t)] = nil look() end)

-- What inline caches and compiled code have seen

local function check_used(name, make)
  check(name .. " that hot code has used", function()
    local function use(o) return o:get() end
    local o = make()
    for _ = 1, rounds * 10 do use(o) end
    look() o = nil look()
    use({get = pass})
  end, 1)
end

local function class(base) local c = setmetatable({}, base) c.__index = c return c end
local function instance(c, get) c.get = get return setmetatable({}, c) end
local function closure(x) return function() return x end end

check_used("object", function() return watch(instance(class(), pass)) end)
check_used("class", function() return instance(watch(class()), pass) end)
check_used("base class", function() return setmetatable({}, class(getmetatable(instance(watch(class()), pass)))) end)
check_used("method", function() return instance(class(), watch(closure(1))) end)
check_used("method's upvalue", function() return instance(class(), closure(new())) end)
check_used("__index function", function() return setmetatable({}, {__index = watch(closure(pass))}) end)
check_used("environment", function() return {get = load("return n", "=chunk", "t", watch({n = 1}))} end)

-- Weak keys and finalisers

check("function as a key", function() local f = watch(closure(1)) f() look() f = nil look() end)
check("coroutine as a key", function() local co = watch(coroutine.create(pass)) look() co = nil look() end)

local links = setmetatable({}, {__mode = "k"})

check("ephemeron chain", function()
  local key = new()
  for _ = 1, 5 do local earlier = {} links[earlier] = key key = earlier end
  look() key = nil look()
end)

check("ephemeron whose value holds its key", function() local x = new() links[x] = {x} look() x = nil look() end)

check("finaliser", function()
  local runs = 0
  local x = setmetatable(new(), {__gc = function() runs = runs + 1 end})
  look() note(runs) x = nil look() note(runs)
end)

check("resurrection", function()
  local risen
  setmetatable(new(), {__gc = function(x) risen = x end})
  look() risen = nil look()
end, 1)

-- Coroutines

check("value given to resume", function()
  local co = coroutine.wrap(function() while true do pass(coroutine.yield()) end end)
  co() co(new()) look()
end)

check("value given to yield", function()
  local co = coroutine.wrap(function() coroutine.yield(new()) end)
  local x = co() look() x = nil look()
end)

local function started(body)
  local co = coroutine.create(body)
  coroutine.resume(co)
  return co
end

local function hold() local x = new() coroutine.yield() end

check("coroutine that finishes", function() local co = started(hold) look() coroutine.resume(co) look() end)
check("coroutine that is closed", function() local co = started(hold) look() coroutine.close(co) look() end)
check("coroutine that is dropped", function() local co = started(hold) look() co = nil look() end)
check("result of a dead coroutine", function() local co = started(new) look() end)

check("argument pending in a coroutine", function()
  local co = started(function() pass(new(), coroutine.yield()) end)
  look() coroutine.resume(co) look()
end)

check("local of a failed coroutine", function()
  local co = started(function() local x = new() error("failed") end)
  look() coroutine.close(co) look()
end)

check("error of a failed coroutine", function()
  local co = started(function() error(new()) end)
  look() coroutine.close(co) look()
end)

-- Errors

check("local unwound by an error", function() pcall(function() local x = new() return x + 1 end) look() end)
check("caught error", function() local _, e = pcall(error, new()) look() e = nil look() end)
check("error replaced by a handler", function() xpcall(error, type, new()) look() end)

-- Where the collection comes from

local collect = collectgarbage

check("collection by alias", function() new() if due then collect() collect() verdict() end end)
check("collection through pcall", function() new() if due then pcall(collect) pcall(collect) verdict() end end)

local function check_from(name, call)
  check("collection from " .. name, function() local x = new() call() x = nil call() end)
end

local trap = setmetatable({}, {__index = look, __add = look, __close = look})

-- Stock Lua marks the stale registers of a metamethod's caller. The unused locals clear them.
check_from("__index", function() do local _, _, _ end return trap.absent end)
check_from("__add", function() do local _, _, _ end return trap + 1 end)
check_from("__close", function() do local closing <close> = trap end end)
check_from("an iterator", function() for _ in look do end end)
check_from("sort", function() table.sort({1, 2}, look) end)
check_from("gsub", function() string.gsub("a", ".", look) end)
check_from("an error handler", function() xpcall(error, look) end)
check_from("a coroutine", function() coroutine.wrap(look)() end)

-- Lists

check("head of a queue", function()
  local head = new()
  local tail = head
  local function push() local node = {} tail.next = node tail = node end
  local function pop() head = head.next end
  for _ = 1, 10 do push() end
  look()
  for _ = 1, 10 do push() pop() end
  look()
end)

check("head of a stream, while a loop consumes it", function()
  local function consume(stream)
    for i = 1, rounds * 10 do
      stream.next = {}
      stream = stream.next
      if i == 1 or i == rounds * 10 then look() end
    end
  end
  consume(new())
end, 1)
