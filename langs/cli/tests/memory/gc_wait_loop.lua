-- Making garbage until a weak entry has gone.
local live = {}
for i = 1, tonumber(arg[1]) or 200000 do live[i] = {} end
local weak = setmetatable({}, {__mode = "v"})
local function arm() weak[1] = {} end
arm()
while weak[1] do local junk = {} end
print("collected", #live)
