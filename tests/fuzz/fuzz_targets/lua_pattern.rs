//! A pattern and a subject: `find`, `match`, `gmatch` and `gsub` agree with each other.
#![no_main]

const LAWS: &str = r#"
local pattern, subject = ...
local ok, first, last, capture = pcall(string.find, subject, pattern)
local matched, result = pcall(string.match, subject, pattern)
if ok and matched then
  assert((first == nil) == (result == nil))
  assert(not first or result == (capture or subject:sub(first, last)))
end

local replaced, same, count = pcall(string.gsub, subject, pattern, "%0")
assert(not replaced or same == subject)
local iterated, steps = pcall(function()
  local steps = 0
  for _ in subject:gmatch(pattern) do steps = steps + 1 end
  return steps
end)
assert(not (replaced and iterated) or pattern:sub(1, 1) == "^" or steps == count)

pcall(string.gsub, subject, pattern, subject)
pcall(string.find, subject, pattern, -#pattern)
"#;

libfuzzer_sys::fuzz_target!(|input: &[u8]| perigord_fuzz::check(LAWS, input));
