//! Making cells, and what `derive(Trace)` finds in them.

use crate::support::*;
use perigord::heap::{Contents, HeapState, OutOfMemory};
use perigord::{Array, Gc, Root, Tailed, Trace, coerce, hook};
use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;

trait Area {
    fn area(&self) -> u64;
}

#[derive(Trace)]
struct Square(Gc<u64>);

impl Area for Square {
    fn area(&self) -> u64 {
        self.0.pow(2)
    }
}

#[test]
fn a_trait_object_is_traced_and_downcast_as_what_it_was_made_as() {
    in_heap(|heap| {
        let shape = out_of_sight(|| Root::new(coerce!(Gc::new(Square(Gc::new(7))) => dyn Area)));
        heap.collect();
        churn();
        let shape = *shape.get();
        assert_eq!(shape.area(), 49);
        assert!(Gc::downcast::<Square>(shape).is_some());
        assert!(Gc::downcast::<u64>(shape).is_none());
        assert_eq!(Gc::from_ref(&*shape), Some(shape));
        assert_eq!(Gc::from_ref(&1u64), None);
    });
}

#[test]
fn an_optional_reference_is_one_word() {
    assert_eq!(size_of::<Option<Gc<Array<u8>>>>(), 8);
}

struct NotTraced;

#[derive(Trace)]
enum Holder<T, Marker> {
    Nothing,
    Direct(T, #[trace(skip)] (NotTraced,)),
    Many {
        list: Vec<T>,
        map: HashMap<u8, T>,
    },
    Nested(
        Box<Holder<T, Marker>>,
        BTreeMap<u8, Option<T>>,
        PhantomData<Marker>,
    ),
}

#[test]
fn a_derived_trace_reaches_every_field_of_every_variant() {
    in_heap(|heap| {
        let census = Census::default();
        let root = out_of_sight(|| {
            let node = || census.node(0);
            let direct = Box::new(Holder::Direct(node(), (NotTraced,)));
            Root::new(Array::of([
                Holder::<_, NotTraced>::Nothing,
                Holder::Many {
                    list: vec![node(), node()],
                    map: [(1, node())].into(),
                },
                Holder::Nested(direct, [(1, Some(node()))].into(), PhantomData),
            ]))
        });
        heap.collect();
        assert_eq!(census.alive(), 5);
        drop(root);
        heap.collect();
        assert_eq!(census.alive(), 0);
    });
}

#[test]
fn contents_are_those_of_the_most_demanding_field() {
    assert_eq!(<(u8, f64)>::contents(), Contents::Plain);
    assert_eq!(Square::contents(), Contents::Fixed);
    assert_eq!(Node::contents(), Contents::Barriered);
}

#[test]
fn arrays_of_every_size_come_zeroed_in_reused_memory() {
    in_heap(|heap| {
        let lengths = || (0..300).chain((300..70_000).step_by(997)).chain(8170..8200);
        for _ in 0..3 {
            out_of_sight(|| {
                for len in lengths() {
                    let zeroed = Tailed::<u32, u8>::zeroed(9, len);
                    assert_eq!((zeroed.head, zeroed.as_slice()), (9, &*vec![0; len]));
                    Tailed::from_slice(1u32, &vec![0xffu8; len]);
                }
            });
            heap.collect_young();
        }
    });
}

#[test]
fn a_string_is_built_in_place() {
    in_heap(|_| {
        let text = Tailed::try_build(0usize, 5, |hash, bytes: &mut [u8]| {
            bytes.copy_from_slice(b"hello");
            *hash = 42;
        });
        let text = text.unwrap();
        assert_eq!((text.head, text.as_slice()), (42, &b"hello"[..]));
    });
}

#[test]
fn an_absurd_length_is_refused_and_the_heap_goes_on() {
    in_heap(|heap| {
        for len in [1 << 40, usize::MAX / 8, usize::MAX] {
            assert_eq!(Array::<u64>::try_zeroed((), len), Err(OutOfMemory));
        }
        assert!(!heap.limit_exceeded());
        assert_eq!(Array::filled((), 3, 1u8).as_slice(), [1, 1, 1]);
    });
}

#[test]
fn an_array_survives_collections_while_it_is_being_filled() {
    in_heap(|heap| {
        let census = Census::default();
        let array = Array::from_fn((), 200, |index| {
            heap.collect_young();
            out_of_sight(|| census.node(index as u64))
        });
        heap.check().unwrap();
        assert_eq!(census.alive(), 200);
        assert!(array.iter().map(|node| node.number).eq(0..200));
    });
}

#[test]
fn dropping_a_heap_drops_every_value_once() {
    let census = Census::default();
    let root = in_heap(|heap| {
        let kept = Root::new(Tailed::from_fn(census.witness(), 3, |_| census.witness()));
        heap.collect();
        census.node(0);
        kept
    });
    assert_eq!(census.alive(), 0);
    assert!(root.try_get().is_none());
    in_heap(|_| assert!(root.try_get().is_none()));
}

#[test]
fn the_hook_tells_values_from_other_words() {
    in_heap(|heap| {
        let small = hook::allocate(hook::header_of::<[u64; 3]>(), 24);
        let large = Gc::address(Array::<u8>::zeroed((), 100_000));
        assert!(heap.is_object(small) && heap.is_object(large));
        assert!(!heap.is_object(small + 8) && !heap.is_object(12345));
        assert_eq!(heap.cell_containing(small + 23), Some(small));
        assert_eq!(heap.cell_containing(small + 32), None);
        assert_eq!(heap.cell_containing(large + 99_999), Some(large));
    });
}

#[test]
#[should_panic(expected = "no Perigord engine is running")]
fn allocating_outside_an_engine_panics() {
    assert!(HeapState::try_current().is_none());
    Gc::new(1u8);
}

#[test]
fn a_destructor_that_panics_leaves_the_heap_whole() {
    #[derive(Trace)]
    struct Faulty;
    impl Drop for Faulty {
        fn drop(&mut self) {
            panic!("in a destructor");
        }
    }
    in_heap(|heap| {
        let census = Census::default();
        out_of_sight(|| _ = (Gc::new(Faulty), census.node(0)));
        let collect = std::panic::AssertUnwindSafe(|| heap.collect());
        assert!(std::panic::catch_unwind(collect).is_err());
        assert_eq!(census.alive(), 0);
        heap.check().unwrap();
    });
}
