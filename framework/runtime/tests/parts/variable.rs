//! Scopes, captures and globals.

use crate::lisp::Lisp;
use perigord_osr::testing::{Run, assert_all_lifted, compare_modes};
use perigord_runtime::variable::{Reference, Scopes};

#[test]
fn blocks_hide_names_and_reuse_slots() {
    let mut scopes: Scopes<&str> = Scopes::new();
    let outer = scopes.declare("a");
    let block = scopes.enter_block();
    assert!(!scopes.is_declared_in_block(&"a"));
    let [inner, _] = ["a", "b"].map(|name| scopes.declare(name));
    assert!(scopes.is_declared_in_block(&"a"));
    assert_eq!(scopes.resolve(&"a"), Some(Reference::Local(inner)));
    assert_eq!(scopes.leave_block(block), 1..3);
    assert!(scopes.is_declared_in_block(&"a"));
    assert_eq!(scopes.resolve(&"a"), Some(Reference::Local(outer)));
    assert_eq!(scopes.resolve(&"b"), None);
    scopes.declare("c");
    let layout = scopes.finish();
    let slots: Vec<_> = layout.locals.iter().map(|local| local.slot).collect();
    assert_eq!((slots, layout.slot_count), (vec![0, 1, 2, 1], 3));
}

#[test]
fn each_function_on_the_way_captures_once() {
    let mut scopes: Scopes<&str> = Scopes::new();
    let [a, b] = ["a", "b"].map(|name| Reference::Local(scopes.declare(name)));
    scopes.enter_function();
    scopes.resolve(&"b");
    for _ in 0..2 {
        scopes.enter_function();
        let found = ["a", "b", "a"].map(|name| scopes.resolve(&name).unwrap());
        assert_eq!(found, [0, 1, 0].map(Reference::Capture));
        let captures = scopes.leave_function().captures;
        assert_eq!(captures, [1, 0].map(Reference::Capture));
    }
    assert_eq!(scopes.leave_function().captures, [b, a]);
    assert_eq!(scopes.resolve(&"a"), Some(a));
}

#[test]
fn a_cell_is_only_for_what_a_copy_would_get_wrong() {
    let mut scopes: Scopes<&str> = Scopes::new();
    for name in ["copied", "assigned later", "assigned inside", "private"] {
        scopes.declare(name);
    }
    scopes.declare_uninitialized("not recursive");
    scopes.initialize(&"not recursive");
    scopes.declare_uninitialized("recursive");
    assert!(scopes.is_uninitialized(&"recursive"));
    scopes.enter_function();
    assert!(!scopes.is_uninitialized(&"recursive"));
    for name in ["copied", "assigned later", "not recursive", "recursive"] {
        scopes.resolve(&name);
    }
    scopes.assign(&"assigned inside");
    scopes.leave_function();
    scopes.initialize(&"recursive");
    scopes.assign(&"assigned later");
    scopes.assign(&"private");
    let locals = scopes.finish().locals;
    let cells: Vec<_> = locals.iter().map(|local| local.needs_cell()).collect();
    assert_eq!(cells, [false, true, true, false, false, true]);
}

#[test]
fn a_name_without_a_local_hides_and_is_not_captured() {
    let mut scopes: Scopes<&str, i32> = Scopes::new();
    scopes.declare("k");
    scopes.bind("k", None, 7);
    scopes.enter_function();
    assert_eq!(scopes.resolve(&"k"), None);
    assert_eq!(scopes.lookup(&"k").map(|it| it.data), Some(7));
    assert_eq!(scopes.leave_function().captures, []);
}

/// A search of the names or of the functions would take hours here, and recursion would overflow.
#[test]
fn many_names_and_deep_nesting_take_linear_time() {
    const COUNT: u32 = 200_000;
    let mut scopes: Scopes<u32> = Scopes::new();
    for name in 0..COUNT {
        scopes.declare(name);
    }
    for _ in 0..COUNT {
        scopes.enter_function();
    }
    for _ in 0..COUNT {
        assert_eq!(scopes.assign(&0), Some(Reference::Capture(0)));
    }
    for _ in 0..COUNT {
        assert_eq!(scopes.leave_function().captures.len(), 1);
    }
    assert_eq!(scopes.finish().slot_count, COUNT);
}

#[test]
fn closures_share_a_variable_but_not_two_runs_of_its_declaration() {
    let run = compare_modes::<Lisp>(
        "(let counter (fn (count step)
           (let get (fn () (fn () count)))
           (fn () (set count (+ count step)) ((get)))))
         (let by-one (counter 0 1))
         (let i 0)
         (while (< i 100) (by-one) (set i (+ i 1)))
         (let by-ten (counter 0 10))
         (while (< i 200) (by-one) (by-ten) (set i (+ i 1)))
         (print (by-one) (by-ten))",
    );
    assert_eq!(run.output, "201 1010\n");
    assert_all_lifted();
}

#[test]
fn each_iteration_has_its_own_locals() {
    let run = compare_modes::<Lisp>(
        "(let sum (fn () 0)) (let i 0)
         (while (< i 100)
           (let copied i) (let shared 0) (let rest sum)
           (set sum (fn () (+ (+ copied shared) (rest))))
           (set shared (+ i i))
           (set i (+ i 1)))
         (print (sum))",
    );
    assert_eq!(run.output, "14850\n");
}

#[test]
fn a_local_function_can_call_itself() {
    let run = compare_modes::<Lisp>(
        "(let times (fn (a b)
           (rec add (fn (n) (if (< n 1) 0 (+ a (add (+ n -1))))))
           (add b)))
         (print (times 3 50) (times 4 50))",
    );
    assert_eq!(run.output, "150 200\n");
}

#[test]
fn what_is_declared_once_is_a_constant() {
    let run = compare_modes::<Lisp>(
        "(let copied 1) (let shared nil) (global late nil)
         (let sum (fn () (+ (+ (constant copied) (constant shared)) (constant late))))
         (set shared 2) (set late 3)
         (let i 0)
         (while (< i 3000) (set i (+ i (sum))))
         (print i)",
    );
    assert_eq!(run.output, "3000\n");
    run.assert_loops_are_clean();
}

#[test]
fn a_closure_that_does_not_escape_is_not_allocated() {
    let run = Run::compiled::<Lisp>(
        "(let i 0)
         (while (< i 500)
           (let copied i) (let shared 0)
           ((fn () (set shared (+ copied 1))))
           (set i shared))
         (print i)",
    );
    assert_eq!(run.output, "500\n");
    run.assert_loops_are_clean();
}

#[test]
fn globals_are_bound_late_and_can_change() {
    let run = compare_modes::<Lisp>(
        "(let read (fn () step)) (global step 1) (global i 0)
         (while (< i 1000)
           (if (= i 100) (global step 2) nil)
           (if (= i 500) (set step 300) nil)
           (set i (+ i (read))))
         (print i)
         (set missing 1)",
    );
    assert_eq!(run.output, "1100\n");
    assert!(run.transcript().contains("missing is undefined"));
}
