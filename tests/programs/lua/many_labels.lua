-- A block with more labels than are unrolled: jumps both ways, falling through, and every way out.
local count = 150
local text = { "local way, x, steps = ..., 1, 0", "for round = 1, 3 do" }
for i = 1, count do
  local line = "::s%d:: steps = steps + 1 x = (x * 31 + %d) %% 1009 "
    .. "if steps %% 200 == 0 then goto s%d elseif x %% 3 > 0 then goto s%d end"
  text[#text + 1] = line:format(i, i, count, i * 7 % (count - 1) + 1)
  if i == count then text[#text] = ("::s%d::"):format(i) end
end
text[#text + 1] = [[
  if way == "break" then break elseif way == "goto" then goto out end
  if way == "error" then error(x, 0) elseif way == "return" then return x, round end
  end
  do return x, steps, "ended" end
  ::out:: return x, steps, "left"]]
local machine = assert(load(table.concat(text, "\n")))
for _, way in ipairs { "end", "break", "goto", "error", "return", "end" } do
  print(way, pcall(machine, way))
end
