//! Conversions between Rust's types and the guest's values. None loses information silently, but for
//! rounding to a float.
//!
//! A host implements the public method of each trait. The hidden ones work on raw values, so that the
//! built-in conversions need no handle and no allocation.
#![allow(unsafe_code)]

mod collections;
mod lists;
mod single;

pub use lists::Variadic;

use crate::error::Result;
use crate::guest::Guest;
use crate::language::Embed;
use crate::value::Value;

/// A type that converts to or from one value, and so is no tuple. Write `impl OneValue for T {}`
/// beside its [`IntoGuest`] or [`FromGuest`].
pub trait OneValue {}

/// A type that can become one value.
pub trait IntoGuest<L: Embed>: OneValue + Sized {
    /// Converts it.
    fn into_guest(self, guest: &Guest<L>) -> Result<Value<L>>;

    /// Converts it, which may poll and run any code.
    ///
    /// # Safety
    /// The caller pins or stores the result before the next poll.
    #[doc(hidden)]
    #[inline]
    unsafe fn into_raw(self, guest: &Guest<L>) -> Result<L::Value> {
        // SAFETY: the caller's promise.
        unsafe { self.into_guest(guest)?.into_raw(guest) }
    }

    /// A slice of these as bytes, if that is what they are.
    #[doc(hidden)]
    #[inline(always)]
    fn slice_as_bytes(_slice: &[Self]) -> Option<&[u8]> {
        None
    }
}

/// A type that can be made from one value.
pub trait FromGuest<L: Embed>: OneValue + Sized {
    /// Converts `value`.
    fn from_guest(value: Value<L>, guest: &Guest<L>) -> Result<Self>;

    /// Converts `value`, and may poll and run any code once that is held or copied.
    ///
    /// # Safety
    /// It is a live value of `guest`.
    #[doc(hidden)]
    #[inline]
    unsafe fn from_raw(value: L::Value, guest: &Guest<L>) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::from_guest(unsafe { Value::from_raw(value, guest)? }, guest)
    }
}

/// A type that can become a list of arguments or results.
pub trait IntoGuestMulti<L: Embed>: Sized {
    /// Converts it.
    fn into_guest_multi(self, guest: &Guest<L>) -> Result<Vec<Value<L>>>;

    /// Pushes its values on the guest's stack of pins.
    ///
    /// # Safety
    /// The caller has a mark.
    #[doc(hidden)]
    #[inline]
    unsafe fn push_raw_list(self, guest: &Guest<L>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { Variadic(self.into_guest_multi(guest)?).push_raw_list(guest) }
    }

    /// Converts it to [packed](Embed::pack) results.
    ///
    /// # Safety
    /// As for [`IntoGuest::into_raw`].
    #[doc(hidden)]
    #[inline]
    unsafe fn into_results(self, guest: &Guest<L>) -> Result<L::Value> {
        let mark = guest.shared.pins.mark();
        // SAFETY: there is a mark; and the promise of `Embed`.
        unsafe {
            self.push_raw_list(guest)?;
            let packed = mark.with_copy(|values| guest.access(|| L::pack(values)));
            packed.map_err(|error| guest.explain(error))
        }
    }
}

/// A type that can be made from a list of arguments or results. Missing values are nil, and extra
/// ones are dropped.
pub trait FromGuestMulti<L: Embed>: Sized {
    /// Converts `values`.
    fn from_guest_multi(values: Vec<Value<L>>, guest: &Guest<L>) -> Result<Self>;

    /// Converts `values`.
    ///
    /// # Safety
    /// They are values of `guest`, which the caller keeps alive across polls.
    #[doc(hidden)]
    #[inline]
    unsafe fn from_raw_list(values: &[L::Value], guest: &Guest<L>) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::from_guest_multi(unsafe { Variadic::from_raw_list(values, guest)? }.0, guest)
    }
}

impl<L: Embed> Guest<L> {
    /// Converts a value to one type by way of the guest, as passing it there and back would.
    #[inline]
    pub fn convert<T: FromGuest<L>>(&self, value: impl IntoGuest<L>) -> Result<T> {
        // SAFETY: the value is converted at once.
        let converted = unsafe { T::from_raw(value.into_raw(self)?, self)? };
        self.poll()?;
        Ok(converted)
    }

    /// Like [`Guest::convert`], for a list of values.
    pub fn convert_multi<T: FromGuestMulti<L>>(&self, values: impl IntoGuestMulti<L>) -> Result<T> {
        let mark = self.shared.pins.mark();
        // SAFETY: they stay pinned until the mark is dropped.
        let converted = unsafe {
            values.push_raw_list(self)?;
            mark.with_copy(|values| T::from_raw_list(values, self))?
        };
        self.poll()?;
        Ok(converted)
    }
}
