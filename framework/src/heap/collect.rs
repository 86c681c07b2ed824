//! A collection, from marking to giving memory back, and the pauses that it is divided into.
//!
//! Marks are sticky: a marked cell is old, and a minor collection traces only from the roots and the
//! dirty cards to cells that are not. A major collection marks in the spare bitmap, which takes the
//! place of the other when marking ends.
//!
//! Both sorts stop when the pause's [`Effort`] is spent, and go on in a later pause. Most need only
//! one. The program runs and allocates in between, but no other collection begins.

use super::effort::Effort;
use super::marking::Marking;
use super::policy::Pace;
use super::state::HeapState;
use super::sweep::Sweeping;
use crate::stack::{Finally, Held, without_region};
use std::any::Any;
use std::panic::resume_unwind;
use std::time::{Duration, Instant};

/// What a collection has found out, for the policy.
#[derive(Default)]
pub(super) struct Findings {
    pub major: bool,
    /// Whether marking took one pause, so that nothing which it has marked had become unreachable.
    pub is_exact: bool,
    /// Whether a weak reference was cleared or a finaliser became due.
    pub observable: bool,
    /// Whether a weak container was seen.
    pub any_weak: bool,
    /// How many weak references and finalisers had to be dealt with in one pause.
    pub deaths: usize,
    /// What tracing the stacks has cost, as a size of heap.
    pub scanned_bytes: usize,
    /// Roughly how much was traced that is not young: stacks, and a share of what lies under
    /// dirty cards, of which most is young.
    pub revisited_bytes: usize,
    /// What was in use when marking ended.
    pub used_bytes: usize,
    /// The length of all its pauses.
    pub time: Duration,
    pub pauses: usize,
    pub longest_pause: Duration,
}

enum Phase {
    Marking(Box<Marking>),
    Sweeping(Box<Sweeping>),
}

/// A collection that has begun and not ended.
pub(super) struct Collection {
    pub findings: Findings,
    pub pace: Pace,
    phase: Phase,
}

impl Collection {
    /// The units of marking that are known to be left, or `None` once marking has ended.
    pub fn backlog(&self) -> Option<usize> {
        match &self.phase {
            Phase::Marking(marking) => Some(marking.backlog()),
            Phase::Sweeping(_) => None,
        }
    }
}

/// One stop of the program.
pub(super) struct Pause {
    pub effort: Effort,
    /// Whether the guest could tell that it happened.
    pub observable: bool,
    /// A destructor's panic, which is held back until the heap is whole again.
    pub panic: Option<Box<dyn Any + Send>>,
}

impl Pause {
    pub fn new(effort: Effort) -> Pause {
        Pause {
            effort,
            observable: false,
            panic: None,
        }
    }

    /// Lifts the limit on its work.
    pub fn prolong(&mut self) {
        self.effort.grant(usize::MAX);
    }
}

impl HeapState {
    pub fn collect(&self) {
        self.stop_program(Effort::UNLIMITED, |pause| self.collect_at_once(true, pause));
    }

    pub fn collect_young(&self) {
        self.stop_program(Effort::UNLIMITED, |pause| {
            self.collect_at_once(false, pause)
        });
    }

    /// Does about so many units of work on the collection in progress, or else on a new one of the
    /// given sort. Returns whether that has ended. It is for tests, which need an exact schedule.
    #[doc(hidden)]
    pub fn collect_in_part(&self, major: bool, units: usize) -> bool {
        self.stop_program(Effort::of(units), |pause| {
            if self.collection_in_progress().is_none() {
                self.begin_collection(major);
            }
            self.continue_collection(pause)
        })
    }

    /// Whether the engine was built to collect very often, and to check what a language promises.
    #[inline]
    pub(crate) fn is_under_stress(&self) -> bool {
        self.is_stressed()
    }

    /// If a collection has begun and not ended, whether it is a major one.
    pub(super) fn collection_in_progress(&self) -> Option<bool> {
        let collection = self.collection.borrow();
        collection.as_ref().map(|it| it.findings.major)
    }

    /// Runs `work` as one pause.
    #[inline(never)]
    pub(super) fn stop_program<R>(&self, effort: Effort, work: impl FnOnce(&mut Pause) -> R) -> R {
        assert!(
            self.is_current(),
            "a heap collects only while it is entered"
        );
        assert!(!self.policy.collecting.replace(true), "a destructor polled");
        let _done = Finally(|| self.policy.collecting.set(false));
        // The clock is read out of the collector's sight. Its nanoseconds fill half a word, and with
        // a stale pointer's other half they could keep any cell alive.
        without_region(Held::NOTHING, || self.timed_pause(effort, work))
    }

    #[inline(never)]
    fn timed_pause<R>(&self, effort: Effort, work: impl FnOnce(&mut Pause) -> R) -> R {
        let (mut pause, started) = (Pause::new(effort), Instant::now());
        self.note_peak();
        let result = self.opened(|| work(&mut pause));
        self.count_pause(started.elapsed(), pause.effort.done);
        if self.has_due_finalizers() || self.limit_exceeded() {
            self.request_poll();
        }
        match pause.panic {
            Some(panic) => resume_unwind(panic),
            None => result,
        }
    }

    /// Runs a whole collection, after the rest of any that is in progress.
    pub(super) fn collect_at_once(&self, major: bool, pause: &mut Pause) {
        pause.prolong();
        self.continue_collection(pause);
        self.begin_collection(major);
        self.continue_collection(pause);
    }

    pub(super) fn begin_collection(&self, major: bool) {
        let collection = Collection {
            findings: Findings {
                major,
                ..Findings::default()
            },
            pace: self.first_pace(major),
            phase: Phase::Marking(Box::new(Marking::new(self, major))),
        };
        let earlier = self.collection.replace(Some(collection));
        assert!(earlier.is_none(), "one collection runs at a time");
    }

    /// Works on the collection in progress, if there is one. Returns whether there is none now.
    #[inline(never)]
    pub(super) fn continue_collection(&self, pause: &mut Pause) -> bool {
        let Some(mut collection) = self.collection.take() else {
            return true;
        };
        let (started, done_before) = (Instant::now(), pause.effort.done);
        let findings = &mut collection.findings;
        findings.pauses += 1;
        if let Phase::Marking(marking) = &mut collection.phase
            && marking.advance(self, findings, pause)
        {
            collection.phase = Phase::Sweeping(Box::new(self.begin_sweeping(findings)));
        }
        let has_ended = match &mut collection.phase {
            Phase::Marking(_) => false,
            Phase::Sweeping(sweeping) => self.sweep(sweeping, findings, pause),
        };
        let time = started.elapsed();
        findings.time += time;
        findings.longest_pause = findings.longest_pause.max(time);
        if has_ended {
            self.account_for_collection(findings);
        } else {
            self.plan_next_pause(&mut collection, pause.effort.done - done_before, time);
            self.collection.replace(Some(collection));
        }
        has_ended
    }
}
