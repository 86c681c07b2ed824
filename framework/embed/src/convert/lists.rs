//! Lists of arguments and results: `()`, one value, tuples and [`Variadic`].
#![allow(unsafe_code)]

use super::{FromGuest, FromGuestMulti, IntoGuest, IntoGuestMulti, OneValue};
use crate::error::Result;
use crate::guest::Guest;
use crate::language::{Embed, Plain};
use crate::value::Value;
use std::ops::{Deref, DerefMut};

/// Any number of arguments or results. In a tuple it comes last.
#[derive(Clone, Debug, PartialEq)]
pub struct Variadic<T>(pub Vec<T>);

impl<T> Default for Variadic<T> {
    fn default() -> Self {
        Variadic(Vec::new())
    }
}

impl<T> Deref for Variadic<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Variadic<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T> FromIterator<T> for Variadic<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Variadic(Vec::from_iter(values))
    }
}

impl<T> IntoIterator for Variadic<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Converts the value with this index, or nil if there is none.
///
/// # Safety
/// As for [`FromGuestMulti::from_raw_list`].
#[inline(always)]
unsafe fn convert_at<L: Embed, T: FromGuest<L>>(
    values: &[L::Value],
    index: usize,
    guest: &Guest<L>,
) -> Result<T> {
    let value = match values.get(index) {
        Some(value) => *value,
        None => guest.make(Plain::Nil)?,
    };
    // SAFETY: the caller's promise.
    unsafe { T::from_raw(value, guest) }.map_err(|error| error.at_position(index + 1))
}

/// Writes both traits for a type, given how it is pushed, and how it is made of raw values.
macro_rules! list {
    (
        $type:ty,
        [$($into:tt)*] |$this:ident, $guest:ident| $push:block $({ $($more:tt)* })?,
        [$($from:tt)*] |$values:ident| $made:expr
    ) => {
        impl<L: Embed, $($into)*> IntoGuestMulti<L> for $type {
            fn into_guest_multi(self, guest: &Guest<L>) -> Result<Vec<Value<L>>> {
                guest.convert_multi(self).map(|values: Variadic<_>| values.0)
            }

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn push_raw_list(self, $guest: &Guest<L>) -> Result<()> {
                let $this = self;
                // SAFETY: each raw value is pushed at once; and the caller's promise.
                unsafe { $push };
                Ok(())
            }

            $($($more)*)?
        }

        impl<L: Embed, $($from)*> FromGuestMulti<L> for $type {
            fn from_guest_multi(values: Vec<Value<L>>, guest: &Guest<L>) -> Result<Self> {
                guest.convert_multi(Variadic(values))
            }

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn from_raw_list($values: &[L::Value], $guest: &Guest<L>) -> Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { $made }
            }
        }
    };
}

list! {
    (),
    [] |_nothing, _guest| {} {
        #[inline(always)]
        unsafe fn into_results(self, guest: &Guest<L>) -> Result<L::Value> {
            // SAFETY: the promise of `Embed`.
            unsafe {
                guest.access(
                    #[inline(always)]
                    || L::pack(&[]),
                )
            }
        }
    },
    [] |_values| Ok(())
}

list! {
    T,
    [T: OneValue + IntoGuest<L>] |value, guest| {
        guest.shared.pins.push(value.into_raw(guest)?);
    } {
        #[inline(always)]
        unsafe fn into_results(self, guest: &Guest<L>) -> Result<L::Value> {
            // SAFETY: the caller's promise.
            unsafe { self.into_raw(guest) }
        }
    },
    [T: OneValue + FromGuest<L>] |values| convert_at(values, 0, guest)
}

list! {
    Variadic<T>,
    [T: IntoGuest<L>] |list, guest| {
        for value in list {
            guest.shared.pins.push(value.into_raw(guest)?);
        }
    },
    [T: FromGuest<L>] |values| {
        let mut list = Vec::with_capacity(values.len());
        for index in 0..values.len() {
            list.push(convert_at(values, index, guest)?);
        }
        Ok(Variadic(list))
    }
}

/// In a tuple, each element is one value, and the last is all the rest.
macro_rules! tuple {
    ($($element:ident $index:tt)*; $last:tt) => {
        list! {
            ($($element,)* Last,),
            [$($element: IntoGuest<L>,)* Last: IntoGuestMulti<L>] |tuple, guest| {
                $(tuple.$index.push_raw_list(guest)?;)*
                tuple.$last.push_raw_list(guest)?;
            },
            [$($element: FromGuest<L>,)* Last: FromGuestMulti<L>] |values| Ok((
                $(convert_at::<L, $element>(values, $index, guest)?,)*
                Last::from_raw_list(values.get($last..).unwrap_or_default(), guest)
                    .map_err(|error| error.after($last))?,
            ))
        }
    };
}

/// Calls a macro for each length of tuple, with the type and index of each element but the last, and
/// then the index of that.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_tuple {
    ($tuple:ident) => {
        $tuple!(; 0);
        $tuple!(A 0; 1);
        $tuple!(A 0 B 1; 2);
        $tuple!(A 0 B 1 C 2; 3);
        $tuple!(A 0 B 1 C 2 D 3; 4);
        $tuple!(A 0 B 1 C 2 D 3 E 4; 5);
        $tuple!(A 0 B 1 C 2 D 3 E 4 F 5; 6);
        $tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6; 7);
        $tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7; 8);
        $tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8; 9);
        $tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9; 10);
        $tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10; 11);
    };
}

for_each_tuple!(tuple);
