//! A template and a text: every operand formats or is refused, and `%q` reads back.
#![no_main]

const LAWS: &str = r#"
local template, text = ...
local bytes = (text .. "\0\0\0\0\0\0\0\0"):sub(1, 8)
for _, value in ipairs{text, ("j"):unpack(bytes), ("d"):unpack(bytes), tonumber(text) or 0} do
  pcall(string.format, template, value, value, value, value)
  local read = assert(load(("return %q"):format(value)))()
  assert(read == value or value ~= value and read ~= read)
  if math.type(value) == "float" and value - value == 0 then
    assert(tonumber(("%.17g"):format(value)) == value and tonumber(("%a"):format(value)) == value)
  end
end
"#;

libfuzzer_sys::fuzz_target!(|input: &[u8]| perigord_fuzz::check(LAWS, input));
