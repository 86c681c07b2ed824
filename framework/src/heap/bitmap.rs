//! Side bitmaps: one bit for each word of a chunk, set at the address of a value.
//!
//! Invariant: the heap passes only addresses that lie in a chunk, or in the first chunk's worth of a
//! large cell's mapping. Each of those starts with its bitmaps.
#![allow(unsafe_code)]

use super::chunks::{BITMAP_BYTES, CHUNK_BYTES};
use super::class::BLOCK_BYTES;

/// The words of a bitmap that cover one block.
pub(super) const BLOCK_WORDS: usize = BLOCK_BYTES / 8 / 64;

/// One of the two bitmaps that every chunk has. One marks the cells that are old. The other is the
/// *spare*: a major collection marks in it, and then the two change places.
#[derive(Clone, Copy)]
pub(super) struct Bitmap {
    /// Where it lies in a chunk.
    offset: usize,
}

impl Bitmap {
    pub const FIRST: Bitmap = Bitmap { offset: 0 };

    pub fn other(self) -> Bitmap {
        Bitmap {
            offset: BITMAP_BYTES - self.offset,
        }
    }

    #[inline(always)]
    fn word(self, address: usize) -> *mut u64 {
        let (chunk, within) = (address & !(CHUNK_BYTES - 1), address % CHUNK_BYTES);
        (chunk + self.offset + within / 512 * 8) as *mut u64
    }

    /// The bits for the 512 aligned bytes around `address`.
    #[inline(always)]
    pub fn bits(self, address: usize) -> u64 {
        // SAFETY: the module's invariant.
        unsafe { *self.word(address) }
    }

    #[inline(always)]
    pub fn get(self, address: usize) -> bool {
        self.bits(address) >> (address / 8 % 64) & 1 != 0
    }

    /// Sets a bit, and returns whether it was clear.
    #[inline(always)]
    pub fn insert(self, address: usize) -> bool {
        let (bits, bit) = (self.bits(address), 1 << (address / 8 % 64));
        // SAFETY: the module's invariant.
        unsafe { *self.word(address) = bits | bit };
        bits & bit == 0
    }

    #[inline]
    pub fn block(self, start: usize) -> [u64; BLOCK_WORDS] {
        // SAFETY: the module's invariant.
        unsafe { *self.word(start).cast() }
    }

    /// Writes only if that changes something, so that a page of zeros takes no memory.
    #[inline]
    pub fn set_block(self, start: usize, words: [u64; BLOCK_WORDS]) {
        if self.block(start) != words {
            // SAFETY: the module's invariant.
            unsafe { *self.word(start).cast() = words }
        }
    }

    /// The lowest address in `from..end` whose bit is set.
    #[inline]
    pub fn next(self, mut from: usize, end: usize) -> Option<usize> {
        while from < end {
            let bits = self.bits(from) >> (from / 8 % 64);
            if bits != 0 {
                let found = from + bits.trailing_zeros() as usize * 8;
                return (found < end).then_some(found);
            }
            from = (from | 511) + 1;
        }
        None
    }
}
