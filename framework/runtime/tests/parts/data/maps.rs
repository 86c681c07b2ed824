use super::language::*;
use perigord::RootedVec;
use perigord::heap::Heap;
use perigord::{Float, Gc, Node, Trace, boundary, lift};
use perigord_runtime::list::List;
use perigord_runtime::map::{Map, Weakness};
use proptest::prelude::*;
use std::collections::HashMap;

/// Gets or sets, by the number of its arguments.
#[derive(Node, Trace)]
struct Use;

#[lift]
impl Operation for Use {
    fn apply(&self, arguments: &[Value]) -> Value {
        match *arguments {
            [Value::Map(map), key] => map.get(key).unwrap_or(Value::Unset),
            [Value::Map(map), key, value] => Value::Integer(map.set(key, value) as i64),
            _ => unreachable!(),
        }
    }
}

fn count_by_traversal(map: &Map<Value>) -> usize {
    std::iter::successors(map.entry_from(0), |entry| map.entry_from(entry.0)).count()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_map_goes_by_the_equality_of_its_language(
        steps in prop::collection::vec((0..4u8, 0..3u8, 0..40i64), 200..600),
    ) {
        in_each_tier(|| {
            let (run, map) = (function(Use), Map::new(Weakness::default()));
            let mut model = HashMap::new();
            for (time, &(action, form, number)) in (0..).zip(&steps) {
                let key = match form {
                    0 => Value::Integer(number),
                    1 => Value::Float(Float::new(number as f64)),
                    _ => Value::Text(name(number)),
                };
                let model_key = (form == 2, number);
                assert_eq!(run.call(&[Value::Map(map), key])?.integer(), model.get(&model_key).copied());
                if action == 0 {
                    assert_eq!(map.remove(key).and_then(Value::integer), model.remove(&model_key));
                } else {
                    run.call(&[Value::Map(map), key, Value::Integer(time)])?;
                    model.insert(model_key, time);
                }
                if time % 64 == 0 {
                    Heap::current().collect();
                }
            }
            assert_eq!([map.len(), count_by_traversal(&map)], [model.len(); 2]);
            Ok(())
        });
    }
}

/// Adds entries of which only `kept` is reachable from elsewhere.
#[derive(Node, Trace)]
struct Fill;

#[lift]
impl Operation for Fill {
    fn apply(&self, arguments: &[Value]) -> Value {
        if let [Value::Map(map), kept] = *arguments {
            fill(map, kept);
        }
        Value::Unset
    }
}

#[boundary]
fn fill(map: Gc<Map<Value>>, kept: Value) {
    let fresh = || Value::List(List::of(&[]));
    let own_key = fresh();
    let entries = [
        (kept, fresh()),
        (fresh(), kept),
        (own_key, Value::List(List::of(&[own_key]))),
        (Value::Text(name("text")), Value::Integer(1)),
    ];
    assert!(entries.into_iter().all(|(key, value)| map.set(key, value)));
}

#[test]
fn a_weak_map_loses_the_entries_whose_weak_half_is_dead() {
    for (keys, values, survivors) in [
        (false, false, 4),
        (true, false, 2),
        (false, true, 2),
        (true, true, 1),
    ] {
        interpreted(|| {
            let (map, kept) = (
                Map::new(Weakness { keys, values }),
                Value::List(List::of(&[])),
            );
            function(Fill).call(&[Value::Map(map), kept])?;
            Heap::current().collect();
            assert_eq!([map.len(), count_by_traversal(&map)], [survivors; 2]);
            assert_eq!(map.get(kept).is_some(), !values);
            Ok(())
        });
    }
}

#[test]
fn a_large_weak_map_is_traced_in_many_short_pauses() {
    interpreted(|| {
        let (keys, values) = (true, false);
        let map = Map::new(Weakness { keys, values });
        let fresh = || Value::List(List::of(&[]));
        let kept: RootedVec<Value> = (0..50_000).map(|_| fresh()).collect();
        assert!(kept.iter().all(|&key| map.set(key, fresh())));
        Heap::current().collect();
        let mut steps = 0;
        while !Heap::current().advance() {
            // Each of these keys dies at once, in a part of the map that may have been traced.
            assert!(map.set(fresh(), fresh()));
            steps += 1;
        }
        assert!(steps > 30, "{steps}");
        Heap::current().check().unwrap();
        assert!((50_000..50_010).contains(&map.len()), "{}", map.len());
        assert!(kept.iter().all(|&key| map.get(key).is_some()));
        Ok(())
    });
}
