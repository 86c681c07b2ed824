//! The two cheap ways into an engine, on which an embedding layer is built.
#![allow(unsafe_code)]

use super::Engine;
use crate::guest::error::Termination;
use crate::guest::language::Language;
use crate::guest::value::Unwind;
use std::time::Duration;

impl<L: Language> Engine<L> {
    /// Runs `body` with the engine's heap open, on the caller's stack. It may read, write and
    /// allocate. If that makes a collection due, [`Engine::is_poll_requested`] says so.
    ///
    /// # Safety
    /// `body` keeps the promise of [`Language`]. It runs no guest code and no code of a host's, and
    /// neither polls nor enters an engine. A `Gc` that it gives is rooted before the engine next runs.
    #[inline(always)]
    pub unsafe fn access<R>(&self, body: impl FnOnce() -> R) -> R {
        self.context.heap.as_current(body)
    }

    /// Whether a [`poll`](crate::poll) would have anything to do.
    #[inline(always)]
    pub fn is_poll_requested(&self) -> bool {
        self.context.heap.is_poll_requested()
    }

    /// Whether it has a [time limit](crate::EngineBuilder::max_time).
    pub fn is_timed(&self) -> bool {
        self.context.max_time.is_some()
    }

    /// Like [`Engine::enter`], for the language's own code, which runs unsealed and
    /// [unscanned](crate::stack::unscanned). If it fails, `fail` is to [`catch`](crate::catch) and
    /// describe the error. An outermost run counts `spent` towards the time limit.
    ///
    /// A coroutine from which this is called cannot be suspended until it returns. So a host's frames
    /// are always left in the order in which they were entered.
    ///
    /// # Safety
    /// Both closures keep the promises of [`unsealed`](crate::heap::unsealed) and of `unscanned`.
    #[inline(always)]
    pub unsafe fn serve<R, E: From<Termination>>(
        &self,
        spent: Duration,
        body: impl FnOnce() -> Result<R, Unwind>,
        fail: impl FnOnce() -> E,
    ) -> Result<R, E> {
        (self.context.heap).enter_for_host(move || self.run(spent, body, fail))
    }
}
