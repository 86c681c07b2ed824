local text = "aé€𦧺"
same(text)(utf8.char(0x61, 0xE9, 0x20AC, 0x269FA))
same(0x61, 0xE9, 0x20AC, 0x269FA)(utf8.codepoint(text, 1, -1))
same(4, 2, 0)(utf8.len(text), utf8.len(text, 4), utf8.len(text, #text + 1))
same(nil, 3)(utf8.len(text, 3))
same(nil, 1)(utf8.len("\u{D800}"))
same(1)(utf8.len("\u{7FFFFFFF}", 1, -1, true))
same(4, 7, 4, 11, nil)(utf8.offset(text, 3), utf8.offset(text, -1), utf8.offset(text, 0, 6), utf8.offset(text, 5), utf8.offset(text, 6))
fails("continuation byte", utf8.offset, text, 1, 3)
fails("out of bounds", utf8.codepoint, text, 11)
fails("invalid UTF-8 code", utf8.codepoint, "\xff")
fails("value out of range", utf8.char, -1)
same(4)(select(2, text:gsub(utf8.charpattern, "")))

local seen = {}
for position, code in utf8.codes(text) do seen[#seen + 1] = position .. ":" .. code end
same("1:97 2:233 4:8364 7:158202")(table.concat(seen, " "))
fails("invalid UTF-8 code", function() for _ in utf8.codes("a\xe2\x82") do end end)
