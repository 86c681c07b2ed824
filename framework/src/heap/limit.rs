//! The heap limit, and running out of memory.
//!
//! Passing a limit that the host has set ends the run. Passing the default limit, or running short
//! of address space, is the language's own error, which a program may catch. Either is judged by what
//! survives a full collection, unless a single request is too large.

use super::capacity::{capacity, has_address_space, restore_reserve, spend_reserve};
use super::chunks::CHUNK_BYTES;
use super::{HeapState, OutOfMemory};
use std::cell::Cell;

/// Requests below this size are not checked against the heap limit. The next collection does that.
const LARGE_BYTES: usize = 256 * 1024;

/// After an error, live data may grow by this much before the next, so that a handler can run. It
/// halves with each error in a row, down to enough for a few blocks.
const FIRST_GRACE: usize = 1 << 20;
const LAST_GRACE: usize = 64 * 1024;

/// A heap this small fits in its first chunk, and is not to blame if address space is short.
const ALWAYS_TOLERATED: usize = 1 << 20;

/// After this many errors in a row, a program that has also used up all slack is terminated.
const MOST_ERRORS: u32 = 16;

/// What the next poll has to tell the program about a lack of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shortage {
    /// The language's error is due.
    Catchable,
    /// The program keeps catching that error and growing, so it is terminated before an allocation
    /// fails that has no way to report it.
    Fatal,
}

pub(super) struct Limit {
    /// The most that may survive a full collection.
    pub bytes: usize,
    /// How far garbage may take the heap, where it cannot be collected first.
    with_garbage: usize,
    /// The most that the process can give the heap.
    capacity: usize,
    /// Whether `bytes` is the host's choice.
    is_explicit: bool,
    /// Whether the host's limit has been passed.
    is_exceeded: Cell<bool>,
    shortage: Cell<Option<Shortage>>,
    /// How many errors there have been since a full collection last left the heap with room.
    errors_in_a_row: Cell<u32>,
    /// Whether the last full collection ended in an error. Unwinding from that usually drops the data,
    /// so another follows soon: a request that cannot collect first would find it in the way.
    has_just_failed: Cell<bool>,
    /// Whether the last full collection put off an error, to let finalisers free their values.
    awaits_finalizers: Cell<bool>,
    /// This much may be live without another error.
    tolerated: Cell<usize>,
    /// What the system has lately been found willing to map. It saves asking for each small step.
    mappable: Cell<usize>,
}

impl Limit {
    /// The default limit is four sevenths of what the process can give. The rest is room for garbage,
    /// so an array that doubles without a collection first is refused only if it would pass the limit
    /// anyway.
    pub fn new(wanted: Option<usize>) -> Limit {
        let capacity = capacity();
        let bytes = wanted.map_or(capacity / 7 * 4, |bytes| bytes.min(capacity / 7 * 6));
        Limit {
            bytes,
            with_garbage: capacity.min(bytes / 4 * 7),
            capacity,
            is_explicit: wanted == Some(bytes),
            is_exceeded: Cell::new(false),
            shortage: Cell::new(None),
            errors_in_a_row: Cell::new(0),
            has_just_failed: Cell::new(false),
            awaits_finalizers: Cell::new(false),
            tolerated: Cell::new(ALWAYS_TOLERATED.min(bytes)),
            mappable: Cell::new(0),
        }
    }

    /// Forgets how much the system was willing to map, since the process may have mapped more by now.
    pub fn forget_mappable(&self) {
        self.mappable.set(0);
    }

    fn grace(&self) -> usize {
        let halved = FIRST_GRACE.checked_shr(self.errors_in_a_row.get());
        halved.unwrap_or(0).max(LAST_GRACE)
    }

    /// The most that may be allocated between two collections.
    pub fn largest_nursery(&self) -> usize {
        match self.errors_in_a_row.get() {
            0 => self.bytes / 4,
            _ if self.has_just_failed.get() => LAST_GRACE,
            _ => self.grace(),
        }
    }
}

impl HeapState {
    #[inline]
    pub fn check_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        match bytes {
            _ if bytes > self.limit.bytes => self.refuse(true),
            ..LARGE_BYTES => Ok(()),
            _ if self.used_bytes() + bytes > self.limit.with_garbage => self.refuse(true),
            _ if !self.can_map(bytes) => self.refuse(false),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn make_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        if bytes < LARGE_BYTES || self.collect_to_fit(bytes, self.limit.bytes) {
            return Ok(());
        }
        self.refuse(self.used_bytes().saturating_add(bytes) > self.limit.bytes)
    }

    #[inline]
    pub fn make_working_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        let fits = bytes < LARGE_BYTES || self.collect_to_fit(bytes, self.limit.capacity);
        if fits { Ok(()) } else { Err(OutOfMemory) }
    }

    /// Returns whether `bytes` more can be had with at most `most` in use. Collects if that may help.
    fn collect_to_fit(&self, bytes: usize, most: usize) -> bool {
        let fits = || {
            self.used_bytes().saturating_add(bytes) <= most
                && self.can_map(bytes + self.side_table_bytes())
        };
        self.limit.forget_mappable();
        if fits() {
            return true;
        }
        if bytes <= most {
            self.collect();
            if fits() {
                return true;
            }
        }
        // The collection may have scheduled an out-of-memory error. The caller is about to throw its
        // own, so drop that one unless it is fatal.
        (self.limit.shortage).update(|due| due.filter(|due| *due == Shortage::Fatal));
        false
    }

    #[cold]
    fn refuse(&self, is_over_limit: bool) -> Result<(), OutOfMemory> {
        if is_over_limit && self.limit.is_explicit {
            self.limit.is_exceeded.set(true);
            self.request_poll();
        }
        Err(OutOfMemory)
    }

    #[cold]
    pub fn fail_at_next_poll(&self) {
        (self.limit.shortage).update(|due| due.or(Some(Shortage::Catchable)));
        self.request_poll();
    }

    /// Whether the heap has outgrown its limit since [`HeapState::take_limit_exceeded`] was last called.
    #[doc(hidden)]
    pub fn limit_exceeded(&self) -> bool {
        self.limit.is_exceeded.get()
    }

    /// Like [`HeapState::limit_exceeded`], and forgets it.
    #[doc(hidden)]
    #[inline]
    pub fn take_limit_exceeded(&self) -> bool {
        self.limit.is_exceeded.take()
    }

    pub(crate) fn has_shortage(&self) -> bool {
        self.limit.shortage.get().is_some()
    }

    #[inline]
    pub(crate) fn take_shortage(&self) -> Option<Shortage> {
        self.limit.shortage.take()
    }

    /// Whether the system would map `bytes` more, once the heap has given back what it can.
    fn can_map(&self, bytes: usize) -> bool {
        let bytes = (bytes + 1).next_multiple_of(CHUNK_BYTES);
        if !self.space.borrow().is_rationed || bytes <= self.limit.mappable.get() {
            return true;
        }
        let can_map = has_address_space(bytes) || {
            self.space.borrow_mut().give_back_address_space();
            has_address_space(bytes)
        };
        if can_map {
            self.limit.mappable.set(bytes);
        }
        can_map
    }

    /// A generous guess at what `malloc` may soon be asked for, by tables that have an entry for
    /// each of many small values: an interning set as it doubles, or the lists of a collection.
    fn side_table_bytes(&self) -> usize {
        self.used_bytes()
            .saturating_sub(self.space.borrow().large_bytes)
            / 2
    }

    fn is_full(&self) -> bool {
        self.used_bytes() > self.limit.bytes || !self.can_map(self.side_table_bytes())
    }

    /// Whether there would be an error if nothing in the heap turned out to be garbage, or has just
    /// been one.
    pub(super) fn is_overfull(&self) -> bool {
        let limit = &self.limit;
        (limit.has_just_failed.get() || self.used_bytes() > limit.tolerated.get()) && self.is_full()
    }

    /// Call this after each new mapping. If address space is short, the next poll collects.
    pub(super) fn watch_address_space(&self) {
        self.limit.forget_mappable();
        if !self.can_map(self.side_table_bytes()) {
            self.spend_budget();
        }
    }

    /// Decides, after a full collection, whether what is live is too much. Unless the collection
    /// `is_exact`, some of what is in use may be garbage, so that it can only acquit.
    pub(super) fn judge_survivors(&self, is_exact: bool) {
        if !is_exact && self.is_full() {
            return;
        }
        let (limit, live) = (&self.limit, self.used_bytes());
        if limit.is_explicit && live > limit.bytes {
            return limit.is_exceeded.set(true);
        }
        limit.has_just_failed.set(false);
        let has_waited = limit.awaits_finalizers.take();
        let least_tolerated = ALWAYS_TOLERATED.min(limit.bytes);
        if live <= least_tolerated || !self.is_full() {
            limit.errors_in_a_row.set(0);
            limit.tolerated.set(least_tolerated);
            return restore_reserve();
        }
        if live <= limit.tolerated.get() {
            return limit.tolerated.update(|it| it.min(live + FIRST_GRACE));
        }
        if !has_waited && self.has_due_finalizers() {
            return limit.awaits_finalizers.set(true);
        }
        let has_margin = self.can_map(0);
        if !has_margin {
            spend_reserve();
        }
        let has_slack = has_margin && live <= limit.with_garbage;
        if !has_slack && limit.errors_in_a_row.get() >= MOST_ERRORS {
            limit.shortage.set(Some(Shortage::Fatal));
        }
        limit.tolerated.set(live + limit.grace());
        limit.errors_in_a_row.update(|count| count + 1);
        limit.has_just_failed.set(true);
        self.fail_at_next_poll();
    }
}
