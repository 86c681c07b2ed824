-- Protected calls: most succeed, and some fail a few calls down with a table or a string.
local function check(n)
  if n % 10 == 0 then error({ code = n % 7 }) end
  if n % 25 == 1 then error("refused", 0) end
  return n % 5
end

local function descend(depth, n)
  if depth == 0 then return check(n) + 1 end
  return descend(depth - 1, n) + 1
end

function benchmark(size)
  local total = 0
  for n = 1, size do
    local ok, result = pcall(descend, 3, n)
    if ok then
      total = total + result
    elseif type(result) == "table" then
      total = total + result.code
    else
      total = total + #result
    end
  end
  return total
end
