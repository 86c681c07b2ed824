//! Finds the old cells that have been written to since the last collection.
//!
//! Invariant: after a collection no card of a block in use is dirty, and every live cell is old.
//! Blocks that lie a multiple of 512 MiB apart share cards, so none is cleaned until all have been read.
#![allow(unsafe_code)]

use super::Tracer;
use super::barrier::{CARD_MASK, CARD_SHIFT};
use super::bitmap::MARKS;
use super::class::{BLOCK_BYTES, HEADER_BYTES};
use super::space::Space;
use std::ops::Range;

const CARD_BYTES: usize = 1 << CARD_SHIFT;
const BLOCK_CARDS: usize = BLOCK_BYTES / CARD_BYTES;

impl Space {
    #[inline]
    fn cards_of(&self, block: usize) -> *mut [u64; BLOCK_CARDS / 8] {
        (self.cards.start() + (self.block_start(block) >> CARD_SHIFT & CARD_MASK)) as *mut _
    }

    /// The blocks in use that have a dirty card.
    pub fn dirty_blocks(&self) -> Vec<usize> {
        // SAFETY: a block's cards are adjacent and aligned within the table.
        let is_dirty = |&block: &usize| unsafe { *self.cards_of(block) != [0; _] };
        let mut dirty = Vec::new();
        // Unlike `collect`, `for_each` runs as plain nested loops.
        (self.used_blocks().filter(is_dirty)).for_each(|block| dirty.push(block));
        dirty
    }

    pub fn clean_cards(&self, blocks: &[usize]) {
        for &block in blocks {
            // SAFETY: as in `dirty_blocks`.
            unsafe { *self.cards_of(block) = [0; _] };
        }
    }

    /// Traces what is old under each dirty card of a block, and returns how many bytes those cover.
    pub fn trace_dirty_cards(&self, index: usize, tracer: &mut Tracer) -> usize {
        let block = &self.blocks[index];
        if self.blocks[block.first as usize].live_cells == 0 {
            return 0;
        }
        // SAFETY: as in `dirty_blocks`.
        let cards = unsafe { *self.cards_of(index).cast::<[u8; BLOCK_CARDS]>() };
        let mut address = self.block_start(index);
        for run in cards.chunk_by(|left, right| left == right) {
            let end = address + run.len() * CARD_BYTES;
            if run[0] != 0 {
                self.trace_old_cells(block.first as usize, address..end, tracer);
            }
            address = end;
        }
        cards.iter().filter(|card| **card != 0).count() * CARD_BYTES
    }

    fn trace_old_cells(&self, first: usize, dirty: Range<usize>, tracer: &mut Tracer) {
        let (start, size) = (self.block_start(first), self.blocks[first].cell_bytes);
        let mut from = dirty.start - (dirty.start - start) % size;
        let end = dirty.end.min(start + BLOCK_BYTES);
        while let Some(value) = MARKS.next(from, end) {
            // SAFETY: a marked cell is allocated.
            unsafe {
                if size <= CARD_BYTES {
                    tracer.trace_cell(value);
                } else {
                    tracer.trace_part(value, dirty.start.saturating_sub(value)..dirty.end - value);
                }
            }
            from = value - HEADER_BYTES + size;
        }
    }
}
