local path = os.tmpname()

local file = assert(io.open(path, "w+"))
same(file)(file:write("one\r\n", 2, " ", 0.5, " 0x10 x\n", "rest"))
same(0)(file:seek("set"))
same("one\r", 2, 0.5, 16, nil)(file:read("l", "n", "n", "n", "n", "a"))
same("x\n", "", "re", "st", "", nil)(file:read("L", 0, 2, "a", "a", 0))
same(1)(file:seek("set", 1))
same("n")(file:read(1))
file:write("!")
same(3, 0, "on!")(file:seek(), file:seek("set"), file:read(3))
fails("invalid format", file.read, file, "x")
fails("invalid option 'middle'", file.seek, file, "middle")
same("file", true, "closed file", nil)(io.type(file), file:close(), io.type(file), io.type(1))
same("file (closed)")(tostring(file))
fails("attempt to use a closed file", file.read, file)
fails("FILE* expected, got table", file.read, {})

local lines = {}
for first, rest in io.lines(path, 1, "l") do lines[#lines + 1] = first .. "|" .. rest end
same("o|n!\r;2| 0.5 0x10 x;r|est")(table.concat(lines, ";"))
local next_line, _, _, opened = io.lines(path)
while next_line() do end
same("closed file")(io.type(opened))
fails("file is already closed", next_line)

do
  local reading <close> = assert(io.open(path))
  same(nil, "Bad file descriptor", 9)(reading:write("x"))
  local appending <close> = assert(io.open(path, "a"))
  same(nil, "Bad file descriptor", 9)(appending:read())
  reading:seek("end")
  appending:setvbuf("line")
  appending:write("a")
  same("")(reading:read("a"))
  appending:write("\n")
  same("a\n")(reading:read("a"))
end

local long = ("0123456789"):rep(10000)
io.output(path):write(long, "\n", long)
io.close()
fails("default output file is closed", io.write, "x")
io.output(io.stdout)
io.input(path)
same(long, long, nil)(io.read("l", 1 << 20, 1))
io.input():close()

-- A file that is dropped is flushed when it is collected.
;(function() io.open(path, "w"):write("dropped") end)()
for _ = 1, 3 do collectgarbage() end
same("dropped")(io.open(path):read("a"))

fails("invalid mode", io.popen, "true", "rw")
fails("invalid mode", io.open, path, "rw")
same(nil, "cannot close standard file")(io.stdout:close())

assert(os.remove(path))
same(nil, path .. ": No such file or directory", 2)(io.open(path))
fails("No such file or directory", io.lines, path)
local temporary = io.tmpfile()
temporary:write("x"):seek("set")
same("x")(temporary:read("a"))

do
  local file = io.tmpfile()
  file:write(("0123456789"):rep(5000)):seek "set"
  fails("not enough memory", file.read, file, -1)
  file:setvbuf "no"
  same("012", 3)(file:read(3), file:seek())
  same(49997, nil, nil)(#file:read "a", file:read(0), file:read(1))
  same(nil)(debug.getuservalue(file))
  same(nil)(debug.setuservalue(file, 1))
  file:close()
  assert(io.open("Cargo.toml", "rbb")):close()
end
