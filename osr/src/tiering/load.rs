//! How much of a program's recent time has gone into compiling.
//!
//! One threshold cannot suit both a program with a few very hot loops, which wants them compiled at
//! once, and one with hundreds of warm functions, which would spend longer compiling than it saves.
//! So thresholds rise with the load. Very hot code passes any of them within milliseconds.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A program counts as having run this long when it starts, in seconds.
const HEAD_START: f32 = 0.06;
/// Time further back than this many seconds counts for little.
const MEMORY: f32 = 2.0;
const LARGEST_FACTOR: f32 = 128.0;

pub(crate) struct Load {
    /// Thresholds double with each such share of the time that is spent compiling.
    doubling_share: f32,
    updated: Cell<Instant>,
    /// Seconds, which fade.
    elapsed: Cell<f32>,
    compiling: Cell<f32>,
}

impl Load {
    pub(crate) fn new(now: Instant, doubling_share: f32) -> Load {
        Load {
            doubling_share,
            updated: Cell::new(now),
            elapsed: Cell::new(HEAD_START),
            compiling: Cell::new(0.0),
        }
    }

    pub(crate) fn add(&self, time: Duration) {
        self.compiling.update(|sum| sum + time.as_secs_f32());
    }

    /// Takes back time that has turned out to be well spent.
    pub(crate) fn subtract(&self, time: Duration) {
        (self.compiling).update(|sum| (sum - time.as_secs_f32()).max(0.0));
    }

    /// What thresholds are multiplied by.
    pub(crate) fn factor(&self, now: Instant) -> f32 {
        let passed = (now - self.updated.replace(now)).as_secs_f32();
        let kept = (-passed / MEMORY).exp();
        self.elapsed.update(|sum| sum * kept + passed.min(MEMORY));
        self.compiling.update(|sum| sum * kept);
        let share = self.compiling.get() / self.elapsed.get();
        (share / self.doubling_share).exp2().min(LARGEST_FACTOR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compiling_raises_thresholds_until_it_is_long_past() {
        let start = Instant::now();
        let after = |milliseconds| start + Duration::from_millis(milliseconds);
        let load = Load::new(start, 0.06);
        assert_eq!(load.factor(after(10)), 1.0);
        load.add(Duration::from_millis(30));
        let busy = load.factor(after(40));
        assert!((24.0..48.0).contains(&busy), "{busy}");
        load.add(Duration::from_secs(2));
        assert_eq!(load.factor(after(1040)), LARGEST_FACTOR);
        assert!(load.factor(after(30_000)) < 1.01);
    }
}
