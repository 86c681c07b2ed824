//! Marking.
//!
//! Reporting a reference only queues it, if it is not marked; it is marked when it leaves the queue.
//! So tracing any value and looking at the queue tells whether all that it refers to is marked, which
//! is how weak containers ask about a language's own values.
#![allow(unsafe_code)]

use super::bitmap::Marks;
use super::class::HEADER_BYTES;
use super::record::TypeRecord;
use super::{Gc, HeapState, Trace, WeakContainer};
use crate::stack::Word;
use crate::system::os::prefetch;
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// Long arrays are traced in parts of this size, which keeps the queue short.
const PART_BYTES: usize = 16 * 1024;

const PREFETCH_DISTANCE: usize = 16;

/// What a heap keeps from one collection to the next.
#[derive(Default)]
pub(super) struct Worklists {
    /// Empty, and kept for its capacity.
    queue: Vec<usize>,
    /// Old cells whose changes no card records.
    every_time: Vec<usize>,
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
    marks: Marks,
    /// The cell that is being traced, or zero for a root.
    owner: usize,
    pub(super) queue: Vec<usize>,
    parts: Vec<(usize, Range<usize>)>,
    every_time: Vec<usize>,
    /// For each unmarked key of an ephemeron, what it would keep alive.
    waiting: HashMap<usize, SmallVec<[usize; 2]>>,
    pub(super) weak: Vec<*const dyn WeakContainer>,
    /// Whether `is_live` has answered no.
    pub(super) found_dead: bool,
    taken_arguments: Vec<(Word, usize)>,
    argument_lists: Vec<usize>,
    /// What tracing the stacks has cost, as a size of heap that costs as much.
    pub(crate) scanned_bytes: usize,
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
        self.weak.push(container);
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
            let dependents = self.waiting.entry(key).or_default();
            dependents.extend(self.queue.drain(queued..));
        }
    }

    /// Keeps a cell alive without tracing it: the storage of a weak container, which itself reports
    /// or clears every reference in there.
    pub fn visit_shallowly<T: ?Sized>(&mut self, cell: Gc<T>) {
        let address = Gc::address(cell);
        if self.purpose == Purpose::Check {
            self.visit_address(address);
        } else if !self.is_marked(address) {
            self.marks.insert(address);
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
        self.drain();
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
        }
    }

    /// Keeps alive the cell that a list of arguments lies in, if any, once that has been cleared.
    pub(crate) fn visit_argument_list(&mut self, first: usize) {
        self.argument_lists.push(first);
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
    fn is_marked_cell(&self, word: usize) -> bool {
        self.cell_containing(word) == Some(word) && self.is_marked(word)
    }

    #[inline]
    fn cell_containing(&self, word: usize) -> Option<usize> {
        // SAFETY: a tracer lives within one call to its heap.
        unsafe { &*self.heap }.cell_containing(word)
    }

    /// `address` is that of a value, or lies outside the heap.
    #[inline(always)]
    pub(super) fn visit_address(&mut self, address: usize) {
        if !self.is_marked(address) {
            self.queue.push(address);
        }
    }

    #[inline(always)]
    pub(super) fn visit_gc<T: ?Sized>(&mut self, cell: Gc<T>) {
        if !self.is_marked(Gc::address(cell)) {
            if self.checks_headers {
                cell.check_alive();
            }
            self.queue.push(Gc::address(cell));
        }
    }

    /// What lies outside the heap, such as a field not yet initialised, counts as marked.
    #[inline(always)]
    pub(crate) fn is_marked(&self, address: usize) -> bool {
        self.marks.is_marked(address)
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
        let postpones =
            part.len() > PART_BYTES && cell == self.owner && self.purpose != Purpose::Check;
        if postpones {
            self.parts.push((cell, part));
        }
        postpones
    }

    pub(super) fn new(heap: &HeapState, purpose: Purpose, lists: Worklists) -> Tracer {
        let space = heap.space.borrow();
        Tracer {
            checks_headers: purpose != Purpose::Check
                && (cfg!(debug_assertions) || heap.is_stressed()),
            heap,
            purpose,
            marks: space.marks_for_tracing(),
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

    pub(super) fn finish(mut self) -> Worklists {
        self.queue.shrink_to(PART_BYTES);
        self.every_time.sort_unstable();
        self.every_time.dedup();
        Worklists {
            queue: self.queue,
            every_time: self.every_time,
        }
    }

    /// Starts on the old cells that asked to be traced every time. They ask again if they need to.
    pub(super) fn trace_unbarriered(&mut self) {
        let cells = std::mem::take(&mut self.every_time);
        if self.purpose == Purpose::Minor {
            for cell in cells {
                // SAFETY: it was marked, and only a major collection frees a marked cell.
                unsafe { self.trace_cell(cell) };
            }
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

    /// Marks everything that the queue leads to.
    pub(super) fn drain(&mut self) {
        loop {
            self.drain_queue();
            let Some((cell, part)) = self.parts.pop() else {
                return;
            };
            let middle = part.end.min(part.start + PART_BYTES);
            if middle < part.end {
                self.parts.push((cell, middle..part.end));
            }
            // SAFETY: `postpones` took it from a cell that was being traced.
            unsafe { self.trace_part(cell, part.start..middle) };
        }
    }

    /// Cells wait in a ring between being marked and being traced, while their memory is fetched.
    fn drain_queue(&mut self) {
        let mut ring = [0; PREFETCH_DISTANCE];
        let (mut entered, mut left) = (0, 0);
        loop {
            while entered - left < PREFETCH_DISTANCE
                && let Some(cell) = self.queue.pop()
            {
                if self.marks.insert(cell) {
                    prefetch(cell - HEADER_BYTES);
                    prefetch(cell + 24);
                    ring[entered % PREFETCH_DISTANCE] = cell;
                    entered += 1;
                    if !self.waiting.is_empty() {
                        self.release_dependents(cell);
                    }
                }
            }
            if entered == left {
                return;
            }
            // SAFETY: only allocated values are queued.
            unsafe { self.trace_cell(ring[left % PREFETCH_DISTANCE]) };
            left += 1;
        }
    }

    #[cold]
    fn release_dependents(&mut self, key: usize) {
        self.queue
            .extend(self.waiting.remove(&key).into_iter().flatten());
    }
}
