//! Errors and termination: what an [`Unwind`] means when the frame holds no signal.

use super::context::context;
use crate::guest::error::Termination;
use crate::guest::language::Language;
use crate::guest::value::Unwind;
use crate::heap::{Gc, HeapState, Root};
use crate::lifted::Lift;
use perigord_macros::boundary;

/// Starts to unwind with a guest error: return the result as an `Err`. Every caller passes it on
/// until one calls [`catch`]. Code that cleans up on the way catches first, and throws again.
///
/// Lifted code may call this if the error derives `Lift`.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{Engine, GuestError, throw};
///
/// let engine = Engine::builder().build(|| Calc);
/// let result = engine.enter(|_| Err::<(), _>(throw::<Calc>(GuestError::new("no such name"))));
/// assert_eq!(result.unwrap_err().to_string(), "no such name");
/// ```
#[cold]
pub fn throw<L: Language>(error: L::Error) -> Unwind {
    let instance = context().instance();
    instance.error.get().set(Some(Gc::erase(Gc::new(error))));
    instance.is_error_known.set(false);
    Unwind
}

/// Takes the error that a call has just failed with. A termination cannot be caught: the result is
/// then an `Err`, to be passed on.
///
/// Lifted code may call this if the error derives `Lift`, or if it is dropped on the spot: by
/// `catch::<L>()?;`, `is_ok`, `is_err` or the pattern `Ok(_)`.
pub fn catch<L: Language>() -> Result<L::Error, Unwind> {
    HeapState::open();
    let pending = context().instance().error.get().take();
    let error = pending.and_then(Gc::downcast::<L::Error>);
    match error {
        Some(error) if !is_terminating() => Ok((*error).clone()),
        _ => Err(Unwind),
    }
}

// Lifted code finds a function through the type of its name. These two cannot simply be marked,
// because plain Rust calls them for any type of error.
#[doc(hidden)]
#[allow(non_camel_case_types)]
pub type throw = throw_lifted;

#[doc(hidden)]
#[allow(non_camel_case_types)]
pub type catch = catch_lifted;

#[doc(hidden)]
#[boundary(writes)]
pub fn throw_lifted<L: Language<Error: Lift>>(error: L::Error) -> Unwind {
    throw::<L>(error)
}

#[doc(hidden)]
#[boundary(writes)]
pub fn catch_lifted<L: Language<Error: Lift>>() -> Result<L::Error, Unwind> {
    catch::<L>()
}

/// What `#[lift]` makes of a [`catch`] whose error is not looked at.
#[boundary(writes)]
pub fn catch_and_drop<L: Language>() -> Result<(), Unwind> {
    catch::<L>().map(drop)
}

/// For [`Listener::fail`](crate::instrument::Listener::fail): shows `look` the error that is being
/// thrown, unless an earlier call has. The error is put aside meanwhile, so `look` may run guest code.
pub fn with_new_error<L: Language>(look: impl FnOnce(&L::Error)) {
    let instance = context().instance();
    if !instance.is_error_known.get()
        && let Ok(error) = catch::<L>()
    {
        let error = Root::new(error);
        look(error.get());
        let Unwind = throw::<L>(error.get().clone());
        instance.is_error_known.set(true);
    }
}

/// For a tool whose own call of guest code has been [interrupted](crate::InterruptHandle): lets the
/// program go on. Returns false if the run is ending for another reason.
pub fn resume_after_interrupt() -> bool {
    let termination = &context().termination;
    termination.update(|reason| reason.filter(|it| *it != Termination::Interrupted));
    termination.get().is_none()
}

/// Starts to end the run: return the result as an `Err`. No guest code runs from here on, since
/// every poll fails. The first reason given is the one that the host hears.
#[cold]
pub fn terminate(reason: Termination) -> Unwind {
    let context = context();
    context.termination.update(|first| first.or(Some(reason)));
    context.heap.request_poll();
    Unwind
}

/// Whether the run is being terminated.
#[boundary(allocates)]
#[inline]
pub fn is_terminating() -> bool {
    context().termination.get().is_some()
}
