-- What `os` and `io` do through `sh`.
same(true, "exit", 0)(os.execute("true"))
same(nil, "signal", 9)(os.execute("kill -s KILL $$"))

local path = os.tmpname()
local pipe = io.popen("cat > " .. path .. "; exit 3", "w")
pipe:write("piped")
same(nil, "exit", 3)(pipe:close())
same("piped")(io.popen("cat " .. path):read("a"))
assert(os.remove(path))
