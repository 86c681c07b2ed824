//! How large the nursery is, and how far the heap may grow. Both are set after each collection.
//!
//! Each major collection gives the heap room to grow. Minor collections come as that fills, and the
//! next major one when old data is about to take three quarters of it. The nursery is only as large
//! as the work of a minor collection calls for, so that short-lived values stay in the cache.

use crate::heap::collect::Findings;
use crate::heap::state::HeapState;
use std::time::Instant;

const MEBIBYTE: usize = 1 << 20;
pub(super) const SMALLEST_NURSERY: usize = MEBIBYTE;
const LARGEST_NURSERY: usize = 64 * MEBIBYTE;
/// The nursery is this many times what the last minor collection had to trace.
const NURSERY_PER_WORK: usize = 24;
/// The most growth that is added for a program whose old data keeps dying.
const LARGEST_TURNOVER: usize = 64 * MEBIBYTE;
/// The heap may grow by at least this between major collections.
pub(super) const SMALLEST_GROWTH: usize = 6 * MEBIBYTE;

impl HeapState {
    /// Sets the budgets for the next collection, once the last has swept.
    pub(in crate::heap) fn account_for_collection(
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
            // The size changes gradually, because one collection can mislead: the first one
            // promotes everything that start-up has made.
            (policy.wanted_nursery).update(|before| wanted.clamp(before / 4 * 3, before * 2));
        }
        let room = policy.ceiling.get().saturating_sub(live);
        let nursery = policy.wanted_nursery.get().min(room.max(SMALLEST_NURSERY));
        let nursery = nursery
            .max(findings.scanned_bytes)
            .min(self.limit.largest_nursery());
        policy.spent.set(0);
        policy.budget.set(if policy.stress {
            // Collections grow further apart, so that long programs end.
            let work = (live / 16 + findings.scanned_bytes) / 4096;
            1 + work + policy.statistics.get().collections as usize / 32
        } else {
            nursery
        });
        let pause = started.elapsed();
        self.plan_forced_collection(major, findings, pause);
        if self.has_due_finalizers() || self.limit_exceeded() {
            self.request_poll();
        }
        self.count_collection(major, pause, before, allocated);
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
}
