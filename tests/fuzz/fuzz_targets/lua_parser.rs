//! Any bytes are a Lua chunk, which is translated into nodes but not run, or a syntax error.
#![no_main]

const LOAD: &str = r#"
local first, rest = ...
local chunk, message = load(first .. "\n" .. rest)
assert(chunk or #message > 0)
"#;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = perigord_lua::syntax::parse(perigord_lua::syntax::skip_file_prefix(input));
    perigord_fuzz::check(LOAD, input);
});
