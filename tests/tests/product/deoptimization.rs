//! Leaving compiled code in the middle of things.

use crate::support::{Run, check, check_with, eager};
use perigord::{Engine, Error, Termination};
use perigord_sl::Sl;
use perigord_test_support::backend_test as test;
use std::time::Duration;

#[test]
fn a_guard_failing_in_mid_expression_repeats_no_effect_and_loses_none() {
    let run = check(
        "function note(log, digit, value) { log.trail = log.trail * 10 + digit; return value; }
         function sum(log, n) { return note(log, 1, n) + note(log, 2, n) + note(log, 3, 1); }
         function main() {
           log = new(); i = 0;
           while (i < 30) { log.trail = 0; sum(log, i); i = i + 1; }
           log.trail = 0;
           println(sum(log, 4611686018427387904));
           println(log.trail);
         }",
    );
    assert_eq!(run.output, "9223372036854775809\n123\n");
    run.expect("sum", "deoptimised: a guard failed in sum");
}

#[test]
fn a_deoptimization_names_the_rust_line_of_its_guard() {
    let run = check(
        "function twice(x) { return x + x; }
         function main() { i = 0; while (i < 30) { twice(i); i = i + 1; } println(twice(\"ab\")); }",
    );
    run.expect("twice", "in twice (test.sl:1)")
        .expect("twice", ".rs:");
}

#[test]
fn a_loop_that_overflows_late_is_right_and_is_compiled_again() {
    let run = check(
        "function main() {
           i = 0; n = 9223372036854775000;
           while (i < 2000) { n = n + 1; i = i + 1; }
           println(n);
         }",
    );
    assert_eq!(run.output, "9223372036854777000\n");
    assert!(run.count("osr_compilations") >= 2, "{}", run.log());
    assert!(run.count("deopts") <= 4, "{}", run.log());
}

#[test]
fn objects_that_were_never_allocated_come_back_with_cycles_and_sharing() {
    let run = check(
        "function pair(n) {
           a = new(); b = new();
           a.other = b; b.other = a; a.same = b; b.value = 1;
           b.value = n + n;
           a.same.mark = 7;
           if (a.other.other == a) { return b.mark + a.other.value; }
         }
         function main() {
           i = 0;
           while (i < 30) { pair(i); i = i + 1; }
           println(pair(4611686018427387904));
         }",
    );
    assert_eq!(run.output, "9223372036854775815\n");
    run.expect("pair", "deoptimised: a guard failed");
}

#[test]
fn arguments_beyond_the_registers_survive() {
    let run = check(
        "function many(a, b, c, d, e, f, g) { return a + b + c + d + e + f + g; }
         function main() {
           i = 0;
           while (i < 100) { many(i, 2, 3, 4, 5, 6, 7); i = i + 1; }
           println(many(1, 2, \"-\", 4, 5, 6, 7));
         }",
    );
    assert_eq!(run.output, "3-4567\n");
}

#[test]
fn every_activation_of_a_recursion_finishes_in_the_interpreter() {
    let run = check(
        "function depth(n, last) { if (n == 0) { return last; } return 1 + depth(n - 1, last); }
         function main() { println(depth(30, 0)); println(depth(200, 0)); println(depth(200, \"x\") == \"x\"); }",
    );
    assert_eq!(run.output, "30\n200\nfalse\n");
    run.expect("depth", "a call returned into discarded code");
}

const MIXED: &str = "
    function point(x, y) { p = new(); p.x = x; p.y = y; return p; }
    function add(a, b) { return point(a.x + b.x, a.y + b.y); }
    function fib(n) { if (n < 2) { return n; } return fib(n - 1) + fib(n - 2); }
    function main() {
      sum = point(0, 0); text = \"\"; i = 0;
      while (i < 300) {
        sum = add(sum, point(i, fib(i / 50)));
        if (i / 60 * 60 == i) { text = text + sum.x + \",\"; }
        i = i + 1;
      }
      println(text + sum.y);
    }";

#[test]
fn stress_guards_change_no_result() {
    for seed in 0..6 {
        let builder = Engine::<Sl>::builder().seed(seed).gc_stress(seed % 2 == 1);
        let run = Run::new(builder, Some(eager().stress_deoptimization(true)), MIXED);
        assert_eq!(
            run.transcript(),
            "0,1830,7260,16290,28920,600\n",
            "seed {seed}"
        );
        assert!(run.log().contains("a stress guard failed"), "{}", run.log());
        assert_eq!(run.count("bailouts"), 0, "{}", run.log());
    }
}

#[test]
fn a_collection_in_compiled_code_is_no_deoptimization() {
    let program = "
        function main() {
          first = new(); first.next = first; last = first; i = 0;
          while (i < 3000) { node = new(); node.next = first; last.next = node; last = node; i = i + 1; }
          node = first.next; i = 0;
          while (node != first) { node = node.next; i = i + 1; }
          println(i);
        }";
    let run = Run::new(
        Engine::<Sl>::builder().gc_stress(true),
        Some(eager()),
        program,
    );
    assert_eq!(run.transcript(), "3000\n");
    assert!(run.count("osr_entries") >= 2 && run.count("gc_collections") > 10);
    assert!(!run.log().contains("a poll found work"), "{}", run.log());
}

#[test]
fn endless_recursion_in_compiled_code_is_a_guest_error() {
    let program = "function down(n) { return down(n + 1) + 1; } function main() { down(0); }";
    let warmed = program.replace("{ return down", "{ if (n < 0) { return 0; } return down");
    let warmed = warmed.replace(
        "down(0);",
        "i = 0; while (i < 5) { down(0 - 1); i = i + 1; } down(0);",
    );
    for program in [program, &warmed] {
        let run = Run::new(
            Engine::<Sl>::builder().stack_size(8 << 20),
            Some(eager()),
            program,
        );
        assert!(
            run.transcript().contains("Stack overflow"),
            "{}",
            run.transcript()
        );
        assert!(run.count("compiled_entries") > 0);
    }
}

#[test]
fn limits_hold_in_compiled_loops() {
    let spin = "function main() { while (1 == 1) {} }";
    let builder = Engine::<Sl>::builder().max_time(Duration::from_secs(2));
    let run = Run::new(builder, Some(eager()), spin);
    assert!(matches!(
        run.error,
        Some(Error::Terminated(Termination::TimeLimit))
    ));
    run.expect("loop", "compiled to");

    let hoard = "function main() { a = new(); while (1 == 1) { b = new(); b.next = a; a = b; } }";
    let run = Run::new(
        Engine::<Sl>::builder().max_heap(4 << 20),
        Some(eager()),
        hoard,
    );
    assert!(matches!(
        run.error,
        Some(Error::Terminated(Termination::HeapLimit))
    ));
    run.expect("loop", "a poll found work");
}

#[test]
fn the_graph_cache_changes_no_result() {
    let run = check_with::<Sl>(eager().graph_cache(false), MIXED);
    assert_eq!(run.count("graph_cache_hits"), 0);
}
