//! Whether a run has reached one of its limits, and what happens when it has.

use super::context::Context;
use super::terminate;
use crate::guest::error::Termination;
use crate::guest::value::Unwind;
use crate::heap::Shortage;
use crate::heap::alarm::Alarm;

impl Context {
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
    pub(super) fn check_memory(&self) -> Result<(), Unwind> {
        match self.heap.take_shortage() {
            None => Ok(()),
            Some(_) if self.heap.take_limit_exceeded() => Err(terminate(Termination::HeapLimit)),
            Some(Shortage::Catchable) => Err((self.instance().out_of_memory)()),
            Some(Shortage::Fatal) => Err(terminate(Termination::OutOfMemory)),
        }
    }
}
