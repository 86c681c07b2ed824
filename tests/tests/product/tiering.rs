//! What gets compiled, and when.

use crate::support::{check, check_with, eager};
use perigord::{CapturedOutput, Engine, Launch, Source};
use perigord_osr::Jit;
use perigord_sl::Sl;
use perigord_test_support::backend_test as test;
use std::time::{Duration, Instant};

#[test]
fn loops_count_towards_their_function() {
    let run = check_with::<Sl>(
        eager().first_tier(false),
        "function count() { i = 0; while (i < 15) { i = i + 1; } return i; }
         function main() { println(count() + count() + count() + count()); }",
    );
    run.expect("count", "compiled to");
    assert_eq!(run.count("osr_compilations"), 0, "{}", run.log());
}

#[test]
fn another_number_of_arguments_widens_the_code() {
    let run = check(
        "function second(a, b) { return b; }
         function main() {
           i = 0;
           while (i < 30) { second(1, 2); i = i + 1; }
           println(second(1));
           i = 0;
           while (i < 30) { second(1, 2); i = i + 1; }
           println(second()); println(second(1, 3)); println(second(1, 4, 5, 6, 7, 8, 9));
         }",
    );
    assert_eq!(run.output, "NULL\nNULL\n3\n4\n");
    run.expect("second", "it expects 2 arguments and was given 1");
    assert_eq!(run.events_of("second", "compiled to"), 2, "{}", run.log());
}

#[test]
fn the_compiler_thread_delivers_code() {
    let output = CapturedOutput::default();
    let builder = Engine::<Sl>::builder().output(output.clone());
    let engine = builder.compiler(Jit::new()).build(Sl::create);
    let run = |text| engine.enter(|sl| sl.run_program(&Source::new("test.sl", text), &[]));
    run("function fib(n) { if (n < 2) { return n; } return fib(n - 1) + fib(n - 2); } function main() {}").unwrap();
    // It takes milliseconds. The deadline only turns a hang into a failure.
    let deadline = Instant::now() + Duration::from_secs(120);
    while engine.statistic("compiled_entries") + engine.statistic("bailouts") == 0.0 {
        assert!(Instant::now() < deadline, "no code has arrived");
        run("function main() { println(fib(15)); }").unwrap();
        assert_eq!(output.take_text(), "610\n");
    }
    assert_eq!(engine.statistic("bailouts"), 0.0);
}

#[test]
fn engines_compile_side_by_side() {
    let program = "function main() { i = 0; while (i < 500) { i = i + 1; } println(i); }";
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert_eq!(
                    crate::support::check_with::<Sl>(eager(), program).output,
                    "500\n"
                )
            });
        }
    });
}
