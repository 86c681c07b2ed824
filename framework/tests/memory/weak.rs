//! Weak references, ephemerons, weak sets and finalisers.

use crate::support::*;
use perigord::heap::{Ephemeron, HeapState, Mutable, Weak, WeakSet};
use perigord::{Array, Gc, Root, Trace};
use std::cell::RefCell;
use std::sync::atomic::Ordering;

#[test]
fn a_weak_reference_is_cleared_when_its_target_dies() {
    in_heap(|heap| {
        let (strong, weak) = out_of_sight(|| {
            let (kept, lost) = (Gc::new(1u8), Gc::new(2u8));
            (
                Root::new(kept),
                Root::new(Gc::new([kept, lost].map(Weak::new))),
            )
        });
        let targets =
            || out_of_sight(|| weak.get().each_ref().map(|weak| weak.get().map(|it| *it)));
        heap.collect_young();
        assert_eq!(targets(), [Some(1), None]);
        drop(strong);
        heap.collect();
        assert_eq!(targets(), [None, None]);
    });
}

#[test]
fn a_chain_of_ephemerons_lives_and_dies_with_its_first_key() {
    in_heap(|heap| {
        let census = Census::default();
        let (first, table) = out_of_sight(|| {
            let keys: Vec<_> = (0..20_001).map(|number| census.node(number)).collect();
            keys[20_000].link(keys[0]);
            // Out of order, so that one pass in either direction would not do.
            let order = (0..20_000).map(|index| index * 7919 % 20_000);
            let table = Array::of(order.map(|index| Ephemeron::new(keys[index], keys[index + 1])));
            (Root::new(keys[0]), Root::new(table))
        });
        heap.check().unwrap();
        heap.collect();
        assert_eq!(census.alive(), 20_001);
        drop(first);
        heap.collect();
        assert_eq!(census.alive(), 0);
        assert!(table.get().iter().all(|entry| entry.get().is_none()));
    });
}

#[test]
fn a_weak_set_drops_dead_members_young_and_old() {
    let hash_of = |number: &u64| number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    in_heap(|heap| {
        let set = Gc::new(WeakSet::new(hash_of));
        let intern = |number| {
            let member = Gc::new(number);
            set.insert(member);
            member
        };
        let has =
            |number| out_of_sight(|| set.find(hash_of(&number), |it| *it == number).is_some());
        let old = out_of_sight(|| Root::new((0..100).map(intern).collect::<Vec<_>>()));
        heap.collect();
        let young = out_of_sight(|| Root::new([100, 101, 102].map(intern)[1]));
        heap.collect_young();
        assert_eq!(
            (set.len(), has(5), has(100), has(101)),
            (101, true, false, true)
        );
        drop((old, young));
        heap.collect();
        assert!(set.is_empty());
    });
}

thread_local!(static LOG: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });

fn log(node: Gc<Node>) {
    LOG.with_borrow_mut(|log| log.push(node.number + node.next().map_or(0, |next| next.number)));
}

#[test]
fn finalizers_run_once_at_a_poll_newest_first_on_intact_values() {
    in_heap(|heap| {
        let census = Census::default();
        out_of_sight(|| {
            for number in 1..4 {
                let node = census.node(number);
                node.link(census.node(10));
                heap.add_finalizer(node, log);
            }
        });
        heap.collect_young();
        assert_eq!(heap.machine.stack_limit.load(Ordering::SeqCst), usize::MAX);
        heap.collect();
        churn();
        assert_eq!((LOG.take(), census.alive()), (vec![], 6));
        out_of_sight(|| poll(heap));
        assert_eq!(LOG.take(), [13, 12, 11]);
        heap.collect();
        poll(heap);
        assert_eq!((LOG.take(), census.alive()), (vec![], 0));
    });
}

#[derive(Trace)]
struct Watchers {
    as_value: Weak<Watched>,
    as_key: Ephemeron<Watched, Gc<u64>>,
}

#[derive(Trace)]
struct Watched(Mutable<Option<Gc<Watchers>>>);

#[test]
fn weak_values_go_before_a_finalizer_and_weak_keys_after() {
    in_heap(|heap| {
        let watchers = out_of_sight(|| {
            let watched = Gc::new(Watched(Mutable::new(None)));
            let watchers = Gc::new(Watchers {
                as_value: Weak::new(watched),
                as_key: Ephemeron::new(watched, Gc::new(5)),
            });
            *watched.0.borrow_mut() = Some(watchers);
            heap.add_finalizer(watched, |watched| {
                HeapState::current().collect();
                let watchers = watched.0.borrow().unwrap();
                assert!(watchers.as_value.get().is_none());
                LOG.set(vec![*watchers.as_key.get().unwrap().1]);
            });
            Root::new(watchers)
        });
        heap.collect();
        out_of_sight(|| heap.run_finalizers());
        assert_eq!(LOG.take(), [5]);
        heap.collect();
        assert!(watchers.get().as_key.get().is_none());
    });
}

#[test]
fn closing_runs_the_finalizers_of_live_values_and_accepts_no_more() {
    in_heap(|heap| {
        let census = Census::default();
        heap.add_finalizer(census.node(1), log);
        heap.add_finalizer(census.node(2), |node| {
            log(node);
            HeapState::current().add_finalizer(node, log);
        });
        heap.finalize_all();
        heap.finalize_all();
        assert_eq!(LOG.take(), [2, 1]);
    });
}

#[test]
fn a_loop_that_allocates_nothing_still_sees_an_old_value_collected() {
    in_heap(|heap| {
        let (strong, weak) = out_of_sight(|| {
            let value = Gc::new(1u8);
            (Root::new(value), Root::new(Weak::new(value)))
        });
        heap.collect();
        drop(strong);
        while out_of_sight(|| weak.get().get().is_some()) {
            while heap.machine.stack_limit.load(Ordering::SeqCst) != usize::MAX {
                std::thread::yield_now();
            }
            poll(heap);
        }
        assert!(heap.statistics().major_collections >= 2);
    });
}
