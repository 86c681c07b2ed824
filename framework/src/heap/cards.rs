//! Finds the marked cells that have been written to since they were traced.
//!
//! Invariant: when marking ends, no card of a block in use is dirty. Blocks that lie a multiple of
//! 2 GiB apart share cards, so none is cleaned until all have been read.
#![allow(unsafe_code)]

use super::Tracer;
use super::barrier::{CARD_DIRTY, CARD_MASK, CARD_SHIFT};
use super::class::{BLOCK_BYTES, HEADER_BYTES};
use super::space::Space;
use hashbrown::HashMap;
use perigord_platform::processor::prefetch;
use std::ops::Range;

const CARD_BYTES: usize = 1 << CARD_SHIFT;
const BLOCK_CARDS: usize = BLOCK_BYTES / CARD_BYTES;

/// The processor's own prefetching takes over in a block with more dirty cards than this.
const PREFETCHED_CARDS: usize = 8;

/// Some of the cards of one block in use.
#[derive(Clone, Copy)]
pub(super) struct BlockCards {
    block: u32,
    /// A bit for each card, from the lowest.
    bits: u32,
}

const _: () = assert!(BLOCK_CARDS == u32::BITS as usize && CARD_DIRTY == 1);

impl BlockCards {
    /// How much of the heap they cover.
    pub fn bytes(self) -> usize {
        self.bits.count_ones() as usize * CARD_BYTES
    }
}

/// Cards of blocks in use, apart from the table that the barrier writes to.
#[derive(Default)]
pub(super) struct CardSet {
    bits_by_block: HashMap<u32, u32>,
}

impl CardSet {
    /// Adds the card of `address` if that lies in `cell`, and else all the cards of `cell`.
    pub fn insert(&mut self, space: &Space, cell: usize, address: usize) {
        let block = space.block_at(cell).expect("a traced cell is allocated");
        let whole = cell..cell - HEADER_BYTES + block.cell_bytes;
        let bytes = match whole.contains(&address) {
            true => address..address + 1,
            false => whole,
        };
        let first_block = cell / BLOCK_BYTES;
        for card in bytes.start / CARD_BYTES..bytes.end.div_ceil(CARD_BYTES) {
            let index = block.first + (card / BLOCK_CARDS - first_block) as u32;
            *self.bits_by_block.entry(index).or_default() |= 1 << (card % BLOCK_CARDS);
        }
    }

    pub fn into_blocks(self) -> impl Iterator<Item = BlockCards> {
        (self.bits_by_block.into_iter()).map(|(block, bits)| BlockCards { block, bits })
    }
}

/// Whether two addresses lie under one card.
pub(super) fn share_card(left: usize, right: usize) -> bool {
    left / CARD_BYTES == right / CARD_BYTES
}

/// A bit for each of eight cards.
fn pack(cards: u64) -> u32 {
    (cards.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32
}

impl Space {
    #[inline]
    fn cards_of(&self, block: usize) -> *mut [u64; BLOCK_CARDS / 8] {
        (self.cards.start() + (self.block_start(block) >> CARD_SHIFT & CARD_MASK)) as *mut _
    }

    /// Cleans the cards of the blocks in use, and returns those that were dirty.
    pub fn take_dirty_cards(&self) -> Vec<BlockCards> {
        let mut dirty = Vec::new();
        // Unlike `for`, `for_each` runs as plain nested loops.
        self.used_blocks().for_each(|block| {
            // SAFETY: a block's cards are adjacent and aligned within the table.
            let cards = unsafe { *self.cards_of(block) };
            if cards != [0; _] {
                let bits = cards.iter().rfold(0, |bits, &it| bits << 8 | pack(it));
                let block = block as u32;
                dirty.push(BlockCards { block, bits });
            }
        });
        for cards in &dirty {
            // SAFETY: as above.
            unsafe { *self.cards_of(cards.block as usize) = [0; _] };
        }
        dirty
    }

    /// Whether a cell in their block has survived a collection.
    pub fn has_old_cells(&self, cards: &BlockCards) -> bool {
        self.blocks[self.blocks[cards.block as usize].first as usize].live_cells != 0
    }

    /// Traces what is marked under some cards.
    pub fn trace_cards(&self, cards: BlockCards, tracer: &mut Tracer) {
        let index = cards.block as usize;
        let (first, start) = (self.blocks[index].first as usize, self.block_start(index));
        let mut bits = u64::from(cards.bits);
        // Little of what lies under these cards is still in the cache.
        for card in (0..BLOCK_CARDS)
            .filter(|card| bits >> card & 1 != 0)
            .take(PREFETCHED_CARDS)
        {
            (0..CARD_BYTES)
                .step_by(64)
                .for_each(|line| prefetch(start + card * CARD_BYTES + line));
        }
        while bits != 0 {
            let from = bits.trailing_zeros() as usize;
            let to = from + (bits >> from).trailing_ones() as usize;
            bits = bits >> to << to;
            let bytes = start + from * CARD_BYTES..start + to * CARD_BYTES;
            self.trace_marked_cells(first, bytes, tracer);
        }
    }

    fn trace_marked_cells(&self, first: usize, bytes: Range<usize>, tracer: &mut Tracer) {
        let (start, size) = (self.block_start(first), self.blocks[first].cell_bytes);
        let mut from = bytes.start - (bytes.start - start) % size;
        let end = bytes.end.min(start + BLOCK_BYTES);
        tracer.effort.spend(1);
        while let Some(value) = tracer.marks.next(from, end) {
            // SAFETY: a marked cell is allocated.
            unsafe {
                if size <= CARD_BYTES {
                    tracer.trace_cell(value);
                } else {
                    let part = bytes.start.saturating_sub(value)..bytes.end - value;
                    tracer.trace_part(value, part.start..part.end.min(size));
                }
            }
            from = value - HEADER_BYTES + size;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_card_becomes_its_own_bit() {
        for bits in 0..=255u32 {
            let cards = std::array::from_fn(|card| (bits >> card & 1) as u8);
            assert_eq!(pack(u64::from_le_bytes(cards)), bits);
        }
    }
}
