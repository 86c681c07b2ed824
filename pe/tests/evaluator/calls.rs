//! Which guest calls are inlined.

use crate::harness::*;
use crate::language::*;
use perigord_pe::graph::Op;

/// How many calls were inlined, and how many stay.
fn calls(compiler: &Compiler, function: Function) -> (usize, usize) {
    let evaluated = compiler.function(function).unwrap();
    let left = count(&evaluated.graph, |op| matches!(op, Op::CallGuest));
    (evaluated.inlined.len(), left)
}

#[test]
fn a_hot_call_is_inlined_without_its_frame_or_its_poll() {
    in_engine(|| {
        let callee = function(&[add(argument(), 1)]);
        let caller = function(&[call(callee, literal(41))]);
        run(caller, [0]);
        let evaluated = evaluated(caller);
        assert_eq!(
            evaluated.inlined,
            [std::ptr::from_ref(unit_of(&callee)) as usize]
        );
        assert_eq!(text(&evaluated), "  poll\n  return 1, 42");
    });
}

#[test]
fn a_cold_call_stays_a_call() {
    in_engine(|| {
        let callee = function(&[add(argument(), 1)]);
        let caller = function(&[if_positive(argument(), call(callee, argument()))]);
        run(caller, [1, 0]);
        assert_eq!(calls(&Compiler::default(), caller), (1, 0));
        run(caller, [0; 200]);
        assert_eq!(calls(&Compiler::default(), caller), (0, 1));
    });
}

#[test]
fn inlining_stops_at_the_budget() {
    in_engine(|| {
        let callee = function(&[literal(1); 40]);
        let caller = function(&[(); 5].map(|()| call(callee, argument())));
        run(caller, [0]);
        let mut compiler = Compiler::default();
        assert_eq!(calls(&compiler, caller), (5, 0));
        compiler.options.inlining_budget = 100;
        assert_eq!(calls(&compiler, caller), (2, 3));
    });
}

#[test]
fn the_budget_goes_to_the_hotter_call_although_it_comes_later() {
    in_engine(|| {
        let [colder, hotter] = [(); 2].map(|()| function(&[literal(1); 60]));
        let caller = function(&[
            if_positive(argument(), call(colder, argument())),
            call(hotter, argument()),
        ]);
        run(caller, [1, 1, 1, 1, 0]);
        let mut compiler = Compiler::default();
        compiler.options.inlining_budget = 100;
        let inlined = compiler.function(caller).unwrap().inlined;
        assert_eq!(inlined, [std::ptr::from_ref(unit_of(&hotter)) as usize]);
    });
}
