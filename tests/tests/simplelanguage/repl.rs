//! Entries of the REPL.

use perigord::{CapturedOutput, Engine, Launch, Source};
use perigord_sl::Sl;

#[test]
fn variables_and_functions_last_for_the_session() {
    let output = CapturedOutput::default();
    let builder = Engine::builder().gc_stress(true).output(output.clone());
    let engine = builder.build(Sl::create);
    let session = [
        ("o = new(); o.n = 6", ""),
        (
            "function times(a, b) { return a * b; } times(o.n, 7)",
            "42\n",
        ),
        ("println(o.n);", "6\n"),
        (
            "kept = 1; missing(); lost = 2;",
            "Undefined function: missing",
        ),
        ("if (kept == 1) { inner = 3; }", ""),
        ("kept + \" \" + lost + \" \" + inner", "1 lost inner\n"),
        ("", ""),
    ];
    for (entry, expected) in session {
        let error = engine.enter(|sl| sl.run_interactive(&Source::new("repl", entry)));
        let message = error.err().map(|error| error.to_string());
        assert_eq!(output.take_text() + &message.unwrap_or_default(), expected);
    }
}

#[test]
fn only_input_that_more_text_could_complete_is_incomplete() {
    for input in [
        "function f() {",
        "f(1,",
        "1 +",
        "/* note",
        "while (x) { x = 1;",
    ] {
        assert!(Sl::is_incomplete(input), "{input}");
    }
    for input in ["", "1 + 2", "f(1));", "\"open", "function f() { }", "{ ?"] {
        assert!(!Sl::is_incomplete(input), "{input}");
    }
}
