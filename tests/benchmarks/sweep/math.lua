--- math.abs: 10 x 3000000, 1000000000000 x 3000000
for i = 1, rounds do sum = sum + math.abs(i / rounds * size) end

--- math.acos: 1 x 3000000
for i = 1, rounds do sum = sum + math.acos(i / rounds) end

--- math.asin: 1 x 2900000
for i = 1, rounds do sum = sum + math.asin(i / rounds) end

--- math.atan: 10 x 1800000, 1000000000000 x 2100000
for i = 1, rounds do sum = sum + math.atan(i / rounds * size) end

--- math.atan2: 10 x 2000000, 1000000000000 x 1900000
for i = 1, rounds do sum = sum + math.atan2(i, size) end

--- math.ceil: 10 x 3000000, 1000000000000 x 3000000
for i = 1, rounds do sum = sum + math.ceil(i / rounds * size) end

--- math.cos: 10 x 2300000, 1000000000000 x 1000000
for i = 1, rounds do sum = sum + math.cos(i / rounds * size) end

--- math.cosh: 1 x 2500000, 500 x 2800000
for i = 1, rounds do sum = sum + math.cosh(i / rounds * size) end

--- math.deg: 10 x 3000000, 1000000000000 x 3000000
for i = 1, rounds do sum = sum + math.deg(i / rounds * size) end

--- math.exp: 1 x 3000000, 500 x 2900000
for i = 1, rounds do sum = sum + math.exp(i / rounds * size) end

--- math.floor: 10 x 3000000, 1000000000000 x 3000000
for i = 1, rounds do sum = sum + math.floor(i / rounds * size) end

--- math.fmod: 10 x 1500000, 1000000000000 x 400000
for i = 1, rounds do sum = sum + math.fmod(i / rounds * size, 3.5) + math.fmod(i, 7) end

--- math.frexp: 10 x 3000000, 1000000000000 x 3000000
for i = 1, rounds do sum = sum + math.frexp(i / rounds * size) end

--- math.ldexp: 2 x 3000000, 900 x 2800000
for i = 1, rounds do sum = sum + math.ldexp(1.5, i % size) end

--- math.log: 10 x 2700000, 1000000000000 x 2800000
for i = 1, rounds do sum = sum + math.log(i / rounds * size) end

--- math.log/base: 2 x 2500000, 7 x 2000000
for i = 1, rounds do sum = sum + math.log(i, size) end

--- math.log10: 10 x 2400000, 1000000000000 x 2700000
for i = 1, rounds do sum = sum + math.log10(i / rounds * size) end

--- math.max: 1 x 1400000, 1000 x 10000
local values = list(size, scattered)
for i = 1, rounds do sum = sum + math.max(i, table.unpack(values)) end

--- math.min: 1 x 1300000, 1000 x 9000
local values = list(size, scattered)
for i = 1, rounds do sum = sum + math.min(i, table.unpack(values)) end

--- math.modf: 10 x 2900000, 1000000000000 x 3000000
for i = 1, rounds do sum = sum + math.modf(i / rounds * size) end

--- math.pow: 2 x 1800000, 40 x 1800000
for i = 1, rounds do sum = sum + math.pow(i / rounds, size) end

--- math.rad: 10 x 3000000, 1000000000000 x 4000000
for i = 1, rounds do sum = sum + math.rad(i / rounds * size) end

--- math.random: 6 x 1400000, 1000000000000 x 1700000
math.randomseed(1)
for i = 1, rounds do sum = sum + math.random(size) + math.random() end

--- math.randomseed: 1 x 2500000
for i = 1, rounds do math.randomseed(i) end
sum = math.random(1000)

--- math.sin: 10 x 2300000, 1000000000000 x 1000000
for i = 1, rounds do sum = sum + math.sin(i / rounds * size) end

--- math.sinh: 1 x 2100000, 500 x 2800000
for i = 1, rounds do sum = sum + math.sinh(i / rounds * size) end

--- math.sqrt: 10 x 3000000, 1000000000000 x 3000000
for i = 1, rounds do sum = sum + math.sqrt(i / rounds * size) end

--- math.tan: 10 x 2000000, 1000000000000 x 900000
for i = 1, rounds do sum = sum + math.tan(i / rounds * size) end

--- math.tanh: 10 x 1700000, 1000000000000 x 3000000
for i = 1, rounds do sum = sum + math.tanh(i / rounds * size) end

--- math.tointeger: 1 x 2900000, 1000000 x 3000000
for i = 1, rounds do sum = sum + math.tointeger(i * 1.0 * size) end

--- math.type: 1 x 2500000, 2 x 2500000
for i = 1, rounds do sum = sum + #math.type(i % size == 0 and i or 0.5) end

--- math.ult: 10 x 3000000, 1000000 x 2900000
for i = 1, rounds do sum = sum + (math.ult(i, size) and 1 or 0) end
