//! What minor and major collections free, and how stores into old cells are found.
#![allow(unsafe_code)]

use crate::support::*;
use perigord::heap::{Mutable, Tracer, raw, write_barrier_range};
use perigord::{Array, Gc, Root, Trace};
use std::cell::{Cell, RefCell};

#[test]
fn young_cycles_die_in_a_minor_collection_and_old_ones_in_a_major() {
    in_heap(|heap| {
        let census = Census::default();
        let cycle = || {
            let (first, second) = (census.node(1), census.node(2));
            first.link(second);
            second.link(first);
            Root::new(first)
        };
        let old = out_of_sight(cycle);
        heap.collect_young();
        drop((old, out_of_sight(cycle)));
        heap.collect_young();
        assert_eq!(census.alive(), 2);
        heap.collect();
        assert_eq!(census.alive(), 0);
    });
}

#[test]
fn a_long_list_is_marked_without_recursion() {
    in_heap(|heap| {
        #[derive(Trace)]
        struct List(Option<Gc<List>>);
        let list = (0..500_000).fold(None, |rest, _| Some(Gc::new(List(rest))));
        heap.collect();
        churn();
        assert_eq!(std::iter::successors(list, |list| list.0).count(), 500_000);
    });
}

/// Stores a young node in an old holder, several times over, and checks that it survives.
fn keeps_young_values<T: Trace + 'static>(empty: impl FnOnce() -> T, store: impl Fn(&T, Gc<Node>)) {
    in_heap(|heap| {
        let census = Census::default();
        let holder = Root::new(Gc::new(empty()));
        for _ in 0..3 {
            heap.collect();
            heap.collect_young();
            let before = census.alive();
            out_of_sight(|| store(holder.get(), census.node(0)));
            heap.check().unwrap();
            assert_eq!(census.alive(), before + 1);
        }
    });
}

#[test]
fn every_sort_of_cell_keeps_young_values() {
    keeps_young_values(|| Cell::new(None), |cell, node| cell.set(Some(node)));
    keeps_young_values(
        || RefCell::new(vec![]),
        |list, node| list.borrow_mut().push(node),
    );
    keeps_young_values(
        || Mutable::new(vec![]),
        |list, node| list.borrow_mut().push(node),
    );
}

#[test]
fn a_barrier_that_lies_outside_the_heap_still_keeps_young_values() {
    let empty = || vec![Mutable::new(None)];
    keeps_young_values(empty, |list, node| *list[0].borrow_mut() = Some(node));
}

#[test]
fn a_borrow_may_outlast_collections() {
    in_heap(|heap| {
        let census = Census::default();
        let list = Gc::new(Mutable::new(Vec::new()));
        let mut borrowed = list.borrow_mut();
        for count in 1..5 {
            out_of_sight(|| borrowed.push(census.node(0)));
            heap.check().unwrap();
            assert_eq!(census.alive(), count);
        }
    });
}

thread_local!(static TRACED: Cell<usize> = const { Cell::new(0) });

/// A slot without a barrier, which counts how often it is traced.
#[derive(Clone, Default)]
struct Bare(Cell<Option<Gc<Node>>>);

// SAFETY: it reports its reference. The tests run the barrier, but for the one that tests the checker.
unsafe impl Trace for Bare {
    fn trace(&self, tracer: &mut Tracer) {
        TRACED.set(TRACED.get() + 1);
        self.0.get().trace(tracer);
    }
}

#[test]
fn a_minor_collection_traces_only_the_dirty_cards_of_old_arrays() {
    for len in [3, 70, 500, 1021, 3000, 100_000] {
        in_heap(|heap| {
            let census = Census::default();
            let array = Array::filled((), len, Bare::default());
            heap.collect();
            let indices =
                (0..len).filter(|index| *index < 70 || index + 70 > len || index % 2047 == 0);
            for (count, index) in indices.enumerate() {
                out_of_sight(|| array[index].0.set(Some(census.node(0))));
                write_barrier_range(&raw const array[index] as usize, 8);
                TRACED.set(0);
                heap.collect_young();
                assert_eq!(census.alive(), count + 1);
                assert!(TRACED.get() <= 65, "traced {} of {len}", TRACED.get());
            }
            heap.collect();
            assert_eq!(
                census.alive(),
                array.iter().filter(|slot| slot.0.get().is_some()).count()
            );
        });
    }
}

/// Keeps an array that spans the card table quick to trace.
#[derive(Trace)]
struct Spaced(Bare, [u64; 8191]);

// SAFETY: it then holds `None` and zeros.
unsafe impl perigord::heap::Zeroable for Spaced {}

#[test]
fn slots_that_share_a_card_are_both_traced() {
    in_heap(|heap| {
        let census = Census::default();
        let apart = ((raw::CARD_MASK + 1) << raw::CARD_SHIFT) / size_of::<Spaced>();
        let array = Array::<Spaced>::zeroed((), apart + 1);
        heap.collect();
        let (low, twin) = (&array[0].0, &array[apart].0);
        out_of_sight(|| [low, twin].map(|slot| slot.0.set(Some(census.node(0)))));
        write_barrier_range(&raw const *twin as usize, 8);
        heap.check().unwrap();
        assert_eq!((census.alive(), array.len()), (2, apart + 1));
    });
}

#[test]
fn the_checker_names_the_holder_of_a_store_without_a_barrier() {
    in_heap(|heap| {
        let holder = Gc::new(Bare::default());
        heap.check().unwrap();
        out_of_sight(|| holder.0.set(Some(Census::default().node(0))));
        let fault = heap.check().unwrap_err();
        assert!(fault.holder.ends_with("::Bare"));
        assert_eq!(fault.holder_address, Gc::address(holder));
    });
}
