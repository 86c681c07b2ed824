use super::language::*;
use perigord::heap::Heap;
use perigord::{Float, Node, Trace, lift};
use perigord_runtime::list::{Elements, List, ReadElement, WriteElement};
use proptest::prelude::*;

/// The number that storage for numbers cannot hold, since its bits mean a hole.
const HOLE: i64 = -0x7A5B_3C1D;

/// Pushes, pops, sets or gets, by the number of its arguments.
#[derive(Default, Node, Trace)]
struct Use {
    #[state]
    reads: ReadElement<Value>,
    #[state]
    writes: WriteElement<Value>,
}

#[lift]
impl Operation for Use {
    fn apply(&self, arguments: &[Value]) -> Value {
        let done = |is_done: bool| Value::Integer(is_done as i64);
        match *arguments {
            [Value::List(list)] => list.pop(&self.reads).unwrap_or(Value::Unset),
            [Value::List(list), value] => done(list.push(&self.writes, value)),
            [Value::List(list), Value::Integer(at), value] => {
                done(list.set(&self.writes, at as usize, value))
            }
            [Value::List(list), Value::Integer(at), _, _] => {
                list.get(&self.reads, at as usize).unwrap_or(Value::Unset)
            }
            _ => unreachable!(),
        }
    }
}

fn value_of(kind: u8, number: i64) -> Value {
    match kind {
        0 => Value::Integer(number),
        1 => Value::Float(Float::new(f64::from_bits(number as u64))),
        2 => Value::Unset,
        _ => Value::Text(name(number)),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_list_agrees_with_a_vector(
        usual_kind in 0..2u8,
        steps in prop::collection::vec(
            (0..10u8, 0..1200u16, prop_oneof![800 => any::<i64>(), 200 => Just(0), 1 => Just(HOLE)]),
            400..700,
        ),
    ) {
        in_each_tier(|| {
            let (run, list, mut model) = (function(Use::default()), List::of(&[]), Vec::new());
            let receiver = Value::List(list);
            for &(action, chance, number) in &steps {
                let value = value_of(if chance < 4 { chance as u8 } else { usual_kind }, number);
                let at = usize::from(chance) % model.len().max(1);
                let index = Value::Integer(at as i64);
                match action {
                    0 => assert_eq!(run.call(&[receiver])?.bits(), model.pop().unwrap_or((0, 0))),
                    1 | 2 if at < model.len() => {
                        assert_eq!(run.call(&[receiver, index, value])?.integer(), Some(1));
                        model[at] = value.bits();
                    }
                    3 | 4 => {
                        let element = run.call(&[receiver, index, index, index])?;
                        assert_eq!(element.bits(), model.get(at).copied().unwrap_or((0, 0)));
                    }
                    _ => {
                        assert_eq!(run.call(&[receiver, value])?.integer(), Some(1));
                        model.push(value.bits());
                    }
                }
            }
            assert_eq!(list.iter().map(Value::bits).collect::<Vec<_>>(), model);
            Ok(())
        });
    }
}

#[test]
fn numbers_take_eight_bytes_until_something_else_joins_them() {
    interpreted(|| {
        let size = |elements: Elements<Value>| (elements.number_count(), elements.value_count());
        for kind in [0, 1] {
            let values: Vec<_> = (0..1000).map(|number| value_of(kind, number)).collect();
            let numbers = Elements::of_any_size(&values);
            assert_eq!(size(numbers), (1000, 0));
            assert_eq!(size(numbers.with(7, Value::Unset).unwrap()), (1000, 0));
            for other in [value_of(1 - kind, 5), value_of(kind, HOLE), value_of(3, 5)] {
                let general = numbers.with(3, other).unwrap();
                Heap::current().collect();
                assert_eq!(size(general), (0, 1000));
                let read = [2, 3, 7].map(|index| general.get(index).unwrap().bits());
                assert_eq!(read, [values[2].bits(), other.bits(), (0, 0)]);
            }
        }
        Ok(())
    });
}

#[test]
fn copying_may_overlap_and_needs_one_type() {
    interpreted(|| {
        let values: Vec<_> = (0..140).map(Value::Integer).collect();
        let (numbers, general) = (Elements::of_any_size(&values), Elements::of(&values));
        for elements in [numbers, general] {
            assert!(elements.copy_from(1, elements, 0, 3));
            let first: Vec<_> = elements.iter().take(5).filter_map(Value::integer).collect();
            assert_eq!(first, [0, 0, 1, 2, 4]);
            assert!(!elements.copy_from(138, elements, 0, 3));
            assert!(!elements.copy_from(0, elements, usize::MAX, 2));
        }
        assert!(!numbers.copy_from(0, general, 0, 1));
        Ok(())
    });
}
