//! Objects and property caches, as the interpreter runs them.

use crate::support::*;
use perigord::shape::{CacheState, Object, ObjectModel, ReadProperty, Shape, WriteProperty};
use perigord::{Array, Gc, Lift, Trace};
use proptest::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Lift, Trace)]
#[repr(u64)]
enum Value {
    Nil,
    Boxed(Gc<u64>),
}

struct Model;

impl ObjectModel for Model {
    type Key = Array<u8>;
    type Value = Value;
    type Class = u8;
}

fn key(name: impl ToString) -> Gc<Array<u8>> {
    Array::from_slice((), name.to_string().as_bytes())
}

fn number(value: Option<Value>) -> Option<u64> {
    match value? {
        Value::Boxed(number) => Some(*number),
        Value::Nil => panic!("an empty slot was read"),
    }
}

fn object_with(
    root: Gc<Shape<Model>>,
    names: impl IntoIterator<Item: ToString>,
) -> Gc<Object<Model>> {
    let object = Object::new(root);
    for (index, name) in names.into_iter().enumerate() {
        object.set_property(key(name), Value::Boxed(Gc::new(index as u64)));
    }
    object
}

#[test]
fn the_same_keys_in_the_same_order_share_a_shape() {
    in_heap(|heap| {
        let root = Shape::root(7, 1);
        let first = object_with(root, ["x", "y"]);
        heap.collect();
        assert_eq!(first.shape(), object_with(root, ["x", "y", "x"]).shape());
        assert_ne!(first.shape(), object_with(root, ["y", "x"]).shape());
        assert_ne!(
            first.shape(),
            object_with(Shape::root(7, 1), ["x", "y"]).shape()
        );
        assert_eq!(*first.shape().class(), 7);
    });
}

#[test]
fn a_cache_goes_from_monomorphic_to_generic() {
    use CacheState::*;
    in_heap(|_| {
        let (root, read, name) = (Shape::root(0, 2), ReadProperty::new(), key("x"));
        assert_eq!(read.state(), Empty);
        let states = [
            Monomorphic,
            Polymorphic,
            Polymorphic,
            Polymorphic,
            Generic,
            Generic,
        ];
        for (before, state) in states.into_iter().enumerate() {
            let names = (0..before).map(|it| it.to_string()).chain(["x".into()]);
            let object = object_with(root, names);
            for _ in 0..2 {
                assert_eq!(number(read.read(&object, name)), Some(before as u64));
                assert_eq!(read.state(), state);
            }
        }
    });
}

#[test]
fn objects_used_as_maps_become_dictionaries_and_records_do_not() {
    in_heap(|_| {
        let root = Shape::root(3, 4);
        let map = object_with(root, 0..5000);
        assert!(map.shape().is_dictionary() && *map.shape().class() == 3);
        assert!((0..5000).all(|index| number(map.get_property(key(index))) == Some(index)));

        let record = Object::new(root);
        for field in 0..64 {
            WriteProperty::new().write(&record, key(field), Value::Nil);
        }
        assert!(!record.shape().is_dictionary());
    });
}

#[test]
fn unused_shapes_are_collected() {
    in_heap(|heap| {
        let root = Shape::root(0, 0);
        let is_dictionary = |name| object_with(root, [name]).shape().is_dictionary();
        assert!(out_of_sight(|| (0..2000).any(is_dictionary)));
        heap.collect();
        assert!(heap.used_bytes() < 1000 && !is_dictionary(5000));
    });
}

#[test]
fn a_dictionary_used_as_a_queue_stays_small() {
    in_heap(|heap| {
        let queue = object_with(Shape::root(0, 4), 0..10);
        for oldest in 0..5000 {
            queue.set_property(key(oldest + 10), Value::Nil);
            assert!(queue.remove_property(key(oldest)).is_some());
        }
        heap.collect();
        assert!(queue.keys().len() == 10 && heap.used_bytes() < 10_000);
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..Default::default() })]

    #[test]
    fn objects_agree_with_ordered_maps(
        inline_slots in 0..6usize,
        key_count in prop_oneof![1..5usize, 5..90usize],
        removals in 0..60u8,
        steps in prop::collection::vec((0..3usize, 0..90usize, 0..100u8), 0..600),
    ) {
        in_heap(|heap| {
            let root = Shape::root(0, inline_slots);
            let objects = Array::from_fn((), 3, |_| Object::<Model>::new(root));
            let site = |name| (key(name), ReadProperty::new(), WriteProperty::new());
            let sites = Array::from_fn((), key_count, site);
            let mut maps: [Vec<(usize, u64)>; 3] = Default::default();
            for (time, &(which, name, action)) in (0..).zip(&steps) {
                let (object, map, name) = (objects[which], &mut maps[which], name % key_count);
                let (key, read, write) = &sites[name];
                let position = map.iter().position(|entry| entry.0 == name);
                let expected = position.map(|position| map[position].1);
                assert_eq!(number(read.read(&object, *key)), expected);
                if action < removals.saturating_sub(10) {
                    assert_eq!(number(object.remove_property(*key)), expected);
                    map.retain(|entry| entry.0 != name);
                } else {
                    write.write(&object, *key, Value::Boxed(Gc::new(time)));
                    match position {
                        Some(position) => map[position].1 = time,
                        None => map.push((name, time)),
                    }
                }
                if time % 16 == 0 {
                    heap.check().unwrap();
                }
            }
            for (object, map) in objects.iter().zip(maps) {
                let expected: Vec<_> = map.iter().map(|entry| sites[entry.0].0).collect();
                assert_eq!(object.keys(), expected);
            }
        });
    }
}
