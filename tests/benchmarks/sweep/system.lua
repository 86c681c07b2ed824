--- file.close: 8 x 14000, 100000 x 9000
local contents = text(size)
with_file("", function(name)
  for i = 1, rounds do if io.open(name, "r+"):write(contents):close() then sum = sum + 1 end end
end)

--- file.flush: 8 x 60000, 10000 x 40000
local file, contents = io.tmpfile(), text(size)
for i = 1, rounds do file:seek("set") if file:write(contents):flush() then sum = sum + 1 end end

--- file.lines: 100 x 40000, 1000000 x 40
local file = holding(text(size))
for i = 1, rounds do file:seek("set") for line in file:lines("L") do sum = sum + #line end end

--- file.read/all: 100 x 60000, 5000000 x 29
local file = holding(text(size))
for i = 1, rounds do file:seek("set") sum = sum + #file:read("a") end

--- file.read/count: 1 x 900000, 50000 x 22000
local file = holding(text(200000))
for i = 1, rounds do sum = sum + #(file:read(size) or file:seek("set") and "") end

--- file.read/line: 8 x 900000, 100000 x 1500
local file = holding((("x"):rep(size) .. "\n"):rep(200000 // size))
for i = 1, rounds do sum = sum + #(file:read() or file:seek("set") and "") end

--- file.read/number: 1 x 600000, 15 x 400000
local file = holding((("1"):rep(size) .. ".5 "):rep(10000))
for i = 1, rounds do sum = sum + (file:read("n") or file:seek("set")) end

--- file.seek: 100 x 190000, 1000000 x 80000
local file = holding(text(size))
for i = 1, rounds do sum = sum + file:seek("set", scattered(i) % size) + file:read(1):byte() end

--- file.setvbuf: 64 x 1300000, 100000 x 1300000
local file = io.tmpfile()
for i = 1, rounds do if file:setvbuf("full", size) then sum = sum + 1 end end

--- file.write: 4 x 1200000, 100000 x 17000
local file, contents = io.tmpfile(), text(size)
for i = 1, rounds do file:write(contents) if i % (1000000 // size) == 0 then file:seek("set") end end
sum = file:seek()

--- file.write/numbers: 1 x 500000, 50 x 18000
local file, values = io.tmpfile(), list(size, function(i) return i % 2 == 1 and i or i / 8 end)
for i = 1, rounds do file:write(i, table.unpack(values)) end
sum = file:seek()

--- io.close: 1 x 29000
with_file("", function(name) for i = 1, rounds do if io.close(io.open(name)) then sum = sum + 1 end end end)

--- io.flush: 1 x 90000, 100 x 80000
local contents = text(size)
for i = 1, rounds do io.write(contents) io.flush() end

--- io.input: 1 x 700000
local files = {io.tmpfile(), io.tmpfile()}
for i = 1, rounds do if io.input(files[i % 2 + 1]) == io.input() then sum = sum + 1 end end

--- io.lines: 100 x 14000, 1000000 x 40
with_file(text(size), function(name)
  for i = 1, rounds do for line in io.lines(name) do sum = sum + #line end end
end)

--- io.open: 1 x 28000, 200 x 24000
with_file("", function(name)
  local files = list(size, function() return io.open(name) end)
  for i = 1, rounds do files[i % size + 1]:close() files[i % size + 1] = io.open(name) end
  sum = #files
end)

--- io.open/missing: 1 x 50000
for i = 1, rounds do sum = sum + select(3, io.open("missing/file")) end

--- io.output: 1 x 700000
local files = {io.tmpfile(), io.tmpfile()}
for i = 1, rounds do if io.output(files[i % 2 + 1]) == io.output() then sum = sum + 1 end end

--- io.popen: 10 x 40, 1000000 x 28
for i = 1, rounds do
  local pipe = io.popen("head -c " .. size .. " /dev/zero")
  sum = sum + #pipe:read("a")
  pipe:close()
end

--- io.read: 1 x 800000, 50000 x 21000
local file = io.input(holding(text(200000)))
for i = 1, rounds do sum = sum + #(io.read(size) or file:seek("set") and "") end

--- io.tmpfile: 1 x 5000
for i = 1, rounds do if io.tmpfile():close() then sum = sum + 1 end end

--- io.type: 1 x 1800000
local values = {io.stdout, {}}
for i = 1, rounds do sum = sum + #(io.type(values[i % 2 + 1]) or "") end

--- io.write: 4 x 600000, 200 x 250000
local contents = text(size)
for i = 1, rounds do io.write(contents, i, "\n") end

--- os.clock: 1 x 250000
for i = 1, rounds do if os.clock() >= 0 then sum = sum + 1 end end

--- os.date: 1 x 160000, 50 x 4000
local template = "!" .. ("%Y-%m-%d %H:%M:%S "):rep(size)
for i = 1, rounds do sum = sum + #os.date(template, i * 1000) end

--- os.date/table: 1 x 230000
for i = 1, rounds do sum = sum + os.date("*t", i * 1000).yday end

--- os.difftime: 1 x 2900000
for i = 1, rounds do sum = sum + os.difftime(i, 1) end

--- os.execute: 1 x 100, 500000 x 2
local live = list(size, function(i) return {i} end)
for i = 1, rounds do if os.execute("exit 0") then sum = sum + #live end end

--- os.getenv: 1 x 1400000
for i = 1, rounds do sum = sum + #(os.getenv(i % 2 == 0 and "PATH" or "NO_SUCH_VARIABLE") or "") end

--- os.remove: 1 x 120000
for i = 1, rounds do sum = sum + select(3, os.remove("missing/file")) end

--- os.rename: 1 x 50000
with_file("", function(name) for i = 1, rounds do if os.rename(name, name) then sum = sum + 1 end end end)

--- os.setlocale: 1 x 2500000
for i = 1, rounds do sum = sum + #os.setlocale() end

--- os.time: 1 x 28000
for i = 1, rounds do sum = sum + os.time({year = 2000, month = 1, day = i % 1000}) end

--- os.time/now: 1 x 4000000
for i = 1, rounds do if os.time() > 0 then sum = sum + 1 end end

--- os.tmpname: 1 x 2600
for i = 1, rounds do if os.remove(os.tmpname()) then sum = sum + 1 end end
