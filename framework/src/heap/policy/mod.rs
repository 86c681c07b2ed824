//! When to collect, and how much memory is in use.
//!
//! Allocation spends a budget. Once that is spent, the next poll collects, and [`sizing`] sets a new one.
//! While a collection is unfinished, the budget is what [`pacing`] allows until its next pause.

mod external;
mod forced;
mod pacing;
mod sizing;
mod statistics;

pub use external::ExternalBytes;
pub(super) use pacing::Pace;
pub use statistics::HeapStatistics;

use super::collect::Pause;
use super::limit::Limit;
use super::state::{HeapOptions, HeapState};
use crate::heap::alarm::Alarm;
use forced::ForcedCollections;
use sizing::{LeastGrowth, SMALLEST_GROWTH, SMALLEST_NURSERY};
use std::cell::Cell;
use std::rc::Rc;

pub(super) struct Policy {
    stress: bool,
    running: Cell<bool>,
    pub collecting: Cell<bool>,
    /// Bytes of runs and large cells handed out since marking last ended.
    young_bytes: Cell<usize>,
    /// The bytes that were young at that time, until their blocks have been sorted.
    condemned_bytes: Cell<usize>,
    /// What `ExternalBytes` stand for now.
    external_bytes: Rc<Cell<usize>>,
    /// What has been allocated towards the next collection: bytes, or in stress mode allocations.
    spent: Cell<usize>,
    budget: Cell<usize>,
    /// The nursery that recent collections call for, whether or not there is room for it.
    wanted_nursery: Cell<usize>,
    /// How much old data makes the next collection a major one.
    major_threshold: Cell<usize>,
    /// How large the heap may become until then.
    ceiling: Cell<usize>,
    /// The room that the last major collection gave it.
    growth: Cell<usize>,
    /// Whether it marked in one pause.
    was_major_exact: Cell<bool>,
    least_growth: LeastGrowth,
    /// How many young steps there have been since the last major collection.
    young_steps: Cell<usize>,
    /// What was in use after the last collection.
    survivors: Cell<usize>,
    /// How much of that was external.
    external_survivors: Cell<usize>,
    /// What was allocated between the last major collection and the last minor one.
    since_major: Cell<usize>,
    /// The share of what was young that the last collection kept.
    survival: Cell<f32>,
    forced: ForcedCollections,
    statistics: Cell<HeapStatistics>,
}

impl Policy {
    pub fn new(options: &HeapOptions, limit: &Limit) -> Policy {
        Policy {
            stress: options.stress,
            running: Cell::new(true),
            collecting: Cell::new(false),
            young_bytes: Cell::new(0),
            external_bytes: Rc::default(),
            spent: Cell::new(0),
            budget: Cell::new(if options.stress {
                1
            } else {
                SMALLEST_NURSERY.min(limit.largest_nursery())
            }),
            wanted_nursery: Cell::new(SMALLEST_NURSERY),
            major_threshold: Cell::new(SMALLEST_GROWTH / 4 * 3),
            ceiling: Cell::new(SMALLEST_GROWTH),
            growth: Cell::new(SMALLEST_GROWTH),
            was_major_exact: Cell::new(true),
            least_growth: LeastGrowth::new(),
            young_steps: Cell::new(0),
            condemned_bytes: Cell::new(0),
            survivors: Cell::new(0),
            external_survivors: Cell::new(0),
            since_major: Cell::new(0),
            survival: Cell::new(0.0),
            forced: ForcedCollections::new(),
            statistics: Cell::default(),
        }
    }
}

impl HeapState {
    pub fn used_bytes(&self) -> usize {
        self.surviving_bytes() + self.policy.condemned_bytes.get() + self.young_bytes()
    }

    fn surviving_bytes(&self) -> usize {
        self.space.borrow().old_bytes + self.policy.external_bytes.get()
    }

    /// Call this when marking ends, before the allocator's runs are taken from it.
    pub(super) fn close_nursery(&self) {
        let (policy, allocated) = (&self.policy, self.young_bytes());
        policy.young_bytes.set(0);
        policy.condemned_bytes.set(allocated);
        policy.since_major.update(|bytes| bytes + allocated);
        self.count_allocation(allocated);
    }

    /// Stops counting some of those bytes, which now count as old or have been freed.
    pub(super) fn settle_condemned_bytes(&self, bytes: usize) {
        (self.policy.condemned_bytes).update(|left| left.saturating_sub(bytes));
    }

    fn young_bytes(&self) -> usize {
        self.policy.young_bytes.get() - self.unused_run_bytes()
    }

    pub fn set_running(&self, running: bool) {
        self.policy.running.set(running);
        if self.is_collection_due() {
            self.request_poll();
        }
    }

    pub fn is_running(&self) -> bool {
        self.policy.running.get()
    }

    /// Whether [`HeapState::collect_if_due`] would collect.
    #[doc(hidden)]
    pub fn is_collection_due(&self) -> bool {
        let policy = &self.policy;
        let is_spent = policy.spent.get() >= policy.budget.get();
        let is_due = match policy.running.get() {
            true => is_spent || self.has_rung(Alarm::Collection),
            false => is_spent && self.is_overfull(),
        };
        is_due && !policy.collecting.get()
    }

    /// A poll's part in collection. Returns whether the guest could tell that one happened: a weak
    /// reference was cleared, or a finaliser became due.
    #[doc(hidden)]
    pub fn collect_if_due(&self) -> bool {
        self.is_collection_due()
            && self.stop_program(self.next_effort(), |pause| {
                self.collect_as_due(pause);
                pause.observable
            })
    }

    fn collect_as_due(&self, pause: &mut Pause) {
        let policy = &self.policy;
        let (major, is_new) = match self.collection_in_progress() {
            Some(major) => (major, false),
            None => (self.is_major_due(), true),
        };
        if is_new {
            self.begin_collection(major);
        }
        if !self.continue_collection(pause) || major && is_new {
            return;
        }
        if self.is_overfull() {
            // Only a collection in one pause tells exactly what is live.
            return self.collect_at_once(true, pause);
        }
        // Large cells and external bytes can take the heap far past its threshold in one step.
        let ceiling = policy.ceiling.get() + SMALLEST_GROWTH;
        // Programs take a finaliser's call as a sign that everything dead has gone, which only a
        // major collection ensures. To bound the cost, one runs for this reason only after a whole
        // heap's worth of allocation.
        let is_watched = self.has_due_finalizers() && policy.since_major.get() >= self.used_bytes();
        // Stress mode collects too often for that, and makes up for its divided collections instead.
        if policy.stress && !major && self.has_due_finalizers() && !policy.was_major_exact.get() {
            self.collect_at_once(true, pause);
        } else if !major && (is_watched || self.used_bytes() > ceiling) {
            self.begin_collection(true);
            self.continue_collection(pause);
        }
    }

    /// Whether the next collection should be a major one.
    fn is_major_due(&self) -> bool {
        let policy = &self.policy;
        let young_bytes = self.used_bytes().saturating_sub(policy.survivors.get());
        let promoted = (young_bytes as f32 * policy.survival.get()) as usize;
        policy.survivors.get() + promoted > policy.major_threshold.get()
            || self.has_rung(Alarm::Collection)
            || policy.stress && self.stress_schedule().divides == Some(true)
    }

    #[inline]
    pub(super) fn is_stressed(&self) -> bool {
        self.policy.stress
    }

    /// Counts a run or a large cell that has been handed out.
    #[inline]
    pub(super) fn charge(&self, bytes: usize) {
        self.policy.young_bytes.update(|young| young + bytes);
        self.spend(bytes);
    }

    /// Makes a collection due.
    pub(super) fn spend_budget(&self) {
        self.policy
            .spent
            .update(|it| it.max(self.policy.budget.get()));
        self.spend(0);
    }

    #[inline]
    fn spend(&self, bytes: usize) {
        let policy = &self.policy;
        let cost = if policy.stress {
            1 + bytes / 1024
        } else {
            bytes
        };
        policy.spent.set(policy.spent.get().saturating_add(cost));
        if policy.spent.get() >= policy.budget.get() && self.is_collection_due() {
            self.request_poll();
        }
    }
}
