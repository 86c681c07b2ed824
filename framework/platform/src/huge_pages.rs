//! Taking huge pages only while they are cheap.
//!
//! A huge page usually costs an eighth as much to get as the small pages that it stands for. But in a
//! virtual machine that gives free memory back to its host, one that the host has to supply again costs
//! eight times as much. So the first page of each mapping is timed.

use crate::memory::{Region, page_bytes};
use std::time::{Duration, Instant};

/// About what the small pages of one huge page cost.
const WORTHWHILE_TIME: Duration = Duration::from_micros(600);

/// After a slow page so many mappings get small ones. That doubles with each slow page in a row.
const FIRST_WAIT: u32 = 4;
const LONGEST_WAIT: u32 = 64;

/// What huge pages have cost one heap lately.
#[derive(Default)]
pub struct HugePages {
    /// How many more mappings get small pages.
    waiting: u32,
    last_wait: u32,
}

impl HugePages {
    /// Has a fresh, aligned mapping take huge pages, unless they are slow at present. Its start is
    /// about to be written in any case.
    pub fn offer_to(&mut self, region: &Region) {
        if !self.is_due() {
            return;
        }
        let started = Instant::now();
        region.prefer_huge_pages();
        region.populate(region.start()..region.start() + page_bytes());
        if !self.judge(started.elapsed()) {
            region.prefer_small_pages();
        }
    }

    /// Counts a mapping, and returns whether it should try a huge page.
    fn is_due(&mut self) -> bool {
        let is_due = self.waiting == 0;
        self.waiting = self.waiting.saturating_sub(1);
        is_due
    }

    /// Notes what a huge page has cost, and returns whether it was worth that.
    fn judge(&mut self, time: Duration) -> bool {
        let is_cheap = time < WORTHWHILE_TIME;
        self.last_wait = match is_cheap {
            true => 0,
            false => (2 * self.last_wait).clamp(FIRST_WAIT, LONGEST_WAIT),
        };
        self.waiting = self.last_wait;
        is_cheap
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_pages_are_tried_ever_less_often_until_one_is_cheap() {
        let mut pages = HugePages::default();
        let mut wait_after = |micros| {
            pages.judge(Duration::from_micros(micros));
            (0..).take_while(|_| !pages.is_due()).count()
        };
        let waits = [70, 4000, 4000, 4000, 70, 4000].map(&mut wait_after);
        assert_eq!(waits, [0, 4, 8, 16, 0, 4]);
    }
}
