//! The way from a guest to its host: a cell that calls one closure.
//!
//! Each type of closure has its own cell type, with its conversions compiled in. So where the callee
//! is a constant, compiled code makes one native call, and the arguments go from its frame straight
//! into the closure's parameters.
#![allow(unsafe_code)]

use crate::convert::{FromGuestMulti, IntoGuestMulti};
use crate::error::{Error, Result};
use crate::function::Function;
use crate::guest::{Guest, Shared};
use crate::language::Embed;
use crate::retired::Kept;
use perigord::heap::sealed;
use perigord::{Gc, Language, Trace, Unwind, coerce, lift};
use std::mem::ManuallyDrop;
use std::rc::Rc;

/// A function of the host's. The body of a guest function passes its arguments on to this.
#[lift]
pub trait HostCall<L: Language> {
    /// Calls it. Something else must keep the arguments alive, as a frame does its own.
    fn call(&self, arguments: &[L::Value]) -> Result<L::Value, Unwind>;
}

/// A whole call of a host's function, which starts with the heap open.
pub(crate) trait Body<L: Embed>:
    Fn(&Guest<L>, &[L::Value]) -> Result<L::Value, Unwind> + 'static
{
}

impl<L: Embed, F> Body<L> for F where
    F: Fn(&Guest<L>, &[L::Value]) -> Result<L::Value, Unwind> + 'static
{
}

#[derive(Trace)]
struct Callback<L: Embed, F: Body<L>> {
    /// The guest outlives every call, since it owns the engine.
    #[trace(skip)]
    guest: *const Shared<L>,
    /// Points into `_owner`.
    #[trace(skip)]
    body: *const F,
    #[trace(skip)]
    _owner: Kept,
}

#[lift]
impl<L: Embed, F: Body<L>> HostCall<L> for Callback<L, F> {
    // SAFETY: the caller keeps the arguments and this cell alive. The host's code has only handles.
    #[boundary(unsafe(unscanned))]
    fn call(&self, arguments: &[L::Value]) -> Result<L::Value, Unwind> {
        // SAFETY: the pointer is that of a live `Rc`, whose count this view leaves alone.
        let shared = unsafe { Rc::from_raw(self.guest) };
        // SAFETY: this cell owns the closure.
        unsafe { (*self.body)(&ManuallyDrop::new(Guest { shared }), arguments) }
    }
}

impl<L: Embed> Guest<L> {
    /// The cell that calls `body`. The heap is open.
    pub(crate) fn callback<F: Body<L>>(&self, body: F) -> Gc<dyn HostCall<L>> {
        let body = Rc::new(body);
        let callback = Gc::new(Callback {
            guest: Rc::as_ptr(&self.shared),
            body: Rc::as_ptr(&body),
            _owner: self.shared.retired.keep(body),
        });
        coerce!(callback => dyn HostCall<L>)
    }

    pub(crate) fn function_of(
        &self,
        is_method: bool,
        body: impl Fn(&Guest<L>, &[L::Value]) -> Result<L::Value, Unwind> + 'static,
    ) -> Result<Function<L>> {
        // SAFETY: the closure is only moved; and the promise of `Embed`.
        unsafe { self.produce(|| Ok(L::host_function(self.callback(body), is_method))) }
    }

    /// Converts the arguments that a [`Body`] has been given.
    #[inline(always)]
    pub(crate) fn arguments<A: FromGuestMulti<L>>(&self, arguments: &[L::Value]) -> Result<A> {
        // SAFETY: the promise made to `HostCall::call`.
        unsafe { A::from_raw_list(arguments, self) }.map_err(Error::of_arguments)
    }

    /// Runs the host's part of a call, and converts what that gives or throws its error.
    #[inline(always)]
    pub(crate) fn answer<R: IntoGuestMulti<L>>(
        &self,
        respond: impl FnOnce() -> Result<R>,
    ) -> Result<L::Value, Unwind> {
        // The host may block, or print by itself.
        perigord::flush_output_quietly();
        let outcome = sealed(|| {
            let response = respond();
            // A limit that has ended a call which the host made holds, even if the host ignored it.
            if self.shared.engine.is_poll_requested() {
                perigord::poll()?;
            }
            // SAFETY: the results are returned at once.
            Ok(response.and_then(|results| unsafe { results.into_results(self) }))
        });
        outcome?.map_err(|failure| self.raise(failure))
    }
}
