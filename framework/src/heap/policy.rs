//! When to collect, and how much memory is in use.
//!
//! Each major collection gives the heap room to grow. Minor collections come as that fills, and the
//! next major one when old data is about to take three quarters of it. The nursery is only as large
//! as the work of a minor collection calls for, so that short-lived values stay in the cache.

use super::collect::Findings;
use super::limit::Limit;
use super::{HeapOptions, HeapState};
use crate::alarm::Alarm;
use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

const MEBIBYTE: usize = 1 << 20;
const SMALLEST_NURSERY: usize = MEBIBYTE;
const LARGEST_NURSERY: usize = 64 * MEBIBYTE;
/// The nursery is this many times what the last minor collection had to trace.
const NURSERY_PER_WORK: usize = 24;
/// The most growth that is added for a program whose old data keeps dying.
const LARGEST_TURNOVER: usize = 64 * MEBIBYTE;
/// The heap may grow by at least this between major collections.
const SMALLEST_GROWTH: usize = 6 * MEBIBYTE;

const SHORTEST_ALARM: Duration = Duration::from_millis(10);
const LONGEST_ALARM: Duration = Duration::from_secs(1);
/// Forced collections are this many times their own duration apart, or more.
const ALARM_SPACING: u32 = 50;

/// In stress mode, one collection in this many is major, and follows a check of the heap.
const STRESS_PERIOD: u64 = 8;

/// Counts of what the collector has done.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct HeapStatistics {
    /// Collections of both sorts.
    pub collections: u64,
    /// Full collections.
    pub major_collections: u64,
    /// The time spent in them all.
    pub time: Duration,
    /// The longest of them.
    pub longest_pause: Duration,
    /// The size of all cells ever allocated.
    pub allocated_bytes: u64,
    /// The most bytes that were in use at once.
    pub peak_bytes: usize,
}

pub(super) struct Policy {
    stress: bool,
    running: Cell<bool>,
    pub collecting: Cell<bool>,
    /// Bytes of runs and large cells handed out since the last collection.
    young_bytes: Cell<usize>,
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
    /// What was in use after the last collection.
    survivors: Cell<usize>,
    /// How much of that was external.
    external_survivors: Cell<usize>,
    /// What was allocated between the last major collection and the last minor one.
    since_major: Cell<usize>,
    /// The share of what was young that the last collection kept.
    survival: Cell<f32>,
    alarm_delay: Cell<Duration>,
    major_pause: Cell<Duration>,
    statistics: Cell<HeapStatistics>,
}

impl Policy {
    fn next_alarm(&self) -> Duration {
        self.alarm_delay
            .get()
            .max(self.major_pause.get() * ALARM_SPACING)
    }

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
            survivors: Cell::new(0),
            external_survivors: Cell::new(0),
            since_major: Cell::new(0),
            survival: Cell::new(0.0),
            alarm_delay: Cell::new(SHORTEST_ALARM),
            major_pause: Cell::default(),
            statistics: Cell::default(),
        }
    }
}

impl HeapState {
    pub fn used_bytes(&self) -> usize {
        self.space.borrow().old_bytes + self.policy.external_bytes.get() + self.young_bytes()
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

    pub fn step(&self, bytes: usize) -> bool {
        let policy = &self.policy;
        policy.spent.set(policy.spent.get().saturating_add(bytes));
        let is_spent = policy.spent.get() >= policy.budget.get();
        if is_spent {
            self.collect();
        }
        is_spent
    }

    pub fn expect_weak_references(&self) {
        self.policy.alarm_delay.set(SHORTEST_ALARM);
        if !self.is_alarm_set(Alarm::Collection) && self.is_current() {
            self.set_alarm(Alarm::Collection, self.policy.next_alarm());
        }
    }

    pub fn statistics(&self) -> HeapStatistics {
        let mut statistics = self.policy.statistics.get();
        statistics.allocated_bytes += self.young_bytes() as u64;
        statistics.peak_bytes = statistics.peak_bytes.max(self.used_bytes());
        statistics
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
        if !self.is_collection_due() {
            return false;
        }
        let policy = &self.policy;
        let stressed = policy.stress
            && policy.statistics.get().collections % STRESS_PERIOD == STRESS_PERIOD - 1;
        let young_bytes = self.used_bytes().saturating_sub(policy.survivors.get());
        let promoted = (young_bytes as f32 * policy.survival.get()) as usize;
        let old_bytes = policy.survivors.get() + promoted;
        let forced = self.has_rung(Alarm::Collection);
        if !stressed && (forced || old_bytes > policy.major_threshold.get()) {
            return self.run_collection(true);
        }
        let mut observable = self.run_collection(false);
        if stressed && let Err(fault) = self.check_marked_cells() {
            panic!("{fault}");
        }
        // Large cells and external bytes can take the heap far past its threshold in one step.
        let ceiling = policy.ceiling.get() + SMALLEST_GROWTH / 2;
        // A program takes a finaliser's call as a sign that all that was dead has gone. That holds
        // as often as allocation pays for it.
        let is_watched = self.has_due_finalizers() && policy.since_major.get() >= self.used_bytes();
        if stressed || is_watched || self.used_bytes() > ceiling || self.is_overfull() {
            observable |= self.run_collection(true);
        }
        observable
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

    /// Sets the budgets for the next collection, once the last has swept.
    pub(super) fn account_for_collection(
        &self,
        major: bool,
        findings: &Findings,
        started: Instant,
        before: usize,
    ) {
        let policy = &self.policy;
        let allocated = policy.young_bytes.take();
        let live = self.used_bytes();
        let earlier = policy.survivors.replace(live);
        let external = policy.external_bytes.get();
        let earlier_external = policy.external_survivors.replace(external);
        let young = before.saturating_sub(earlier).max(1);
        let survival = live.saturating_sub(earlier) as f32 / young as f32;
        policy.survival.set(survival.min(1.0));
        self.limit.forget_mappable();
        if major {
            policy.since_major.set(0);
            self.plan_growth(live, earlier, findings.scanned_bytes);
            self.judge_survivors();
        } else {
            policy.since_major.update(|bytes| bytes + allocated);
            let promoted = (live - external).saturating_sub(earlier - earlier_external);
            let work = promoted + findings.revisited_bytes;
            let wanted = work.saturating_mul(NURSERY_PER_WORK).max(live / 8);
            let wanted = wanted.clamp(SMALLEST_NURSERY, LARGEST_NURSERY);
            // One collection says little: the first finds all that start-up has made.
            (policy.wanted_nursery).update(|before| wanted.clamp(before / 4 * 3, before * 2));
        }
        let room = policy.ceiling.get().saturating_sub(live);
        let nursery = policy.wanted_nursery.get().min(room.max(SMALLEST_NURSERY));
        let nursery = nursery
            .max(findings.scanned_bytes)
            .min(self.limit.largest_nursery());
        policy.spent.set(0);
        policy.budget.set(if policy.stress {
            // Ever sparser, so that long programs end.
            let work = (live / 16 + findings.scanned_bytes) / 4096;
            1 + work + policy.statistics.get().collections as usize / 32
        } else {
            nursery
        });
        let pause = started.elapsed();
        if major {
            policy.major_pause.set(pause);
        }
        self.plan_forced_collection(major, findings);
        if self.has_due_finalizers() || self.limit_exceeded() {
            self.request_poll();
        }

        policy.statistics.update(|mut statistics| {
            statistics.collections += 1;
            statistics.major_collections += u64::from(major);
            statistics.time += pause;
            statistics.longest_pause = statistics.longest_pause.max(pause);
            statistics.allocated_bytes += allocated as u64;
            statistics.peak_bytes = statistics.peak_bytes.max(before);
            statistics
        });
        let sort = if major { "major" } else { "minor" };
        let (before, live) = (before / 1024, live / 1024);
        log::info!(target: "gc", "{sort} collection: {before} KiB -> {live} KiB in {pause:.2?}");
    }

    /// Decides how far the heap may grow from `live`, which a major collection has left of `old`
    /// data and some young. Tracing the stacks has cost as much as `scanned` bytes of heap would.
    fn plan_growth(&self, live: usize, old: usize, scanned: usize) {
        let policy = &self.policy;
        let mut space = self.space.borrow_mut();
        // Large cells and external bytes are quick to trace, and each dead one holds much.
        let traced = live - (space.large_bytes + policy.external_bytes.get()) / 2;
        // Such a program would otherwise have its survivors traced again every few collections.
        let has_turnover = old.saturating_sub(live) > live / 4;
        let turnover = usize::from(has_turnover) * traced.min(LARGEST_TURNOVER);
        let growth = (traced + turnover + scanned).max(SMALLEST_GROWTH);
        policy.ceiling.set(live + growth);
        policy.major_threshold.set(live + growth / 4 * 3);
        space.release_free_blocks(growth.min(self.limit.bytes.saturating_sub(live) / 2));
        self.stacks.release_idle_memory();
    }

    /// Forced collections come ever more seldom while they find nothing that a program could see.
    fn plan_forced_collection(&self, major: bool, findings: &Findings) {
        let policy = &self.policy;
        if !major {
            if findings.any_weak && !self.is_alarm_set(Alarm::Collection) {
                self.set_alarm(Alarm::Collection, self.policy.next_alarm());
            }
        } else if findings.any_weak || findings.observable || self.finalizers.any_registered() {
            policy
                .alarm_delay
                .update(|delay| match findings.observable {
                    true => SHORTEST_ALARM,
                    false => (delay * 2).min(LONGEST_ALARM),
                });
            self.set_alarm(Alarm::Collection, policy.next_alarm());
        } else {
            self.cancel_alarm(Alarm::Collection);
        }
    }
}

/// Memory outside the heap that a value owns, such as a big integer's digits or a buffer. Keep this
/// in that value: until it is dropped, the bytes count towards collections and the heap limit.
#[derive(Debug)]
pub struct ExternalBytes {
    bytes: Cell<usize>,
    total: Rc<Cell<usize>>,
}

impl ExternalBytes {
    /// Counts `bytes` against the running engine's heap.
    pub fn new(bytes: usize) -> ExternalBytes {
        let total = HeapState::current().policy.external_bytes.clone();
        let external = ExternalBytes {
            bytes: Cell::new(0),
            total,
        };
        external.set(bytes);
        external
    }

    /// Changes the count.
    #[inline]
    pub fn set(&self, bytes: usize) {
        let before = self.bytes.replace(bytes);
        self.total.update(|total| total - before + bytes);
        if bytes > before
            && let Some(heap) = HeapState::try_current()
        {
            heap.spend(bytes - before);
        }
    }
}

impl Drop for ExternalBytes {
    fn drop(&mut self) {
        self.set(0);
    }
}
