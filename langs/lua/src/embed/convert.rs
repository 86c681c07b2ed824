//! Lua's names for the conversions of single values. The conversions themselves are the framework's,
//! which [`Via`] reaches.
#![allow(unsafe_code)]

use super::{AnyUserData, Function, Lua, LuaString, Result, Table, Thread, UserData, Value};
use super::{UserDataRef, UserDataRefMut, userdata::description};
use crate::state::Lua as LuaLanguage;
use crate::value::Value as Raw;
use perigord_embed::{FromGuest, Guest, Handle, IntoGuest, OneValue};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

pub(super) type GuestValue = perigord_embed::Value<LuaLanguage>;

/// A type that can become one Lua value.
pub trait IntoLua {
    /// Converts it.
    fn into_lua(self, lua: &Lua) -> Result<Value>;

    /// See `IntoGuest::into_raw`.
    #[doc(hidden)]
    #[inline]
    unsafe fn into_raw_lua(self, lua: &Lua) -> Result<Raw>
    where
        Self: Sized,
    {
        // SAFETY: the caller's promise.
        unsafe { self.into_lua(lua)?.into_raw_lua(lua) }
    }

    /// A slice of these as bytes, if that is what they are.
    #[doc(hidden)]
    #[inline(always)]
    fn slice_as_lua_bytes(_slice: &[Self]) -> Option<&[u8]>
    where
        Self: Sized,
    {
        None
    }
}

/// A type that can be made from one Lua value.
pub trait FromLua: Sized {
    /// Converts `value`.
    fn from_lua(value: Value, lua: &Lua) -> Result<Self>;

    /// See `FromGuest::from_raw`.
    #[doc(hidden)]
    #[inline]
    unsafe fn from_raw_lua(value: Raw, lua: &Lua) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::from_lua(unsafe { Value::from_raw_lua(value, lua)? }, lua)
    }
}

/// Gives the framework's conversion traits to a type that has Lua's.
pub(super) struct Via<T>(pub T);

impl<T> Via<T> {
    #[inline(always)]
    pub fn get(self) -> T {
        self.0
    }
}

impl<T> OneValue for Via<T> {}

impl<T: IntoLua> IntoGuest<LuaLanguage> for Via<T> {
    fn into_guest(self, guest: &Guest<LuaLanguage>) -> Result<GuestValue> {
        guest.convert(self)
    }

    #[inline(always)]
    unsafe fn into_raw(self, guest: &Guest<LuaLanguage>) -> Result<Raw> {
        // SAFETY: the caller's promise.
        unsafe { self.0.into_raw_lua(Lua::of(guest)) }
    }
}

impl<T: FromLua> FromGuest<LuaLanguage> for Via<T> {
    fn from_guest(value: GuestValue, guest: &Guest<LuaLanguage>) -> Result<Self> {
        guest.convert(value)
    }

    #[inline(always)]
    unsafe fn from_raw(value: Raw, guest: &Guest<LuaLanguage>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { T::from_raw_lua(value, Lua::of(guest)) }.map(Via)
    }
}

/// Each entry gives a type, and what the framework is to convert in its place.
macro_rules! into_lua {
    ($([$($generics:tt)*] $type:ty, |$this:ident, $lua:ident| $stand_in:expr $(, { $($more:tt)* })?;)*) => {$(
        impl<$($generics)*> IntoLua for $type {
            #[inline]
            fn into_lua(self, lua: &Lua) -> Result<Value> {
                lua.convert(self)
            }

            #[inline(always)]
            unsafe fn into_raw_lua(self, $lua: &Lua) -> Result<Raw> {
                let $this = self;
                // SAFETY: the caller's promise.
                unsafe { IntoGuest::into_raw($stand_in, &$lua.0) }
            }

            $($($more)*)?
        }
    )*};
}

/// Each entry gives a type, what the framework is to convert to, and how that becomes the type.
macro_rules! from_lua {
    ($([$($generics:tt)*] $type:ty, |$found:ident: $stand_in:ty| $result:expr;)*) => {$(
        impl<$($generics)*> FromLua for $type {
            #[inline]
            fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
                lua.convert(value)
            }

            #[inline(always)]
            unsafe fn from_raw_lua(value: Raw, lua: &Lua) -> Result<Self> {
                // SAFETY: the caller's promise.
                let $found: $stand_in = unsafe { FromGuest::from_raw(value, &lua.0)? };
                $result
            }
        }
    )*};
}

macro_rules! as_they_are {
    ($($type:ty),*; $($borrowed:ty),*) => {
        into_lua! { $([] $type, |it, lua| it;)* $([] $borrowed, |it, lua| it;)* }
        from_lua! { $([] $type, |it: $type| Ok(it);)* }
    };
}

as_they_are! {
    bool, char, f32, f64, i8, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize, String, Box<str>,
    LuaString;
    &str, &String, Cow<'_, str>, &LuaString
}

into_lua! {
    [] u8, |it, lua| it, {
        #[inline(always)]
        fn slice_as_lua_bytes(slice: &[u8]) -> Option<&[u8]> {
            Some(slice)
        }
    };
    [] Table, |it, lua| it.0;
    [] &Table, |it, lua| &it.0;
    [] Function, |it, lua| it.0;
    [] &Function, |it, lua| &it.0;
    [] Thread, |it, lua| it.0;
    [] &Thread, |it, lua| &it.0;
    [] AnyUserData, |it, lua| it.0;
    [] &AnyUserData, |it, lua| &it.0;
    [] Value, |it, lua| Via(&it);
    [T: IntoLua] Option<T>, |it, lua| it.map(Via);
    [T: IntoLua] Vec<T>, |it, lua| lua.create_sequence_from(it)?.0;
    [T: IntoLua, const LENGTH: usize] [T; LENGTH], |it, lua| lua.create_sequence_from(it)?.0;
    [T: IntoLua + Clone, const LENGTH: usize] &[T; LENGTH], |it, lua| Via(it.as_slice());
    [K: IntoLua, V: IntoLua, S] HashMap<K, V, S>, |it, lua| lua.create_table_from(it)?.0;
    [K: IntoLua, V: IntoLua] BTreeMap<K, V>, |it, lua| lua.create_table_from(it)?.0;
}

from_lua! {
    [] u8, |it: u8| Ok(it);
    [] Table, |it: _| Ok(Table(it));
    [] Function, |it: _| Ok(Function(it));
    [] AnyUserData, |it: _| Ok(AnyUserData(it));
    [T: 'static] UserDataRef<T>, |it: _| Ok(it);
    [T: 'static] UserDataRefMut<T>, |it: _| Ok(it);
    [T: FromLua] Option<T>, |it: Option<Via<T>>| Ok(it.map(Via::get));
    [T: FromLua] Vec<T>, |it: Via<Table>| it.0.sequence_values().collect();
    [K: FromLua + Eq + Hash, V: FromLua, S: BuildHasher + Default] HashMap<K, V, S>,
        |it: Via<Table>| it.0.pairs().collect();
    [K: FromLua + Ord, V: FromLua] BTreeMap<K, V>, |it: Via<Table>| it.0.pairs().collect();
}

/// A slice of bytes is a string, and any other a table.
impl<T: IntoLua + Clone> IntoLua for &[T] {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.convert(self)
    }

    #[inline]
    unsafe fn into_raw_lua(self, lua: &Lua) -> Result<Raw> {
        // SAFETY: the caller's promise.
        unsafe {
            match T::slice_as_lua_bytes(self) {
                Some(bytes) => bytes.into_raw(&lua.0),
                None => (lua.create_sequence_from(self.iter().cloned())?).into_raw_lua(lua),
            }
        }
    }
}

impl<T: UserData> IntoLua for T {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.create_userdata(self).map(Value::UserData)
    }

    #[inline]
    unsafe fn into_raw_lua(self, lua: &Lua) -> Result<Raw> {
        // SAFETY: the caller's promise.
        unsafe { lua.0.raw_host_object(self, description()) }
    }
}

impl IntoLua for &Value {
    fn into_lua(self, _: &Lua) -> Result<Value> {
        Ok(self.clone())
    }

    #[inline]
    unsafe fn into_raw_lua(self, lua: &Lua) -> Result<Raw> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Value::Nil => Ok(Raw::Nil),
                Value::Boolean(flag) => Ok(Raw::boolean(*flag)),
                Value::Integer(int) => Ok(Raw::Int(*int)),
                Value::Number(float) => Ok(Raw::float(*float)),
                Value::String(string) => string.into_raw_lua(lua),
                Value::Table(table) => table.into_raw_lua(lua),
                Value::Function(function) => function.into_raw_lua(lua),
                Value::Thread(thread) => thread.into_raw_lua(lua),
                Value::UserData(userdata) => userdata.into_raw_lua(lua),
                Value::LightUserData(address) => Ok(Raw::Pointer(*address)),
            }
        }
    }
}

impl FromLua for Value {
    #[inline]
    fn from_lua(value: Value, _: &Lua) -> Result<Value> {
        Ok(value)
    }

    #[inline]
    unsafe fn from_raw_lua(value: Raw, lua: &Lua) -> Result<Value> {
        // SAFETY: the caller's promise.
        unsafe {
            Ok(match value {
                Raw::False | Raw::True => Value::Boolean(value.is_truthy()),
                Raw::Int(int) => Value::Integer(int),
                Raw::Float(float) => Value::Number(float.get()),
                Raw::Str(_) => Value::String(FromLua::from_raw_lua(value, lua)?),
                Raw::Table(_) => Value::Table(FromLua::from_raw_lua(value, lua)?),
                Raw::Function(_) => Value::Function(FromLua::from_raw_lua(value, lua)?),
                Raw::Thread(_) => Value::Thread(Thread(Handle::new(value, &lua.0))),
                Raw::Userdata(_) => Value::UserData(FromLua::from_raw_lua(value, lua)?),
                Raw::Pointer(address) => Value::LightUserData(address),
                _ => Value::Nil,
            })
        }
    }
}

impl FromLua for Thread {
    #[inline]
    fn from_lua(value: Value, _: &Lua) -> Result<Thread> {
        match value {
            Value::Thread(thread) => Ok(thread),
            other => Err(other.mismatch("thread")),
        }
    }
}
