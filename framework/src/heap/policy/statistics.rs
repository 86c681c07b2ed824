//! What the collector reports of its work: counters, and a line of `--trace=gc` for each collection.

use crate::heap::state::HeapState;
use std::time::Duration;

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

impl HeapState {
    pub fn statistics(&self) -> HeapStatistics {
        let mut statistics = self.policy.statistics.get();
        statistics.allocated_bytes += self.young_bytes() as u64;
        statistics.peak_bytes = statistics.peak_bytes.max(self.used_bytes());
        statistics
    }

    /// Counts a collection that began with `before` bytes in use, `allocated` of them since the
    /// previous collection.
    pub(super) fn count_collection(
        &self,
        major: bool,
        pause: Duration,
        before: usize,
        allocated: usize,
    ) {
        self.policy.statistics.update(|mut statistics| {
            statistics.collections += 1;
            statistics.major_collections += u64::from(major);
            statistics.time += pause;
            statistics.longest_pause = statistics.longest_pause.max(pause);
            statistics.allocated_bytes += allocated as u64;
            statistics.peak_bytes = statistics.peak_bytes.max(before);
            statistics
        });
        let sort = if major { "major" } else { "minor" };
        let (before, live) = (before / 1024, self.used_bytes() / 1024);
        log::info!(target: "gc", "{sort} collection: {before} KiB -> {live} KiB in {pause:.2?}");
    }
}
