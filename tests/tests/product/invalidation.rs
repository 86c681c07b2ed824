//! Discarding code when what it took for constant changes.

use crate::support::{Run, check, eager};
use perigord::{Engine, Launch, Source};
use perigord_osr::Jit;
use perigord_sl::Sl;
use perigord_test_support::backend_test as test;

#[test]
fn a_callee_that_invalidates_stops_its_compiled_caller_at_once() {
    // The same `defineFunction` call runs on every iteration, so no guard fails on the way to it.
    let run = check(
        "function value() { return 1; }
         function other() {}
         function step(text) { before = value(); defineFunction(text); return before * 10 + value(); }
         function main() {
           i = 0;
           while (i < 30) { step(\"function other() {}\"); i = i + 1; }
           println(step(\"function value() { return 2; }\"));
         }",
    );
    assert_eq!(run.output, "12\n");
    run.expect("step", "code discarded: a value that it folded was changed");
    run.expect("step", "deoptimised: a call returned into discarded code");
}

#[test]
fn a_loop_whose_callee_is_redefined_is_right_and_is_compiled_again() {
    let run = check(
        "function value() { return 1; }
         function main() {
           i = 0; sum = 0;
           while (i < 1000) {
             if (i == 500) { defineFunction(\"function value() { return 1000; }\"); }
             sum = sum + value(); i = i + 1;
           }
           println(sum);
         }",
    );
    assert_eq!(run.output, "500500\n");
    assert!(run.count("osr_compilations") >= 2, "{}", run.log());
}

#[test]
fn code_that_is_still_being_generated_is_not_installed_after_a_change() {
    // Whether the compiler thread is done by the time of the change or not, the sum is the same.
    let program = "
        function value() { return 0; }
        function read() { return value(); }
        function main() {
          round = 1; sum = 0;
          while (round <= 8) {
            defineFunction(\"function value() { return \" + round + \"; }\");
            i = 0;
            while (i < 200) { sum = sum + read(); i = i + 1; }
            round = round + 1;
          }
          println(sum);
        }";
    let run = Run::new(
        Engine::<Sl>::builder(),
        Some(Jit::new().threshold(20)),
        program,
    );
    assert_eq!(run.transcript(), "7200\n");
    assert!(run.count("invalidations") >= 7, "{}", run.log());
}

#[test]
fn endless_invalidation_is_capped_and_its_cause_reported() {
    let program = "
        function value() { return 1; }
        function main() {
          i = 0; sum = 0;
          while (i < 60000) {
            sum = sum + value(); i = i + 1;
            if (i / 100 * 100 == i) { defineFunction(\"function value() { return 1; }\"); }
          }
          println(sum);
        }";
    let run = Run::new(Engine::<Sl>::builder(), Some(eager().threshold(1)), program);
    assert_eq!(run.transcript(), "60000\n");
    run.expect("loop", "no longer optimised after 32 compilations");
    assert_eq!(run.count("recompilation_caps"), 1);
}

#[test]
fn the_code_of_dead_functions_is_freed() {
    let engine = Engine::<Sl>::builder()
        .compiler(eager().threshold(2))
        .build(Sl::create);
    let source = Source::new(
        "test.sl",
        "function hot(n) { return n + 1; } function main() { hot(hot(hot(hot(1)))) ; }",
    );
    for _ in 0..50 {
        engine.enter(|sl| sl.run_program(&source, &[])).unwrap();
    }
    let collect = |_: &Sl| {
        perigord::heap::Heap::current().collect();
        Ok(())
    };
    engine.enter(collect).unwrap();
    assert!(engine.statistic("compilations") >= 50.0);
    assert!(engine.statistic("live_code_bytes") * 10.0 < engine.statistic("code_bytes"));
}
