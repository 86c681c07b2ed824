//! Marking, which may be spread over several pauses.
//!
//! Between pauses the program may store a reference to an unmarked cell in a marked one. The write
//! barrier then dirties a card, just as for a young cell in an old one. New cells start unmarked.
//!
//! Invariant: between pauses, a reference from a marked cell to an unmarked one is on one of the
//! tracer's lists, lies under a dirty or a doubtful card, or belongs to a cell that is traced every time.
//!
//! So marking is complete when a single pause has looked at all of those and at the roots, and has
//! followed all that it found. A pause tries that whenever the tracer runs out of work. If its effort
//! is spent first, a later pause tries again, and has less left to find.
#![allow(unsafe_code)]

use super::cards::CardSet;
use super::collect::{Findings, Pause};
use super::effort::UNIT_BYTES;
use super::state::HeapState;
use super::tracer::{Purpose, SuspendedArgument, Tracer};
use super::weak::WeakContainer;

/// If so many attempts fail although every poll makes a pause, the program dirties cards faster than
/// pauses trace them, and cannot be slowed any further. A pause then traces all the dirty cards.
const MOST_HURRIED_ATTEMPTS: usize = 4;

pub(super) struct Marking {
    tracer: Tracer,
    /// Where earlier pauses have found weak references to unmarked cells. The program may since have
    /// moved or dropped the containers, so they are found again by tracing these cards.
    doubtful: CardSet,
    /// The arguments that earlier pauses have left unmarked. Most are also in a slot, and get marked.
    doubtful_arguments: Vec<SuspendedArgument>,
    is_first_pause: bool,
    /// Whether the values with finalisers have been judged, and the dead ones queued.
    has_resurrected: bool,
    /// What the last tracing of the running stacks has added to `Tracer::scanned_bytes`.
    active_stack_bytes: usize,
    dirty_bytes: usize,
    /// How many attempts to end marking have begun while every poll made a pause.
    hurried_attempts: usize,
}

impl Marking {
    pub fn new(heap: &HeapState, major: bool) -> Marking {
        let mut lists = heap.worklists.take();
        let purpose = if major {
            lists.every_time.clear();
            Purpose::Major
        } else {
            Purpose::Minor
        };
        Marking {
            tracer: Tracer::new(heap, purpose, lists),
            doubtful: CardSet::default(),
            doubtful_arguments: Vec::new(),
            is_first_pause: true,
            has_resurrected: false,
            active_stack_bytes: 0,
            dirty_bytes: 0,
            hurried_attempts: 0,
        }
    }

    /// The units of work that are known to be left.
    pub fn backlog(&self) -> usize {
        self.tracer.backlog()
    }

    /// Marks until the pause's effort is spent. Returns whether marking has ended, in which case the
    /// weak references to dead cells have been cleared, and the finalisers of those are due.
    pub fn advance(
        &mut self,
        heap: &HeapState,
        findings: &mut Findings,
        pause: &mut Pause,
    ) -> bool {
        self.tracer.effort = pause.effort;
        let has_ended = self.mark_reachable(heap) && self.deal_with_dead(heap, findings);
        let tracer = &mut self.tracer;
        pause.effort = tracer.effort;
        let observable = std::mem::take(&mut tracer.found_dead);
        pause.observable |= observable;
        findings.observable |= observable;
        if has_ended {
            findings.is_exact = self.is_first_pause;
            findings.any_weak = tracer.found_observable;
            findings.scanned_bytes = tracer.scanned_bytes;
            findings.revisited_bytes = tracer.scanned_bytes + self.dirty_bytes / 4;
            heap.worklists.set(tracer.finish());
        } else {
            tracer.interrupt(&heap.space.borrow(), &mut self.doubtful);
            let arguments = std::mem::take(&mut tracer.suspended_arguments).into_iter();
            (self.doubtful_arguments)
                .extend(arguments.filter(|it| !tracer.is_marked_cell(it.cell)));
            self.is_first_pause = false;
        }
        has_ended
    }

    /// Returns whether all that is reachable has been marked.
    fn mark_reachable(&mut self, heap: &HeapState) -> bool {
        if !self.tracer.drain() {
            return false;
        }
        self.take_dirty_cards(heap);
        if !self.tracer.drain() {
            return false;
        }
        self.without_stopping(|this| this.trace_roots(heap));
        if !self.tracer.drain() {
            return false;
        }
        self.without_stopping(|this| this.trace_doubtful(heap));
        self.tracer.drain()
    }

    /// Runs a step that every attempt to end marking has to repeat. The pause gets as much effort
    /// again as the step has taken, so that repeating it is at most half of all work.
    fn without_stopping(&mut self, step: impl FnOnce(&mut Marking)) {
        let done_before = self.tracer.effort.done;
        self.tracer.splits_arrays = false;
        step(self);
        self.tracer.splits_arrays = true;
        let effort = &mut self.tracer.effort;
        effort.grant(2 * (effort.done - done_before));
    }

    fn take_dirty_cards(&mut self, heap: &HeapState) {
        let (space, tracer) = (heap.space.borrow(), &mut self.tracer);
        let mut dirty = space.take_dirty_cards();
        if self.is_first_pause {
            // This collection has marked nothing yet.
            let is_minor = !tracer.is_full_collection();
            dirty.retain(|cards| is_minor && space.has_old_cells(cards));
        }
        let bytes: usize = dirty.iter().map(|cards| cards.bytes()).sum();
        if self.is_first_pause {
            self.dirty_bytes = bytes;
        } else if heap.pauses_at_every_poll() {
            self.hurried_attempts += 1;
            if self.hurried_attempts > MOST_HURRIED_ATTEMPTS {
                tracer.effort.grant(2 * bytes / UNIT_BYTES);
            }
        }
        tracer.cards = dirty;
    }

    fn trace_doubtful(&mut self, heap: &HeapState) {
        let (space, mut cards) = (heap.space.borrow(), std::mem::take(&mut self.doubtful));
        for SuspendedArgument { coroutine, cell } in self.doubtful_arguments.drain(..) {
            if !self.tracer.is_marked_cell(cell) {
                cards.insert(&space, coroutine, coroutine);
            }
        }
        (cards.into_blocks()).for_each(|cards| space.trace_cards(cards, &mut self.tracer));
    }

    fn trace_roots(&mut self, heap: &HeapState) {
        let tracer = &mut self.tracer;
        tracer.trace_unbarriered();
        heap.roots.trace(tracer);
        heap.finalizers.trace_waiting(self.has_resurrected, tracer);
        tracer.leave_cell();
        heap.loans.trace(tracer);
        let scanned_before = tracer.scanned_bytes - self.active_stack_bytes;
        tracer.scanned_bytes = scanned_before;
        heap.trace_active_stacks(tracer);
        self.active_stack_bytes = tracer.scanned_bytes - scanned_before;
    }

    /// Clears weak references, and keeps the values whose finalisers have to run. Returns false if
    /// the effort was spent on marking what those values refer to.
    fn deal_with_dead(&mut self, heap: &HeapState, findings: &mut Findings) -> bool {
        let tracer = &mut self.tracer;
        let seen = clear_weak(tracer, 0, |weak, tracer| weak.clear_values(tracer));
        if !std::mem::replace(&mut self.has_resurrected, true) {
            findings.deaths = heap.finalizers.resurrect(findings.major, tracer);
            // The program must not run while it could still find a dead key in a weak table: what
            // that key refers to may be about to be finalised.
            if findings.deaths > 0 && !tracer.has_observable_weak() && !tracer.drain() {
                return false;
            }
        }
        tracer.drain_fully();
        tracer.clear_arguments();
        tracer.drain_fully();
        clear_weak(tracer, seen, |weak, tracer| weak.clear_values(tracer));
        tracer.drain_fully();
        findings.deaths += clear_weak(tracer, 0, |weak, tracer| weak.clear_keys(tracer));
        tracer.found_dead |= heap.finalizers.make_resurrected_due();
        true
    }
}

/// Calls `clear` for the weak containers from the `first`, and returns how many there are.
fn clear_weak(
    tracer: &mut Tracer,
    first: usize,
    clear: impl Fn(&dyn WeakContainer, &mut Tracer),
) -> usize {
    let count = tracer.weak.len();
    for index in first..count {
        // SAFETY: it was found in this pause. By the contract of `Trace` it is part of a live value,
        // and nothing has run that could move it.
        clear(unsafe { &*tracer.weak[index].container }, tracer);
    }
    tracer.effort.spend(count - first);
    count
}
