//! A collection, from roots to sweeping.
//!
//! Marks are sticky: a marked cell is old, and a minor collection traces only from the roots and the
//! dirty cards to cells that are not. A major collection first clears the marks.
#![allow(unsafe_code)]

use super::tracer::Purpose;
use super::{HeapState, Tracer, WeakContainer};
use crate::stack::{Finally, Held, without_region};
use std::panic::resume_unwind;
use std::time::Instant;

/// What marking found, for the policy.
pub(super) struct Findings {
    /// Whether a weak reference was cleared or a finaliser became due.
    pub observable: bool,
    /// Whether a weak container was seen.
    pub any_weak: bool,
    /// What tracing the stacks has cost, as a size of heap.
    pub scanned_bytes: usize,
    /// Roughly how much was traced that is not young: stacks, and a share of what lies under
    /// dirty cards, of which most is young.
    pub revisited_bytes: usize,
}

impl HeapState {
    pub fn collect(&self) {
        self.run_collection(true);
    }

    pub fn collect_young(&self) {
        self.run_collection(false);
    }

    /// Returns whether the guest could tell that it happened.
    #[inline(never)]
    pub(super) fn run_collection(&self, major: bool) -> bool {
        assert!(
            self.is_current(),
            "a heap collects only while it is entered"
        );
        assert!(!self.policy.collecting.replace(true), "a destructor polled");
        let _done = Finally(|| self.policy.collecting.set(false));
        let outcome = without_region(Held::NOTHING, || self.opened(|| self.mark_and_sweep(major)));
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Whether the engine was built to collect very often, and to check what a language promises.
    pub(crate) fn is_under_stress(&self) -> bool {
        self.is_stressed()
    }

    /// A destructor's panic is held back until the heap is whole again.
    #[inline(never)]
    fn mark_and_sweep(&self, major: bool) -> std::thread::Result<bool> {
        let (started, before) = (Instant::now(), self.used_bytes());
        let findings = self.mark(major);
        if let Some(compiler) = crate::compilation::hook::compiler() {
            compiler.after_marking();
        }
        let marks = self.space.borrow().marks;
        let is_marked = |cell| marks.get(cell);
        self.stacks.unwind_coroutines(major, is_marked);

        let dropped = self.run_destructors(major, is_marked);
        self.sweep();
        self.account_for_collection(major, &findings, started, before);
        dropped.map(|()| findings.observable)
    }

    fn mark(&self, major: bool) -> Findings {
        let purpose = if major {
            Purpose::Major
        } else {
            Purpose::Minor
        };
        if major {
            self.space.borrow_mut().forget_marks();
        }
        let mut tracer = Tracer::new(self, purpose, self.worklists.take());
        tracer.trace_unbarriered();
        let dirty_bytes = self.trace_dirty_cards(major, &mut tracer);
        self.roots.trace(&mut tracer);
        self.finalizers.trace_due(&mut tracer);
        tracer.drain();
        tracer.leave_cell();
        self.trace_active_stacks(&mut tracer);
        tracer.drain();

        let seen = clear_weak(&mut tracer, 0, |weak, tracer| weak.clear_values(tracer));
        let resurrected = self.finalizers.resurrect(major, &mut tracer);
        tracer.drain();
        tracer.clear_arguments();
        tracer.drain();
        clear_weak(&mut tracer, seen, |weak, tracer| weak.clear_values(tracer));
        clear_weak(&mut tracer, 0, |weak, tracer| weak.clear_keys(tracer));

        let findings = Findings {
            observable: resurrected || tracer.found_dead,
            // SAFETY: as in `clear_weak`.
            any_weak: tracer
                .weak
                .iter()
                .any(|&weak| unsafe { &*weak }.is_observable()),
            scanned_bytes: tracer.scanned_bytes,
            revisited_bytes: tracer.scanned_bytes + dirty_bytes / 4,
        };
        self.worklists.set(tracer.finish());
        findings
    }

    /// Returns how many bytes of old blocks were dirty.
    fn trace_dirty_cards(&self, major: bool, tracer: &mut Tracer) -> usize {
        let space = self.space.borrow();
        let blocks = space.dirty_blocks();
        let trace = |&block: &usize| space.trace_dirty_cards(block, tracer);
        let dirty_bytes = if major {
            0
        } else {
            blocks.iter().map(trace).sum()
        };
        space.clean_cards(&blocks);
        dirty_bytes
    }
}

/// Calls `clear` for the weak containers from the `first`, and returns how many there are.
fn clear_weak(
    tracer: &mut Tracer,
    first: usize,
    clear: fn(&dyn WeakContainer, &mut Tracer),
) -> usize {
    let count = tracer.weak.len();
    for index in first..count {
        // SAFETY: by the contract of `Trace` it is part of a live value, and nothing has run that
        // could move it.
        clear(unsafe { &*tracer.weak[index] }, tracer);
    }
    count
}
