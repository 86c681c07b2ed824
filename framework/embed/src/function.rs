//! Functions: calling the guest's, and making the host's.
#![allow(unsafe_code)]

use crate::convert::{FromGuestMulti, IntoGuestMulti};
use crate::error::{Error, Result};
use crate::guest::Guest;
use crate::handle::{Handle, like_a_handle};
use crate::language::Embed;
use std::cell::RefCell;

/// A handle to something that can be called.
pub struct Function<L: Embed> {
    pub(crate) handle: Handle<L>,
}

like_a_handle!(Function {});

impl<L: Embed> Function<L> {
    /// Calls it. Several arguments or results are a tuple, and none are `()`.
    #[inline]
    pub fn call<R: FromGuestMulti<L>>(&self, arguments: impl IntoGuestMulti<L>) -> Result<R> {
        // SAFETY: the promise of `Embed`.
        unsafe { self.handle.guest()?.pass((self, arguments), L::call) }
    }
}

impl<L: Embed> Guest<L> {
    /// Makes a guest function of a closure. An `Err` becomes an error of the guest's, and a panic
    /// passes through guest code to the host's call.
    pub fn create_function<A: FromGuestMulti<L>, R: IntoGuestMulti<L>>(
        &self,
        function: impl Fn(&Guest<L>, A) -> Result<R> + 'static,
    ) -> Result<Function<L>> {
        self.function_of(false, move |guest, arguments| {
            guest.answer(|| function(guest, guest.arguments(arguments)?))
        })
    }

    /// Like [`Guest::create_function`], for a closure that changes its state. A call made while
    /// another is in progress fails.
    pub fn create_function_mut<A: FromGuestMulti<L>, R: IntoGuestMulti<L>>(
        &self,
        function: impl FnMut(&Guest<L>, A) -> Result<R> + 'static,
    ) -> Result<Function<L>> {
        let function = RefCell::new(function);
        self.create_function(move |guest, arguments| call_exclusively(&function, guest, arguments))
    }
}

/// Calls a closure that changes its state, unless a call of it is in progress.
#[inline]
pub(crate) fn call_exclusively<L: Embed, A, R>(
    function: &RefCell<impl FnMut(&Guest<L>, A) -> Result<R>>,
    guest: &Guest<L>,
    arguments: A,
) -> Result<R> {
    match function.try_borrow_mut() {
        Ok(mut function) => function(guest, arguments),
        Err(_) => Err(Error::InUse("callback")),
    }
}
