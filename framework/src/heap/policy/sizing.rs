//! How large the nursery is, and how far the heap may grow. Both are set after each collection.
//!
//! Each major collection gives the heap room to grow. Minor collections come as that fills, and the
//! next major one when old data is about to take three quarters of it. The nursery is only as large
//! as the work of a minor collection calls for, so that short-lived values stay in the cache.

use crate::heap::collect::Findings;
use crate::heap::state::HeapState;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

const MEBIBYTE: usize = 1 << 20;
pub(super) const SMALLEST_NURSERY: usize = MEBIBYTE;
/// Or a quarter of the live data, if that is more: stores all over a large heap dirty most of its cards.
const LARGEST_NURSERY: usize = 64 * MEBIBYTE;
/// The nursery is this many times what the last minor collection had to trace.
const NURSERY_PER_WORK: usize = 24;
/// The nursery shrinks if more weak entries and values with finalisers die in it than one for every so
/// many live bytes, within [`TOLERATED_DEATHS`]. A weak table grows with the nursery until its dead
/// entries are cleared, and one pause has to clear them all.
const LIVE_BYTES_PER_DEATH: usize = 512;
const TOLERATED_DEATHS: RangeInclusive<usize> = 12_000..=100_000;
/// The most growth that is added for a program whose old data keeps dying.
const LARGEST_TURNOVER: usize = 64 * MEBIBYTE;
/// The heap may grow by at least this between major collections.
pub(super) const SMALLEST_GROWTH: usize = 3 * MEBIBYTE;
/// A small heap gets twice that once collections have taken more than one part in so many of the time.
const TOLERATED_TIME_PARTS: u32 = 25;
/// Collections that have taken less than this in all are not worth more memory.
const NEGLIGIBLE_TIME: Duration = Duration::from_millis(4);

/// The room of a small heap. Most small programs spend little time on collection and so keep their
/// memory small, but one that makes much long-lived garbage runs a fifth faster with more.
pub(super) struct LeastGrowth {
    born: Instant,
}

impl LeastGrowth {
    pub fn new() -> LeastGrowth {
        LeastGrowth {
            born: Instant::now(),
        }
    }

    /// `time` is what all collections have taken.
    fn bytes(&self, time: Duration) -> usize {
        let is_busy = time > NEGLIGIBLE_TIME && time * TOLERATED_TIME_PARTS > self.born.elapsed();
        SMALLEST_GROWTH << usize::from(is_busy)
    }
}

impl HeapState {
    /// Sets the budgets for the next collection, once the last has swept.
    pub(in crate::heap) fn account_for_collection(&self, findings: &Findings) {
        let (policy, live) = (&self.policy, self.surviving_bytes());
        let earlier = policy.survivors.replace(live);
        let external = policy.external_bytes.get();
        let earlier_external = policy.external_survivors.replace(external);
        let young = findings.used_bytes.saturating_sub(earlier).max(1);
        let survival = live.saturating_sub(earlier) as f32 / young as f32;
        policy.survival.set(survival.min(1.0));
        self.limit.forget_mappable();
        if findings.major {
            policy.since_major.set(0);
            policy.young_steps.set(0);
            policy.was_major_exact.set(findings.is_exact);
            self.judge_survivors(findings.is_exact && self.young_bytes() == 0);
        } else {
            let promoted = (live - external).saturating_sub(earlier - earlier_external);
            let work = promoted + findings.revisited_bytes;
            let wanted = work.saturating_mul(NURSERY_PER_WORK).max(live / 8);
            let wanted = wanted.clamp(SMALLEST_NURSERY, LARGEST_NURSERY.max(live / 4));
            // The size changes gradually, because one collection can mislead: the first one
            // promotes everything that start-up has made.
            (policy.wanted_nursery).update(|before| wanted.clamp(before / 4 * 3, before * 2));
        }
        if findings.deaths > 0 && !findings.major {
            let (fewest, most) = TOLERATED_DEATHS.into_inner();
            let tolerated = (live / LIVE_BYTES_PER_DEATH).clamp(fewest, most);
            let fitting = (young * tolerated / findings.deaths).max(SMALLEST_NURSERY);
            (policy.wanted_nursery).update(|wanted| wanted.min(fitting));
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
        self.plan_forced_collection(findings);
        self.count_collection(findings);
    }

    /// Decides how far the heap may grow from what a major collection has left, once the blocks are
    /// sorted. Returns how much free memory is worth keeping for that.
    pub(in crate::heap) fn plan_growth(&self, findings: &Findings) -> usize {
        let (policy, live) = (&self.policy, self.surviving_bytes());
        let (old, scanned) = (policy.survivors.get(), findings.scanned_bytes);
        // Large cells and external bytes are quick to trace, and each dead one holds much.
        let quick = self.space.borrow().large_bytes + policy.external_bytes.get();
        let traced = live - quick.min(live) / 2;
        // Such a program would otherwise have its survivors traced again every few collections.
        let has_turnover = old.saturating_sub(live) > live / 4;
        let turnover = usize::from(has_turnover) * traced.min(LARGEST_TURNOVER);
        let least = policy.least_growth.bytes(policy.statistics.get().time);
        let growth = (traced + turnover + scanned).max(least);
        // A collection that begins in time need not be done in one pause at the heap's limit.
        let below_limit = self.limit.bytes.saturating_sub(live);
        let growth = growth.min(below_limit.max(least));
        policy.growth.set(growth);
        policy.ceiling.set(live + growth);
        policy.major_threshold.set(live + growth / 4 * 3);
        self.stacks.release_idle_memory();
        growth.min(below_limit / 2)
    }
}
