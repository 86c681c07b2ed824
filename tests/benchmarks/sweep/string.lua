--- string.byte: 8 x 2200000, 100000 x 2300000
local subject = text(size)
for i = 1, rounds do sum = sum + subject:byte(i % size + 1) end

--- string.byte/range: 4 x 1400000, 4000 x 11000
local subject = text(size + 1)
for i = 1, rounds do sum = sum + select("#", subject:byte(i % 2 + 1, size)) end

--- string.char: 1 x 800000, 4000 x 3000
local codes = list(size, function(i) return i % 256 end)
for i = 1, rounds do codes[1] = i % 256 sum = sum + #string.char(table.unpack(codes)) end

--- string.find/plain: 10 x 1800000, 100000 x 8000
local subjects = {text(size) .. "needle", text(size + 1) .. "needle"}
for i = 1, rounds do sum = sum + subjects[i % 2 + 1]:find("needle", 1, true) end

--- string.find/class: 10 x 500000, 100000 x 110
local subjects = {text(size) .. "<", text(size + 1) .. "&"}
for i = 1, rounds do sum = sum + subjects[i % 2 + 1]:find("[<>&]") end

--- string.find/anchored: 60 x 900000, 100000 x 1000000
local subject = text(size)
for i = 1, rounds do
  local first, last = subject:find("^[%a_][%w_]*", i % size + 1)
  if first then sum = sum + last - first end
end

--- string.find/backtracking: 10 x 25000, 300 x 2
local subjects = {("a"):rep(size), ("a"):rep(size + 1)}
for i = 1, rounds do sum = sum + (subjects[i % 2 + 1]:find("a*a-b") or 1) end

--- string.find/balanced: 2 x 1100000, 10000 x 6000
local subject = " " .. ("(a"):rep(size) .. (")"):rep(size)
for i = 1, rounds do sum = sum + select(2, subject:find("%b()", i % 2 + 1)) end

--- string.find/frontier: 60 x 60000, 100000 x 50
local subject = text(size) .. " END"
for i = 1, rounds do sum = sum + subject:find("%f[%w]%u%u+%f[%W]", i % 2 + 1) end

--- string.find/many_patterns: 10 x 1500000, 100000 x 1300000
local subject, patterns = text(30), list(size, function(i) return "^%s*word" .. i .. "%s*=" end)
for i = 1, rounds do sum = sum + (subject:find(patterns[i % size + 1]) or 1) end

--- string.find/long_pattern: 10 x 400000, 2000 x 4000
local subject, pattern = ("a1"):rep(size + 1), "^" .. ("%a%d"):rep(size)
for i = 1, rounds do sum = sum + (subject:find(pattern, i % 3 + 1) or 0) end

--- string.format/integer: 1 x 500000, 40 x 30000
local template, values = ("%d "):rep(size), list(size)
for i = 1, rounds do values[1] = i sum = sum + #template:format(table.unpack(values)) end

--- string.format/padded: 2 x 290000, 60 x 230000
local template = "%0" .. size .. "x %-" .. size .. "s|%c"
for i = 1, rounds do sum = sum + #template:format(i, "a", 65) end

--- string.format/fixed: 2 x 300000, 40 x 140000
local template = "%." .. size .. "f"
for i = 1, rounds do sum = sum + #template:format(i / 7) end

--- string.format/general: 6 x 300000, 17 x 210000
local template = "%." .. size .. "g"
for i = 1, rounds do sum = sum + #template:format(i / 7) end

--- string.format/exponent: 3 x 220000, 30 x 140000
local template = "%." .. size .. "e %a"
for i = 1, rounds do sum = sum + #template:format(i / 7, i / 7) end

--- string.format/string: 5 x 500000, 100000 x 26000
local subjects = {text(size), text(size + 1)}
for i = 1, rounds do sum = sum + #("<%s>%s</%s>"):format("p", subjects[i % 2 + 1], "p") end

--- string.format/quoted: 10 x 900000, 100000 x 300
local subjects = {text(size), text(size + 1)}
for i = 1, rounds do sum = sum + #("%q"):format(subjects[i % 2 + 1]) end

--- string.format/literal: 10 x 500000, 100000 x 1200
local template = text(size) .. "%d"
for i = 1, rounds do sum = sum + #template:format(i) end

--- string.gmatch/words: 10 x 300000, 100000 x 60
local subject = text(size)
for i = 1, rounds do for word in subject:gmatch("%a+") do sum = sum + #word end end

--- string.gmatch/lines: 60 x 100000, 100000 x 80
local subject = text(size)
for i = 1, rounds do for line, stop in subject:gmatch("(.-)\n()") do sum = sum + #line + stop end end

--- string.gmatch/bytes: 4 x 300000, 100000 x 25
local subject = text(size)
for i = 1, rounds do for byte in subject:gmatch(".") do sum = sum + #byte end end

--- string.gsub/literal: 10 x 400000, 100000 x 60
local subject = text(size)
for i = 1, rounds do sum = sum + #subject:gsub("%s+", "_") end

--- string.gsub/template: 10 x 300000, 100000 x 50
local subject = text(size)
for i = 1, rounds do sum = sum + #subject:gsub("(%a)(%a*)", "%2%1") end

--- string.gsub/table: 20 x 220000, 100000 x 60
local subject, escapes = text(size), {["("] = "&lpar;", [";"] = "&semi;"}
for i = 1, rounds do sum = sum + #subject:gsub("%p", escapes) end

--- string.gsub/function: 10 x 230000, 100000 x 40
local subject = text(size)
for i = 1, rounds do sum = sum + #subject:gsub("%a+", function(word) return #word end) end

--- string.gsub/unchanged: 10 x 600000, 100000 x 110
local subject = text(size)
for i = 1, rounds do sum = sum + #subject:gsub("[<>&]", "") end

--- string.len: 8 x 3000000, 100000 x 2800000
local subjects = {text(size), text(size + 1)}
for i = 1, rounds do sum = sum + subjects[i % 2 + 1]:len() end

--- string.lower: 8 x 1000000, 100000 x 1900
local subjects = {text(size), text(size + 1)}
for i = 1, rounds do sum = sum + subjects[i % 2 + 1]:lower():byte() end

--- string.match/captures: 3 x 400000, 10000 x 700
local subjects = list(2, function(i) return ("k"):rep(size) .. " = " .. ("7"):rep(size + i) end)
for i = 1, rounds do
  local name, value = subjects[i % 2 + 1]:match("^(%w+)%s*=%s*(%d+)$")
  sum = sum + #name + #value
end

--- string.match/trim: 10 x 300000, 100000 x 40
local subjects = {"  " .. text(size) .. " ", text(size)}
for i = 1, rounds do sum = sum + #subjects[i % 2 + 1]:match("^%s*(.-)%s*$") end

--- string.match/suffix: 10 x 700000, 2000 x 30000
local subjects = {text(size) .. "/a.lua", text(size) .. "/b.c"}
for i = 1, rounds do sum = sum + #subjects[i % 2 + 1]:match("^.*/(.*)$") end

--- string.match/back_reference: 10 x 400000, 100000 x 110
local subjects = {"'" .. text(size) .. "'", '"' .. text(size) .. '"'}
for i = 1, rounds do sum = sum + #select(2, subjects[i % 2 + 1]:match("(['\"])(.-)%1")) end

--- string.pack: 1 x 600000, 60 x 70000
local layout, values = "<" .. ("i4"):rep(size) .. "d", list(size + 1)
for i = 1, rounds do values[1] = i sum = sum + #layout:pack(table.unpack(values)) end

--- string.pack/string: 8 x 900000, 100000 x 12000
local subject = text(size)
for i = 1, rounds do sum = sum + #string.pack("s4z", subject, subject) end

--- string.packsize: 1 x 1800000, 200 x 30000
local layouts = {("i4d"):rep(size), ("!8bj"):rep(size)}
for i = 1, rounds do sum = sum + layouts[i % 2 + 1]:packsize() end

--- string.rep: 4 x 1100000, 100000 x 300
for i = 1, rounds do sum = sum + #(" "):rep(size + i % 4) end

--- string.rep/separated: 4 x 900000, 100000 x 200
for i = 1, rounds do sum = sum + #("ab"):rep(size + i % 4, ", ") end

--- string.reverse: 8 x 1000000, 100000 x 2400
local subjects = {text(size), text(size + 1)}
for i = 1, rounds do sum = sum + subjects[i % 2 + 1]:reverse():byte() end

--- string.sub: 5 x 1100000, 100000 x 60000
local subject = text(size + 50)
for i = 1, rounds do sum = sum + subject:sub(i % 50 + 1, i % 50 + size):byte() end

--- string.sub/consuming: 50 x 90000, 20000 x 80
local subject = text(size)
for i = 1, rounds do
  local rest = subject
  while rest ~= "" do sum, rest = sum + rest:byte(), rest:sub(6) end
end

--- string.unpack: 1 x 1500000, 60 x 90000
local layout, bytes = "<" .. ("i4"):rep(size), text(4 * size + 8)
for i = 1, rounds do sum = sum + layout:unpack(bytes, i % 8 + 1) end

--- string.upper: 8 x 1000000, 100000 x 1900
local subjects = {text(size), text(size + 1)}
for i = 1, rounds do sum = sum + subjects[i % 2 + 1]:upper():byte() end

--- utf8.char: 1 x 700000, 2000 x 400
local codes = list(size, function(i) return i * 31 end)
for i = 1, rounds do codes[1] = i % 50000 sum = sum + #utf8.char(table.unpack(codes)) end

--- utf8.codepoint: 1 x 1300000, 1000 x 6000
local subject = ("aé€"):rep(size)
for i = 1, rounds do sum = sum + select("#", utf8.codepoint(subject, i % 2 + 1, -1)) end

--- utf8.codes: 2 x 500000, 30000 x 50
local subject = ("aé€"):rep(size)
for i = 1, rounds do for _, code in utf8.codes(subject) do sum = sum + code end end

--- utf8.len: 2 x 1800000, 30000 x 400
local subject = ("aé€"):rep(size)
for i = 1, rounds do sum = sum + utf8.len(subject, i % 2 + 1) end

--- utf8.offset: 2 x 2400000, 30000 x 2000
local subject = ("aé€"):rep(size)
for i = 1, rounds do sum = sum + utf8.offset(subject, 2 * size + i % 2) end
