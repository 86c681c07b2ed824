//! The memory of failed speculations, and the failures that the stress mode makes up.

use hashbrown::HashSet;
use perigord_pe::evaluator::Stress;
use std::cell::{Cell, RefCell};

/// The sites of speculations that are not made again.
///
/// A site is a hash, so nothing tells when its nodes die. Instead the oldest are forgotten once there
/// are very many, at the price of failing again.
#[derive(Default)]
pub(crate) struct Speculations {
    recent: HashSet<u64>,
    older: HashSet<u64>,
}

impl Speculations {
    const GENERATION: usize = 1 << 15;

    pub(crate) fn has_failed(&self, site: u64) -> bool {
        self.recent.contains(&site) || self.older.contains(&site)
    }

    pub(super) fn remember(&mut self, site: u64) {
        if self.recent.len() == Self::GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(site);
    }
}

/// Decides which of the guards planted by `--stress=deopt` fails next.
pub(crate) struct StressCountdown {
    /// Compiled code counts this down, so it must not move.
    remaining: Box<Cell<i64>>,
    failures: Cell<u64>,
    random: RefCell<fastrand::Rng>,
}

impl StressCountdown {
    pub(crate) fn new(seed: u64) -> StressCountdown {
        let countdown = StressCountdown {
            remaining: Box::default(),
            failures: Cell::new(0),
            random: fastrand::Rng::with_seed(seed).into(),
        };
        countdown.rewind();
        countdown
    }

    pub(crate) fn next_compilation(&self) -> Stress {
        Stress {
            seed: self.next_random(),
            countdown: self.remaining.as_ptr() as usize,
        }
    }

    /// Draws the distance to the next failure. Distances of every magnitude occur, and they grow as
    /// a run goes on, so that a long program fails thousands of guards and not billions.
    pub(super) fn rewind(&self) {
        let failures = self.failures.replace(self.failures.get() + 1);
        let magnitudes = (7 + failures / 256).min(40);
        let bound = 2 << (self.next_random() % magnitudes);
        self.remaining.set(1 + (self.next_random() % bound) as i64);
    }

    fn next_random(&self) -> u64 {
        self.random.borrow_mut().u64(..)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_oldest_failures_are_forgotten() {
        let mut speculations = Speculations::default();
        let generation = Speculations::GENERATION as u64;
        (0..=2 * generation).for_each(|site| speculations.remember(site));
        assert!(!speculations.has_failed(generation - 1));
        assert!((generation..=2 * generation).all(|site| speculations.has_failed(site)));
    }

    #[test]
    fn the_seed_decides_the_failures() {
        let distances = |seed| {
            let countdown = StressCountdown::new(seed);
            [(); 20].map(|()| {
                countdown.rewind();
                countdown.remaining.get()
            })
        };
        assert_eq!(distances(7), distances(7));
        assert_ne!(distances(7), distances(8));
        assert!(distances(7).iter().all(|distance| *distance > 0));
    }
}
