//! Side bitmaps: one bit for each word of the arena, set at the address of a value.
#![allow(unsafe_code)]

use super::class::BLOCK_BYTES;

/// The words of a bitmap that cover one block.
pub(super) const BLOCK_WORDS: usize = BLOCK_BYTES / 8 / 64;

/// A view of a bitmap that its `Space` owns. Every address passed to it lies within the arena.
#[derive(Clone, Copy)]
pub(super) struct Bitmap {
    /// Where the word for address zero would be.
    origin: usize,
}

impl Bitmap {
    /// # Safety
    /// `storage` has a zeroed bit for each word of the block-aligned arena at `arena`. The view is
    /// used only while they last, and only with addresses in the arena.
    pub unsafe fn new(storage: usize, arena: usize) -> Bitmap {
        let origin = storage.wrapping_sub(arena / 64);
        Bitmap { origin }
    }

    #[inline(always)]
    fn word(self, address: usize) -> *mut u64 {
        self.origin.wrapping_add(address / 512 * 8) as *mut u64
    }

    /// The bits for the 512 aligned bytes around `address`.
    #[inline(always)]
    pub fn bits(self, address: usize) -> u64 {
        // SAFETY: the promise made to `new`.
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
        // SAFETY: the promise made to `new`.
        unsafe { *self.word(address) = bits | bit };
        bits & bit == 0
    }

    #[inline]
    pub fn block(self, start: usize) -> [u64; BLOCK_WORDS] {
        // SAFETY: the promise made to `new`.
        unsafe { *self.word(start).cast() }
    }

    #[inline]
    pub fn set_block(self, start: usize, words: [u64; BLOCK_WORDS]) {
        // SAFETY: the promise made to `new`.
        unsafe { *self.word(start).cast() = words }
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

/// The mark bits, as one collection sees them.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    pub bits: Bitmap,
    pub start: usize,
    pub extent: usize,
}

impl Marks {
    /// `address` is that of a value, or zero for a field that is not initialised yet. Zero counts
    /// as marked.
    #[inline(always)]
    pub fn is_marked(self, address: usize) -> bool {
        address.wrapping_sub(self.start) >= self.extent || self.bits.get(address)
    }

    /// Marks a value, and returns whether it was unmarked.
    #[inline(always)]
    pub fn insert(self, address: usize) -> bool {
        self.bits.insert(address)
    }
}
