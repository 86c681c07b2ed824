//! The order in which a tracer works through its lists.
#![allow(unsafe_code)]

use super::cards::{CardSet, share_card};
use super::class::HEADER_BYTES;
use super::effort::{Effort, UNIT_BYTES};
use super::space::Space;
use super::tracer::{PART_BYTES, Tracer};
use perigord_platform::processor::prefetch;

const PREFETCH_DISTANCE: usize = 16;

/// After so many passes over the ephemerons have each found more to mark, there is likely to be a
/// long chain of them, and the rest are looked up by their keys.
const EPHEMERON_PASSES: usize = 4;

impl Tracer {
    /// Marks what the lists lead to. Returns false if the effort was spent first.
    pub(super) fn drain(&mut self) -> bool {
        let mut passes = 0;
        loop {
            // The sooner cards are traced, the fewer marked cells lie under them.
            while let Some(cards) = self.cards.pop_if(|_| !self.effort.is_spent()) {
                self.heap().space.borrow().trace_cards(cards, self);
            }
            self.drain_queue();
            let is_idle = self.cards.is_empty() && self.queue.is_empty();
            if is_idle && self.parts.is_empty() && self.late.is_empty() {
                passes += 1;
                if !self.release_ephemerons(passes >= EPHEMERON_PASSES) {
                    return true;
                }
            } else if self.effort.is_spent() {
                return false;
            } else if let Some((cell, part)) = self.parts.pop() {
                let middle = part.end.min(part.start + PART_BYTES);
                if middle < part.end {
                    self.parts.push((cell, middle..part.end));
                }
                // SAFETY: `postpones` took it from a cell that was being traced.
                unsafe { self.trace_part(cell, part.start..middle) };
            } else {
                self.queue.extend(self.late.pop());
            }
        }
    }

    /// Like [`Tracer::drain`], whatever it takes.
    pub(super) fn drain_fully(&mut self) {
        self.without_limit(|tracer| _ = tracer.drain());
    }

    pub(super) fn without_limit(&mut self, work: impl FnOnce(&mut Tracer)) {
        let mut effort = std::mem::replace(&mut self.effort, Effort::UNLIMITED);
        work(self);
        effort.spend(self.effort.done);
        self.effort = effort;
    }

    /// Cells wait in a ring between being marked and being traced, while their memory is fetched.
    pub(super) fn drain_queue(&mut self) {
        let (mut ring, marks) = ([0; PREFETCH_DISTANCE], self.marks);
        let (mut entered, mut left) = (0, 0);
        loop {
            if !self.effort.is_spent() {
                while entered - left < PREFETCH_DISTANCE
                    && let Some(cell) = self.queue.pop()
                {
                    if marks.insert(cell) {
                        prefetch(cell - HEADER_BYTES);
                        prefetch(cell + 56);
                        ring[entered % PREFETCH_DISTANCE] = cell;
                        entered += 1;
                        if !self.waiting.is_empty() {
                            self.release_dependents(cell);
                        }
                    }
                }
            }
            if entered == left {
                self.has_marked |= entered > 0;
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

    /// Queues what the ephemerons with marked keys keep alive, and returns whether there was any. If
    /// there was, and `is_chain`, the others move to `waiting`.
    fn release_ephemerons(&mut self, is_chain: bool) -> bool {
        if !std::mem::take(&mut self.has_marked) {
            return false;
        }
        let (marks, queue) = (self.marks, &mut self.queue);
        self.ephemerons.retain(|link| {
            let is_live = marks.get(link.key);
            queue.extend(is_live.then_some(link.dependent));
            !is_live
        });
        let has_released = !self.queue.is_empty();
        if has_released && is_chain {
            for link in self.ephemerons.drain(..) {
                (self.waiting.entry(link.key).or_default()).push(link.dependent);
            }
        }
        has_released
    }

    /// The units of work that are on the lists.
    pub(super) fn backlog(&self) -> usize {
        let parts = self.parts.iter().map(|(_, part)| part.len());
        let cards = self.cards.iter().map(|cards| cards.bytes());
        self.queue.len() + parts.chain(cards).sum::<usize>() / UNIT_BYTES
    }

    /// Forgets what is valid only until the program runs again, and adds to `doubtful` the cards
    /// under which it can be found anew. What belongs to a root is found anew in any case.
    pub(super) fn interrupt(&mut self, space: &Space, doubtful: &mut CardSet) {
        let mut last = (0, 0);
        for weak in self.weak.drain(..) {
            let (owner, address) = (weak.owner, weak.container.cast::<()>() as usize);
            let (last_owner, last_address) = std::mem::replace(&mut last, (owner, address));
            if owner != 0 && (owner != last_owner || !share_card(address, last_address)) {
                doubtful.insert(space, owner, address);
            }
        }
        self.ephemerons.clear();
        self.taken_arguments.clear();
        self.argument_lists.clear();
    }
}
