//! Any bytes are a Lox program, which is translated into nodes and run for a moment, or syntax errors.
#![no_main]

use perigord::{Engine, Launch, Source};
use perigord_lox::Lox;
use std::time::Duration;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    Lox::is_incomplete(&String::from_utf8_lossy(input));
    let builder = Engine::builder()
        .output(std::io::sink())
        .stack_size(256 << 10);
    let builder = builder
        .max_time(Duration::from_millis(2))
        .max_heap(16 << 20);
    let source = Source::new("input.lox", input);
    let _ = (builder.build(Lox::create)).enter(|lox| lox.run_program(&source, &[]));
});
