//! What follows marking: dead cells leave the interning sets and are dropped, blocks are sorted by
//! how full they are, and idle memory goes back. Single cells are swept later, by the allocator.
//!
//! Each stage may take several pauses. Until its block has been sorted, a dead cell stays intact and
//! [`HeapState::is_dead`] knows it, and nothing is allocated in that block.
//!
//! Invariant: after a collection each block is free, on its class's `partial` list, too full to be
//! worth going through, or listed as young; and `old_bytes` is the size of all marked cells. In
//! checked mode a block may also be retired.
#![allow(unsafe_code)]

use super::bitmap::BLOCK_WORDS;
use super::class::{BLOCK_BYTES, CLASS_COUNT, HEADER_BYTES, size_class};
use super::collect::{Findings, Pause};
use super::effort::Effort;
use super::gc::Gc;
use super::space::Space;
use super::state::HeapState;
use crate::stack::{Coroutine, CoroutineStatus};
use std::collections::VecDeque;

/// A block is allocated from again if at least this much of it is free. A fuller one has short runs,
/// and stores into its new cells would have many old neighbours traced.
const WORTHWHILE_BYTES: usize = BLOCK_BYTES / 8 * 3;

/// Sorting a block counts as so many units of work.
const SORTING_UNITS: usize = 8;

pub(super) struct Sweeping {
    /// The blocks in which cells may have died. They are sorted from the last.
    unsorted: Vec<u32>,
    /// For each class, the block that the allocator was going through when marking ended.
    were_current: [Option<u32>; CLASS_COUNT],
    /// Present once the blocks of a major collection are sorted.
    release: Option<Release>,
}

/// How far the return of free blocks to the system has come.
pub(super) struct Release {
    pub next_slot: usize,
    /// How many more idle blocks to keep.
    pub kept_blocks: usize,
}

impl HeapState {
    /// Whether the collection in progress has found the value at `address` dead. The value may have
    /// been dropped, or may refer to others that have. A table that finds values without keeping them
    /// alive has to ask this until their destructors have run.
    #[doc(hidden)]
    #[inline]
    pub fn is_dead(&self, address: usize) -> bool {
        let space = self.space.borrow();
        !space.marks.get(address) && space.block_at(address).is_some_and(|it| it.is_unsorted)
    }

    /// Condemns the unmarked cells. It runs in the pause in which marking ends.
    pub(super) fn begin_sweeping(&self, findings: &mut Findings) -> Sweeping {
        if let Some(compiler) = crate::compilation::hook::compiler() {
            compiler.after_marking();
        }
        findings.used_bytes = self.used_bytes();
        self.close_nursery();
        let mut space = self.space.borrow_mut();
        for (class, cursor) in self.cursors.iter().enumerate() {
            let unused = cursor.unused_bytes();
            cursor.next.set(0);
            cursor.limit.set(0);
            if let Some(index) = space.current[class] {
                space.blocks[index as usize].handed_out -= unused as u16;
            }
        }
        let sweeping = space.condemn(findings.major);
        drop(space);
        if self.is_check_due(findings)
            && let Err(fault) = self.check_references()
        {
            panic!("{fault}");
        }
        self.stacks.started.borrow_mut().doubt(findings.major);
        self.destructors.borrow_mut().doubt(findings.major);
        sweeping
    }

    /// Sweeps until the pause's effort is spent. Returns whether all is done.
    pub(super) fn sweep(
        &self,
        state: &mut Sweeping,
        findings: &Findings,
        pause: &mut Pause,
    ) -> bool {
        let marks = self.space.borrow().marks;
        let is_marked = |cell| marks.get(cell);
        let old_bytes = || self.space.borrow().old_bytes;
        let old_before = old_bytes();
        let is_sorted = self.purge_weak_sets(&mut pause.effort)
            && self.unwind_coroutines(&mut pause.effort, is_marked)
            && self.run_destructors(pause, is_marked)
            && (self.space.borrow_mut()).sort_blocks(state, findings.major, &mut pause.effort);
        if !is_sorted {
            self.settle_condemned_bytes(old_bytes().saturating_sub(old_before));
            return false;
        }
        if state.release.is_none() {
            self.settle_condemned_bytes(usize::MAX);
            if self.is_check_due(findings) {
                self.check_old_bytes();
            }
            state.release = Some(match findings.major {
                true => Release::keeping(self.plan_growth(findings)),
                false => Release::NOTHING,
            });
        }
        let release = state.release.as_mut().expect("it has just been planned");
        (self.space.borrow_mut()).release_memory(release, &mut pause.effort)
    }

    /// Unwinds the suspended coroutines that are dead, while all that their frames borrow is intact.
    /// Returns whether none is left.
    pub(super) fn unwind_coroutines(
        &self,
        effort: &mut Effort,
        is_live: impl Fn(usize) -> bool,
    ) -> bool {
        // SAFETY: the list holds coroutines, and each leaves it before it is dropped.
        let coroutine = |cell| unsafe { Gc::<Coroutine>::from_address(cell) };
        let is_kept = |cell| is_live(cell) && coroutine(cell).status() != CoroutineStatus::Finished;
        let started = &self.stacks.started;
        let mut next = || started.borrow_mut().next_dead(effort, is_kept);
        while let Some(cell) = next() {
            self.stacks.abandon_dead(coroutine(cell));
        }
        !started.borrow().has_doubts()
    }
}

impl Release {
    const NOTHING: Release = Release {
        next_slot: usize::MAX,
        kept_blocks: 0,
    };

    /// Returns all free blocks but for the lowest `bytes`, which are used next.
    pub fn keeping(bytes: usize) -> Release {
        Release {
            next_slot: 0,
            kept_blocks: bytes / BLOCK_BYTES,
        }
    }
}

impl Space {
    /// Takes the blocks in which cells may have died away from the allocator.
    fn condemn(&mut self, major: bool) -> Sweeping {
        self.end_retirements(false);
        let mut unsorted = std::mem::take(&mut self.young);
        if major {
            self.marks = self.marks.other();
            self.partial.iter_mut().for_each(VecDeque::clear);
            // Partial blocks are taken from the end of their list, and low ones should fill first.
            unsorted.clear();
            (self.leading_blocks()).for_each(|index| unsorted.push(index as u32));
        }
        for &index in &unsorted {
            self.blocks[index as usize].is_unsorted = true;
        }
        Sweeping {
            unsorted,
            were_current: std::mem::replace(&mut self.current, [None; _]),
            release: None,
        }
    }

    /// Returns whether all are sorted. Nothing may read a dead cell of a sorted block, or its mark.
    fn sort_blocks(&mut self, state: &mut Sweeping, major: bool, effort: &mut Effort) -> bool {
        while let Some(index) = state.unsorted.pop_if(|_| !effort.is_spent()) {
            self.sort_block(index as usize, major, &state.were_current);
            effort.spend(SORTING_UNITS);
        }
        state.unsorted.is_empty()
    }

    fn sort_block(&mut self, index: usize, major: bool, were_current: &[Option<u32>]) {
        let start = self.block_start(index);
        let words = self.marks.block(start);
        let live = match words.iter().fold(0, |any, word| any | word) {
            0 => 0,
            _ => words.iter().map(|word| word.count_ones() as usize).sum(),
        };
        let block = &mut self.blocks[index];
        let size = block.cell_bytes;
        self.old_bytes = self.old_bytes + live * size - usize::from(block.live_cells) * size;
        block.live_cells = live as u16;
        block.is_unsorted = false;
        let class = size_class(size - HEADER_BYTES);
        let is_checked = self.quarantine.is_some();
        if is_checked && live != 0 && class.is_some() {
            self.erase_dead_cells(index);
        }
        if major {
            self.marks.other().set_block(start, [0; BLOCK_WORDS]);
        }
        if live == 0 {
            return self.free_blocks(index);
        }
        let Some(class) = class else {
            return;
        };
        let block = &mut self.blocks[index];
        if is_checked && were_current[class] == Some(index as u32) && self.current[class].is_none()
        {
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
