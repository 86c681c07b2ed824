//! `#[specialize]`.

use crate::toy::{Value, run};
use perigord::{Assumption, Gc, State, Trace, specialize};
use proptest::prelude::*;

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

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn the_active_cases_never_change_a_result(
        operands in prop::collection::vec([prop::option::of(-1..3i64), prop::option::of(-1..3i64)], 1..12),
    ) {
        let used = Overlapping::default();
        for pair in operands {
            let [left, right] = pair.map(|operand| operand.map_or(Value::Nil, Value::Int));
            let expected = match pair {
                [Some(0), _] => 0,
                [Some(a), Some(b)] if b != 0 => a / b,
                [_, Some(b @ (-1 | 2))] => 100 + b,
                [None, _] | [_, None] => 200,
                _ => 300,
            };
            let mut result = 0;
            run(|| {
                result = used.apply(left, right);
                Ok(())
            });
            prop_assert_eq!(result, expected);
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
