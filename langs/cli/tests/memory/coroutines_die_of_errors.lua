-- A coroutine that dies of an error keeps its frames for `debug`, and its variables open until it is
-- closed, however many coroutines run in between. Each way to die is taken often enough to be compiled.
local ROUNDS = 30

local function raise() error("in a callback") end
local object = setmetatable({}, {__tostring = function() return "an object" end})

local deaths = {
  {"error with a string", function() error("plain") end},
  {"error with a level", function() error("the caller's", 2) end},
  {"error with an object", function() error(object) end},
  {"assert", function() assert(false, "asserted") end},
  {"arithmetic", function(n) local absent return n + absent end},
  {"index", function() return object.absent.field end},
  {"call", function() object.absent() end},
  {"comparison", function(n) return n < "text" end},
  {"division", function(n) return n // 0 end},
  {"bad argument", function() string.rep("x", {}) end},
  {"sort callback", function() table.sort({1, 2}, raise) end},
  {"gsub callback", function() string.gsub("a", ".", raise) end},
  {"metamethod", function() return setmetatable({}, {__index = raise}).absent end},
  {"iterator", function() for _ in raise do end end},
  {"__close", function() local failing <close> = setmetatable({}, {__close = raise}) end},
  {"yield across sort", function() table.sort({1, 2}, coroutine.yield) end},
  {"inner coroutine", function() coroutine.wrap(raise)() end},
  {"after a caught error", function() pcall(raise) error("second") end},
}

local function closable(name, log)
  return setmetatable({}, {__close = function(_, e) log[#log + 1] = name .. " closed with " .. tostring(e) end})
end

local function body(die, round, log)
  local outer <close> = closable("outer", log)
  local inner <close> = closable("inner", log)
  local witness = {round}
  coroutine.yield()
  die(round)
end

local function witness_of(co)
  local level = 0
  while debug.getinfo(co, level, "f").func ~= body do level = level + 1 end
  return select(2, debug.getlocal(co, level, 6))[1]
end

-- All die before any is examined, so that the stacks of the dead have been used again.
local cases = {}
for round = 1, ROUNDS do
  for kind, death in ipairs(deaths) do
    local co, log = coroutine.create(body), {}
    assert(coroutine.resume(co, death[2], round, log))
    local ok, e = coroutine.resume(co)
    log[#log + 1] = ("%s, %s: %s"):format(coroutine.status(co), ok, e)
    cases[#cases + 1] = {co = co, log = log, round = round, kind = kind}
  end
end
collectgarbage()

local reports = {}
for _, case in ipairs(cases) do
  local co, log, name = case.co, case.log, deaths[case.kind][1]
  assert(witness_of(co) == case.round)
  log[#log + 1] = debug.traceback(co)
  log[#log + 1] = select(2, coroutine.resume(co))
  local ok, e = coroutine.close(co)
  log[#log + 1] = ("close gives %s, %s"):format(ok, e)
  log[#log + 1] = debug.traceback(co)

  -- `wrap` closes the variables at once.
  local wrapped = coroutine.wrap(body)
  wrapped(deaths[case.kind][2], case.round, log)
  ok, e = pcall(wrapped)
  log[#log + 1] = ("wrap gives %s, %s"):format(ok, e)

  local report = table.concat(log, "\n")
  if report ~= reports[name] then print("== " .. name .. ", round " .. case.round .. "\n" .. report) end
  reports[name] = report
end
