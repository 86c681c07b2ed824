//! The tracer, as the values that are traced see it.
//!
//! Reporting a reference only queues it, if it is not marked; it is marked when it leaves the queue.
//! So tracing any value and looking at the queue tells whether all that it refers to is marked, which
//! is how weak containers ask about a language's own values.
#![allow(unsafe_code)]

use super::bitmap::Bitmap;
use super::cards::BlockCards;
use super::effort::{Effort, UNIT_BYTES};
use super::record::TypeRecord;
use super::{Gc, HeapState, Trace, WeakContainer};
use crate::stack::Word;
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// Long arrays are traced in parts of this size, which keeps the queue and the pauses short.
pub(super) const PART_BYTES: usize = 16 * 1024;

/// What a heap keeps from one collection to the next.
#[derive(Default)]
pub(super) struct Worklists {
    /// Empty, and kept for its capacity.
    queue: Vec<usize>,
    /// Old cells whose changes no card records.
    pub every_time: Vec<usize>,
}

/// A weak container that this pause has found.
pub(super) struct FoundWeak {
    pub container: *const dyn WeakContainer,
    /// The cell that was being traced, or zero for a root.
    pub owner: usize,
}

/// A taken argument, or a list of arguments, on the stack of a suspended coroutine.
pub(super) struct SuspendedArgument {
    pub coroutine: usize,
    /// The coroutine has to be traced in the last pause, unless this is marked by then.
    pub cell: usize,
}

/// A cell that lives if the key of an ephemeron does.
pub(super) struct Dependence {
    pub key: usize,
    pub dependent: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Minor,
    Major,
    /// Finds references to unmarked cells, and marks nothing.
    Check,
}

/// Receives the references of each value that is [traced](Trace).
pub struct Tracer {
    heap: *const HeapState,
    /// Whether to catch a freed reference as it is found, while its type is known. That reads each
    /// cell before it has been prefetched.
    checks_headers: bool,
    purpose: Purpose,
    /// The bitmap that it marks in.
    pub(super) marks: Bitmap,
    /// What the pause in progress may do.
    pub(super) effort: Effort,
    /// The cell that is being traced, or zero for a root.
    owner: usize,
    pub(super) queue: Vec<usize>,
    /// Cells that join the queue when all else has been traced.
    pub(super) late: Vec<usize>,
    /// Whether the rest of a long array may wait in `parts`.
    pub(super) splits_arrays: bool,
    pub(super) parts: Vec<(usize, Range<usize>)>,
    /// Cards that were dirty, and have yet to be traced.
    pub(super) cards: Vec<BlockCards>,
    every_time: Vec<usize>,
    /// Those whose keys were unmarked when last seen.
    pub(super) ephemerons: Vec<Dependence>,
    /// Whether a cell has been marked since those were last looked at.
    pub(super) has_marked: bool,
    /// More of those, by their keys.
    pub(super) waiting: HashMap<usize, SmallVec<[usize; 2]>>,
    pub(super) weak: Vec<FoundWeak>,
    /// Whether `is_live` has answered no in this pause.
    pub(super) found_dead: bool,
    /// Whether there is a weak container that a program might wait on.
    pub(super) found_observable: bool,
    pub(super) taken_arguments: Vec<(Word, usize)>,
    pub(super) argument_lists: Vec<usize>,
    /// What suspended coroutines have added to those two lists in this pause.
    pub(super) suspended_arguments: Vec<SuspendedArgument>,
    /// What tracing the stacks has cost, as a size of heap that costs as much.
    pub(super) scanned_bytes: usize,
}

impl Tracer {
    /// Whether every live value is traced in this collection, or just the young and the changed.
    pub fn is_full_collection(&self) -> bool {
        self.purpose == Purpose::Major
    }

    /// Has the current cell traced again at every collection, since it changes without a barrier.
    #[inline]
    pub fn trace_every_time(&mut self) {
        if self.owner != 0 && self.every_time.last() != Some(&self.owner) {
            self.every_time.push(self.owner);
        }
    }

    /// Has `container` cleared of dead references once marking is done.
    pub fn visit_weak(&mut self, container: &(dyn WeakContainer + 'static)) {
        self.found_observable = self.found_observable || container.is_observable();
        let owner = self.owner;
        self.weak.push(FoundWeak { container, owner });
    }

    /// Like [`Tracer::visit_weak`], for a small container whose weak references are those in `held`.
    /// It is left alone if all of those are already known to survive, which keeps the last pause of
    /// marking short.
    #[inline]
    pub fn visit_weak_holding(
        &mut self,
        container: &(dyn WeakContainer + 'static),
        held: &impl Trace,
    ) {
        if self.purpose == Purpose::Check {
            held.trace(self);
        } else if self.first_unmarked(held).is_some() {
            self.visit_weak(container);
        } else if !self.found_observable {
            self.found_observable = container.is_observable();
        }
    }

    /// Says that the value being traced is a weak table, even if none of its entries is in doubt. For
    /// as long as one lives, a full collection is forced now and then.
    pub fn expect_weak_references(&mut self) {
        self.found_observable = true;
    }

    /// Keeps a cell alive, and traces it after all else that is in sight. It is for an array of weak
    /// entries, most of whose targets have been marked by then.
    pub fn visit_last<T: ?Sized>(&mut self, cell: Gc<T>) {
        if self.purpose != Purpose::Major {
            self.visit_gc(cell);
        } else if !self.is_marked(Gc::address(cell)) {
            self.late.push(Gc::address(cell));
        }
    }

    /// Keeps `value` alive if, and only if, `key` turns out to be. `key` holds at most one
    /// reference; one that holds none counts as alive.
    pub fn visit_ephemeron(&mut self, key: &impl Trace, value: &impl Trace) {
        let queued = self.queue.len();
        let dead_key = self.first_unmarked(key);
        value.trace(self);
        if let Some(key) = dead_key
            && self.queue.len() > queued
        {
            let dependents = self.queue.drain(queued..);
            (self.ephemerons).extend(dependents.map(|dependent| Dependence { key, dependent }));
        }
    }

    /// Keeps a cell alive without tracing it: the storage of a weak container, which itself reports
    /// or clears every reference in there.
    pub fn visit_shallowly<T: ?Sized>(&mut self, cell: Gc<T>) {
        let address = Gc::address(cell);
        if self.purpose == Purpose::Check {
            self.visit_address(address);
        } else if !self.is_marked(address) {
            self.has_marked |= self.marks.insert(address);
        }
    }

    /// Whether all that `value` refers to survives. For the methods of [`WeakContainer`].
    #[inline]
    pub fn is_live(&mut self, value: &impl Trace) -> bool {
        let is_live = self.first_unmarked(value).is_none();
        self.found_dead |= !is_live;
        is_live
    }

    /// Keeps `first` alive, unless that would keep a dead cell that is no part of it. Returns whether
    /// it is alive. For use once all else has been marked.
    pub(crate) fn keep_if_harmless<T>(
        &mut self,
        first: Gc<T>,
        is_part: fn(Gc<()>) -> bool,
    ) -> bool {
        let (queued, weak) = (self.queue.len(), self.weak.len());
        self.leave_cell();
        self.visit_gc(first);
        let mut next = queued;
        while let Some(&cell) = self.queue.get(next) {
            // SAFETY: only allocated values are queued.
            let is_harmless = next == queued || is_part(unsafe { Gc::from_address(cell) });
            if is_harmless && !self.queue[queued..next].contains(&cell) {
                // SAFETY: as above.
                unsafe { (TypeRecord::of(cell).trace)(cell, self) };
            }
            // It is too late to take on another weak container.
            if !is_harmless || self.weak.len() > weak {
                self.queue.truncate(queued);
                self.weak.truncate(weak);
                return false;
            }
            next += 1;
        }
        self.without_limit(Tracer::drain_queue);
        true
    }

    /// Keeps alive whichever cell `word` points into, if any.
    #[doc(hidden)]
    pub fn visit_interior(&mut self, word: usize) {
        if self.purpose != Purpose::Check
            && let Some(cell) = self.cell_containing(word).filter(|&cell| word >= cell)
        {
            self.visit_address(cell);
        }
    }

    /// Whether the cell that `word` points into is dead. Any other word is not. For the methods of
    /// [`WeakContainer`], where the program cannot tell.
    #[doc(hidden)]
    pub fn is_interior_dead(&self, word: usize) -> bool {
        let cell = self.cell_containing(word).filter(|&cell| word >= cell);
        cell.is_some_and(|cell| !self.is_marked(cell))
    }

    /// Keeps the value at `address` alive.
    ///
    /// # Safety
    /// It is that of a value that is still allocated.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn visit_value_at(&mut self, address: usize) {
        self.visit_address(address);
    }

    /// Traces a copy of a value that compiled code has not allocated yet. Returns false if the
    /// value holds a weak container, which cannot be cleared in a copy.
    ///
    /// # Safety
    /// `header` is that of the value's type, and `copy` is the address of such a value.
    #[doc(hidden)]
    pub unsafe fn visit_unallocated(&mut self, header: usize, copy: usize) -> bool {
        let (owner, weak) = (std::mem::take(&mut self.owner), self.weak.len());
        // SAFETY: the caller's promise.
        unsafe { ((*(header as *const TypeRecord)).trace)(copy, self) };
        self.owner = owner;
        self.weak.drain(weak..).len() == 0
    }

    /// Keeps alive whichever cell `word` points into or just past, if any.
    #[inline]
    pub(crate) fn visit_ambiguous(&mut self, word: usize) {
        match self.cell_containing(word) {
            _ if self.purpose == Purpose::Check => {}
            Some(cell) if word >= cell => self.visit_address(cell),
            _ => self.visit_interior(word - 1),
        }
    }

    /// Has an argument that its frame has let go of cleared, if nothing else keeps `payload` alive.
    /// So whoever could still use the list that it lies in finds that unchanged.
    ///
    /// # Safety
    /// `tag` is that of the argument, and lasts until the collection is over.
    pub(crate) unsafe fn visit_taken_argument(&mut self, tag: Word, payload: usize) {
        if !self.is_marked_cell(payload) {
            self.taken_arguments.push((tag, payload));
            self.note_argument(payload);
        }
    }

    /// Keeps alive the cell that a list of arguments lies in, if any, once that has been cleared.
    pub(crate) fn visit_argument_list(&mut self, first: usize) {
        self.argument_lists.push(first);
        if let Some(cell) = self.cell_containing(first) {
            self.note_argument(cell);
        }
    }

    fn note_argument(&mut self, cell: usize) {
        let coroutine = self.owner;
        if coroutine != 0 {
            (self.suspended_arguments).push(SuspendedArgument { coroutine, cell });
        }
    }

    pub(super) fn clear_arguments(&mut self) {
        for (tag, payload) in std::mem::take(&mut self.taken_arguments) {
            if !self.is_marked_cell(payload) {
                // SAFETY: the promise made to `visit_taken_argument`. Zero is a tag without payload.
                unsafe { tag.clear() };
            }
        }
        for first in std::mem::take(&mut self.argument_lists) {
            self.visit_interior(first);
        }
    }

    /// Deoptimisation can bring back an argument that an earlier collection has freed.
    pub(super) fn is_marked_cell(&self, word: usize) -> bool {
        self.cell_containing(word) == Some(word) && self.is_marked(word)
    }

    #[inline]
    fn cell_containing(&self, word: usize) -> Option<usize> {
        self.heap().cell_containing(word)
    }

    #[inline]
    pub(super) fn heap<'a>(&self) -> &'a HeapState {
        // SAFETY: a heap that has been entered does not move, and only its own methods use a tracer.
        unsafe { &*self.heap }
    }

    /// Whether a program could find an entry in one of the weak containers that are still to be cleared.
    pub(super) fn has_observable_weak(&self) -> bool {
        // SAFETY: they were found in this pause, as parts of live values.
        (self.weak.iter()).any(|weak| unsafe { &*weak.container }.is_observable())
    }

    /// Counts work on a stack that takes as long as tracing so many bytes of the heap.
    pub(crate) fn charge_for_stack(&mut self, bytes: usize) {
        self.scanned_bytes += bytes;
        self.charge(bytes);
    }

    /// Counts the tracing of so many bytes of elements.
    #[inline(always)]
    pub(super) fn charge(&mut self, bytes: usize) {
        self.effort.spend(bytes / UNIT_BYTES);
    }

    /// `address` is that of a value, or zero for a field that is not initialised yet.
    #[inline(always)]
    pub(super) fn visit_address(&mut self, address: usize) {
        if address == 0 {
            return;
        }
        let (len, is_marked) = (self.queue.len(), self.marks.get(address));
        if len == self.queue.capacity() {
            self.grow_queue();
        }
        // The processor cannot predict the mark, so this does not branch on it.
        // SAFETY: there is room for one more, which counts only once it has been written.
        unsafe {
            self.queue.as_mut_ptr().add(len).write(address);
            self.queue.set_len(len + usize::from(!is_marked));
        }
    }

    #[cold]
    #[inline(never)]
    fn grow_queue(&mut self) {
        self.queue.reserve(1);
    }

    #[inline(always)]
    pub(super) fn visit_gc<T: ?Sized>(&mut self, cell: Gc<T>) {
        if self.checks_headers && !self.is_marked(Gc::address(cell)) {
            cell.check_alive();
        }
        self.visit_address(Gc::address(cell));
    }

    /// Zero counts as marked.
    #[inline(always)]
    pub(crate) fn is_marked(&self, address: usize) -> bool {
        address == 0 || self.marks.get(address)
    }

    #[inline]
    fn first_unmarked(&mut self, value: &impl Trace) -> Option<usize> {
        let queued = self.queue.len();
        value.trace(self);
        let found = self.queue.get(queued).copied();
        self.queue.truncate(queued);
        found
    }

    /// Takes over the tracing of a long part of the current cell.
    #[inline]
    pub(super) fn postpones(&mut self, cell: usize, part: Range<usize>) -> bool {
        let postpones = part.len() > PART_BYTES && cell == self.owner && self.splits_arrays;
        if postpones {
            self.parts.push((cell, part));
        }
        postpones
    }

    pub(super) fn new(heap: &HeapState, purpose: Purpose, lists: Worklists) -> Tracer {
        let old = heap.space.borrow().marks;
        Tracer {
            checks_headers: purpose != Purpose::Check
                && (cfg!(debug_assertions) || heap.is_stressed()),
            heap,
            purpose,
            marks: if purpose == Purpose::Major {
                old.other()
            } else {
                old
            },
            effort: Effort::UNLIMITED,
            late: Vec::new(),
            splits_arrays: purpose != Purpose::Check,
            cards: Vec::new(),
            ephemerons: Vec::new(),
            found_observable: false,
            suspended_arguments: Vec::new(),
            has_marked: false,
            owner: 0,
            queue: lists.queue,
            parts: Vec::new(),
            every_time: lists.every_time,
            waiting: HashMap::new(),
            weak: Vec::new(),
            found_dead: false,
            taken_arguments: Vec::new(),
            argument_lists: Vec::new(),
            scanned_bytes: 0,
        }
    }

    pub(super) fn finish(&mut self) -> Worklists {
        self.queue.shrink_to(PART_BYTES);
        Worklists {
            queue: std::mem::take(&mut self.queue),
            every_time: std::mem::take(&mut self.every_time),
        }
    }

    /// Traces the marked cells that asked to be traced every time. They ask again if they need to.
    pub(super) fn trace_unbarriered(&mut self) {
        let mut cells = std::mem::take(&mut self.every_time);
        cells.sort_unstable();
        cells.dedup();
        for cell in cells {
            // SAFETY: it was marked, and a major collection begins with an empty list.
            unsafe { self.trace_cell(cell) };
        }
    }

    /// What is reported from now on belongs to no cell.
    pub(super) fn leave_cell(&mut self) {
        self.owner = 0;
    }

    pub(super) fn trace_root(&mut self, root: &dyn Trace) {
        self.leave_cell();
        root.trace(self);
    }

    /// # Safety
    /// `cell` is the address of an allocated value.
    #[inline(always)]
    pub(super) unsafe fn trace_cell(&mut self, cell: usize) {
        self.effort.spend(1);
        self.owner = cell;
        // SAFETY: the caller's promise.
        unsafe { (TypeRecord::of(cell).trace)(cell, self) }
    }

    /// # Safety
    /// `cell` is the address of an allocated value.
    pub(super) unsafe fn trace_part(&mut self, cell: usize, part: Range<usize>) {
        self.owner = cell;
        // SAFETY: the caller's promise.
        unsafe { (TypeRecord::of(cell).trace_part)(cell, part, self) }
    }
}
