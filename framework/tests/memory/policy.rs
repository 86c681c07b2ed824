//! When collections happen, the limit, and what the process holds.

use crate::support::*;
use perigord::heap::{ExternalBytes, HeapOptions, HeapState, Mutable, OutOfMemory, Weak};
use perigord::stack::Coroutine;
use perigord::{Array, Gc, Root};
use perigord_test_support::{in_own_process, linux_test};
use std::hint::black_box;

const MEBIBYTE: usize = 1 << 20;

fn limited() -> HeapOptions {
    HeapOptions {
        limit: Some(8 * MEBIBYTE),
        ..Default::default()
    }
}

fn make_garbage(heap: &HeapState, mebibytes: usize) {
    for _ in 0..mebibytes * 256 {
        black_box(Array::<u8>::zeroed((), 4000));
        poll(heap);
    }
}

#[test]
fn allocation_asks_for_a_collection_and_never_makes_one() {
    in_heap(|heap| {
        let unrooted: Vec<_> = (0..4000)
            .map(|index| Array::filled((), 1, [index; 500]))
            .collect();
        assert!(heap.is_collection_due());
        assert_eq!(heap.statistics().collections, 0);
        assert!(unrooted.iter().map(|array| array[0][499]).eq(0..4000u64));
    });
}

#[test]
fn used_bytes_count_each_cell() {
    in_heap(|heap| {
        let before = heap.used_bytes();
        out_of_sight(|| _ = black_box(Gc::new([0u64; 3])));
        assert_eq!(heap.used_bytes(), before + 32);
        heap.collect();
        assert_eq!(heap.used_bytes(), before);
    });
}

#[test]
fn a_stopped_collector_collects_only_when_told() {
    in_heap(|heap| {
        heap.set_running(false);
        make_garbage(heap, 20);
        assert_eq!(heap.statistics().collections, 0);
        assert!(heap.step(0));
        assert!(!heap.step(1024));
        assert!(!heap.is_running() && heap.used_bytes() < MEBIBYTE);
        heap.set_running(true);
        make_garbage(heap, 20);
        assert!(heap.statistics().collections > 2);
    });
}

#[test]
fn garbage_does_not_count_against_the_limit_even_when_stopped() {
    for running in [true, false] {
        in_heap_with(limited(), |heap| {
            heap.set_running(running);
            make_garbage(heap, 50);
            assert!(!heap.limit_exceeded());
            assert!(heap.statistics().peak_bytes < 9 * MEBIBYTE);
        });
    }
}

#[test]
fn live_data_exceeds_the_limit_soon_after_it_passes_it() {
    in_heap_with(limited(), |heap| {
        let kept = Gc::new(Mutable::new(Vec::new()));
        while !heap.take_limit_exceeded() {
            kept.borrow_mut().push(Array::<u8>::zeroed((), 4000));
            poll(heap);
        }
        assert!((8 * MEBIBYTE..11 * MEBIBYTE).contains(&heap.used_bytes()));
    });
}

#[test]
fn one_value_over_the_limit_is_refused() {
    in_heap_with(limited(), |heap| {
        assert_eq!(Array::<u8>::try_zeroed((), 9 * MEBIBYTE), Err(OutOfMemory));
        assert!(heap.limit_exceeded());
    });
}

#[test]
fn external_bytes_cause_collections() {
    in_heap(|heap| {
        for _ in 0..1000 {
            black_box(Gc::new(ExternalBytes::new(MEBIBYTE)));
            poll(heap);
        }
        assert!(heap.statistics().peak_bytes < 32 * MEBIBYTE);
    });
}

#[test]
fn stress_mode_collects_at_once_and_poisons_what_it_frees() {
    #![allow(unsafe_code)]
    in_heap_with(
        HeapOptions {
            stress: true,
            ..Default::default()
        },
        |heap| {
            let _neighbour = Root::new(Gc::new(6u64));
            let hidden = out_of_sight(|| black_box(!Gc::address(Gc::new(7u64))));
            poll(heap);
            // SAFETY: the neighbour keeps the block mapped.
            let stale = unsafe { (!black_box(hidden) as *const u64).read_volatile() };
            assert_eq!(stale, 0xdbdb_dbdb_dbdb_dbdb);
        },
    );
}

#[linux_test]
fn ten_gigabytes_of_garbage_take_little_memory() {
    in_own_process(|| {
        in_heap(|heap| {
            let window = Array::from_fn((), 512, |_| Mutable::new(None));
            for index in 0.. {
                let garbage = Array::<u8>::zeroed((), 1000 << (index % 7));
                *window[index % 512].borrow_mut() = Some(garbage);
                poll(heap);
                if index % 1024 == 0 && heap.statistics().allocated_bytes > 10 << 30 {
                    break;
                }
            }
        });
        assert!(process_mebibytes("VmHWM") < 64);
    });
}

#[linux_test]
fn memory_goes_back_to_the_system() {
    in_own_process(|| {
        in_heap(|heap| {
            let page = [1u8; 4000];
            let fill = || Array::from_fn((), 40_000, |_| Array::from_slice((), &page));
            let kept = out_of_sight(|| Root::new(fill()));
            heap.collect();
            assert!(process_mebibytes("VmRSS") > 150);
            drop(kept);
            heap.collect();
            assert!(process_mebibytes("VmRSS") < 40);
        });
    });
}

#[linux_test]
fn a_thousand_heaps_leak_nothing() {
    let round = || {
        in_heap(|heap| {
            let text = Gc::new("x".repeat(100_000));
            black_box(Root::new(Weak::new(text)));
            let coroutine = Coroutine::new(text, |text| {
                let _copy = black_box(text.to_string());
                Coroutine::suspend().unwrap();
            });
            coroutine.resume().unwrap();
            heap.collect();
            black_box(coroutine);
        });
    };
    in_own_process(|| {
        (0..20).for_each(|_| round());
        let before = ["VmRSS", "VmSize"].map(process_mebibytes);
        (0..1000).for_each(|_| round());
        let after = ["VmRSS", "VmSize"].map(process_mebibytes);
        assert!(
            after[0] <= before[0] + 1 && after[1] <= before[1] + 130,
            "{before:?} {after:?}"
        );
    });
}
