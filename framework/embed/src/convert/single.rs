//! Booleans, numbers, strings, options and handles.
#![allow(unsafe_code)]

use super::{FromGuest, IntoGuest, OneValue};
use crate::borrow::{HostRef, HostRefMut};
use crate::error::{Error, Result};
use crate::function::Function;
use crate::guest::Guest;
use crate::handle::Handle;
use crate::host::{Description, HostObject, HostType};
use crate::language::{Embed, Plain, View};
use crate::object::Object;
use crate::string::{GuestString, utf8};
use crate::value::Value;
use perigord_runtime::number::exact_integer;
use std::borrow::Cow;

impl<L: Embed> Guest<L> {
    #[inline(always)]
    pub(crate) fn view(&self, value: L::Value) -> View<L> {
        // SAFETY: the promise of `Embed`.
        unsafe {
            self.access(
                #[inline(always)]
                || L::view(value),
            )
        }
    }

    #[cold]
    pub(crate) fn mismatch(&self, expected: &'static str, found: L::Value) -> Error {
        Error::mismatch(expected, self.view(found).type_name())
    }

    /// What the language [coerces](Embed::coerce) `value` to, or else the same value.
    #[inline(never)]
    fn coerced(&self, value: L::Value) -> L::Value {
        // SAFETY: the promise of `Embed`.
        unsafe { self.access(|| L::coerce(value)) }.unwrap_or(value)
    }

    /// Like [`Guest::view`], but a string may count as the number that it spells.
    #[inline(never)]
    fn view_as_number(&self, value: L::Value) -> View<L> {
        match self.view(value) {
            View::String => self.view(self.coerced(value)),
            other => other,
        }
    }

    #[inline(never)]
    fn to_integer(&self, value: L::Value, expected: &'static str) -> Result<i64> {
        match self.view_as_number(value) {
            View::Integer(integer) => Ok(integer),
            View::Float(float) => exact_integer(float)
                .ok_or_else(|| Error::mismatch(expected, "number with no integer representation")),
            _ => Err(self.mismatch("number", value)),
        }
    }

    /// Gives `read` a string, with the heap open. A number may count as its text.
    #[inline(always)]
    fn read_string<R>(
        &self,
        value: L::Value,
        read: impl FnOnce(L::Value) -> Result<R>,
    ) -> Result<R> {
        let string = match self.view(value) {
            View::String => value,
            View::Integer(_) | View::Float(_)
                if let text = self.coerced(value)
                    && let View::String = self.view(text) =>
            {
                text
            }
            _ => return Err(self.mismatch("string", value)),
        };
        // SAFETY: each caller only copies or lends the bytes.
        unsafe { self.access(|| read(string)) }.map_err(|error| self.explain(error))
    }
}

/// Each entry gives a type, and how it becomes a raw value.
macro_rules! into_guest {
    ($([$($generics:tt)*] $type:ty, |$this:ident, $guest:ident| $raw:expr $(, { $($more:tt)* })?;)*) => {$(
        impl<L: Embed, $($generics)*> IntoGuest<L> for $type {
            #[inline]
            fn into_guest(self, guest: &Guest<L>) -> Result<Value<L>> {
                guest.convert(self)
            }

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn into_raw(self, $guest: &Guest<L>) -> Result<L::Value> {
                let $this = self;
                // SAFETY: the caller's promise.
                unsafe { $raw }
            }

            $($($more)*)?
        }
    )*};
}

/// Each entry gives a type, and how it is made from a raw value.
macro_rules! from_guest {
    ($([$($generics:tt)*] $type:ty, |$value:ident, $guest:ident| $made:expr;)*) => {$(
        impl<L: Embed, $($generics)*> FromGuest<L> for $type {
            #[inline]
            fn from_guest(value: Value<L>, guest: &Guest<L>) -> Result<Self> {
                guest.convert(value)
            }

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn from_raw($value: L::Value, $guest: &Guest<L>) -> Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { $made }
            }
        }
    )*};
}

macro_rules! one_value {
    ($([$($generics:tt)*] $type:ty,)*) => {$(
        impl<$($generics)*> OneValue for $type {}
    )*};
}

one_value! {
    [] bool, [] f32, [] f64, [] char,
    [] &str, [] String, [] &String, [] Box<str>, [] Cow<'_, str>, [] GuestString, [] &GuestString,
    [T] Option<T>, [T: 'static] HostRef<T>, [T: 'static] HostRefMut<T>, [T: HostType] T,
    [L: Embed] Value<L>, [L: Embed] &Value<L>,
}

into_guest! {
    [] bool, |it, guest| guest.make(Plain::Boolean(it));
    [] f64, |it, guest| guest.make(Plain::Float(it));
    [] f32, |it, guest| guest.make(Plain::Float(it.into()));
    [] char, |it, guest| (&*it.encode_utf8(&mut [0; 4])).into_raw(guest);
    [] &str, |it, guest| guest.make(Plain::String(it.as_bytes()));
    [] String, |it, guest| it.as_str().into_raw(guest);
    [] &String, |it, guest| it.as_str().into_raw(guest);
    [] Box<str>, |it, guest| (&*it).into_raw(guest);
    [] Cow<'_, str>, |it, guest| (&*it).into_raw(guest);
    [] GuestString, |it, guest| (&it).into_raw(guest);
    [] &GuestString, |it, guest| guest.access(|| it.to_raw::<L>()).map_err(|it| guest.explain(it));
    [T: IntoGuest<L>] Option<T>, |it, guest| match it {
        Some(value) => value.into_raw(guest),
        None => guest.make(Plain::Nil),
    };
    [T: HostType] T, |it, guest| guest.raw_host_object(it, Description::of());
    [] Value<L>, |it, guest| (&it).into_raw(guest);
    [] &Value<L>, |it, guest| match it {
        Value::Nil => guest.make(Plain::Nil),
        Value::Boolean(it) => it.into_raw(guest),
        Value::Integer(it) => it.into_raw(guest),
        Value::Number(it) => it.into_raw(guest),
        Value::String(it) => it.into_raw(guest),
        Value::Object(it) => it.into_raw(guest),
        Value::Function(it) => it.into_raw(guest),
        Value::HostObject(it) => it.into_raw(guest),
        Value::Other(it, _) => it.raw(guest),
    };
}

from_guest! {
    [] bool, |value, guest| Ok(!matches!(guest.view(value), View::Nil | View::Boolean(false)));
    [] f64, |value, guest| match guest.view(value) {
        View::Float(float) => Ok(float),
        View::Integer(integer) => Ok(integer as f64),
        _ => match guest.view_as_number(value) {
            View::Float(float) => Ok(float),
            View::Integer(integer) => Ok(integer as f64),
            _ => Err(guest.mismatch("number", value)),
        },
    };
    [] f32, |value, guest| f64::from_raw(value, guest).map(|float| float as f32);
    [] char, |value, guest| {
        let text = String::from_raw(value, guest)?;
        text.parse().map_err(|_| Error::mismatch("one character", "string"))
    };
    [] GuestString, |value, guest| guest.read_string(value, GuestString::of::<L>);
    [] String, |value, guest| guest.read_string(value, |string| {
        L::with_bytes(string, |bytes| utf8(bytes).map(String::from))?
    });
    [] Box<str>, |value, guest| String::from_raw(value, guest).map(Into::into);
    [T: FromGuest<L>] Option<T>, |value, guest| match guest.view(value) {
        View::Nil => Ok(None),
        _ => T::from_raw(value, guest).map(Some),
    };
    [T: 'static] HostRef<T>, |value, guest| HostRef::of_host_data(guest.host_data(value)?);
    [T: 'static] HostRefMut<T>, |value, guest| HostRefMut::of_host_data(guest.host_data(value)?);
    [] Object<L>, |value, guest| match guest.view(value) {
        View::Object => Ok(Object { handle: Handle::new(value, guest) }),
        _ => Err(guest.mismatch(L::OBJECT_NAME, value)),
    };
    [] Function<L>, |value, guest| match guest.view(value) {
        View::Function => Ok(Function { handle: Handle::new(value, guest) }),
        _ => Err(guest.mismatch("function", value)),
    };
    [] HostObject<L>, |value, guest| match guest.view(value) {
        View::HostObject(hosted) => Ok(HostObject::new(Handle::new(value, guest), hosted)),
        _ => Err(guest.mismatch(L::HOST_OBJECT_NAME, value)),
    };
    [] Value<L>, |value, guest| Ok(match guest.view(value) {
        View::Nil => Value::Nil,
        View::Boolean(flag) => Value::Boolean(flag),
        View::Integer(integer) => Value::Integer(integer),
        View::Float(float) => Value::Number(float),
        View::String => Value::String(GuestString::from_raw(value, guest)?),
        View::Function => Value::Function(Function::from_raw(value, guest)?),
        View::Object => Value::Object(Object::from_raw(value, guest)?),
        View::HostObject(_) => Value::HostObject(HostObject::from_raw(value, guest)?),
        View::Other(name) => Value::Other(Handle::new(value, guest), name),
    });
    [] Handle<L>, |value, guest| Ok(Handle::new(value, guest));
}

macro_rules! handles {
    ($($type:ident: |$this:ident| $handle:expr;)*) => {$(
        one_value! { [L: Embed] $type<L>, [L: Embed] &$type<L>, }
        into_guest! {
            [] $type<L>, |it, guest| (&it).into_raw(guest);
            [] &$type<L>, |$this, guest| $handle.raw(guest);
        }
    )*};
}

handles! {
    Object: |it| it.handle;
    Function: |it| it.handle;
    HostObject: |it| it.handle;
    Handle: |it| it;
}

macro_rules! integers {
    ($($type:ty $({ $($more:tt)* })?),*) => {$(
        one_value! { [] $type, }
        into_guest! {
            [] $type, |it, guest| match i64::try_from(it) {
                Ok(integer) => guest.make(Plain::Integer(integer)),
                #[allow(unreachable_patterns)]
                Err(_) => Err(Error::mismatch("integer of 64 bits", "integer out of range")),
            } $(, { $($more)* })?;
        }
        from_guest! {
            [] $type, |value, guest| {
                let integer = match guest.view(value) {
                    View::Integer(integer) => integer,
                    _ => guest.to_integer(value, stringify!($type))?,
                };
                <$type>::try_from(integer)
                    .map_err(|_| Error::mismatch(stringify!($type), "integer out of range"))
            };
        }
    )*};
}

integers!(i8, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize, u8 {
    #[inline(always)]
    fn slice_as_bytes(slice: &[u8]) -> Option<&[u8]> {
        Some(slice)
    }
});
