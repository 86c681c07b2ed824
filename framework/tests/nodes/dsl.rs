//! `#[specialize]`.

use crate::toy::{Value, run};
use perigord::{Assumption, Gc, State, Trace, specialize};
use proptest::prelude::*;
use std::cell::Cell;

#[derive(Default, Trace)]
struct Overlapping {
    cases: OverlappingCases,
}

#[specialize(OverlappingCases)]
impl Overlapping {
    fn apply(&self, left: Value, right: Value) -> i64 {
        match (left, right) {
            #[case(zero)]
            (Value::Int(0), _) => 0,
            #[case(quotient)]
            (Value::Int(a), Value::Int(b)) if let Some(quotient) = a.checked_div(b) => quotient,
            // Its `a` is not the `a` of the case before.
            #[case(right)]
            (_, Value::Int(a)) if !matches!(a, 0..=1) => 100 + a,
            #[case(nil)]
            (Value::Nil, _) | (_, Value::Nil) => 200,
            _ => 300,
        }
    }
}

/// The same arms, of which the first two stay in the method.
#[derive(Default, Trace)]
struct PartlyInline {
    cases: PartlyInlineCases,
}

#[specialize(PartlyInlineCases)]
impl PartlyInline {
    fn apply(&self, left: Value, right: Value) -> i64 {
        match (left, right) {
            #[case(zero, inline)]
            (Value::Int(0), _) => 0,
            #[case(quotient, inline)]
            (Value::Int(a), Value::Int(b)) if let Some(quotient) = a.checked_div(b) => quotient,
            #[case(right)]
            (_, Value::Int(right)) if !matches!(right, 0..=1) => 100 + right,
            #[case(nil, always)]
            (Value::Nil, _) | (_, Value::Nil) => 200,
            _ => 300,
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(256))]

    #[test]
    fn the_active_cases_never_change_a_result(
        operands in prop::collection::vec([prop::option::of(-1..3i64), prop::option::of(-1..3i64)], 1..12),
    ) {
        let (plain, partly_inline) = (Overlapping::default(), PartlyInline::default());
        for pair in operands {
            let [left, right] = pair.map(|operand| operand.map_or(Value::Nil, Value::Int));
            let expected = match pair {
                [Some(0), _] => 0,
                [Some(a), Some(b)] if b != 0 => a / b,
                [_, Some(b @ (-1 | 2))] => 100 + b,
                [None, _] | [_, None] => 200,
                _ => 300,
            };
            let mut results = [0; 2];
            run(|| {
                results = [plain.apply(left, right), partly_inline.apply(left, right)];
                Ok(())
            });
            prop_assert_eq!(results, [expected; 2]);
        }
    }
}

#[test]
fn only_the_cases_that_were_needed_are_active() {
    run(|| {
        let node = Overlapping::default();
        assert_eq!(format!("{:?}", node.cases), "[]");
        node.apply(Value::Int(1), Value::Int(0));
        assert_eq!(format!("{:?}", node.cases), "[fallback]");
        node.apply(Value::Int(6), Value::Int(2));
        assert_eq!(format!("{:?}", node.cases), "[quotient, fallback]");
        Ok(())
    });
}

#[test]
fn the_state_of_a_few_cases_is_one_byte() {
    assert_eq!(size_of::<OverlappingCases>(), 1);
}

#[derive(Default, Trace)]
struct Store {
    cases: StoreCases,
    stores: Cell<i64>,
}

#[specialize(StoreCases, no_splitting)]
impl Store {
    fn apply(&self, left: Value, right: Value, limit: i64) -> i64 {
        match (left, right) {
            #[case(stored, inline)]
            (Value::Int(n), _) | (_, Value::Int(n)) if self.try_store(n, limit) => n,
            #[case(refused, independent)]
            (Value::Int(n), Value::Nil) if n >= limit => -1,
            _ => -2,
        }
    }

    fn try_store(&self, number: i64, limit: i64) -> bool {
        if number < limit {
            self.stores.set(self.stores.get() + 1);
        }
        number < limit
    }
}

#[test]
fn a_guard_is_tried_for_each_alternative_and_holds_only_once() {
    let (small, large) = (Value::Int(1), Value::Int(50));
    run(|| {
        for (first, result, state) in [
            ((small, small), 1, "[stored]"),
            ((large, Value::Nil), -1, "[stored, refused]"),
            ((large, large), -2, "[stored, fallback]"),
        ] {
            let node = Store::default();
            assert_eq!(node.apply(first.0, first.1, 10), result);
            node.stores.set(0);
            for stores in 1..=2 {
                assert_eq!(
                    (node.apply(large, small, 10), node.stores.get()),
                    (1, stores)
                );
            }
            assert_eq!(format!("{:?}", node.cases), state);
        }
        Ok(())
    });
}

#[derive(Default, Trace)]
struct Digits {
    cases: DigitsCases,
}

#[specialize(DigitsCases)]
impl Digits {
    #[boundary]
    fn count<const EXTRA: usize>(&self, value: Value) -> usize {
        match value {
            #[case(number, inline)]
            Value::Int(number) => number.to_string().len() + EXTRA,
            _ => format!("{value:?}").len() + EXTRA,
        }
    }
}

#[test]
fn a_specialised_method_may_be_generic_and_a_boundary() {
    run(|| {
        let node = Digits::default();
        assert_eq!(
            [Value::Int(1000), Value::Nil].map(|it| node.count::<1>(it)),
            [5, 4]
        );
        assert_eq!(format!("{:?}", node.cases), "[number, fallback]");
        Ok(())
    });
}

#[derive(Default, Trace)]
struct Square {
    squaring: SquareCases,
}

#[specialize(SquareCases in squaring)]
impl Square {
    fn apply(&self, value: Value) -> i64 {
        match value {
            #[case(cached, limit = 2, cache(known: Gc<i64> = cell, square: i64 = *cell * *cell))]
            Value::Boxed(cell) if *cell > 0 && cell == known => square,
            #[case(generic, replaces(cached))]
            Value::Boxed(cell) => *cell * *cell,
            _ => 0,
        }
    }
}

#[test]
fn a_cache_grows_to_its_limit_and_is_then_replaced() {
    run(|| {
        let node = Square::default();
        let [two, three, four] = [2, 3, 4].map(Gc::new);
        let steps = [
            (two, "[cached(1)]"),
            (two, "[cached(1)]"),
            (three, "[cached(2)]"),
            (two, "[cached(2)]"),
            (four, "[generic]"),
            (two, "[generic]"),
        ];
        for (cell, state) in steps {
            assert_eq!(node.apply(Value::Boxed(cell)), *cell * *cell);
            assert_eq!(format!("{:?}", node.squaring), state);
        }
        Ok(())
    });
}

#[test]
fn an_active_fallback_does_not_keep_operands_from_a_cache() {
    run(|| {
        let node = Square::default();
        assert_eq!(node.apply(Value::Nil), 0);
        assert_eq!(node.apply(Value::Boxed(Gc::new(3))), 9);
        assert_eq!(format!("{:?}", node.squaring), "[cached(1), fallback]");
        Ok(())
    });
}

#[derive(Trace)]
struct Lookup {
    cases: LookupCases,
    current: State<i64>,
    unchanged: State<Assumption>,
}

#[specialize(LookupCases)]
impl Lookup {
    fn apply(&self, offset: i64) -> i64 {
        match offset {
            #[case(stable, limit = 1, cache(base: i64 = self.current.get()), assume(self.unchanged.get()))]
            _ => base + offset,
            #[case(changing)]
            _ => self.current.get() + offset,
        }
    }
}

#[test]
fn an_entry_ends_with_its_assumption() {
    run(|| {
        let node = Lookup {
            cases: Default::default(),
            current: State::new(10),
            unchanged: State::new(Assumption::new()),
        };
        let check = |result, state: &str| {
            assert_eq!(
                (node.apply(1), format!("{:?}", node.cases)),
                (result, state.into())
            );
        };
        check(11, "[stable(1)]");
        node.current.set(20);
        check(11, "[stable(1)]");
        node.unchanged.get().invalidate();
        node.unchanged.set(Assumption::new());
        check(21, "[stable(1)]");
        node.current.set(30);
        node.unchanged.get().invalidate();
        assert_eq!(node.apply(1), 31);
        Ok(())
    });
}
