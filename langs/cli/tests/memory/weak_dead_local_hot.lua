-- An object whose only variable was set to nil must go in a full collection, hot or cold.
local weak = setmetatable({}, {__mode = "v"})
local function survives(check)
  local o = {}
  weak[1] = o
  o = nil
  if check then collectgarbage() end
  return check and weak[1] ~= nil
end
local n = 0
for i = 1, tonumber(arg[1]) or 200000 do if survives(i % 1000 == 0) then n = n + 1 end end
print("survived", n > 0)
