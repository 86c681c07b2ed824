//! In a debug build and in stress mode, a freed cell has a header of zero, and is not reused soon.
#![allow(unsafe_code)]

use crate::support::*;
use perigord::heap::{HeapOptions, HeapState};
use perigord::{Array, Gc, Root};
use perigord_test_support::{in_own_process, linux_test};
use std::hint::black_box;

const MEBIBYTE: usize = 1 << 20;

fn in_checked_heaps(body: impl Fn(&HeapState)) {
    for stress in [true, false] {
        let options = HeapOptions {
            stress,
            ..Default::default()
        };
        if stress || cfg!(debug_assertions) {
            in_heap_with(options, &body);
        }
    }
}

fn header_before(value: usize) -> usize {
    // SAFETY: a checked heap keeps a freed cell mapped, for far longer than these tests allocate.
    unsafe { ((value - 8) as *const usize).read_volatile() }
}

#[test]
fn freed_cells_of_any_size_and_age_keep_a_header_of_zero() {
    for bytes in [8, 100, 5000, 100_000, 5 * MEBIBYTE] {
        for is_old in [false, true] {
            in_checked_heaps(|heap| {
                let cell = || Root::new(Array::<u8>::zeroed((), bytes));
                let address = |cell: &Root<_>| Gc::<Array<u8>>::address(*cell.get());
                let (kept, dead): (Vec<_>, Vec<_>) =
                    out_of_sight(|| (0..20).map(|_| (cell(), cell())).unzip());
                let stale: Vec<_> = out_of_sight(|| dead.iter().map(address).collect());
                if is_old {
                    heap.collect_young();
                    drop(dead);
                    heap.collect();
                } else {
                    drop(dead);
                    heap.collect_young();
                }
                for _ in 0..10 {
                    assert!(
                        stale.iter().all(|&value| header_before(value) == 0),
                        "{bytes} bytes"
                    );
                    out_of_sight(|| (0..10).for_each(|_| drop(cell())));
                    assert!(stale.iter().all(|&value| !heap.is_object(value)));
                    heap.collect();
                }
                assert!(kept.iter().all(|cell| header_before(address(cell)) != 0));
                heap.check().unwrap();
            });
        }
    }
}

#[linux_test]
fn quarantine_takes_little_memory() {
    in_own_process(|| {
        in_checked_heaps(|heap| {
            let before = process_mebibytes("VmRSS");
            let mut survivors = Vec::new();
            // Two gigabytes, of which one cell survives in each 2 MB.
            for _ in 0..1000 {
                survivors.push(Root::new(Array::<u8>::zeroed((), 2000)));
                out_of_sight(|| {
                    (0..1000).for_each(|_| _ = black_box(Array::<u8>::zeroed((), 2000)))
                });
                heap.collect_young();
            }
            heap.collect();
            let grown = process_mebibytes("VmRSS").saturating_sub(before);
            assert!(grown < 20, "{grown} MiB");
        });
    });
}
