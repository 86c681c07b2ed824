//! The heap's address space: chunks, which are mapped as it grows and unmapped as it shrinks.
//!
//! A chunk is aligned to its size and starts with its bitmaps, so masking the address of a value
//! finds its mark. Each chunk has a *slot*, and a block's index is its slot times [`CHUNK_BLOCKS`]
//! plus its place in the chunk. A cell that is too large for a chunk has a longer mapping to itself,
//! which takes consecutive slots and has bitmaps only in the first.
//!
//! Invariant: `slots_by_address` lists exactly the slots that are not vacant, and `bounds` covers them.
#![allow(unsafe_code)]

use super::class::BLOCK_BYTES;
use hashbrown::HashMap;
use perigord_platform::memory::{Region, address_space_limit};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

/// Larger chunks would mean fewer mappings, and more address space for an idle engine. This size
/// holds two huge pages, and the smallest nursery with room to spare.
pub(super) const CHUNK_BYTES: usize = 4 << 20;
pub(super) const CHUNK_BLOCKS: usize = CHUNK_BYTES / BLOCK_BYTES;

/// The size of each of a chunk's two bitmaps.
pub(super) const BITMAP_BYTES: usize = CHUNK_BYTES / 64;

/// The blocks at the start of a mapping that hold its bitmaps. They are never free or in use.
pub(super) const BITMAP_BLOCKS: usize = 2 * BITMAP_BYTES / BLOCK_BYTES;

/// How many mappings of dropped heaps a thread keeps. They take address space alone.
const REMAINING_MAPPINGS: usize = 32;

thread_local! {
    static REMAINS: RefCell<VecDeque<Region>> = RefCell::default();
}

/// Address space for a mapping, away from any multiple of 4 GiB if it is short enough.
///
/// When Rust writes a small `u32` over the lower half of a dead pointer, the word that results
/// points there. In a scanned frame it would keep alive whatever cell came to lie at that address.
pub(super) fn reserve_mapping(bytes: usize) -> std::io::Result<Region> {
    let reserve = || Region::reserve_aligned(bytes, CHUNK_BYTES);
    let mut region = reserve()?;
    // Refused regions stay mapped during the search, so that the system offers other addresses. Two
    // regions can touch the same multiple of 4 GiB, so one retry is not enough.
    let mut refused = Vec::new();
    while refused.len() < 4 && touches_line(region.range()) && bytes < 1 << 30 {
        let Ok(other) = reserve() else { break };
        refused.push(std::mem::replace(&mut region, other));
    }
    Ok(region)
}

/// Whether a multiple of 4 GiB lies in the range or at its end.
fn touches_line(range: Range<usize>) -> bool {
    range.start.next_multiple_of(1 << 32) <= range.end
}

#[derive(Default)]
struct Slot {
    /// The address of its first block, or zero if it is vacant.
    start: usize,
    /// Held by the first slot of a mapping.
    region: Option<Region>,
}

#[derive(Default)]
pub(super) struct Chunks {
    slots: Vec<Slot>,
    /// The key is an address divided by [`CHUNK_BYTES`].
    slots_by_address: HashMap<usize, usize>,
    /// Covers all that has ever been mapped.
    bounds: Range<usize>,
    mapped_bytes: usize,
}

impl Chunks {
    /// How many slots there are, vacant ones included.
    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// Whether the first chunk is mapped, and nothing else has ever been.
    pub fn is_one_chunk(&self) -> bool {
        self.slots.len() == 1 && self.mapped_bytes == CHUNK_BYTES
    }

    pub fn mapped_bytes(&self) -> usize {
        self.mapped_bytes
    }

    #[inline]
    pub fn block_start(&self, index: usize) -> usize {
        self.slots[index / CHUNK_BLOCKS].start + index % CHUNK_BLOCKS * BLOCK_BYTES
    }

    /// The index of the block that any word points into, if one of the slots covers it.
    #[inline]
    pub fn block_index(&self, address: usize) -> Option<usize> {
        if !self.bounds.contains(&address) {
            return None;
        }
        let slot = self.slots_by_address.get(&(address / CHUNK_BYTES))?;
        Some(slot * CHUNK_BLOCKS + address % CHUNK_BYTES / BLOCK_BYTES)
    }

    /// The mapping that starts in `slot`.
    pub fn region(&self, slot: usize) -> &Region {
        let region = self.slots[slot].region.as_ref();
        region.expect("a mapping starts in this slot")
    }

    /// Gives the lowest vacant slots to a fresh, aligned mapping, and returns the first.
    pub fn insert(&mut self, region: Region) -> usize {
        let range = region.range();
        let count = range.len().div_ceil(CHUNK_BYTES);
        let is_vacant = |slot: usize| self.slots.get(slot).is_none_or(|it| it.start == 0);
        let mut first = 0;
        while let Some(taken) = (first..first + count).find(|&slot| !is_vacant(slot)) {
            first = taken + 1;
        }
        let slot_count = self.slots.len().max(first + count);
        self.slots.resize_with(slot_count, Slot::default);
        for (slot, start) in (first..).zip(range.clone().step_by(CHUNK_BYTES)) {
            self.slots[slot].start = start;
            self.slots_by_address.insert(start / CHUNK_BYTES, slot);
        }
        self.slots[first].region = Some(region);
        self.mapped_bytes += range.len();
        self.bounds = match self.bounds.is_empty() {
            true => range,
            false => self.bounds.start.min(range.start)..self.bounds.end.max(range.end),
        };
        first
    }

    /// The slot in which the mapping starts that holds `address`.
    pub fn first_slot_of(&self, address: usize) -> Option<usize> {
        let slot = self.block_index(address)? / CHUNK_BLOCKS;
        (0..=slot).rfind(|&first| self.slots[first].region.is_some())
    }

    /// Takes out the mapping that starts in slot `first`.
    pub fn remove(&mut self, first: usize) -> Region {
        let region = self.slots[first].region.take();
        let region = region.expect("a mapping starts in this slot");
        let range = region.range();
        for (slot, start) in (first..).zip(range.clone().step_by(CHUNK_BYTES)) {
            self.slots[slot] = Slot::default();
            self.slots_by_address.remove(&(start / CHUNK_BYTES));
        }
        self.mapped_bytes -= range.len();
        region
    }
}

impl Drop for Chunks {
    /// Leaves the mappings in place without their memory, so that a `Gc` which has outlived its
    /// engine finds a header of zero, and panics.
    fn drop(&mut self) {
        if self.mapped_bytes == 0 || address_space_limit().is_some() {
            return;
        }
        let _ = REMAINS.try_with(|remains| {
            let remains = &mut *remains.borrow_mut();
            let regions = self.slots.drain(..).rev().filter_map(|slot| slot.region);
            // SAFETY: the heap is gone.
            remains.extend(regions.filter(|region| unsafe { region.release(region.range()) }));
            remains.drain(..remains.len().saturating_sub(REMAINING_MAPPINGS));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(chunks: &mut Chunks, bytes: usize) -> usize {
        chunks.insert(reserve_mapping(bytes).unwrap())
    }

    #[test]
    fn no_half_overwritten_pointer_leads_into_a_chunk() {
        let mut chunks = Chunks::default();
        let count = (5 << 30) / CHUNK_BYTES;
        let slots: Vec<_> = (0..count).map(|_| map(&mut chunks, CHUNK_BYTES)).collect();
        for &slot in &slots {
            let word = chunks.region(slot).start() & !(u32::MAX as usize);
            for near in [word - 1, word, word + 1_000_000] {
                assert_eq!(chunks.block_index(near), None);
            }
        }
    }

    #[test]
    fn a_long_mapping_takes_the_lowest_run_of_vacant_slots() {
        let mut chunks = Chunks::default();
        assert_eq!([0; 4].map(|_| map(&mut chunks, CHUNK_BYTES)), [0, 1, 2, 3]);
        chunks.remove(1);
        chunks.remove(3);
        assert_eq!(map(&mut chunks, CHUNK_BYTES + BLOCK_BYTES), 3);
        assert_eq!(map(&mut chunks, CHUNK_BYTES), 1);
        assert_eq!(chunks.mapped_bytes(), 4 * CHUNK_BYTES + BLOCK_BYTES);
    }

    #[test]
    fn only_addresses_in_a_slot_have_a_block() {
        let mut chunks = Chunks::default();
        let slot = map(&mut chunks, 2 * CHUNK_BYTES);
        let range = chunks.region(slot).range();
        let last = 2 * CHUNK_BLOCKS - 1;
        assert_eq!(chunks.block_index(range.end - 1), Some(last));
        assert_eq!(chunks.block_start(last), range.end - BLOCK_BYTES);
        for outside in [0, range.start - 1, range.end, usize::MAX] {
            assert_eq!(chunks.block_index(outside), None);
        }
        chunks.remove(slot);
        assert_eq!(chunks.block_index(range.start), None);
    }
}
