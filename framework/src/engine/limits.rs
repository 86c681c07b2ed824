//! Whether a run has reached one of its limits, and what happens when it has.

use super::context::Context;
use super::terminate;
use crate::guest::error::Termination;
use crate::guest::value::Unwind;
use crate::heap::Shortage;
use crate::heap::alarm::Alarm;
use std::time::Duration;

/// A time limit is overrun by at most this part of itself, and by at most [`LONGEST_UNTIMED`]. A
/// busy engine sets an alarm that often, which takes some microseconds.
const UNTIMED_SHARE: u32 = 32;
const LONGEST_UNTIMED: Duration = Duration::from_millis(5);

impl Context {
    /// Makes sure that an alarm will ring soon, from which the time of the run that begins now is
    /// counted. Many short runs share one, so most of them neither read the time nor take a lock.
    /// The run has `spent` so much of its time already.
    #[inline(always)]
    pub(super) fn start_timing(&self, spent: Duration) {
        let Some(limit) = self.max_time else { return };
        self.time_spent.set(spent);
        let heap = &self.heap;
        if !heap.is_alarm_set(Alarm::RunStart) || heap.has_rung(Alarm::RunStart) {
            self.set_start_alarm(limit);
        }
        if !spent.is_zero() && spent >= limit {
            let Unwind = terminate(Termination::TimeLimit);
        }
    }

    #[cold]
    fn set_start_alarm(&self, limit: Duration) {
        let delay = LONGEST_UNTIMED.min(limit / UNTIMED_SHARE);
        self.heap.set_alarm(Alarm::RunStart, delay);
    }

    /// A poll's part: sets the time limit of a run that has lasted until that alarm.
    #[inline]
    pub(super) fn time_long_run(&self) {
        if self.heap.has_rung(Alarm::RunStart)
            && self.is_running.get()
            && let Some(limit) = self.max_time
        {
            let left = limit.saturating_sub(self.time_spent.get());
            (self.heap).follow_alarm(Alarm::RunStart, Alarm::TimeLimit, left);
        }
    }

    /// Whether [`check_limits`](crate::check_limits) has anything to answer.
    pub(crate) fn is_asked_to_stop(&self) -> bool {
        self.termination.get().is_some()
            || self.heap.limit_exceeded()
            || self.heap.has_rung(Alarm::TimeLimit)
            || self.interrupts.is_interrupted()
    }

    pub(super) fn check_limits(&self) -> Result<(), Unwind> {
        if self.termination.get().is_some() {
            Err(Unwind)
        } else if self.heap.take_limit_exceeded() {
            Err(terminate(Termination::HeapLimit))
        } else if self.heap.has_rung(Alarm::TimeLimit) {
            Err(terminate(Termination::TimeLimit))
        } else {
            Ok(())
        }
    }

    /// Fails if memory has run out. The language may walk the stack for its error, so this is no
    /// part of `check_limits`.
    #[inline]
    pub(super) fn check_memory(&self) -> Result<(), Unwind> {
        match self.heap.take_shortage() {
            None => Ok(()),
            Some(_) if self.heap.take_limit_exceeded() => Err(terminate(Termination::HeapLimit)),
            Some(Shortage::Catchable) => Err((self.instance().out_of_memory)()),
            Some(Shortage::Fatal) => Err(terminate(Termination::OutOfMemory)),
        }
    }
}
