local max = math.maxinteger
local function shown(t) return table.concat(t, ",") end

local t = { 1, 2, 3 }
table.insert(t, 4); table.insert(t, 1, 0); table.insert(t, 6, 5)
same("0,1,2,3,4,5")(shown(t))
same(5, 0, 2, nil)(table.remove(t), table.remove(t, 1), table.remove(t, 2), table.remove(t, 4))
same("1,3,4")(shown(t))
same(nil)(table.remove({}))
same("zero")(table.remove({ [0] = "zero" }, 0))
fails("position out of bounds", table.insert, t, 5, 1)
fails("position out of bounds", table.remove, t, 5)
fails("wrong number of arguments to 'insert'", table.insert, t)

same(2, 3, nil)(table.unpack({ 1, 2, 3 }, 2, 4))
same()(table.unpack({}, max, 1))
same("last")(table.unpack({ [max] = "last" }, max, max))
fails("too many results", table.unpack, {}, 1, max)
same(3)(table.pack(nil, nil, nil).n)

same("1.5 2 x")(table.concat({ 0, 1.5, 2, "x" }, " ", 2))
fails("at index 2 in table for 'concat'", table.concat, { 1, {} })
same("1,1,2,3")(shown(table.move({ 1, 2, 3 }, 1, 3, 2)))
same("2,3,3")(shown(table.move({ 1, 2, 3 }, 2, 3, 1)))
fails("wrap around", table.move, {}, 1, 2, max)

local store = { 3, 1, 2 }
local proxy = setmetatable({}, { __index = store, __newindex = store, __len = function() return #store end })
table.insert(proxy, 1, 4); table.sort(proxy)
same(4, "1,2,3", 1, 2, 3)(table.remove(proxy), shown(proxy), table.unpack(proxy))
same(nil)(next(proxy))

local makers = {
  function(i) return i * 7919 % 503 end,
  function(i) return i * 7919 % 503 / 4 end,
  function(i) return i % 2 == 0 and i * 31 % 97 or i * 31 % 97 + 0.5 end,
  function(i) return tostring(i * 7919 % 503) end,
  function(i) return math.min(i, 400 - i) end,
}
for _, make in ipairs(makers) do
  for _, size in ipairs { 0, 1, 2, 3, 4, 7, 400 } do
    local up, down = {}, {}
    for i = 1, size do up[i], down[i] = make(i), make(i) end
    table.sort(up)
    table.sort(down, function(a, b) return a > b end)
    for i = 1, size do assert(up[i] == down[size + 1 - i] and (i == 1 or up[i - 1] <= up[i])) end
  end
end
fails("attempt to compare", table.sort, { 1, "a", 2 })
fails("invalid order function", table.sort, { 1, 2, 3, 4, 5 }, function() return true end)

-- Programs come to depend on the order that stock Lua gives to ties.
local words = {}
for word in ("the quick brown fox jumps over a lazy dog and then runs far away"):gmatch("%a+") do words[#words + 1] = word end
table.sort(words, function(a, b) return #a < #b end)
same("a,dog,and,far,the,fox,runs,over,then,away,lazy,jumps,brown,quick")(shown(words))

-- A comparison may empty the table and collect.
local boxes = {}
for i = 1, 50 do boxes[i] = { i * 37 % 50 } end
pcall(table.sort, boxes, function(a, b)
  for i = 1, 50 do boxes[i] = nil end
  collectgarbage()
  assert(a[1] < 50 and b[1] < 50)
  return a[1] < b[1]
end)

local stack, sum = {}, 0
for i = 1, 5000 do
  table.insert(stack, i % 100 == 0 and i + 0.0 or i)
  if i % 3 == 0 then sum = sum + table.remove(stack) end
end
same(3334, 4165833.0)(#stack, sum)
agrees("table.unpack(a)", { { 1, 2 } }, { {} }, { { 1, 2, 3 } }, { proxy })
agrees("table.unpack(a, b, c)", { { 1, 2 }, 1, 2 }, { { 1 }, 0, 3 }, { { 1, 2, 3 }, 2 }, { proxy, 2, 3 })
agrees("table.remove(a)", { {} }, { setmetatable({}, { __index = function() return 7 end }) })
agrees("table.pack(a, b).n, table.pack(a, b)[2], #table.pack()", { 1, 2 }, {}, { "a", "b" })

-- Elements move in bulk across the end of the array, and old tables keep the young values moved in.
local queue = {}
for i = 1, 70 do table.insert(queue, 1, { i }) end
collectgarbage()
table.move({ { 0 }, { -1 } }, 1, 2, 69, queue)
for _ = 1, 68 do table.insert(queue, table.remove(queue, 1)) end
same(70, 0, -1, 70, 3)(#queue, queue[1][1], queue[2][1], queue[3][1], queue[70][1])

local appended = 0
local logged = setmetatable({}, { __index = table })
for i = 1, 300 do
  if i == 290 then getmetatable(logged).__newindex = function() appended = appended + 1 end end
  logged:insert(i)
end
same(289, 11, 289)(#logged, appended, logged:remove())

-- A comparison is called by `sort` itself, and cannot yield.
table.sort({ 2, 1 }, function()
  assert(debug.getinfo(2, "f").func == table.sort and debug.getinfo(3, "S").what == "main")
end)
fails("yield across", coroutine.wrap(table.sort), { 2, 1 }, function() coroutine.yield() end)
