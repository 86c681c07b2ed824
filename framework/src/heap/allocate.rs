//! Allocation: a bump pointer for each size class, which moves through zeroed runs of free cells.
//!
//! Finding the next run is all the sweeping that a block gets.
//!
//! Invariant: allocation never collects. When the budget is spent it asks the next poll to.
#![allow(unsafe_code)]

use super::HeapState;
use super::capacity::LARGEST_CAPACITY;
use super::class::{BLOCK_BYTES, CELL_BYTES, HEADER_BYTES, size_class};
use super::space::{Space, fill};
use crate::stack::anchor::leaving_no_trace;
use perigord_platform::processor::{opaque, prefetch};
use std::cell::Cell;
use std::ops::Range;

/// The first cells of this size, up to so many bytes, go in the class of the next power of two. Most
/// classes of a small heap have only a few cells, and a block of their own would take a page for each.
/// Smaller cells are common, and larger ones would waste too much. These amounts saved the most pages
/// in an idle Lua state.
fn rounded_bytes(cell_bytes: usize) -> usize {
    match cell_bytes {
        40..=127 => 1536,
        144..=255 => 256,
        _ => 0,
    }
}

/// The heap has no room for a value, or has outgrown its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not enough memory")]
pub struct OutOfMemory;

impl OutOfMemory {
    #[inline(always)]
    pub(super) fn or_panic<T>(result: Result<T, OutOfMemory>) -> T {
        match result {
            Ok(value) => value,
            Err(OutOfMemory) => panic!("the guest heap has no room for an allocation"),
        }
    }
}

/// The zeroed run that a size class allocates from. Both ends are zero when there is none.
#[derive(Default)]
#[repr(C)]
pub(super) struct Cursor {
    pub next: Cell<usize>,
    /// Lies [`LIMIT_OFFSET`] beyond the run's end.
    pub limit: Cell<usize>,
}

/// A cursor's limit is stored this far beyond the end of its run, because plain Rust may leave it in
/// a frame that is scanned. The exact end would count as a reference to the run's last value, whereas
/// an address inside a header refers to nothing.
const LIMIT_OFFSET: usize = HEADER_BYTES / 2;

impl Cursor {
    /// How much of the run is still free.
    pub fn unused_bytes(&self) -> usize {
        (self.limit.get() - self.next.get()).saturating_sub(LIMIT_OFFSET)
    }
}

impl HeapState {
    #[inline(always)]
    fn bump(&self, header: usize, bytes: usize) -> Option<usize> {
        let class = size_class(bytes)?;
        let cursor = &self.cursors[class];
        let cell = cursor.next.get();
        let next = cell + CELL_BYTES[class];
        if next > cursor.limit.get() {
            return None;
        }
        cursor.next.set(next);
        // SAFETY: the cell lies in a run of free cells.
        unsafe { (cell as *mut usize).write(header) };
        // A frame that kept only the address of the header would not keep the value alive.
        Some(opaque(cell + HEADER_BYTES))
    }

    /// A zeroed value of `bytes` bytes behind `header`, whatever the heap limit says.
    #[inline(always)]
    pub(crate) fn allocate(&self, header: usize, bytes: usize) -> usize {
        match self.bump(header, bytes) {
            Some(value) => value,
            None => self.allocate_or_panic(header, bytes),
        }
    }

    #[cold]
    #[inline(never)]
    fn allocate_or_panic(&self, header: usize, bytes: usize) -> usize {
        OutOfMemory::or_panic(self.allocate_slowly(header, bytes))
    }

    /// Like `allocate`, but fails if `check_room` does or the system has no room.
    #[inline(always)]
    pub(super) fn try_allocate(&self, header: usize, bytes: usize) -> Result<usize, OutOfMemory> {
        match self.bump(header, bytes) {
            Some(value) => Ok(value),
            None => self.allocate_within_limit(header, bytes),
        }
    }

    #[cold]
    #[inline(never)]
    fn allocate_within_limit(&self, header: usize, bytes: usize) -> Result<usize, OutOfMemory> {
        self.check_room(bytes)?;
        self.allocate_slowly(header, bytes)
    }

    fn allocate_slowly(&self, header: usize, bytes: usize) -> Result<usize, OutOfMemory> {
        leaving_no_trace(|| self.allocate_in_next_run(header, bytes))
    }

    #[inline(never)]
    fn allocate_in_next_run(&self, header: usize, bytes: usize) -> Result<usize, OutOfMemory> {
        let mut space = self.space.borrow_mut();
        let bytes = space.round_up_if_early(bytes);
        if let Some(value) = self.bump(header, bytes) {
            return Ok(value);
        }
        let mapped_before = space.chunks.mapped_bytes();
        let run = match size_class(bytes) {
            Some(class) => {
                let run = space
                    .next_run(class, self.is_stressed())
                    .ok_or(OutOfMemory)?;
                self.cursors[class].next.set(run.start + CELL_BYTES[class]);
                self.cursors[class].limit.set(run.end + LIMIT_OFFSET);
                run
            }
            None => space.large_cell(bytes).ok_or(OutOfMemory)?,
        };
        let has_remapped = space.chunks.mapped_bytes() != mapped_before;
        drop(space);
        self.charge(run.len());
        if has_remapped {
            self.watch_address_space();
        }
        // SAFETY: the run starts with a free cell.
        unsafe { (run.start as *mut usize).write(header) };
        Ok(run.start + HEADER_BYTES)
    }

    /// The bytes of the current runs that are still free.
    pub(super) fn unused_run_bytes(&self) -> usize {
        self.cursors.iter().map(Cursor::unused_bytes).sum()
    }
}

impl Space {
    /// The size to allocate for a value of `bytes` bytes. See [`rounded_bytes`].
    fn round_up_if_early(&mut self, bytes: usize) -> usize {
        match size_class(bytes) {
            Some(class)
                if usize::from(self.rounded_cells[class]) * CELL_BYTES[class]
                    < rounded_bytes(CELL_BYTES[class]) =>
            {
                self.rounded_cells[class] += 1;
                CELL_BYTES[class].next_power_of_two() - HEADER_BYTES
            }
            _ => bytes,
        }
    }

    /// The next zeroed run of free cells of a class; with `single`, just one cell.
    fn next_run(&mut self, class: usize, single: bool) -> Option<Range<usize>> {
        loop {
            if let Some(index) = self.current[class]
                && let Some(run) = self.run_in_block(index as usize, single)
            {
                return Some(run);
            }
            self.current[class] = match self.quarantine {
                Some(_) => self.take_quarantined_partial(class),
                None => self.partial[class].pop_back(),
            };
            match self.current[class] {
                Some(index) => self.young.push(index),
                None => self.current[class] = Some(self.take_blocks(1, CELL_BYTES[class])? as u32),
            }
        }
    }

    fn run_in_block(&mut self, index: usize, single: bool) -> Option<Range<usize>> {
        let (start, marks) = (self.block_start(index), self.marks);
        let block = &mut self.blocks[index];
        let size = block.cell_bytes;
        let last = start + BLOCK_BYTES - size;
        let mut cell = start + usize::from(block.handed_out);
        while cell <= last && marks.get(cell + HEADER_BYTES) {
            cell += size;
        }
        if cell > last {
            return None;
        }
        let end = match marks.next(cell, start + BLOCK_BYTES) {
            _ if single => cell + size,
            Some(value) => value - HEADER_BYTES,
            None => start + BLOCK_BYTES,
        };
        block.handed_out = (end - start) as u16;
        // A block without live cells came zeroed from `take_blocks`.
        if block.live_cells != 0 {
            // SAFETY: no cell of the run is marked or has been handed out.
            unsafe { fill(cell..end, 0) };
            // The next run is near, and is likely to be short and out of the cache.
            (0..4).for_each(|line| prefetch(end + size + line * 64));
        }
        Some(cell..end)
    }

    fn large_cell(&mut self, bytes: usize) -> Option<Range<usize>> {
        if bytes > LARGEST_CAPACITY {
            return None;
        }
        let cell_bytes = (bytes + HEADER_BYTES).next_multiple_of(BLOCK_BYTES);
        let first = self.take_blocks(cell_bytes / BLOCK_BYTES, cell_bytes)?;
        self.blocks[first].handed_out = BLOCK_BYTES as u16;
        Some(self.block_start(first)..self.block_start(first) + cell_bytes)
    }
}
