//! Checked mode: freed cells stay recognisable, so that a stale reference is caught and not obeyed.
//!
//! Invariant: in checked mode the header of a dead cell reads as zero, from the end of the collection
//! that freed it until the cell is reused, and reuse is put off. A block without live cells is
//! *retired*: it gives its memory back but stays mapped, and is neither free nor in use. A block
//! with some live cells waits until many others do too.
#![allow(unsafe_code)]

use super::chunks::{BITMAP_BLOCKS, CHUNK_BLOCKS, CHUNK_BYTES};
use super::class::{BLOCK_BYTES, HEADER_BYTES};
use super::space::{Block, Space, fill};
use perigord_platform::memory::address_space_limit;
use std::collections::VecDeque;
use std::ops::Range;

/// What stress mode fills dead values with: no valid address, tag or length.
const POISON: u8 = 0xdb;

/// How much address space retired blocks may take. Their records and cards take 4 MiB of memory.
const RETIRED_BYTES: usize = 1 << 30;

/// How many partly free blocks wait before the oldest are reused. They waste at most 6 MiB, and
/// half as much again in bitmaps if each is alone in its part of a chunk.
const WAITING_BLOCKS: usize = 384;

/// However many wait, each size class keeps its newest few back.
const WAITING_IN_EACH_CLASS: usize = 2;

pub(super) struct Quarantine {
    poisons: bool,
    /// The indices of the blocks that were retired together, oldest first.
    retired: VecDeque<Range<u32>>,
    retired_blocks: usize,
    most_retired_blocks: usize,
}

impl Quarantine {
    pub fn new(poisons: bool) -> Quarantine {
        let share = address_space_limit().map_or(usize::MAX, |limit| limit / 16);
        Quarantine {
            poisons,
            retired: VecDeque::new(),
            retired_blocks: 0,
            most_retired_blocks: RETIRED_BYTES.min(share) / BLOCK_BYTES,
        }
    }

    /// Takes out the oldest blocks, if more than `kept` are retired.
    fn take_oldest(&mut self, kept: usize) -> Option<Range<usize>> {
        let is_over = self.retired_blocks > kept;
        let blocks = self.retired.pop_front_if(|_| is_over)?;
        self.retired_blocks -= blocks.len();
        Some(blocks.start as usize..blocks.end as usize)
    }
}

impl Space {
    /// The partly free block of a class that has waited longest, if enough others wait.
    pub fn take_quarantined_partial(&mut self, class: usize) -> Option<u32> {
        let waiting: usize = self.partial.iter().map(VecDeque::len).sum();
        let blocks = &mut self.partial[class];
        let is_due = waiting > WAITING_BLOCKS && blocks.len() > WAITING_IN_EACH_CLASS;
        blocks.pop_front_if(|_| is_due)
    }

    /// Zeroes the headers of the small cells in a block that have died in this collection.
    pub fn erase_dead_cells(&self, index: usize) {
        let (start, block) = (self.block_start(index), self.blocks[index]);
        let poisons = self.quarantine.as_ref().is_some_and(|it| it.poisons);
        let erase_if_dead = |value: usize| {
            if self.marks.get(value) {
                return;
            }
            // SAFETY: marking is over and destructors have run, so an unmarked cell is not in use.
            unsafe {
                *((value - HEADER_BYTES) as *mut usize) = 0;
                if poisons {
                    fill(value..value - HEADER_BYTES + block.cell_bytes, POISON);
                }
            }
        };
        let last = BLOCK_BYTES - block.cell_bytes;
        let young = usize::from(block.young_from)..usize::from(block.handed_out).min(last + 1);
        for offset in young.step_by(block.cell_bytes) {
            erase_if_dead(start + offset + HEADER_BYTES);
        }
        // After a major collection the spare bitmap has the cells that were old. Otherwise it is clear.
        let were_old = self.marks.other().block(start);
        for (place, words) in were_old.iter().zip(self.marks.block(start)).enumerate() {
            let (was_marked, is_marked) = words;
            let mut died = was_marked & !is_marked;
            while died != 0 {
                erase_if_dead(start + (place * 64 + died.trailing_zeros() as usize) * 8);
                died &= died - 1;
            }
        }
    }

    /// Zeroes blocks that have just gone out of use, and keeps them from being reused for now.
    pub fn retire(&mut self, blocks: Range<usize>) {
        let slot = blocks.start / CHUNK_BLOCKS;
        let (region, start) = (self.chunks.region(slot), self.block_start(blocks.start));
        let range = start..start + blocks.len() * BLOCK_BYTES;
        // SAFETY: the blocks hold no live cell. The bitmaps of a chunk without cells are zero.
        unsafe {
            if !region.release(range.clone()) {
                fill(range, 0);
            }
            if self.blocks_in_use[slot] == 0 {
                let bitmaps = start / CHUNK_BYTES * CHUNK_BYTES;
                region.release(bitmaps..bitmaps + BITMAP_BLOCKS * BLOCK_BYTES);
            }
        }
        self.blocks[blocks.clone()].fill(Block::default());
        let quarantine = self.quarantine.as_mut().expect("the heap is checked");
        quarantine.retired_blocks += blocks.len();
        (quarantine.retired).push_back(blocks.start as u32..blocks.end as u32);
    }

    /// Frees the oldest retired blocks until the rest are within their allowance, or else `all`.
    pub fn end_retirements(&mut self, all: bool) {
        while let Some(quarantine) = &mut self.quarantine
            && let kept = usize::from(!all) * quarantine.most_retired_blocks
            && let Some(blocks) = quarantine.take_oldest(kept)
        {
            self.make_free(blocks);
        }
    }
}
