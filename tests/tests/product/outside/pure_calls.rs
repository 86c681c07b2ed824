//! A pure native call is one node: folded, removed, shared, or left as a call.

use super::language::Quantity::{Count, Nothing, Yes};
use super::language::*;
use super::{heat, run};
use crate::support::Run;
use perigord::{
    Frame, Gc, Lift, Node, Trace, Unwind, Var, boundary, class_of, coerce, in_compiled_code, lift,
};
use perigord_test_support::backend_test as test;

#[boundary(pure)]
fn cube(side: i64) -> i64 {
    side.pow(3)
}

#[boundary(pure)]
fn half(even: i64) -> Result<i64, ()> {
    if even % 2 == 0 { Ok(even / 2) } else { Err(()) }
}

#[derive(Clone, Copy, Lift)]
enum Use {
    Once,
    Twice,
    Never,
    Halve,
}

#[derive(Node, Trace)]
struct Apply {
    #[child]
    operand: Tree,
    #[trace(skip)]
    how: Use,
}

#[lift]
impl Term for Apply {
    fn evaluate(&self, frame: &Frame<Physics>) -> Result<Quantity, Unwind> {
        let Quantity::Count(side) = self.operand.evaluate(frame)? else {
            return Ok(Nothing);
        };
        let volume = cube(side);
        Ok(match self.how {
            Use::Once => Quantity::Count(volume),
            Use::Twice => Quantity::Count(volume + cube(side)),
            Use::Never => Yes,
            Use::Halve if !in_compiled_code() => Nothing,
            Use::Halve => Quantity::Count(half(side).unwrap_or(-1)),
        })
    }
}

/// Gives the number of child fields of a node's class.
#[derive(Node, Trace)]
struct CountChildren {
    #[child]
    fixed: Tree,
    #[trace(skip)]
    is_used: bool,
    varying: Option<Gc<Var<Tree>>>,
}

#[lift]
impl Term for CountChildren {
    fn evaluate(&self, _frame: &Frame<Physics>) -> Result<Quantity, Unwind> {
        let node = match self.varying {
            Some(varying) => varying.get(),
            None => self.fixed,
        };
        let children = class_of(&*node).children.len() as i64;
        Ok(Quantity::Count(if self.is_used { children } else { 0 }))
    }
}

/// Compiles `node`, and checks what it gives for the argument 5.
fn compile<T: Term + Trace>(node: impl FnOnce() -> T, expected: Quantity) -> Run {
    let run = run(|| {
        let function = formula("pure", &[coerce!(Gc::new(node()) => dyn Term)]);
        heat(&function)?;
        assert_eq!(function.call(&[Count(5)])?, expected);
        Ok(())
    });
    assert!(run.count("compiled_entries") > 0, "{}", run.log());
    run
}

fn apply(how: Use, operand: fn() -> Tree, expected: Quantity) -> Run {
    let node = || Apply {
        operand: operand(),
        how,
    };
    compile(node, expected)
}

fn calls_of(run: &Run, function: &str) -> usize {
    run.listing("pure")
        .graph
        .compact()
        .matches(function)
        .count()
}

#[test]
fn it_folds_on_constants() {
    let run = apply(Use::Once, || count(3), Count(27));
    assert_eq!(calls_of(&run, "cube"), 0);
    assert_eq!(run.count("pure_calls_folded"), 1);
}

#[test]
fn it_vanishes_when_unused() {
    let run = apply(Use::Never, || argument(0), Yes);
    assert_eq!(calls_of(&run, "cube"), 0);
    assert_eq!(run.count("pure_calls_folded"), 0);
}

#[test]
fn otherwise_it_is_one_call_however_often_it_is_written() {
    for (how, expected) in [(Use::Once, 125), (Use::Twice, 250)] {
        let run = apply(how, || argument(0), Count(expected));
        assert_eq!(calls_of(&run, "cube"), 1);
    }
}

#[test]
fn it_may_decline_to_fold() {
    assert_eq!(
        calls_of(&apply(Use::Halve, || count(4), Count(2)), "half"),
        0
    );
    assert_eq!(
        calls_of(&apply(Use::Halve, || count(3), Count(-1)), "half"),
        1
    );
}

#[test]
fn the_node_class_lookup_is_such_a_call() {
    for (is_constant, is_used, calls) in [(true, true, 0), (false, false, 0), (false, true, 1)] {
        let node = || {
            let sum = scaled_sum(count(1), 1.0, count(2));
            CountChildren {
                fixed: sum,
                is_used,
                varying: (!is_constant).then(|| Gc::new(Var::new(sum))),
            }
        };
        let run = compile(node, Count(if is_used { 2 } else { 0 }));
        assert_eq!(calls_of(&run, "class_of"), calls);
        assert_eq!(run.count("pure_calls_folded"), u64::from(is_constant));
    }
}
