//! The arena: one range of address space, divided into blocks, with its side tables.
//!
//! A block is free, holds cells of one size class, or is part of one large cell.
//!
//! Invariant: between collections, a cell is allocated if and only if it is marked, or it lies below
//! its block's `handed_out` and has a header. Any other cell may hold stale bytes, so a conservative
//! pointer to it is ignored. During a major collection, `survivors` has the marks that it began with.
#![allow(unsafe_code)]

use super::barrier::CARD_MASK;
use super::bitmap::{Bitmap, Marks};
use super::class::{BLOCK_BYTES, CLASS_COUNT, HEADER_BYTES};
use crate::os::{HUGE_PAGE_BYTES, Region};
use std::io;
use std::ops::Range;

/// A heap of this size gains less from huge pages than it costs to find and clear them.
const SMALL_PAGED_BYTES: usize = 64 * HUGE_PAGE_BYTES;

/// Once a heap is larger than this, it takes this much from the system at a time.
const POPULATED_BLOCKS: usize = 16;

/// A cell that takes this many blocks from the system gives as many idle ones back.
const EXCHANGED_BLOCKS: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    /// The size of its cells, or of the large cell that it is part of. Zero if it is free.
    pub cell_bytes: usize,
    /// Its own index, or that of the first block of its large cell.
    pub first: u32,
    /// How many of its cells the last collection found alive.
    pub live_cells: u16,
    /// How many of its bytes the allocator has passed since the last collection.
    pub handed_out: u16,
    /// Whether it may hold anything but zeros, and so takes memory.
    pub touched: bool,
}

impl Block {
    fn is_idle(&self) -> bool {
        self.cell_bytes == 0 && self.touched
    }

    pub fn is_large(&self) -> bool {
        self.cell_bytes > BLOCK_BYTES / 2
    }
}

pub(super) struct Space {
    region: Region,
    pub start: usize,
    pub capacity: usize,
    pub cards: usize,
    pub marks: Bitmap,
    pub survivors: Bitmap,
    /// Whether `survivors` is in force.
    pub marking_afresh: bool,
    /// Every block that has ever been used.
    pub blocks: Vec<Block>,
    /// A bit for each of `blocks` that is free.
    free: Vec<u64>,
    /// No word of `free` below this has a bit set.
    lowest_free_word: usize,
    /// For each class, blocks with free cells that the allocator has not yet been through.
    pub partial: [Vec<u32>; CLASS_COUNT],
    /// For each class, the block that the allocator is going through.
    pub current: [Option<u32>; CLASS_COUNT],
    /// The blocks that hold cells allocated since the last collection.
    pub young: Vec<u32>,
    /// The size of all marked cells.
    pub old_bytes: usize,
}

impl Space {
    /// Reserves an arena of `capacity` bytes, or less if address space is rationed.
    pub fn reserve(capacity: usize) -> io::Result<Space> {
        let capacity = capacity.next_multiple_of(HUGE_PAGE_BYTES);
        let tables = CARD_MASK + 1 + capacity / 32;
        let region = match Region::reserve(tables + HUGE_PAGE_BYTES + capacity) {
            Err(_) if capacity > 16 * HUGE_PAGE_BYTES => return Space::reserve(capacity / 4),
            result => result?,
        };
        let cards = region.start();
        let start = (cards + tables).next_multiple_of(HUGE_PAGE_BYTES);
        region.prefer_huge_pages(start + SMALL_PAGED_BYTES.min(capacity)..start + capacity);
        // SAFETY: each bitmap has its own `capacity / 64` bytes of the region, which the space owns.
        let bitmap = |offset| unsafe { Bitmap::new(cards + CARD_MASK + 1 + offset, start) };
        Ok(Space {
            region,
            start,
            capacity,
            cards,
            marks: bitmap(0),
            survivors: bitmap(capacity / 64),
            marking_afresh: false,
            blocks: Vec::new(),
            free: Vec::new(),
            lowest_free_word: 0,
            partial: [const { Vec::new() }; CLASS_COUNT],
            current: [None; CLASS_COUNT],
            young: Vec::new(),
            old_bytes: 0,
        })
    }

    #[inline]
    pub fn block_start(&self, index: usize) -> usize {
        self.start + index * BLOCK_BYTES
    }

    pub fn marks_for_tracing(&self) -> Marks {
        Marks {
            bits: self.marks,
            start: self.start,
            extent: self.extent(),
        }
    }

    /// How much of the arena has ever been used.
    #[inline]
    pub fn extent(&self) -> usize {
        self.blocks.len() * BLOCK_BYTES
    }

    #[inline]
    pub fn block_at(&self, address: usize) -> Option<&Block> {
        let index = address.wrapping_sub(self.start) / BLOCK_BYTES;
        self.blocks.get(index).filter(|block| block.cell_bytes != 0)
    }

    /// The value of the allocated cell that `address` lies in, header and padding included.
    #[inline]
    pub fn cell_containing(&self, address: usize) -> Option<usize> {
        let first = self.block_at(address)?.first as usize;
        let (block, start) = (&self.blocks[first], self.block_start(first));
        let offset = if block.is_large() {
            0
        } else {
            let (within, size) = ((address - start) as u32, block.cell_bytes as u32);
            (within - within % size) as usize
        };
        if !block.is_large() && offset + block.cell_bytes > BLOCK_BYTES {
            return None;
        }
        let value = start + offset + HEADER_BYTES;
        // SAFETY: the header lies in a block of the arena.
        let has_header = || unsafe { *((start + offset) as *const usize) != 0 };
        let allocated = self.marks.get(value)
            || (offset < usize::from(block.handed_out) && has_header())
            || (self.marking_afresh && self.survivors.get(value));
        allocated.then_some(value)
    }

    /// Takes the lowest `count` adjacent free blocks, for cells of `cell_bytes`, and zeroes them.
    pub fn take_blocks(&mut self, count: usize, cell_bytes: usize) -> Option<usize> {
        let first = self.find_free(count);
        if first + count > self.capacity / BLOCK_BYTES {
            return None;
        }
        if first + count > self.blocks.len() {
            self.blocks.resize(first + count, Block::default());
            self.free.resize(self.blocks.len().div_ceil(64), 0);
        }
        if count == 1
            && first > 0
            && first.is_multiple_of(POPULATED_BLOCKS)
            && !self.blocks[first].touched
        {
            let end = self.block_start(first + POPULATED_BLOCKS);
            self.region.populate(self.block_start(first)..end);
        }
        let is_fresh = |block: &&Block| !block.touched;
        let fresh = self.blocks[first..][..count]
            .iter()
            .filter(is_fresh)
            .count();
        for index in first..first + count {
            if self.blocks[index].touched {
                let start = self.block_start(index);
                // SAFETY: the block was free.
                unsafe { fill(start..start + BLOCK_BYTES, 0) };
            }
            self.free[index / 64] &= !(1 << (index % 64));
            self.blocks[index] = Block {
                cell_bytes,
                first: first as u32,
                live_cells: 0,
                handed_out: 0,
                touched: true,
            };
        }
        if fresh >= EXCHANGED_BLOCKS {
            // They lie in runs that are too short, as the earlier copies of a growing array do.
            let idle = self.blocks.iter().filter(|block| block.is_idle()).count();
            let kept = idle.saturating_sub(fresh).max(EXCHANGED_BLOCKS);
            self.release_free_blocks(kept * BLOCK_BYTES);
        }
        self.young.push(first as u32);
        Some(first)
    }

    /// The size of all large cells.
    pub fn large_bytes(&self) -> usize {
        self.blocks.iter().filter(|block| block.is_large()).count() * BLOCK_BYTES
    }

    /// The start of the lowest run of `count` free blocks, which may reach beyond `blocks`.
    fn find_free(&mut self, count: usize) -> usize {
        while self.free.get(self.lowest_free_word) == Some(&0) {
            self.lowest_free_word += 1;
        }
        let mut run = 0..0;
        for (index, &word) in self.free.iter().enumerate().skip(self.lowest_free_word) {
            let mut position = 0;
            while position < 64 && word >> position != 0 {
                position += (word >> position).trailing_zeros();
                let start = index * 64 + position as usize;
                position += (word >> position).trailing_ones();
                run.start = if run.end == start { run.start } else { start };
                run.end = index * 64 + position as usize;
                if run.len() >= count {
                    return run.start;
                }
            }
        }
        if run.end == self.blocks.len() {
            run.start
        } else {
            self.blocks.len()
        }
    }

    /// Frees a block without live cells, or all the blocks of the dead large cell that starts there.
    pub fn free_blocks(&mut self, first: usize) {
        for index in first..first + self.blocks[first].cell_bytes.div_ceil(BLOCK_BYTES) {
            self.blocks[index].cell_bytes = 0;
            self.free[index / 64] |= 1 << (index % 64);
        }
        self.lowest_free_word = self.lowest_free_word.min(first / 64);
    }

    /// Returns free blocks to the system, but for the lowest `keep` bytes, which are used next.
    pub fn release_free_blocks(&mut self, keep: usize) {
        let mut idle = (0..self.blocks.len()).filter(|&index| self.blocks[index].is_idle());
        let Some(mut index) = idle.nth(keep / BLOCK_BYTES) else {
            return;
        };
        while index < self.blocks.len() {
            let count = self.blocks[index..]
                .iter()
                .take_while(|block| block.is_idle())
                .count();
            let range = self.block_start(index)..self.block_start(index + count);
            // SAFETY: the blocks are free.
            if count > 0 && unsafe { self.region.release(range) } {
                self.blocks[index..index + count].fill(Block::default());
            }
            index += count + 1;
        }
    }
}

/// # Safety
/// `range` lies in the arena and holds no allocated cell.
#[inline]
pub(super) unsafe fn fill(range: Range<usize>, byte: u8) {
    // SAFETY: the caller's promise.
    unsafe { (range.start as *mut u8).write_bytes(byte, range.len()) }
}
