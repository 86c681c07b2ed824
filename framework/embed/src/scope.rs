//! Scopes, in which a guest may use what the host has only borrowed.
//!
//! Invariant: a borrow is followed only while its lease holds, and only inside a call that returns
//! before the scope does. That is so because no stack can be suspended under a host's frames.
#![allow(unsafe_code)]

use crate::borrow::Data;
use crate::convert::{FromGuestMulti, IntoGuestMulti};
use crate::error::{Error, Result};
use crate::function::{Function, call_exclusively};
use crate::guest::Guest;
use crate::host::{Description, HostObject, HostType};
use crate::language::{Embed, Raw};
use perigord::Unwind;
use perigord::stack::MovableFrames;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::rc::Rc;

/// The right to follow the borrows of one scope.
pub(crate) struct Lease {
    has_ended: Cell<bool>,
    /// The stack that the borrowed values may lie on.
    frames: MovableFrames,
}

impl Lease {
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.has_ended.get() {
            Err(Error::Scoped("has outlived its scope"))
        } else if !self.frames.are_in_reach() {
            Err(Error::Scoped("belongs to another coroutine"))
        } else {
            Ok(())
        }
    }
}

type ScopedBody<'a, L> = dyn Fn(&Guest<L>, &[Raw<L>]) -> Result<Raw<L>, Unwind> + 'a;

/// Makes functions and host objects of borrowed data. See [`Guest::scope`].
pub struct Scope<'scope, 'env: 'scope, L: Embed> {
    guest: &'env Guest<L>,
    lease: Rc<Lease>,
    /// Their true lifetime is `'scope`.
    bodies: RefCell<Vec<Rc<ScopedBody<'static, L>>>>,
    /// Neither lifetime may shrink.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<L: Embed> Guest<L> {
    /// Runs `body`, in which the guest can be given closures and values that are only borrowed, such
    /// as a `&mut World`. Once `body` has returned, using one of those is an error.
    ///
    /// A scope that is opened in a coroutine or in an `async` call lends to that coroutine alone.
    ///
    /// What is lent must outlive the scope:
    ///
    /// ```compile_fail,E0373
    /// fn host<L: perigord_embed::Embed>(guest: &perigord_embed::Guest<L>) {
    ///     _ = guest.scope(|scope| {
    ///         let local = 1;
    ///         scope.create_function(|_, ()| Ok(local))
    ///     });
    /// }
    /// ```
    pub fn scope<'env, R>(
        &'env self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env, L>) -> Result<R>,
    ) -> Result<R> {
        let scope = Scope {
            guest: self,
            lease: Rc::new(Lease {
                has_ended: Cell::new(false),
                frames: MovableFrames::of_caller(),
            }),
            bodies: RefCell::default(),
            lifetimes: PhantomData,
        };
        let _end = End(&scope);
        body(&scope)
    }
}

/// Ends a scope, after a panic too.
struct End<'a, 'scope, 'env, L: Embed>(&'a Scope<'scope, 'env, L>);

impl<L: Embed> Drop for End<'_, '_, '_, L> {
    fn drop(&mut self) {
        self.0.lease.has_ended.set(true);
        drop(self.0.bodies.take());
    }
}

impl<'scope, L: Embed> Scope<'scope, '_, L> {
    /// Like [`Guest::create_function`], for a closure that borrows. It is dropped when the scope ends.
    pub fn create_function<A: FromGuestMulti<L>, R: IntoGuestMulti<L>>(
        &'scope self,
        function: impl Fn(&Guest<L>, A) -> Result<R> + 'scope,
    ) -> Result<Function<L>> {
        // The destructor of an earlier closure may be the caller.
        self.lease.check()?;
        let body: Rc<ScopedBody<'scope, L>> = Rc::new(move |guest, arguments| {
            guest.answer(|| function(guest, guest.arguments(arguments)?))
        });
        // SAFETY: the scope has the only strong reference, and drops it as it ends.
        let body: Rc<ScopedBody<'static, L>> = unsafe { std::mem::transmute(body) };
        let (pointer, lease) = (Rc::as_ptr(&body), self.lease.clone());
        self.bodies.borrow_mut().push(body);
        self.guest
            .function_of(false, move |guest, arguments| match lease.check() {
                // SAFETY: the module's invariant.
                Ok(()) => unsafe { (*pointer)(guest, arguments) },
                Err(failure) => Err(guest.raise(failure)),
            })
    }

    /// Like [`Guest::create_function_mut`], for a closure that borrows.
    pub fn create_function_mut<A: FromGuestMulti<L>, R: IntoGuestMulti<L>>(
        &'scope self,
        function: impl FnMut(&Guest<L>, A) -> Result<R> + 'scope,
    ) -> Result<Function<L>> {
        let function = RefCell::new(function);
        self.create_function(move |guest, arguments| call_exclusively(&function, guest, arguments))
    }

    /// A host object for `value`. Its methods that would change the value fail.
    pub fn lend<T: HostType>(&'scope self, value: &'scope T) -> Result<HostObject<L>> {
        self.lend_as(value, Description::of())
    }

    /// A host object through which the guest can change `value`.
    pub fn lend_mut<T: HostType>(&'scope self, value: &'scope mut T) -> Result<HostObject<L>> {
        self.lend_mut_as(value, Description::of())
    }

    /// Like [`Scope::lend`], for a type that is no [`HostType`].
    pub fn lend_as<T: 'static>(
        &'scope self,
        value: &'scope T,
        description: Description<L, T>,
    ) -> Result<HostObject<L>> {
        // SAFETY: the borrow lasts for the whole scope.
        unsafe { self.host(value.into(), false, description) }
    }

    /// Like [`Scope::lend_mut`], for a type that is no [`HostType`].
    pub fn lend_mut_as<T: 'static>(
        &'scope self,
        value: &'scope mut T,
        description: Description<L, T>,
    ) -> Result<HostObject<L>> {
        // SAFETY: the mutable borrow lasts for the whole scope.
        unsafe { self.host(value.into(), true, description) }
    }

    /// # Safety
    /// As for [`Data::lent`].
    unsafe fn host<T: 'static>(
        &self,
        value: NonNull<T>,
        is_mutable: bool,
        description: Description<L, T>,
    ) -> Result<HostObject<L>> {
        // SAFETY: the caller's promise, and the object is converted at once.
        unsafe {
            let data = Data::lent(value, is_mutable, self.lease.clone(), L::HOST_OBJECT_NAME);
            let object = self.guest.host(data, description)?;
            self.guest.produce(|| Ok(object))
        }
    }
}
