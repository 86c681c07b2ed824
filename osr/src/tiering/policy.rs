//! When to compile.
//!
//! Compiling a node costs about as much as interpreting it a few thousand times, whatever the size
//! of its tree. So a unit is compiled after at least that many runs, and after more while the
//! compiler is busy. Each discarded compilation lengthens the next wait.

use super::load::Load;
use crate::Jit;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// Calls and iterations that make a function hot.
const THRESHOLD: u32 = 2000;
/// With `--stress=compile`: enough for nodes to have specialised once.
const STRESS_THRESHOLD: u32 = 2;
/// How many discarded compilations leave a unit to the interpreter for good.
pub(crate) const MAX_ATTEMPTS: u32 = 32;

/// All counts are of interpreted calls and iterations.
pub(crate) struct Policy {
    pub(crate) function_threshold: u32,
    /// More than a function's, so that short loops are compiled with the function that holds them.
    pub(crate) loop_threshold: u32,
    /// How often a unit looks for its code while the compiler thread has it.
    pub(crate) polling_step: u32,
    /// `None` where runs must repeat exactly, or the user has chosen the threshold.
    load: Option<Load>,
}

impl Policy {
    pub(crate) fn new(options: &Jit) -> Policy {
        let usual = match options.stress_compilation {
            true => STRESS_THRESHOLD,
            false => THRESHOLD,
        };
        let threshold = options.threshold.unwrap_or(usual);
        let adapts = options.threshold.is_none() && !options.is_synchronous();
        Policy {
            function_threshold: threshold,
            loop_threshold: threshold.saturating_mul(2),
            polling_step: (threshold / 16).max(1),
            load: adapts.then(|| Load::new(Instant::now())),
        }
    }

    /// A unit's countdown has expired. Gives a new one if it is not yet hot enough, and adds that to
    /// the runs that it has `waited` beyond its threshold.
    pub(crate) fn delay(&self, waited: &Cell<u32>, is_loop: bool) -> Option<u32> {
        let threshold = match is_loop {
            true => self.loop_threshold,
            false => self.function_threshold,
        };
        let required = threshold as f32 * self.load.as_ref()?.factor(Instant::now());
        let runs = threshold + waited.get();
        let delay = (runs / 2).max(threshold);
        (required >= (runs + delay / 2) as f32).then(|| {
            waited.update(|waited| waited + delay);
            delay
        })
    }

    /// Counts time that compiling has cost the guest.
    pub(crate) fn charge(&self, time: Duration) {
        if let Some(load) = &self.load {
            load.add(time);
        }
    }

    /// How long to interpret after a unit's code has been discarded for the `attempts`th time.
    pub(crate) fn backoff(&self, attempts: u32) -> u32 {
        let first = f64::from(self.function_threshold / 2).max(2.0);
        (first * 1.4_f64.powi(attempts.saturating_sub(1) as i32).min(2000.0)) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_grows_and_is_bounded() {
        let policy = Policy::new(&Jit::new());
        let waits: Vec<u32> = (1..=MAX_ATTEMPTS).map(|n| policy.backoff(n)).collect();
        assert!(waits.is_sorted());
        assert_eq!((waits[0], waits[waits.len() - 1]), (1000, 2_000_000));
        assert_eq!(
            Policy::new(&Jit::new().threshold(u32::MAX)).backoff(9),
            u32::MAX
        );
    }
}
