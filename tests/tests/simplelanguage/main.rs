//! SimpleLanguage as a whole: its programs in every mode, its syntax errors, its REPL and its memory.

mod memory;
mod programs;
mod repl;
mod syntax;

use perigord::{CapturedOutput, Engine, EngineBuilder, Launch, Source};
use perigord_sl::Sl;

/// Runs a program, and returns its engine and what it printed, followed by its error.
fn run(builder: EngineBuilder<Sl>, program: impl Into<Vec<u8>>) -> (Engine<Sl>, String) {
    let output = CapturedOutput::default();
    let engine = builder.output(output.clone()).build(Sl::create);
    let source = Source::new("test.sl", program);
    let error = engine.enter(|sl| sl.run_program(&source, &[])).err();
    let message = error.map(|error| error.to_string()).unwrap_or_default();
    (engine, output.take_text() + &message)
}

fn interpret(program: impl Into<Vec<u8>>) -> String {
    run(Engine::builder(), program).1
}
