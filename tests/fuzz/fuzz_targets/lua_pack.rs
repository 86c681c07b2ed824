//! A format and data: what `unpack` reads, `pack` writes in as many bytes, and it reads back.
#![no_main]

const LAWS: &str = r#"
local format, data = ...
local sized, size = pcall(string.packsize, format)
pcall(string.pack, format, #data, data, -#data, 0.5)
pcall(string.unpack, format, data, -#format)

local read = table.pack(pcall(string.unpack, format, data))
if not read[1] then return end
local packed = format:pack(table.unpack(read, 2, read.n - 1))
assert(#packed == read[read.n] - 1 and (not sized or #packed == size))
for index, value in ipairs{format:unpack(packed)} do
  assert(value == read[index + 1] or value ~= value)
end
"#;

libfuzzer_sys::fuzz_target!(|input: &[u8]| perigord_fuzz::check(LAWS, input));
