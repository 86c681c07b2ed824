//! How much one pause may do.
//!
//! Work is counted in *units*. Tracing a small cell is one, and so is tracing [`UNIT_BYTES`] of an
//! array. A unit takes from 5 to 100 ns, depending on the cache, so a long pause also watches the clock.

use std::time::{Duration, Instant};

/// How many bytes of an array take about as long to trace as a small cell.
pub(super) const UNIT_BYTES: usize = 64;

/// How many units pass between two readings of the clock.
const CLOCK_PERIOD: usize = 2048;

#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// The units that have been spent.
    pub done: usize,
    /// The pause goes on at least until `done` has reached this.
    granted: usize,
    /// If there is one, the pause goes on until then.
    deadline: Option<Instant>,
}

impl Effort {
    pub const UNLIMITED: Effort = Effort::of(usize::MAX);

    pub const fn of(units: usize) -> Effort {
        Effort {
            done: 0,
            granted: units,
            deadline: None,
        }
    }

    /// At least `units`, and as many more as fit in `time`.
    pub fn timed(units: usize, time: Duration) -> Effort {
        Effort {
            deadline: Some(Instant::now() + time),
            ..Effort::of(units)
        }
    }

    #[inline(always)]
    pub fn spend(&mut self, units: usize) {
        self.done += units;
    }

    /// Lets the pause do `units` more than it could so far.
    pub fn grant(&mut self, units: usize) {
        self.granted = self.granted.saturating_add(units);
    }

    #[inline(always)]
    pub fn is_spent(&mut self) -> bool {
        self.done >= self.granted && self.is_out_of_time()
    }

    #[cold]
    fn is_out_of_time(&mut self) -> bool {
        self.deadline.take_if(|time| Instant::now() >= *time);
        if self.deadline.is_some() {
            self.granted = self.done + CLOCK_PERIOD;
        }
        self.deadline.is_none()
    }
}
