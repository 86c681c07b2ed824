-- Arrays that are stored as integers or as floats behave like any other, whatever joins them.

local function filled(count, scale)
  local t = {}
  for i = 1, count do t[i] = i * scale end
  return t
end

local function describe(t)
  local count, integers, sum = 0, 0, 0
  for _, v in pairs(t) do
    count = count + 1
    if math.type(v) == "integer" then integers = integers + 1 end
    if type(v) == "number" and v == v then sum = sum + v end
  end
  return count, integers, sum
end

-- The stored form of these two means a hole.
local hole = -0x7A5B3C1D
local hole_nan = string.unpack("d", string.pack("i8", hole))

for _, scale in ipairs{1, 0.5} do
  for _, intruder in ipairs{7, 7.0, -0.0, 0, hole, hole_nan, "x", false} do
    local t = filled(160, scale)
    t[30] = intruder
    local same = t[30] == intruder or string.pack("d", t[30]) == string.pack("d", intruder)
    print(same, math.type(t[29]), type(t[30]) == "number" and math.type(t[30]), #t, describe(t))
  end

  local holes = filled(160, scale)
  for i = 160, 41, -1 do holes[i] = nil end
  print(#holes, holes[41], table.remove(holes), #holes)
  holes[5] = nil
  local steps = 0
  for _ in ipairs(holes) do steps = steps + 1 end
  print(steps, next(holes, 4), describe(holes))

  local stores = 0
  setmetatable(holes, {
    __index = function(_, k) return -k end,
    __newindex = function(t, k, v) stores = stores + 1 rawset(t, k, v) end,
  })
  for i = 1, 50 do holes[i] = holes[i] * 2 end
  print(stores, holes[5], holes[6], holes[50], holes[51])

  local moved = filled(160, scale)
  table.move(moved, 1, 50, 4)
  table.move(filled(120, 1), 1, 20, 30, moved)
  table.sort(moved, function(a, b) return a > b end)
  print(moved[1], moved[160], describe(moved))

  local backwards, queue = {}, filled(140, scale)
  for i = 200, 1, -1 do backwards[i] = i * scale end
  for i = 1, 300 do queue[i], queue[i + 140] = nil, i * scale end
  print(#backwards, describe(backwards), describe(queue))

  local weak = setmetatable(filled(140, scale), {__mode = "v"})
  collectgarbage()
  print(#weak, describe{table.unpack(weak)})
end
