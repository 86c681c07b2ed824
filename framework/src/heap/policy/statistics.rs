//! What the collector reports of its work: counters, and a line of `--trace=gc` for each collection.

use crate::heap::collect::Findings;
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
    /// How often they have stopped the program. A long collection does so many times.
    pub pauses: u64,
    /// The longest of those stops.
    pub longest_pause: Duration,
    /// The most work that one has done, in units of about one small cell traced. It does not depend
    /// on the machine's load.
    pub most_work: usize,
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

    fn update_statistics(&self, change: impl FnOnce(&mut HeapStatistics)) {
        let mut statistics = self.policy.statistics.get();
        change(&mut statistics);
        self.policy.statistics.set(statistics);
    }

    pub(in crate::heap) fn note_peak(&self) {
        self.update_statistics(|it| it.peak_bytes = it.peak_bytes.max(self.used_bytes()));
    }

    pub(super) fn count_allocation(&self, bytes: usize) {
        self.update_statistics(|it| it.allocated_bytes += bytes as u64);
    }

    pub(in crate::heap) fn count_pause(&self, time: Duration, work: usize) {
        self.update_statistics(|statistics| {
            statistics.pauses += 1;
            statistics.time += time;
            statistics.longest_pause = statistics.longest_pause.max(time);
            statistics.most_work = statistics.most_work.max(work);
        });
    }

    pub(super) fn count_collection(&self, findings: &Findings) {
        self.update_statistics(|statistics| {
            statistics.collections += 1;
            statistics.major_collections += u64::from(findings.major);
        });
        let sort = if findings.major { "major" } else { "minor" };
        let (before, live) = (findings.used_bytes / 1024, self.surviving_bytes() / 1024);
        let (time, pauses, longest) = (findings.time, findings.pauses, findings.longest_pause);
        let sizes = format_args!("{sort} collection: {before} KiB -> {live} KiB");
        match pauses {
            1 => log::info!(target: "gc", "{sizes} in {time:.2?}"),
            _ => {
                log::info!(target: "gc", "{sizes} in {time:.2?} over {pauses} pauses of up to {longest:.2?}")
            }
        }
    }
}
