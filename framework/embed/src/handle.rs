//! Handles: the host's references to the guest's values.
//!
//! Invariant: while its guest lives, a handle's value is in that guest's slot of the same number.
#![allow(unsafe_code)]

use crate::error::{Error, Result};
use crate::guest::{Guest, Shared};
use crate::language::Embed;
use perigord::GuestValue;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::rc::{Rc, Weak};

/// Keeps one value alive, but not its guest. A clone is the same value, and `==` compares identity.
pub struct Handle<L: Embed> {
    owner: Weak<Shared<L>>,
    slot: usize,
    value: L::Value,
}

impl<L: Embed> Handle<L> {
    /// A handle to `value`.
    ///
    /// # Safety
    /// It is a live value of `guest`.
    #[inline(always)]
    pub unsafe fn new(value: L::Value, guest: &Guest<L>) -> Handle<L> {
        Handle {
            owner: Rc::downgrade(&guest.shared),
            slot: guest.shared.pins.hold(value),
            value,
        }
    }

    /// Its guest, unless that has been dropped.
    #[inline(always)]
    pub fn guest(&self) -> Result<Guest<L>> {
        match self.owner.upgrade() {
            Some(shared) => Ok(Guest { shared }),
            None => Err(Error::Dropped),
        }
    }

    /// Its value, unless it belongs to another guest.
    ///
    /// # Safety
    /// The value is used only while `guest` lives, and is not given to a host.
    #[inline(always)]
    pub unsafe fn raw(&self, guest: &Guest<L>) -> Result<L::Value> {
        match std::ptr::eq(self.owner.as_ptr(), &*guest.shared) {
            true => Ok(self.value),
            false => Err(Error::ForeignValue),
        }
    }

    /// Its guest and its value. The value lives for as long as both the guest and the handle do.
    #[inline(always)]
    pub(crate) fn open(&self) -> Result<(Guest<L>, L::Value)> {
        Ok((self.guest()?, self.value))
    }

    /// A number that no other live object of its guest has.
    pub fn address(&self) -> usize {
        self.value.payload() as usize
    }

    #[inline(always)]
    fn live_owner(&self) -> Option<&Shared<L>> {
        // SAFETY: something else holds the guest, and no caller runs code that could let go of it.
        (self.owner.strong_count() > 0).then(|| unsafe { &*self.owner.as_ptr() })
    }
}

impl<L: Embed> Clone for Handle<L> {
    #[inline]
    fn clone(&self) -> Self {
        Handle {
            owner: self.owner.clone(),
            slot: (self.live_owner()).map_or(0, |shared| shared.pins.hold(self.value)),
            value: self.value,
        }
    }
}

impl<L: Embed> Drop for Handle<L> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(shared) = self.live_owner() {
            shared.pins.release(self.slot);
        }
    }
}

impl<L: Embed> PartialEq for Handle<L> {
    fn eq(&self, other: &Self) -> bool {
        self.owner.ptr_eq(&other.owner)
            && (self.value.tag(), self.address()) == (other.value.tag(), other.address())
    }
}

impl<L: Embed> Eq for Handle<L> {}

impl<L: Embed> Hash for Handle<L> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

impl<L: Embed> fmt::Debug for Handle<L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#x}", self.address())
    }
}

/// Gives a type whose field `handle` is a [`Handle`] the same traits. Deriving them would ask the
/// language for each.
macro_rules! like_a_handle {
    ($name:ident { $($other:ident),* }) => {
        impl<L: Embed> $name<L> {
            /// The same value, of any type.
            pub fn handle(&self) -> &Handle<L> {
                &self.handle
            }
        }

        impl<L: Embed> Clone for $name<L> {
            #[inline]
            fn clone(&self) -> Self {
                $name { handle: self.handle.clone(), $($other: self.$other.clone(),)* }
            }
        }

        impl<L: Embed> PartialEq for $name<L> {
            fn eq(&self, other: &Self) -> bool {
                self.handle == other.handle
            }
        }

        impl<L: Embed> Eq for $name<L> {}

        impl<L: Embed> std::hash::Hash for $name<L> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.handle.hash(state);
            }
        }

        impl<L: Embed> std::fmt::Debug for $name<L> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.handle.fmt(formatter)
            }
        }
    };
}
pub(crate) use like_a_handle;
