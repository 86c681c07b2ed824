//! Entering and leaving a loop's code on the interpreter's frame.

use crate::support::{THRESHOLD, check};
use perigord_test_support::backend_test as test;

#[test]
fn a_loop_that_ends_normally_counts_no_deoptimization() {
    let run = check(
        "function main() {
           i = 0; sum = 0;
           while (i < 1000) { sum = sum + i; i = i + 1; }
           println(sum); println(i);
         }",
    );
    assert_eq!(run.output, "499500\n1000\n");
    run.expect("loop", "entered on the frame of main (test.sl:1)");
    let counts = ["osr_compilations", "osr_entries", "deopts"].map(|key| run.count(key));
    assert_eq!(counts, [1, 1, 0], "{}", run.log());
}

#[test]
fn a_loop_below_the_threshold_is_not_compiled() {
    let program = |iterations| {
        format!(
            "function hot() {{}}
             function main() {{ i = 0; while (i < {iterations}) {{ hot(); i = i + 1; }} }}"
        )
    };
    assert_eq!(
        check(&program(2 * THRESHOLD - 5)).count("osr_compilations"),
        0
    );
    assert_eq!(
        check(&program(2 * THRESHOLD + 5)).count("osr_compilations"),
        1
    );
}

#[test]
fn an_outer_loop_counts_the_iterations_of_its_inner_one() {
    let run = check(
        "function main() {
           i = 0; sum = 0;
           while (i < 8) {
             j = 0;
             while (j < 15) { sum = sum + i * j; j = j + 1; }
             i = i + 1;
           }
           println(sum);
         }",
    );
    assert_eq!(run.output, "2940\n");
    run.expect("loop", "(test.sl:3): entered");
}

/// Every activation of `rotate` starts before the function is hot, so each enters the loop from the
/// interpreter: first with numbers, and then with a string and a function.
const ROTATIONS: &str = "
    function rotate(earlier, first, second, count) {
      if (earlier == 1) { rotate(0, 1, 2, 101); }
      i = 0;
      while (i < count) { kept = first; first = second; second = kept; i = i + 1; }
      println(first);
    }
    function main() { rotate(1, \"one\", main, COUNT); }";

#[test]
fn a_root_does_not_run_on_other_slot_tags() {
    let run = check(&ROTATIONS.replace("COUNT", "1"));
    assert_eq!(run.output, "2\nmain\n");
    let counts = ["osr_entries", "osr_entry_mismatches", "osr_compilations"];
    assert_eq!(counts.map(|key| run.count(key)), [1, 2, 1], "{}", run.log());
}

#[test]
fn a_lasting_mismatch_widens_the_root() {
    let run = check(&ROTATIONS.replace("COUNT", "101"));
    assert_eq!(run.output, "2\nmain\n");
    run.expect("loop", "code discarded: slot 1 holds tag");
    let counts = ["osr_entries", "osr_compilations", "deopts"];
    assert_eq!(counts.map(|key| run.count(key)), [2, 2, 0], "{}", run.log());
}

#[test]
fn break_leaves_the_parent_frame_right() {
    let run = check(
        "function main() {
           i = 0; text = 0;
           while (1 == 1) {
             i = i + 1;
             if (i == 500) { text = \"done\"; break; }
           }
           println(i); println(text);
         }",
    );
    assert_eq!(run.output, "500\ndone\n");
}

#[test]
fn a_break_that_is_compiled_in_leaves_the_parent_frame_right() {
    let run = check(
        "function main() {
           round = 0;
           while (round < 4) {
             i = 0; sum = 0;
             while (1 == 1) {
               i = i + 1;
               if (i > 5 + round * 50) { sum = 0 - sum; break; }
               if (i == 3) { continue; }
               sum = sum + i;
             }
             println(sum);
             round = round + 1;
           }
         }",
    );
    assert_eq!(run.output, "-12\n-1537\n-5562\n-12087\n");
}

#[test]
fn return_leaves_the_loop_and_its_function() {
    let run = check(
        "function find(limit) {
           i = 0;
           while (1 == 1) { if (i * i > limit) { return i; } i = i + 1; }
           println(\"unreachable\");
         }
         function main() { println(find(3)); println(find(90000)); println(find(10000)); }",
    );
    assert_eq!(run.output, "2\n301\n101\n");
    run.expect("loop", "entered on the frame of find");
}

#[test]
fn an_error_leaves_the_loop_with_its_message() {
    let run = check(
        "function main() {
           i = 300;
           while (1 == 1) { x = 600 / i; if (i < 3) { println(x); } i = i - 1; }
         }",
    );
    assert_eq!(run.output, "300\n600\n");
    assert!(run.transcript().to_lowercase().contains("division by zero"));
}

#[test]
fn an_inner_loop_is_compiled_while_its_outer_one_deoptimizes() {
    let run = check(
        "function main() {
           i = 0;
           while (i < 100) {
             if (i == 99) { j = 0; while (j < 500) { j = j + 1; } println(stacktrace()); }
             i = i + 1;
           }
         }",
    );
    run.expect("loop", "(test.sl:4): entered");
    assert_eq!(run.output.matches("Frame").count(), 1, "{}", run.output);
}
