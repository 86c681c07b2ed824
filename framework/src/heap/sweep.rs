//! What happens to blocks around marking. Single cells are swept later, by the allocator.
//!
//! Invariant: after a collection each block is free, on its class's `partial` list, or too full to be
//! worth going through; and `old_bytes` is the size of all marked cells. In checked mode a block may
//! also be retired, or stay its class's current one.

use super::HeapState;
use super::bitmap::{BLOCK_WORDS, MARKS, SURVIVORS};
use super::class::{BLOCK_BYTES, HEADER_BYTES, size_class};
use super::space::Space;
use std::collections::VecDeque;

/// A block is allocated from again if at least this much of it is free.
const WORTHWHILE_BYTES: usize = BLOCK_BYTES / 4;

impl HeapState {
    /// Frees the unmarked cells. Nothing may read them or their marks afterwards: they may be unmapped.
    pub(super) fn sweep(&self) {
        let mut space = self.space.borrow_mut();
        for (class, cursor) in self.cursors.iter().enumerate() {
            let unused = cursor.unused_bytes();
            cursor.next.set(0);
            cursor.limit.set(0);
            if let Some(index) = space.current[class] {
                space.blocks[index as usize].handed_out -= unused as u16;
            }
        }
        space.sort_young_blocks();
    }
}

impl Space {
    /// Makes every cell young again, for a major collection.
    pub fn forget_marks(&mut self) {
        self.partial.iter_mut().for_each(VecDeque::clear);
        // Partial blocks are taken from the end of their list, and low ones should fill first.
        self.young = self.leading_blocks().rev().map(|it| it as u32).collect();
        for &index in &self.young {
            let start = self.block_start(index as usize);
            SURVIVORS.set_block(start, MARKS.block(start));
            MARKS.set_block(start, [0; BLOCK_WORDS]);
        }
        self.marking_afresh = true;
    }

    /// Sorts the blocks in which cells may have died.
    fn sort_young_blocks(&mut self) {
        self.end_retirements(false);
        let were_current = std::mem::replace(&mut self.current, [None; _]);
        for index in std::mem::take(&mut self.young) {
            self.sort_block(index as usize, &were_current);
        }
        self.marking_afresh = false;
    }

    fn sort_block(&mut self, index: usize, were_current: &[Option<u32>]) {
        let words = MARKS.block(self.block_start(index));
        let live = match words.iter().fold(0, |any, word| any | word) {
            0 => 0,
            _ => words.iter().map(|word| word.count_ones() as usize).sum(),
        };
        let block = &mut self.blocks[index];
        let size = block.cell_bytes;
        self.old_bytes = self.old_bytes + live * size - usize::from(block.live_cells) * size;
        block.live_cells = live as u16;
        if live == 0 {
            return self.free_blocks(index);
        }
        let Some(class) = size_class(size - HEADER_BYTES) else {
            return;
        };
        let is_checked = self.quarantine.is_some();
        if is_checked {
            self.erase_dead_cells(index);
        }
        let block = &mut self.blocks[index];
        if is_checked && were_current[class] == Some(index as u32) {
            // Allocation goes on past the cells that have just died, and wastes none of the block.
            block.young_from = block.handed_out;
            self.current[class] = Some(index as u32);
            self.young.push(index as u32);
            return;
        }
        (block.young_from, block.handed_out) = (0, 0);
        if (BLOCK_BYTES / size - live) * size >= WORTHWHILE_BYTES {
            self.partial[class].push_back(index as u32);
        }
    }
}
