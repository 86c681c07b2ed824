//! Collections that take several pauses, with the program changing the heap in between.

use crate::support::*;
use perigord::heap::{Ephemeron, HeapOptions, HeapState, Mutable, Weak, WeakSet};
use perigord::stack::Coroutine;
use perigord::{Array, Gc, Root, Trace, Var};
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;

/// The work that these tests allow a pause.
const UNITS: usize = 200;

type Slots = Array<Var<Option<Gc<Node>>>>;

fn filled(census: &Census, len: usize) -> Root<Gc<Slots>> {
    let node = |index| Var::new(Some(census.node(index as u64)));
    out_of_sight(|| Root::new(Array::from_fn((), len, node)))
}

/// Runs one collection, with a call of `between` after each pause but the last. Returns how many
/// calls there were.
fn in_pauses(heap: &HeapState, major: bool, mut between: impl FnMut(usize)) -> usize {
    let mut pauses = 0;
    while !heap.collect_in_part(major, UNITS) {
        out_of_sight(|| between(pauses));
        pauses += 1;
    }
    pauses
}

/// Runs `scenario` once for each pause of a collection, for as long as it returns that it got to
/// the pause with that number.
fn at_each_pause(scenario: impl Fn(&HeapState, usize) -> bool) {
    let runs = (0..).take_while(|&pause| in_heap(|heap| scenario(heap, pause)));
    assert!(runs.count() > 5, "the collection was hardly divided");
}

#[test]
fn the_work_of_a_pause_does_not_grow_with_the_heap() {
    let hash_of = |node: &Node| node.number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    in_heap(|heap| {
        let (census, set) = (Census::default(), Root::new(WeakSet::new(hash_of)));
        let slots = filled(&census, 200_000);
        out_of_sight(|| {
            let nodes = slots.get().iter().filter_map(Var::get);
            nodes.for_each(|node| set.get().insert(node));
        });
        assert!(in_pauses(heap, false, |_| {}) > 500);
        // Every card is dirty, and half of the nodes die young.
        out_of_sight(|| {
            for slot in slots.get().iter() {
                set.get()
                    .insert(census.node(u64::from(u32::MAX) + census.alive() as u64));
                slot.set(Some(census.node(0)));
            }
        });
        assert!(in_pauses(heap, false, |_| {}) > 500);
        assert_eq!(census.alive(), 400_000);
        assert!(in_pauses(heap, true, |_| {}) > 500);
        assert_eq!((census.alive(), set.get().len()), (200_000, 0));
        let most_work = heap.statistics().most_work;
        // Giving back one chunk is the largest piece of work that is never divided.
        assert!(most_work < 34_000, "{most_work}");
    });
}

#[test]
fn a_pause_marks_little_more_than_it_is_allowed() {
    in_heap(|heap| {
        let _slots = filled(&Census::default(), 200_000);
        for _ in 0..500 {
            assert!(!heap.collect_in_part(true, UNITS));
        }
        assert!(heap.statistics().most_work < 5 * UNITS);
    });
}

#[test]
fn values_that_keep_moving_are_all_found() {
    for (major, stress) in [(false, false), (true, false), (false, true), (true, true)] {
        let options = HeapOptions {
            stress,
            ..Default::default()
        };
        in_heap_with(options, |heap| {
            let (census, len) = (Census::default(), 20_000);
            let (slots, hand) = (filled(&census, len), Root::new(Cell::new(None)));
            let pauses = in_pauses(heap, major, |pause| {
                // From the end, which is traced last, through a root, to the start.
                let slots = slots.get();
                let taken = slots[len - 1 - pause % len].replace(None);
                if let Some(node) = hand.get().replace(taken) {
                    let holder = census.node(0);
                    holder.link(node);
                    slots[pause % len].get().unwrap().link(holder);
                }
            });
            assert!(pauses > 50);
            assert_eq!(census.alive(), len + pauses - 1);
            heap.check().unwrap();
        });
    }
}

#[derive(Trace)]
struct Unbarriered(Cell<Option<Gc<Node>>>);

#[test]
fn a_cell_without_a_barrier_is_traced_in_the_last_pause() {
    at_each_pause(|heap, chosen| {
        let census = Census::default();
        let slots = filled(&census, 3000);
        let holder = Root::new(Gc::new(Unbarriered(Cell::new(None))));
        let pauses = in_pauses(heap, true, |pause| {
            if pause == chosen {
                holder.get().0.set(slots.get()[2999].replace(None));
            }
        });
        assert_eq!(census.alive(), 3000);
        pauses > chosen
    });
}

#[test]
fn a_weak_reference_is_either_cleared_or_keeps_what_was_read_from_it() {
    at_each_pause(|heap, chosen| {
        let (census, watched) = (Census::default(), Census::default());
        let slots = filled(&census, 3000);
        let weak = out_of_sight(|| {
            let target = watched.node(1);
            target.link(watched.node(2));
            // The containers move when this vector grows.
            Root::new(Gc::new(Mutable::new(vec![Weak::new(target)])))
        });
        let mut was_read = false;
        let pauses = in_pauses(heap, true, |pause| {
            let first = weak.get().borrow()[0].get();
            if pause == chosen
                && let Some(target) = first
            {
                slots.get()[0].get().unwrap().link(target);
                was_read = true;
            }
            let mut weak = weak.get().borrow_mut();
            weak.push(Weak::new(slots.get()[1].get().unwrap()));
            weak.shrink_to_fit();
        });
        assert_eq!(watched.alive(), if was_read { 2 } else { 0 });
        assert_eq!(weak.get().borrow()[0].get().is_some(), was_read);
        pauses > chosen
    });
}

#[test]
fn an_ephemeron_keeps_its_value_if_its_key_is_found_late() {
    at_each_pause(|heap, chosen| {
        let (census, values) = (Census::default(), Census::default());
        let (slots, hand) = (filled(&census, 3000), Root::new(Cell::new(None)));
        let pairs = out_of_sight(|| {
            let keys = [slots.get()[2999].get().unwrap(), census.node(0)];
            Root::new(Gc::new(keys.map(|key| Ephemeron::new(key, values.node(7)))))
        });
        let pauses = in_pauses(heap, true, |pause| {
            if pause == chosen {
                hand.get().set(slots.get()[2999].replace(None));
            }
        });
        let found = pairs
            .get()
            .each_ref()
            .map(|it| it.get().map(|it| it.1.number));
        assert_eq!((found, values.alive()), ([Some(7), None], 1));
        pauses > chosen
    });
}

#[test]
fn interning_never_gives_a_dead_member_and_loses_no_live_one() {
    let hash_of = |node: &Node| node.number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    for major in [false, true] {
        in_heap(|heap| {
            let (census, set) = (Census::default(), Root::new(Gc::new(WeakSet::new(hash_of))));
            let kept = Root::new(Gc::new(Mutable::new(Vec::new())));
            let intern = |number: u64| {
                let hash = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let found = set.get().find(hash, |it| it.number == number);
                found.unwrap_or_else(|| {
                    let node = census.node(number);
                    set.get().insert(node);
                    node
                })
            };
            let _slots = filled(&Census::default(), 3000);
            // So many that the set is divided, and purged a table at a time.
            out_of_sight(|| (0..60_000).for_each(|number| _ = intern(number)));
            in_pauses(heap, major, |pause| {
                if pause < 200 {
                    let numbers = [pause as u64 * 7, 100_000 + pause as u64];
                    kept.get().borrow_mut().extend(numbers.map(intern));
                }
            });
            heap.check().unwrap();
            churn();
            let kept = kept.get().borrow();
            assert!(kept.len() > 200);
            assert!(kept.iter().all(|&node| intern(node.number) == node));
            assert_eq!([set.get().len(), census.alive()], [kept.len(); 2]);
        });
    }
}

thread_local!(static LOG: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) });

#[test]
fn what_a_finalizer_needs_is_marked_in_pauses_before_it_runs() {
    at_each_pause(|heap, chosen| {
        let census = Census::default();
        let log = |slots: Gc<Slots>| {
            let intact = slots.iter().filter(|it| it.get().unwrap().next().is_none());
            LOG.with_borrow_mut(|log| log.push(intact.count()));
        };
        out_of_sight(|| heap.add_finalizer(*filled(&census, 3000).get(), log));
        let pauses = in_pauses(heap, true, |pause| {
            if pause == chosen {
                heap.add_finalizer(*filled(&census, 5).get(), log);
            }
            heap.run_finalizers();
        });
        assert!(heap.statistics().most_work < 3000);
        heap.check().unwrap();
        heap.collect();
        churn();
        heap.run_finalizers();
        let mut calls = LOG.take();
        calls.sort();
        assert_eq!(calls, [5, 3000][usize::from(pauses <= chosen)..]);
        pauses > chosen
    });
}

#[test]
fn a_coroutine_that_runs_between_pauses_keeps_what_it_takes() {
    at_each_pause(|heap, chosen| {
        let census = Census::default();
        let slots = filled(&census, 3000);
        let coroutine = out_of_sight(|| {
            let coroutine = Coroutine::new(*slots.get(), |slots| {
                Coroutine::suspend().unwrap();
                let taken = black_box(slots[2999].replace(None));
                Coroutine::suspend().unwrap();
                assert_eq!(black_box(taken).unwrap().number, 2999);
            });
            coroutine.resume().unwrap();
            Root::new(coroutine)
        });
        let pauses = in_pauses(heap, true, |pause| {
            if pause == chosen {
                coroutine.get().resume().unwrap();
            }
        });
        assert_eq!(census.alive(), 3000);
        coroutine.get().resume().unwrap();
        pauses > chosen
    });
}

#[test]
fn dead_coroutines_are_unwound_a_few_in_each_pause() {
    in_heap(|heap| {
        let (census, mut most_at_once) = (Census::default(), 0);
        let start = || {
            let coroutine = Coroutine::new(Gc::new(census.clone()), |census| {
                let _witness = census.witness();
                Coroutine::suspend().unwrap();
            });
            coroutine.resume().unwrap();
            coroutine
        };
        out_of_sight(|| (0..300).for_each(|_| _ = start()));
        let (kept, mut alive) = (Root::new(RefCell::new(Vec::new())), 300);
        let pauses = in_pauses(heap, true, |_| {
            most_at_once = most_at_once.max(alive - census.alive());
            // This evicts dead coroutines from their stacks.
            kept.get().borrow_mut().push(start());
            alive = census.alive();
        });
        assert_eq!(census.alive(), pauses);
        assert!((1..30).contains(&most_at_once), "{most_at_once}");
    });
}

#[test]
fn an_explicit_collection_is_exact_at_any_point_of_another() {
    at_each_pause(|heap, chosen| {
        let census = Census::default();
        let slots = filled(&census, 3000);
        let is_unfinished = (0..=chosen).all(|_| !heap.collect_in_part(true, UNITS));
        drop(slots);
        heap.collect();
        assert_eq!((census.alive(), heap.used_bytes()), (0, 0));
        is_unfinished
    });
}

#[test]
fn a_heap_may_be_dropped_at_any_point_of_a_collection() {
    for pauses in 0..60 {
        let census = Census::default();
        in_heap(|heap| {
            let _kept = filled(&census, 1500);
            drop(filled(&census, 300));
            (0..pauses).for_each(|_| _ = heap.collect_in_part(true, UNITS));
        });
        assert_eq!(census.alive(), 0);
    }
}

#[test]
fn what_died_during_marking_does_not_count_against_the_limit() {
    let options = HeapOptions {
        limit: Some(8 << 20),
        ..Default::default()
    };
    in_heap_with(options, |heap| {
        let make = || Array::<u8>::zeroed((), 5 << 20);
        let _slots = filled(&Census::default(), 10_000);
        let first = out_of_sight(|| Root::new(make()));
        (0..10).for_each(|_| assert!(!heap.collect_in_part(true, UNITS)));
        drop(first);
        let _second = out_of_sight(|| Root::new(make()));
        in_pauses(heap, true, |_| {});
        assert!(heap.used_bytes() > 10 << 20 && !heap.limit_exceeded());
        make_collection_due(heap);
        poll(heap);
        assert!(heap.used_bytes() < 7 << 20 && !heap.limit_exceeded());
    });
}

fn make_collection_due(heap: &HeapState) {
    while !heap.is_collection_due() {
        out_of_sight(|| _ = black_box(Array::<u8>::zeroed((), 4000)));
    }
}

#[test]
fn steps_go_through_a_full_collection() {
    in_heap(|heap| {
        let census = Census::default();
        let (_kept, lost) = (filled(&census, 100_000), filled(&census, 10));
        heap.collect();
        drop(lost);
        let steps = (0..).take_while(|_| !heap.advance()).count();
        assert!(steps > 20);
        assert_eq!(census.alive(), 100_000);

        let majors = heap.statistics().major_collections;
        out_of_sight(|| (0..1000).for_each(|_| _ = census.node(0)));
        assert!(!heap.advance_young());
        assert_eq!(census.alive(), 100_000);
        while !heap.advance_young() {}
        assert_eq!(heap.statistics().major_collections, majors + 1);
    });
}

#[test]
fn a_program_that_dirties_every_card_between_polls_still_gets_its_collections() {
    in_heap(|heap| {
        let census = Census::default();
        let slots = filled(&census, 300_000);
        while heap.statistics().major_collections < 3 {
            out_of_sight(|| {
                Var::copy_all(&slots.get()[1..], &slots.get()[..299_999]);
                black_box(Array::<u8>::zeroed((), 100_000));
                slots.get()[0].set(Some(census.node(0)));
            });
            poll(heap);
            if heap.statistics().collections % 4 == 3 {
                heap.advance();
            }
        }
        assert!(heap.statistics().peak_bytes < 100 << 20);
    });
}

#[test]
fn a_collection_that_is_forced_during_a_minor_one_still_comes() {
    in_heap(|heap| {
        let _slots = filled(&Census::default(), 3000);
        let _weak = out_of_sight(|| Root::new(Weak::new(Gc::new(0))));
        assert!(!heap.collect_in_part(false, UNITS));
        while !heap.is_collection_due() {
            std::thread::yield_now();
        }
        poll(heap);
        assert_eq!(heap.statistics().collections, 1);
        // A loop that allocates nothing polls only when it is asked to.
        assert_eq!(heap.machine.stack_limit.load(SeqCst), usize::MAX);
        poll(heap);
        assert_eq!(heap.statistics().major_collections, 1);
    });
}

#[test]
fn survivors_are_not_counted_twice_between_pauses() {
    for major in [false, true] {
        in_heap(|heap| {
            let _slots = filled(&Census::default(), 50_000);
            let used = heap.used_bytes();
            in_pauses(heap, major, |_| assert!(heap.used_bytes() <= used));
        });
    }
}
