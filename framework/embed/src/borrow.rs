//! The host's values that a guest holds, and borrows of them that are checked at run time.
#![allow(unsafe_code)]

use crate::error::{Error, Result};
use crate::scope::Lease;
use std::any::Any;
use std::cell::{Ref, RefCell, RefMut};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::rc::Rc;

/// A value of the host's, or a scope's borrow of one.
pub(crate) struct Data<T> {
    place: RefCell<Place<T>>,
    /// What the message for a conflict calls it.
    noun: &'static str,
}

enum Place<T> {
    Owned(T),
    /// The pointer is a borrow for as long as the lease holds.
    Lent {
        value: NonNull<T>,
        is_mutable: bool,
        lease: Rc<Lease>,
    },
    Taken,
}

impl<T: 'static> Data<T> {
    #[inline]
    pub fn owned(value: T, noun: &'static str) -> Rc<Data<T>> {
        let place = RefCell::new(Place::Owned(value));
        Rc::new(Data { place, noun })
    }

    /// # Safety
    /// `value` is a borrow, and a mutable one if so stated, until the lease ends.
    pub unsafe fn lent(
        value: NonNull<T>,
        is_mutable: bool,
        lease: Rc<Lease>,
        noun: &'static str,
    ) -> Rc<Data<T>> {
        let place = RefCell::new(Place::Lent {
            value,
            is_mutable,
            lease,
        });
        Rc::new(Data { place, noun })
    }

    #[inline(always)]
    fn shared(&self) -> Result<Ref<'_, Place<T>>> {
        self.place.try_borrow().map_err(|_| Error::InUse(self.noun))
    }

    #[inline(always)]
    fn exclusive(&self) -> Result<RefMut<'_, Place<T>>> {
        (self.place.try_borrow_mut()).map_err(|_| Error::InUse(self.noun))
    }

    /// Lends the value to `read`, which returns before any scope around it can end.
    #[inline(always)]
    pub fn read<R>(&self, read: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        read(match &*self.shared()? {
            Place::Owned(value) => value,
            Place::Lent { value, lease, .. } => {
                lease.check()?;
                // SAFETY: the lease holds, and the cell rules out a mutable borrow.
                unsafe { value.as_ref() }
            }
            taken @ Place::Taken => return Err(taken.refusal()),
        })
    }

    /// Like [`Data::read`], to change it.
    #[inline(always)]
    pub fn write<R>(&self, write: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        write(match &mut *self.exclusive()? {
            Place::Owned(value) => value,
            Place::Lent {
                value,
                is_mutable,
                lease,
            } => match lease.check().map(|()| *is_mutable)? {
                // SAFETY: the lease holds, and the cell rules out any other borrow.
                true => unsafe { value.as_mut() },
                false => return Err(Error::Scoped("is read-only")),
            },
            taken @ Place::Taken => return Err(taken.refusal()),
        })
    }

    /// A borrow that may be kept. That of a lent value could outlive its scope, and is refused.
    #[inline]
    pub fn borrow(&self) -> Result<Ref<'_, T>> {
        let owned = Ref::filter_map(self.shared()?, |place| match place {
            Place::Owned(value) => Some(value),
            _ => None,
        });
        owned.map_err(|place| place.refusal())
    }

    #[inline]
    pub fn borrow_mut(&self) -> Result<RefMut<'_, T>> {
        let owned = RefMut::filter_map(self.exclusive()?, |place| match place {
            Place::Owned(value) => Some(value),
            _ => None,
        });
        owned.map_err(|place| place.refusal())
    }

    pub fn take(&self) -> Result<T> {
        let mut place = self.exclusive()?;
        match std::mem::replace(&mut *place, Place::Taken) {
            Place::Owned(value) => Ok(value),
            other => {
                *place = other;
                Err(place.refusal())
            }
        }
    }
}

impl<T> Place<T> {
    #[cold]
    fn refusal(&self) -> Error {
        match self {
            Place::Lent { lease, .. } => (lease.check().err()).unwrap_or(Error::Scoped(
                "can be borrowed only for the length of a call",
            )),
            _ => Error::runtime("the value has been taken back by the host"),
        }
    }
}

/// Writes a guard that owns what it borrows from.
macro_rules! guard {
    ($(#[$doc:meta])* $name:ident, $inner:ident, $borrow:ident) => {
        $(#[$doc])*
        pub struct $name<T: 'static> {
            /// Borrows from `_owner`, and so is dropped first.
            guard: $inner<'static, T>,
            _owner: Rc<dyn Any>,
        }

        impl<T: 'static> $name<T> {
            #[inline]
            pub(crate) fn of_host_data(owner: Rc<Data<T>>) -> Result<Self> {
                // SAFETY: the data stays in place for as long as the `Rc` beside the guard lives.
                let guard = unsafe { &*Rc::as_ptr(&owner) }.$borrow()?;
                Ok($name { guard, _owner: owner })
            }
        }

        impl<T> Deref for $name<T> {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                &self.guard
            }
        }

        impl<T: std::fmt::Debug> std::fmt::Debug for $name<T> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.guard.fmt(formatter)
            }
        }
    };
}

guard! {
    /// A shared borrow of a host object's value or of application data. It may be a parameter of a
    /// function, and may be kept across an `await`.
    HostRef, Ref, borrow
}

guard! {
    /// Like [`HostRef`], to change the value.
    HostRefMut, RefMut, borrow_mut
}

impl<T> DerefMut for HostRefMut<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
