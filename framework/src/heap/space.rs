//! The blocks of a heap, and which of them are in use.
//!
//! A block is free, holds cells of one size class, or is part of one large cell. Those that hold
//! bitmaps, are retired or are not mapped are neither free nor in use.
//!
//! Invariant: a cell is allocated if and only if it is marked, or it lies below `handed_out` in a
//! sorted block and has a header. Any other cell may hold stale bytes, so a conservative pointer to
//! it is ignored. The spare bitmap is clear except during a major collection.
#![allow(unsafe_code)]

use super::barrier::CARD_MASK;
use super::bitmap::Bitmap;
use super::capacity::{require_margin, restore_reserve, spend_reserve};
use super::chunks::{BITMAP_BLOCKS, CHUNK_BLOCKS, CHUNK_BYTES, Chunks, reserve_mapping};
use super::class::{BLOCK_BYTES, CLASS_COUNT, HEADER_BYTES};
use super::effort::Effort;
use super::quarantine::Quarantine;
use super::recycle::Spare;
use super::sweep::Release;
use perigord_platform::huge_pages::HugePages;
use perigord_platform::memory::{Region, address_space_limit};
use std::collections::VecDeque;
use std::io;
use std::ops::Range;

/// A heap may take huge pages once it has mapped this much. The last one may be nearly unused, which
/// would matter to a smaller heap.
const SMALL_PAGED_BYTES: usize = 20 << 20;

/// A heap of this size takes them whatever they cost, since it would miss the TLB all the time.
const HUGE_PAGED_BYTES: usize = 512 << 20;

/// A growing heap takes this many blocks from the system at a time.
const POPULATED_BLOCKS: usize = 16;

/// The blocks before this one take memory page by page. A small heap has a block for each size
/// class that it uses, and fills little of each.
const FIRST_POPULATED_BLOCK: usize =
    (BITMAP_BLOCKS + CLASS_COUNT).next_multiple_of(POPULATED_BLOCKS);

/// When one cell takes at least this many fresh blocks from the system, the heap returns as many idle
/// blocks, so that its memory does not grow.
const EXCHANGED_BLOCKS: usize = 64;

/// A cell of more blocks than this has a mapping of its own.
pub(super) const USABLE_BLOCKS: usize = CHUNK_BLOCKS - BITMAP_BLOCKS;

/// The words of `Space::free` for each slot.
const CHUNK_WORDS: usize = CHUNK_BLOCKS / 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    /// The size of its cells, or of the large cell that it is part of. Zero if it is not in use.
    pub cell_bytes: usize,
    /// Its own index, or that of the first block of its large cell.
    pub first: u32,
    /// How many of its cells the last collection found alive.
    pub live_cells: u16,
    /// How many of its bytes the allocator has passed.
    pub handed_out: u16,
    /// How many of those it had passed at the last collection. Zero except in checked mode.
    pub young_from: u16,
    /// Whether it may hold anything but zeros, and so takes memory.
    pub touched: bool,
    /// Whether marking has ended, and its unmarked cells are dead but not yet free.
    pub is_unsorted: bool,
}

impl Block {
    pub fn is_idle(&self) -> bool {
        self.cell_bytes == 0 && self.touched
    }

    pub fn is_large(&self) -> bool {
        self.cell_bytes > BLOCK_BYTES / 2
    }
}

pub(super) struct Space {
    pub chunks: Chunks,
    pub cards: Region,
    /// The bitmap of the old cells.
    pub marks: Bitmap,
    /// Mappings that are no longer part of the heap. They are unmapped a piece at a time.
    pub discarded: Vec<Region>,
    /// Whether the system limits address space, or has ever refused some.
    pub is_rationed: bool,
    /// Whether it may [pass its memory on](super::recycle).
    pub is_recycled: bool,
    huge_pages: HugePages,
    /// Present in checked mode.
    pub quarantine: Option<Quarantine>,
    /// Every block up to the highest that has ever been used.
    pub blocks: Vec<Block>,
    /// For each slot, how many of its blocks are in use.
    pub blocks_in_use: Vec<u16>,
    /// A bit for each block of each slot, set if it is free.
    free: Vec<u64>,
    /// No word of `free` below this has a bit set.
    lowest_free_word: usize,
    /// For each class, blocks with free cells that the allocator has not yet been through.
    pub partial: [VecDeque<u32>; CLASS_COUNT],
    /// For each class, the block that the allocator is going through.
    pub current: [Option<u32>; CLASS_COUNT],
    /// For each class, how many of its first cells have been put in a larger class.
    pub rounded_cells: [u8; CLASS_COUNT],
    /// The blocks that may hold cells allocated since the last collection.
    pub young: Vec<u32>,
    /// The size of all marked cells.
    pub old_bytes: usize,
    /// The size of all large cells.
    pub large_bytes: usize,
}

impl Space {
    /// Maps the card table and one chunk.
    pub fn new(quarantine: Option<Quarantine>, may_recycle: bool) -> io::Result<Space> {
        let is_recycled = may_recycle && quarantine.is_none();
        let Spare { chunk, cards } = match is_recycled.then(Spare::take).flatten() {
            Some(spare) => spare,
            None => Spare {
                cards: Region::reserve(CARD_MASK + 1)?,
                chunk: reserve_mapping(CHUNK_BYTES)?,
            },
        };
        let mut space = Space {
            chunks: Chunks::default(),
            cards,
            is_recycled,
            marks: Bitmap::FIRST,
            discarded: Vec::new(),
            is_rationed: address_space_limit().is_some(),
            huge_pages: HugePages::default(),
            quarantine,
            blocks: Vec::new(),
            blocks_in_use: Vec::new(),
            free: Vec::new(),
            lowest_free_word: 0,
            partial: [const { VecDeque::new() }; CLASS_COUNT],
            current: [None; CLASS_COUNT],
            rounded_cells: [0; CLASS_COUNT],
            young: Vec::new(),
            old_bytes: 0,
            large_bytes: 0,
        };
        space.add_mapping(chunk);
        if space.is_rationed {
            require_margin()?;
        }
        restore_reserve();
        Ok(space)
    }

    #[inline]
    pub fn block_start(&self, index: usize) -> usize {
        self.chunks.block_start(index)
    }

    /// The indices of those of `blocks` that lie in a slot.
    pub fn blocks_of(&self, slot: usize) -> Range<usize> {
        let start_of = |slot: usize| self.blocks.len().min(slot * CHUNK_BLOCKS);
        start_of(slot)..start_of(slot + 1)
    }

    /// The indices of the blocks that are in use, lowest first.
    pub fn used_blocks(&self) -> impl DoubleEndedIterator<Item = usize> {
        let slots = self.blocks_in_use.iter().enumerate();
        slots
            .filter(|(_, count)| **count != 0)
            .flat_map(|(slot, _)| self.blocks_of(slot))
            .filter(|&index| self.blocks[index].cell_bytes != 0)
    }

    /// Those of [`Space::used_blocks`] in which cells start.
    pub fn leading_blocks(&self) -> impl DoubleEndedIterator<Item = usize> {
        let is_leading = |&index: &usize| self.blocks[index].first as usize == index;
        self.used_blocks().filter(is_leading)
    }

    /// The block in use that any word points into, if there is one.
    #[inline]
    pub fn block_at(&self, address: usize) -> Option<&Block> {
        let block = self.blocks.get(self.chunks.block_index(address)?);
        block.filter(|block| block.cell_bytes != 0)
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
        // SAFETY: the header lies in a block that is in use.
        let has_header = || unsafe { *((start + offset) as *const usize) != 0 };
        let is_young = || !block.is_unsorted && offset < usize::from(block.handed_out);
        let allocated = self.marks.get(value) || (is_young() && has_header());
        allocated.then_some(value)
    }

    /// Takes the lowest `count` adjacent free blocks, for cells of `cell_bytes`, and zeroes them.
    pub fn take_blocks(&mut self, count: usize, cell_bytes: usize) -> Option<usize> {
        let first = match self.find_free(count) {
            Some(first) => first,
            None => self.grow(count)?,
        };
        if first + count > self.blocks.len() {
            self.blocks.resize(first + count, Block::default());
        }
        if count == 1
            && first >= FIRST_POPULATED_BLOCK
            && first.is_multiple_of(POPULATED_BLOCKS)
            && !self.blocks[first].touched
            && self.quarantine.is_none()
        {
            let (region, start) = (
                self.chunks.region(first / CHUNK_BLOCKS),
                self.block_start(first),
            );
            region.populate(start..start + POPULATED_BLOCKS * BLOCK_BYTES);
        }
        let mut fresh = 0;
        for index in first..first + count {
            if self.blocks[index].touched {
                let start = self.block_start(index);
                // SAFETY: the block was free.
                unsafe { fill(start..start + BLOCK_BYTES, 0) };
            } else {
                fresh += 1;
            }
            self.free[index / 64] &= !(1 << (index % 64));
            self.blocks_in_use[index / CHUNK_BLOCKS] += 1;
            self.blocks[index] = Block {
                cell_bytes,
                first: first as u32,
                touched: true,
                ..Block::default()
            };
        }
        if self.blocks[first].is_large() {
            self.large_bytes += cell_bytes;
        }
        if fresh >= EXCHANGED_BLOCKS && self.quarantine.is_none() {
            // The idle blocks lie in runs too short for this cell, as the earlier copies of a growing
            // array do. Give as many back to the system as the cell has just taken.
            let idle = self.blocks.iter().filter(|block| block.is_idle()).count();
            let kept = idle.saturating_sub(fresh).max(EXCHANGED_BLOCKS);
            let mut effort = Effort::UNLIMITED;
            self.release_memory(&mut Release::keeping(kept * BLOCK_BYTES), &mut effort);
        }
        self.young.push(first as u32);
        Some(first)
    }

    /// The start of the lowest run of `count` free blocks. Bitmaps keep a run within one chunk.
    fn find_free(&mut self, count: usize) -> Option<usize> {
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
                    return Some(run.start);
                }
            }
        }
        None
    }

    /// Maps a chunk, or more if `count` blocks need it, and returns the first usable block.
    #[cold]
    fn grow(&mut self, count: usize) -> Option<usize> {
        let bytes = (BITMAP_BLOCKS + count.max(USABLE_BLOCKS)) * BLOCK_BYTES;
        let map = || reserve_mapping(bytes);
        let region = map().or_else(|_| {
            self.is_rationed = true;
            self.give_back_address_space();
            map()
        });
        let region = region.or_else(|_| {
            spend_reserve();
            map()
        });
        let region = region.ok()?;
        if self.wants_huge_pages(count) {
            match self.chunks.mapped_bytes() < HUGE_PAGED_BYTES {
                true => self.huge_pages.offer_to(&region),
                false => region.prefer_huge_pages(),
            }
        }
        Some(self.add_mapping(region))
    }

    /// Whether a mapping that is made for a cell of `count` blocks should have huge pages.
    fn wants_huge_pages(&self, count: usize) -> bool {
        // A cell's own mapping is fresh each time, and huge pages make that as cheap as reuse.
        let is_own_mapping = count > USABLE_BLOCKS;
        // They would also take memory for the end of a chunk that more such cells cannot fill.
        let fills_chunk = USABLE_BLOCKS % count < USABLE_BLOCKS / 8;
        let is_large_heap = self.chunks.mapped_bytes() >= SMALL_PAGED_BYTES;
        // Checked mode gives single blocks back all the time, which would split them.
        self.quarantine.is_none() && (is_own_mapping || is_large_heap && fills_chunk)
    }

    /// Returns the first usable block.
    fn add_mapping(&mut self, region: Region) -> usize {
        let is_chunk = region.range().len() == CHUNK_BYTES;
        let first = self.chunks.insert(region) * CHUNK_BLOCKS + BITMAP_BLOCKS;
        let slots = self.chunks.slot_count();
        self.blocks_in_use.resize(slots, 0);
        self.free.resize(slots * CHUNK_WORDS, 0);
        if is_chunk {
            self.make_free(first..first + USABLE_BLOCKS);
        }
        first
    }

    /// Frees a block without live cells, or all the blocks of the dead large cell that starts there.
    pub fn free_blocks(&mut self, first: usize) {
        let block = self.blocks[first];
        if block.is_large() {
            self.large_bytes -= block.cell_bytes;
        }
        let blocks = first..first + block.cell_bytes.div_ceil(BLOCK_BYTES);
        for index in blocks.clone() {
            self.blocks[index].cell_bytes = 0;
            self.blocks_in_use[index / CHUNK_BLOCKS] -= 1;
        }
        match self.quarantine {
            Some(_) => self.retire(blocks),
            None => self.make_free(blocks),
        }
    }

    /// Lets blocks that are not in use be taken. Those of a cell's own mapping are discarded.
    pub fn make_free(&mut self, blocks: Range<usize>) {
        if blocks.len() > USABLE_BLOCKS {
            return self.discard_mapping(blocks.start / CHUNK_BLOCKS);
        }
        self.lowest_free_word = self.lowest_free_word.min(blocks.start / 64);
        for index in blocks {
            self.free[index / 64] |= 1 << (index % 64);
        }
    }

    /// Takes the mapping that starts in `slot` out of the heap.
    pub fn discard_mapping(&mut self, slot: usize) {
        let region = self.chunks.remove(slot);
        let blocks = slot * CHUNK_BLOCKS..slot * CHUNK_BLOCKS + region.range().len() / BLOCK_BYTES;
        self.discarded.push(region);
        let known = |index: usize| index.min(self.blocks.len());
        let known = known(blocks.start)..known(blocks.end);
        self.blocks[known].fill(Block::default());
        self.free[slot * CHUNK_WORDS..][..CHUNK_WORDS].fill(0);
    }

    pub fn free_blocks_in(&self, slot: usize) -> usize {
        let words = &self.free[slot * CHUNK_WORDS..][..CHUNK_WORDS];
        words.iter().map(|word| word.count_ones() as usize).sum()
    }
}

/// # Safety
/// `range` lies in a mapping of the heap and holds no allocated cell.
#[inline]
pub(super) unsafe fn fill(range: Range<usize>, byte: u8) {
    // SAFETY: the caller's promise.
    unsafe { (range.start as *mut u8).write_bytes(byte, range.len()) }
}
