-- A weak metatable that one object has lets go of its `__gc`, even if it lies where an earlier
-- metatable did. Each round has code of its own, so that no cache learns of the metatable.
finalized = 0
for _ = 1, 50 do
  load [[
    local object = setmetatable({}, {__gc = true})
    setmetatable(getmetatable(object), {__mode = "v"})
    getmetatable(object).__gc = function() finalized = finalized + 1 end
    object = nil
    collectgarbage()
  ]]()
  collectgarbage()
end
print(finalized)
