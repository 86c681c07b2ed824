//! What happens to blocks around marking. Single cells are swept later, by the allocator.
//!
//! Invariant: after a collection each block is free, on its class's `partial` list, or too full to be
//! worth going through; and `old_bytes` is the size of all marked cells.
#![allow(unsafe_code)]

use super::bitmap::BLOCK_WORDS;
use super::class::{BLOCK_BYTES, HEADER_BYTES, size_class};
use super::space::{Space, fill};

/// What stress mode fills dead cells with: no valid address, tag or length.
const POISON: u8 = 0xdb;

/// A block is allocated from again if at least this much of it is free.
const WORTHWHILE_BYTES: usize = BLOCK_BYTES / 4;

impl Space {
    /// Makes every cell young again, for a major collection.
    pub fn forget_marks(&mut self) {
        self.young.clear();
        self.partial.iter_mut().for_each(Vec::clear);
        // Partial blocks are taken from the end of their list, and low ones should fill first.
        for (index, block) in self.blocks.iter().enumerate().rev() {
            if block.cell_bytes != 0 && block.first as usize == index {
                let start = self.block_start(index);
                self.survivors.set_block(start, self.marks.block(start));
                self.marks.set_block(start, [0; BLOCK_WORDS]);
                self.young.push(index as u32);
            }
        }
        self.marking_afresh = true;
    }

    /// Sorts the blocks in which cells may have died, and returns them.
    pub fn sort_young_blocks(&mut self) -> Vec<u32> {
        self.marking_afresh = false;
        self.current.fill(None);
        let blocks = std::mem::take(&mut self.young);
        for &index in &blocks {
            self.sort_block(index as usize);
        }
        blocks
    }

    fn sort_block(&mut self, index: usize) {
        let words = self.marks.block(self.block_start(index));
        let live = match words.iter().fold(0, |any, word| any | word) {
            0 => 0,
            _ => words.iter().map(|word| word.count_ones() as usize).sum(),
        };
        let block = &mut self.blocks[index];
        let size = block.cell_bytes;
        self.old_bytes = self.old_bytes + live * size - usize::from(block.live_cells) * size;
        block.live_cells = live as u16;
        block.handed_out = 0;
        if live == 0 {
            self.free_blocks(index);
        } else if let Some(class) = size_class(size - HEADER_BYTES)
            && (BLOCK_BYTES / size - live) * size >= WORTHWHILE_BYTES
        {
            self.partial[class].push(index as u32);
        }
    }

    /// Overwrites the dead cells of a block that was just sorted, so that a stale reference fails.
    pub fn poison(&self, index: usize) {
        let size = self.blocks[index].cell_bytes;
        let mut from = self.block_start(index);
        let end = from + BLOCK_BYTES;
        while from < end {
            let live = self.marks.next(from, end).map(|value| value - HEADER_BYTES);
            // SAFETY: just after a collection, only marked cells are allocated.
            unsafe { fill(from..live.unwrap_or(end), POISON) };
            from = live.map_or(end, |cell| cell + size);
        }
    }
}
