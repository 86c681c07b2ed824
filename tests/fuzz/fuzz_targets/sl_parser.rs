//! Any bytes are an SL program, which is translated into nodes but not run, or a syntax error.
#![no_main]

use perigord::{Engine, Launch, Source};
use perigord_sl::Sl;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    Sl::is_incomplete(&String::from_utf8_lossy(input));
    // The last definition of a name counts, so none of the input runs.
    let source = Source::new("input.sl", [input, b"\nfunction main() {}"].concat());
    let engine = Engine::builder().build(Sl::create);
    let _ = engine.enter(|sl| sl.run_program(&source, &[]));
});
