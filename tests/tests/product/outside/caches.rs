//! Compiled code for a cache that has passed its limit.

use super::language::Quantity::{Count, Nothing};
use super::language::*;
use super::run;
use crate::support::{Run, THRESHOLD, eager};
use perigord::{Array, Assumption, CallTarget, Frame, Gc, IndirectCall, Node, State, Trace};
use perigord::{Engine, Unwind, coerce, in_compiled_code, lift, print_tree, specialize};
use perigord_test_support::backend_test as test;
use std::cell::Cell;
use std::sync::mpsc;

#[derive(Trace)]
struct Scale {
    factor: Cell<i64>,
    unchanged: State<Assumption>,
    computations: Cell<u32>,
    compiled_runs: Cell<u32>,
}

/// Multiplies its argument by a factor that seldom changes.
#[derive(Node, Trace)]
struct Scaled {
    scale: Gc<Scale>,
    #[state]
    cases: ScaledCases,
}

#[lift]
impl Term for Scaled {
    fn evaluate(&self, frame: &Frame<Physics>) -> Result<Quantity, Unwind> {
        let result = self.apply(frame.argument(0));
        if in_compiled_code() {
            let runs = &self.scale.compiled_runs;
            runs.set(runs.get() + 1);
        }
        Ok(result)
    }
}

#[specialize(ScaledCases)]
impl Scaled {
    fn apply(&self, operand: Quantity) -> Quantity {
        match operand {
            #[case(
                remembered, limit = 2, shared,
                cache(known: i64 = count, product: i64 = self.scale.multiply(count)),
                assume(self.scale.unchanged.get())
            )]
            Quantity::Count(count) if count == known => Quantity::Count(product),
            _ => Quantity::Nothing,
        }
    }
}

impl Scale {
    fn multiply(&self, count: i64) -> i64 {
        self.computations.update(|it| it + 1);
        count * self.factor.get()
    }
}

#[test]
fn compiled_code_finds_and_adds_shared_entries_without_leaving() {
    let run = run(|| {
        let scale = Gc::new(Scale {
            factor: Cell::new(2),
            unchanged: State::new(Assumption::new()),
            computations: Cell::new(0),
            compiled_runs: Cell::new(0),
        });
        let cases = ScaledCases::default();
        let function = formula(
            "scaled",
            &[coerce!(Gc::new(Scaled { scale, cases }) => dyn Term)],
        );
        let sweep = |end: i64| {
            for count in 0..end {
                assert_eq!(
                    function.call(&[Count(count)])?,
                    Count(count * scale.factor.get())
                );
            }
            Ok((scale.computations.take(), scale.compiled_runs.take()))
        };
        let mut computations = 0;
        for _ in 0..THRESHOLD {
            computations += sweep(10)?.0;
        }
        assert_eq!(computations, 10);
        assert_eq!([sweep(300)?, sweep(300)?], [(290, 300), (0, 300)]);

        scale.factor.set(3);
        scale.unchanged.get().invalidate();
        scale.unchanged.set(Assumption::new());
        assert_eq!([sweep(300)?.0, sweep(300)?.0], [300, 0]);
        assert_eq!(sweep(300)?, (0, 300));
        assert_eq!(function.call(&[Nothing])?, Nothing);
        Ok(())
    });
    assert_eq!(run.count("bailouts"), 0, "{}", run.log());
}

/// Calls the target that its argument selects.
#[derive(Node, Trace)]
struct Select<const LIMIT: usize> {
    targets: Gc<Array<Gc<CallTarget<Physics>>>>,
    #[child]
    call: IndirectCall<Physics, LIMIT>,
}

#[lift]
impl<const LIMIT: usize> Term for Select<LIMIT> {
    fn evaluate(&self, frame: &Frame<Physics>) -> Result<Quantity, Unwind> {
        match frame.argument(0) {
            Quantity::Count(index) => self.call.call(self.targets[index as usize], &[]),
            _ => Ok(Quantity::Nothing),
        }
    }
}

/// Calls five targets from one site. Returns its state, and what its compiled code still calls.
fn call_five<const LIMIT: usize>() -> (String, Vec<String>) {
    let mut state = String::new();
    let (sender, reports) = mpsc::channel();
    let jit = eager().on_compilation(move |compilation| {
        let kinds = compilation.leftovers.iter().map(|it| it.kind.to_string());
        let calls: Vec<_> = kinds.filter(|it| !it.starts_with("generic node")).collect();
        if compilation.subject.name == "select" {
            sender.send(calls).unwrap();
        }
    });
    Run::observe(
        Engine::builder(),
        Some(jit),
        || Physics,
        |_| {
            let targets =
                Array::of((0..5u8).map(|it| formula(&format!("f{it}"), &[count(it.into())])));
            let call = IndirectCall::default();
            let node = Gc::new(Select::<LIMIT> { targets, call });
            let function = formula("select", &[coerce!(node => dyn Term)]);
            for index in (0..5).cycle().take(20 * THRESHOLD as usize) {
                assert_eq!(function.call(&[Count(index)])?, Count(index));
            }
            state = print_tree(&node.call);
            Ok(())
        },
    );
    (state, reports.try_iter().last().expect("it was compiled"))
}

#[test]
fn the_author_sets_how_many_targets_are_inlined_and_the_others_take_no_boundary() {
    let expect = |state: &str, calls: &[&str]| {
        let calls = calls.iter().map(|it| it.to_string()).collect();
        (format!("IndirectCall targets={state}\n"), calls)
    };
    assert_eq!(
        call_five::<0>(),
        expect("[] generic=true", &["generic call"])
    );
    assert_eq!(
        call_five::<2>(),
        expect("[f0, f1] generic=true", &["generic call"])
    );
    assert_eq!(
        call_five::<5>(),
        expect("[f0, f1, f2, f3, f4] generic=false", &[])
    );
}
