//! The two ways from a host into its guest. An *access* stays on the host's stack, and runs no guest
//! code. A *run* switches to the engine's stack, and is held to the limits.
//!
//! Invariant: an access that may have allocated is followed by a poll if one is due. So a host that
//! never runs guest code still has its garbage collected, and its heap limited.
#![allow(unsafe_code)]

use crate::convert::{FromGuest, FromGuestMulti, IntoGuestMulti};
use crate::error::{Error, Result};
use crate::guest::Guest;
use crate::language::{Embed, Plain, nil};
use crate::pins::Mark;
use perigord::stack::scanned;
use perigord::{Termination, Unwind};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

/// The error of a run, in one word so that success is cheap to return.
pub(crate) struct Failure(Box<Error>);

impl From<Termination> for Failure {
    #[cold]
    fn from(termination: Termination) -> Failure {
        Failure(Box::new(termination.into()))
    }
}

impl From<Failure> for Error {
    #[cold]
    fn from(failure: Failure) -> Error {
        *failure.0
    }
}

/// For the part of an embedding API that is particular to one language.
impl<L: Embed> Guest<L> {
    /// Runs `body` with the heap open, on the caller's stack.
    ///
    /// # Safety
    /// As for [`Engine::access`](perigord::Engine::access).
    #[inline(always)]
    pub unsafe fn access<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: the caller's promise.
        unsafe { self.shared.engine.access(body) }
    }

    /// An [access](Guest::access) that changes the heap, and then a poll if one is due.
    ///
    /// # Safety
    /// As for [`Guest::access`].
    #[inline(always)]
    pub unsafe fn change(&self, body: impl FnOnce() -> Result<()>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.access(body) }.map_err(|error| self.explain(error))?;
        self.poll()
    }

    /// Like [`Guest::change`], for a `body` that gives a raw value, which is converted.
    ///
    /// # Safety
    /// As for [`Guest::access`].
    #[inline(always)]
    pub unsafe fn produce<V: FromGuest<L>>(
        &self,
        body: impl FnOnce() -> Result<L::Value>,
    ) -> Result<V> {
        // SAFETY: the caller's promise, and the value is converted at once.
        let value = unsafe {
            let raw = self.access(body).map_err(|error| self.explain(error))?;
            V::from_raw(raw, self)?
        };
        self.poll()?;
        Ok(value)
    }

    /// Runs `body` on the engine's stack, as a plain boundary runs, with the raw values of `arguments`.
    /// What it gives is [unpacked](Embed::unpack) and converted.
    ///
    /// # Safety
    /// `body` keeps the promise of [`Language`](perigord::Language), runs no code of a host's, and
    /// leaves no raw value where a host can reach it.
    pub unsafe fn run<R: FromGuestMulti<L>>(
        &self,
        arguments: impl IntoGuestMulti<L>,
        body: impl FnOnce(&[L::Value]) -> Result<L::Value, Unwind>,
    ) -> Result<R> {
        let mark = self.shared.pins.mark();
        // SAFETY: they stay pinned until the mark is dropped.
        unsafe { arguments.push_raw_list(self)? };
        mark.with_copy(|arguments| self.run_pinned(|| body(arguments)))?;
        self.finish()
    }

    /// Like [`Guest::run`], for a `body` that only passes its arguments on. Nothing keeps them alive,
    /// so that the guest can let go of them.
    ///
    /// # Safety
    /// As for [`Guest::run`], and `body` keeps the promise of [`unscanned`](perigord::stack::unscanned).
    #[inline(always)]
    pub unsafe fn pass<R: FromGuestMulti<L>>(
        &self,
        arguments: impl IntoGuestMulti<L>,
        body: impl FnOnce(&[L::Value]) -> Result<L::Value, Unwind>,
    ) -> Result<R> {
        let mark = self.shared.pins.mark();
        // SAFETY: there is a mark.
        unsafe { arguments.push_raw_list(self)? };
        self.pass_pushed(&mark, body)?;
        self.finish()
    }
}

impl<L: Embed> Guest<L> {
    /// The raw value for `plain`.
    #[inline(always)]
    pub(crate) fn make(&self, plain: Plain) -> Result<L::Value> {
        // SAFETY: the promise of `Embed`.
        let made = unsafe {
            self.access(
                #[inline(always)]
                || L::make(plain),
            )
        };
        made.map_err(|error| self.explain(error))
    }

    /// A lack of memory may be the host's limit, which the next poll would report.
    #[cold]
    pub(crate) fn explain(&self, error: Error) -> Error {
        match error {
            Error::OutOfMemory => self.poll().err().unwrap_or(error),
            _ => error,
        }
    }

    #[inline(always)]
    pub(crate) fn poll(&self) -> Result<()> {
        match self.shared.engine.is_poll_requested() {
            true => Ok(self.poll_in_engine()?),
            false => Ok(()),
        }
    }

    #[cold]
    #[inline(never)]
    fn poll_in_engine(&self) -> Result<(), Failure> {
        let poll = || perigord::poll().map(|()| nil::<L>());
        let _mark = self.shared.pins.mark();
        self.enter(Duration::ZERO, || L::protect(poll))
    }

    /// A run of plain Rust, whose raw values the caller has pinned.
    #[inline]
    pub(crate) fn run_pinned(
        &self,
        body: impl FnOnce() -> Result<L::Value, Unwind>,
    ) -> Result<L::Value> {
        self.enter(Duration::ZERO, || L::protect(|| scanned(body)))?;
        Ok(self.shared.pins.last())
    }

    /// The part of [`Guest::pass`] that is the same for all types of arguments and results.
    #[inline(never)]
    fn pass_pushed(
        &self,
        mark: &Mark<L::Value>,
        body: impl FnOnce(&[L::Value]) -> Result<L::Value, Unwind>,
    ) -> Result<(), Failure> {
        mark.with_copy(|arguments| {
            mark.clear();
            self.enter(Duration::ZERO, move || L::protect(move || body(arguments)))
        })
    }

    /// One run. Its results are pushed, so the caller has a mark. Returning them through each layer
    /// would copy them in memory, which takes as long as all the rest.
    #[inline(always)]
    pub(crate) fn enter(
        &self,
        spent: Duration,
        body: impl FnOnce() -> Result<L::Value, Unwind>,
    ) -> Result<(), Failure> {
        let shared = &*self.shared;
        let run = AssertUnwindSafe(move || body().map(|results| shared.pins.push(results)));
        // The language restores its state on the way out of a panic too.
        let run = move || L::isolate(|| catch_unwind(run)).unwrap_or_else(|it| resume_unwind(it));
        // SAFETY: `run` uses nothing after `body` but what that gives, and `catch` scans its own frames.
        let outcome = unsafe { shared.engine.serve(spent, run, move || self.fail()) };
        shared.retired.drop_all();
        outcome
    }

    #[cold]
    #[inline(never)]
    fn fail(&self) -> Failure {
        Failure(Box::new(self.catch()))
    }

    /// Converts the results that a run has pushed.
    #[inline(always)]
    pub(crate) fn finish<R: FromGuestMulti<L>>(&self) -> Result<R> {
        let results = &self.shared.pins.last();
        // SAFETY: the results are pinned, and with them any list that they stand for.
        unsafe { R::from_raw_list(self.access(|| L::unpack(results)), self) }
    }
}
