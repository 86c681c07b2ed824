//! Address space comes and goes with what the heap holds.

use crate::support::*;
use perigord::{Array, Gc, Root};
use perigord_test_support::{in_own_process, linux_test};

const MEBIBYTE: usize = 1 << 20;

#[test]
fn any_word_may_be_looked_up() {
    in_heap(|heap| {
        let long = Root::new(Array::<u8>::zeroed((), 9 * MEBIBYTE));
        let value = Gc::address(*long.get());
        for inside in [value - 8, value + 4 * MEBIBYTE, value + 9 * MEBIBYTE] {
            assert_eq!(heap.cell_containing(inside), Some(value));
        }
        let bitmaps = value / (4 * MEBIBYTE) * (4 * MEBIBYTE);
        for outside in [0, bitmaps, value - 9, value + 10 * MEBIBYTE, usize::MAX] {
            assert_eq!(heap.cell_containing(outside), None);
        }
    });
}

#[test]
fn cells_around_the_size_of_a_chunk_do_not_overlap() {
    in_heap(|heap| {
        for round in 0..3 {
            let fill = |step: usize| {
                let bytes = 4 * MEBIBYTE - 12 * 16384 + step * 16384 - 16;
                Root::new(Array::from_slice((), &vec![(round + step) as u8; bytes]))
            };
            let cells: Vec<_> = (0..14).map(fill).collect();
            heap.collect();
            heap.check().unwrap();
            for (step, cell) in cells.iter().enumerate() {
                let ends = [cell.get().first(), cell.get().last()];
                assert_eq!(ends, [Some(&((round + step) as u8)); 2]);
            }
        }
    });
}

#[linux_test]
fn address_space_goes_back_to_the_system() {
    in_own_process(|| {
        in_heap(|heap| {
            let before = process_mebibytes("VmSize");
            for cell_bytes in [100_000, 50 * MEBIBYTE] {
                let cell = |_| Root::new(Array::<u8>::zeroed((), cell_bytes));
                let count = 2000 * MEBIBYTE / cell_bytes;
                let kept: Vec<_> = out_of_sight(|| (0..count).map(cell).collect());
                assert!(process_mebibytes("VmSize") > before + 900);
                drop(kept);
                heap.collect();
                heap.collect();
                let quarantined = if cfg!(debug_assertions) { 1100 } else { 0 };
                assert!(process_mebibytes("VmSize") < before + quarantined + 150);
            }
        });
    });
}
