//! Reading and writing the locals of compiled activations.

use crate::support::check;
use perigord_test_support::backend_test as test;

#[test]
fn a_stack_trace_shows_inlined_and_replaced_activations_once() {
    let run = check(
        "function inner(n) { local = n + 1; return stacktrace(); }
         function outer(n) { half = n / 2; return inner(half); }
         function main() { i = 0; trace = 0; while (i < 100) { trace = 0; trace = outer(i); i = i + 1; } println(trace); }",
    );
    let expected = "Frame: root inner, n=49, local=50\nFrame: root outer, n=99, half=49\nFrame: root main, i=99, trace=0\n";
    assert_eq!(run.output, expected);
    assert_eq!(run.count("deopts"), 0, "{}", run.log());
}

#[test]
fn a_stack_trace_during_deoptimization_shows_each_activation_once() {
    let run = check(
        "function inner(n) { if (n == 99) { println(stacktrace()); } }
         function outer(n) { inner(n); }
         function main() { i = 0; while (i < 100) { outer(i); i = i + 1; } }",
    );
    let expected = "Frame: root inner, n=99\nFrame: root outer, n=99\nFrame: root main, i=99\n";
    assert_eq!(run.output, expected);
    run.expect("loop", "deoptimised: a guard failed in inner");
}

#[test]
fn a_write_to_a_compiled_local_takes_effect() {
    let run = check(
        "function greet() { hello = 1; helloEqualsWorld(); return hello; }
         function main() {
           i = 0; worlds = 0;
           while (i < 200) {
             hello = i;
             helloEqualsWorld();
             if (greet() == \"world\" && hello == \"world\") { worlds = worlds + 1; }
             i = i + 1;
           }
           println(worlds);
         }",
    );
    assert_eq!(run.output, "200\n");
    run.expect("greet", "the stack walker wrote one of its locals");
    run.expect("loop", "the stack walker wrote one of its locals");
}

#[test]
fn an_object_that_was_never_allocated_can_be_read() {
    let run = check(
        "function show(n) { box = new(); box.value = n; text = stacktrace(); return text + box.value; }
         function main() { i = 0; text = 0; while (i < 30) { text = 0; text = show(i); i = i + 1; } println(text); }",
    );
    assert!(
        run.output.starts_with("Frame: root show, n=29, box=Object"),
        "{}",
        run.output
    );
    run.expect("show", "read an object that it had not allocated");
}
