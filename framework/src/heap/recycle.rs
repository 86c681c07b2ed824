//! Passing the memory of a small heap on to the thread's next one.
//!
//! Mapping a heap and faulting its first pages in takes longer than all else that a new engine does.
//! The price is that a `Gc` which has outlived its engine is no longer caught. So only sealed languages
//! do this, whose hosts can have none, and not in a debug build or under stress.
//!
//! Invariant: a spare chunk holds only zeros. Its card table may have dirty cards, which is harmless.
#![allow(unsafe_code)]

use super::class::BLOCK_BYTES;
use super::space::fill;
use super::state::HeapState;
use perigord_platform::memory::Region;
use std::cell::Cell;

/// A heap that has used more blocks is not passed on. This bounds what an idle thread keeps.
const MOST_BLOCKS: usize = 64;

pub(super) struct Spare {
    pub chunk: Region,
    pub cards: Region,
}

thread_local! {
    static SPARE: Cell<Option<Spare>> = const { Cell::new(None) };
}

impl Spare {
    pub fn take() -> Option<Spare> {
        SPARE.try_with(Cell::take).ok()?
    }
}

impl HeapState {
    /// Called as the heap is dropped. One that has never collected has clear bitmaps, and has filled each
    /// block from its start.
    pub(super) fn pass_memory_on(&mut self) {
        let has_collected = self.statistics().pauses > 0;
        let space = self.space.get_mut();
        let is_small = space.blocks.len() <= MOST_BLOCKS && space.chunks.is_one_chunk();
        if !space.is_recycled || space.is_rationed || has_collected || !is_small {
            return;
        }
        let mut used = [BLOCK_BYTES; MOST_BLOCKS];
        for (block, cursor) in space.current.iter().zip(&self.cursors) {
            if let Some(index) = block.map(|index| index as usize) {
                used[index] = cursor.next.get() - space.block_start(index);
            }
        }
        for index in space.used_blocks() {
            let start = space.block_start(index);
            // SAFETY: the heap is gone.
            unsafe { fill(start..start + used[index], 0) };
        }
        let spare = Spare {
            chunk: space.chunks.remove(0),
            cards: std::mem::take(&mut space.cards),
        };
        _ = SPARE.try_with(|place| place.set(Some(spare)));
    }
}
