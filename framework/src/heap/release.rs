//! Giving free blocks and whole mappings back to the system.
#![allow(unsafe_code)]

use super::chunks::{CHUNK_BLOCKS, CHUNK_BYTES};
use super::class::BLOCK_BYTES;
use super::effort::Effort;
use super::space::{Block, Space, USABLE_BLOCKS};
use super::sweep::Release;
use std::ops::Range;

/// Giving back the pages of a block counts as so many units of work.
const RELEASE_UNITS: usize = 128;

impl Space {
    /// Gives memory back until the effort is spent, and returns whether all is done. A chunk that is
    /// all free, and keeps no idle block, is unmapped.
    pub fn release_memory(&mut self, release: &mut Release, effort: &mut Effort) -> bool {
        loop {
            if self.discarded.is_empty() && release.next_slot >= self.chunks.slot_count() {
                return true;
            }
            if effort.is_spent() {
                return false;
            }
            if let Some(region) = self.discarded.pop() {
                // Unmapping takes time in proportion to the pages.
                let rest = region.shorten(CHUNK_BYTES);
                self.discarded.extend(rest);
                effort.spend(CHUNK_BLOCKS * RELEASE_UNITS);
            } else {
                let released = self.release_in_slot(release.next_slot, &mut release.kept_blocks);
                release.next_slot += 1;
                effort.spend(1 + released * RELEASE_UNITS);
            }
        }
    }

    /// Returns how many blocks it has released.
    fn release_in_slot(&mut self, slot: usize, kept_blocks: &mut usize) -> usize {
        let free = self.free_blocks_in(slot);
        if free == 0 {
            return 0;
        }
        let blocks = self.blocks_of(slot);
        let mut unkept = blocks.start;
        let idle = blocks.clone().filter(|&index| self.blocks[index].is_idle());
        for index in idle.take(*kept_blocks) {
            (unkept, *kept_blocks) = (index + 1, *kept_blocks - 1);
        }
        if free == USABLE_BLOCKS && unkept == blocks.start {
            self.discard_mapping(slot);
            0
        } else if unkept < blocks.end {
            self.release_idle_blocks(unkept..blocks.end)
        } else {
            0
        }
    }

    /// `blocks` lie in one chunk. Returns how many it has released.
    fn release_idle_blocks(&mut self, blocks: Range<usize>) -> usize {
        let (mut start, mut released) = (self.block_start(blocks.start), 0);
        let region = self.chunks.region(blocks.start / CHUNK_BLOCKS);
        let is_alike = |left: &Block, right: &Block| left.is_idle() == right.is_idle();
        for run in self.blocks[blocks].chunk_by_mut(is_alike) {
            let end = start + run.len() * BLOCK_BYTES;
            // SAFETY: the blocks are free.
            if run[0].is_idle() && unsafe { region.release(start..end) } {
                run.fill(Block::default());
                released += run.len();
            }
            start = end;
        }
        released
    }

    /// Unmaps every chunk that holds no cell, because the process is short of address space.
    pub fn give_back_address_space(&mut self) {
        self.end_retirements(true);
        for slot in 0..self.chunks.slot_count() {
            if self.free_blocks_in(slot) == USABLE_BLOCKS {
                self.discard_mapping(slot);
            }
        }
        self.discarded.clear();
    }
}
