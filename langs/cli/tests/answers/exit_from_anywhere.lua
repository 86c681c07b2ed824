-- os.exit(n, true) closes each open variable of the main thread once, wherever it is called.
local function guard(name, action)
  return setmetatable({}, {__close = function(_, e) print(name, e) if action then action() end end})
end
local kept = setmetatable({}, {__gc = function() print "finalised" end})
local outermost <close> = guard "outermost"
local again <close> = guard("exits again", function() os.exit(0, true) end)
local told <close> = guard "told of the error"
local fails <close> = guard("fails", function() error("failure", 0) end)
do local closed <close> = guard "closed before" end

local function leave()
  local unclosed <close> = guard "in a coroutine"
  for _ = 1, 20 do setmetatable({}, {__gc = function() os.exit(0, true) end}) end
  while true do local _ = {} collectgarbage() end
end

local quiet = setmetatable({}, {__close = function() end})
local function step(last, i)
  local nothing <close> = nil
  local hot <close> = i == last and guard "in hot code" or quiet
  if i == last then string.gsub("a", "a", function() pcall(coroutine.wrap(leave)) end) end
  return i + 1
end
for _ in step, 5000, 0, guard "of a loop" do end
