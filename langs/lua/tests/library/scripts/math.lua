local min, max, huge = math.mininteger, math.maxinteger, math.huge

same(3, -4, 4, -3, 1e100, max)(math.floor(3.7), math.floor(-3.2), math.ceil(3.2), math.ceil(-3.7), math.floor(1e100), math.ceil(max))
same(2.0 ^ 63, min, 3)(math.floor(2.0 ^ 63), math.ceil(-2.0 ^ 63), math.floor("3.5"))
same(3, min, 0.5, 2.0)(math.abs(-3), math.abs(min), math.abs(-0.5), math.abs("-2"))
same(1, -1, 0, 1.5)(math.fmod(7, -3), math.fmod(-7, 3), math.fmod(min, -1), math.fmod(5.5, 2))
fails("zero", math.fmod, 1, 0)
same(3, 0.5)(math.modf(3.5))
same(5, 0.0)(math.modf(5))
same(-huge, 0.0)(math.modf(-huge))
same(3, 1.0, 1, 2.0 ^ 63)(math.max(1, 3, 2.5), math.min(1.0, 1), math.max(1, 1.0), math.max(max, 2.0 ^ 63))
fails("expected", math.max)
same(3, nil, nil)(math.tointeger(3.0), math.tointeger(3.5), math.tointeger({}))
same("integer", "float", nil)(math.type(1), math.type(1.0), math.type("1"))
fails("value expected", math.type)
same(true, false)(math.ult(1, -1), math.ult(-1, 1))
same(3.0, 3.0, 2.0, 0.0, 1.0)(math.log(8, 2), math.log(1000, 10), math.sqrt(4), math.sin(0), math.exp(0))
same(180.0, math.pi, math.pi / 4, math.pi)(math.deg(math.pi), math.rad(180), math.atan(1), math.atan(0, -1))

math.randomseed(42)
same(50, 0, -7059243630996204619, -9046270629122405825, 963897)(math.random(100), math.random(-5, 5), math.random(0), math.random(min, max), math.floor(math.random() * 1e6))
same(7)(math.random(7, 7))
fails("interval is empty", math.random, 2, 1)
fails("wrong number of arguments", math.random, 1, 2, 3)

for _, name in ipairs { "floor", "ceil", "abs", "sqrt", "sin", "cos", "type", "tointeger" } do
  for _, warm in ipairs { 7, 2.5 } do
    agrees("tostring((math." .. name .. "(a)))", { warm }, { min }, { -0.0 }, { 3.0 }, { 2.0 ^ 63 }, { huge }, { "4" }, {})
  end
end
for _, name in ipairs { "min", "max", "fmod" } do
  for _, warm in ipairs { { 7, 2 }, { 2.5, 1.5 } } do
    agrees("tostring((math." .. name .. "(a, b)))", warm, { 1, 1.0 }, { min, -1 }, { 3, 0 }, { 0.0, -0.0 }, { max, 2.0 ^ 63 }, { 1 })
  end
end

same(math.pi / 2)(math.atan2(1, 0))
fails("bad argument #1 to 'math.randomseed' (number has no integer representation)", math.randomseed, 1.5)
same(2, 0)(math.randomseed(2.0))
