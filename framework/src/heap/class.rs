//! Size classes: the cell sizes that blocks are divided into.
//!
//! Invariant: a cell is a header and a value, and its size is a multiple of 8 and at least 16, so
//! the address of a value always lies inside its own cell.

/// The size of the header, which lies just before a value and holds its type record's address.
pub const HEADER_BYTES: usize = 8;

/// The size of a block.
pub(super) const BLOCK_BYTES: usize = 16 * 1024;

/// The number of size classes.
pub const CLASS_COUNT: usize = 39;

/// The cell size of each class, header included. The larger ones divide a block with little left.
pub const CELL_BYTES: [usize; CLASS_COUNT] = [
    16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 144, 160, 176, 192, 224, 256,
    288, 336, 384, 448, 544, 648, 776, 904, 1088, 1360, 1632, 2048, 2336, 2728, 3272, 4096, 5456,
    8192,
];

/// The largest value that has a size class. Larger ones take whole blocks.
pub const LARGEST_SMALL_VALUE: usize = CELL_BYTES[CLASS_COUNT - 1] - HEADER_BYTES;

/// The class of a value, indexed by its size in words, rounded up.
pub static CLASS_BY_WORDS: [u8; LARGEST_SMALL_VALUE / 8 + 1] = {
    let mut table = [0; LARGEST_SMALL_VALUE / 8 + 1];
    let (mut words, mut class) = (0, 0);
    while words < table.len() {
        if HEADER_BYTES + words * 8 > CELL_BYTES[class] {
            class += 1;
        }
        table[words] = class as u8;
        words += 1;
    }
    table
};

/// The class that holds a value of `bytes` bytes, header excluded, or `None` for a large one.
#[inline(always)]
pub const fn size_class(bytes: usize) -> Option<usize> {
    if bytes <= 128 - HEADER_BYTES {
        Some(bytes.saturating_sub(1) / 8)
    } else if bytes <= LARGEST_SMALL_VALUE {
        Some(CLASS_BY_WORDS[bytes.div_ceil(8)] as usize)
    } else {
        None
    }
}

/// The size of the largest value that takes the same cell as one of `bytes` bytes.
pub(super) fn usable_bytes(bytes: usize) -> usize {
    let cell_bytes = match size_class(bytes) {
        Some(class) => CELL_BYTES[class],
        None => (bytes + HEADER_BYTES).next_multiple_of(BLOCK_BYTES),
    };
    cell_bytes - HEADER_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_gets_the_smallest_class_that_fits() {
        for bytes in 0..=LARGEST_SMALL_VALUE + 16 {
            let fits = |&cell: &usize| cell >= bytes + HEADER_BYTES;
            assert_eq!(size_class(bytes), CELL_BYTES.iter().position(fits));
            let usable = usable_bytes(bytes);
            assert!(usable >= bytes && usable_bytes(usable) == usable);
            assert!(usable_bytes(usable + 1) > usable);
        }
    }
}
