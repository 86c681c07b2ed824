//! Inlined builtins, several results and tail calls.

use crate::lisp::Lisp;
use perigord::{Engine, Launch, Source};
use perigord_osr::testing::{assert_all_lifted, compare_modes};
use perigord_osr::{Jit, Profiler};
use perigord_test_support::backend_test;

#[test]
fn a_builtin_runs_without_a_frame_until_it_declines() {
    let run = compare_modes::<Lisp>(
        "(let ask (fn (f x) (let result (f x)) result))
         (let i 0)
         (while (< i 100) (set i (+ i (ask depth 0))))
         (print (ask depth 0) (ask depth nil) (ask (fn (x) x) 7) (ask values 8) (ask depth 0))",
    );
    assert_eq!(run.output, "2 3 7 8 2\n");
}

#[test]
fn only_the_last_expression_gives_all_its_results() {
    let run = compare_modes::<Lisp>(
        "(let show (fn (f) (print (f) 0 (f))))
         (let two (fn () (values 1 2)))
         (let i 0)
         (while (< i 30) (show two) (set i (+ i 1)))
         (show values) (show (fn () 5)) (show (fn () (values 1 (two))))",
    );
    let expected = "1 0 1 2\n".repeat(30) + "nil 0\n5 0 5\n1 0 1 1 2\n";
    assert_eq!(run.output, expected);
}

#[test]
fn results_of_an_inlined_call_are_not_allocated() {
    let run = compare_modes::<Lisp>(
        "(let step (fn (n) (values n 1)))
         (let i 0)
         (while (< i 500) (set i (+ (step i))))
         (print i)",
    );
    assert_eq!(run.output, "500\n");
    run.assert_loops_are_clean();
}

#[test]
fn a_tail_call_of_itself_is_a_loop() {
    let run = compare_modes::<Lisp>(
        "(rec count (fn (n) (if (< n 3000) (count (+ n 1)) (depth 0))))
         (print (count 0))",
    );
    assert_eq!(run.output, "2\n");
    run.assert_loops_are_clean();
}

#[test]
fn a_restarted_function_has_new_variables() {
    let run = compare_modes::<Lisp>(
        "(rec chain (fn (n rest) (if (< n 100) (chain (+ n 1) (fn () (+ n (rest)))) rest)))
         (print ((chain 0 (fn () 0))))",
    );
    assert_eq!(run.output, "4950\n");
}

#[test]
fn a_cycle_of_tail_calls_takes_bounded_stack() {
    let run = compare_modes::<Lisp>(
        "(global a (fn (n) (if (< n 3000) (b (+ n 1)) (values n (< (depth 0) 5)))))
         (global b (fn (n) (c (+ n 1))))
         (global c (fn (n) (a (+ n 1))))
         (print (a 0))",
    );
    assert_eq!(run.output, "3000 1\n");
    assert_all_lifted();
}

#[test]
fn closures_of_one_function_that_call_each_other_take_bounded_stack() {
    let run = compare_modes::<Lisp>(
        "(let next (fn () (depth 0))) (let i 0)
         (while (< i 500) (let rest next) (set next (fn () (rest))) (set i (+ i 1)))
         (print (< (next) 4))",
    );
    assert_eq!(run.output, "1\n");
}

#[backend_test]
fn a_profile_knows_a_fast_path_by_the_name_of_its_builtin() {
    let (sender, compilations) = std::sync::mpsc::channel();
    let jit = (Jit::new().synchronous(true).threshold(20))
        .profile(&Profiler::default())
        .on_compilation(move |it| sender.send(it.leftovers.clone()).unwrap());
    let engine = Engine::builder().compiler(jit).build(Lisp::create);
    let source = Source::new(
        "test",
        "(let i 0) (while (< i 100) (set i (+ i (depth 0))))",
    );
    engine.enter(|lisp| lisp.run_program(&source, &[])).unwrap();
    let leftovers = compilations.try_iter().last().expect("it is optimised");
    let builtins = leftovers.iter().map(|it| it.place.builtin.as_deref());
    assert_eq!(Vec::from_iter(builtins), [Some("depth")]);
}
