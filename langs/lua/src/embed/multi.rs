//! Lua's names for the conversions of arguments and results. The conversions themselves are the
//! framework's, which [`List`] reaches.
#![allow(unsafe_code)]

use super::convert::{GuestValue, Via};
use super::{FromLua, IntoLua, Lua, Result, Value, Variadic};
use crate::state::Lua as LuaLanguage;
use crate::value::Value as Raw;
use perigord_embed::{FromGuestMulti, Guest, IntoGuestMulti, for_each_tuple};
use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

/// A type that can become a list of arguments or results.
pub trait IntoLuaMulti {
    /// Converts it.
    fn into_lua_multi(self, lua: &Lua) -> Result<Vec<Value>>;

    /// See `IntoGuestMulti::push_raw_list`.
    #[doc(hidden)]
    #[inline]
    unsafe fn push_raw_lua(self, lua: &Lua) -> Result<()>
    where
        Self: Sized,
    {
        // SAFETY: the caller's promise.
        unsafe { Variadic(self.into_lua_multi(lua)?).push_raw_lua(lua) }
    }

    /// See `IntoGuestMulti::into_results`.
    #[doc(hidden)]
    #[inline]
    unsafe fn into_lua_results(self, lua: &Lua) -> Result<Raw>
    where
        Self: Sized,
    {
        // SAFETY: the caller's promise.
        unsafe { (List(self),).into_results(&lua.0) }
    }
}

/// A type that can be made from a list of arguments or results. As in Lua, missing values are
/// `nil` and extra ones are dropped.
pub trait FromLuaMulti: Sized {
    /// Converts `values`.
    fn from_lua_multi(values: Vec<Value>, lua: &Lua) -> Result<Self>;

    /// See `FromGuestMulti::from_raw_list`.
    #[doc(hidden)]
    #[inline]
    unsafe fn from_raw_lua_list(values: &[Raw], lua: &Lua) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::from_lua_multi(unsafe { Variadic::from_raw_lua_list(values, lua)? }.0, lua)
    }
}

/// Like [`Via`], for arguments and results.
pub(super) struct List<T>(pub T);

impl<T> List<T> {
    #[inline(always)]
    pub fn get(self) -> T {
        self.0
    }
}

impl<T: IntoLuaMulti> IntoGuestMulti<LuaLanguage> for List<T> {
    fn into_guest_multi(self, guest: &Guest<LuaLanguage>) -> Result<Vec<GuestValue>> {
        guest.convert_multi(self).map(|all: Variadic<_>| all.0)
    }

    #[inline(always)]
    unsafe fn push_raw_list(self, guest: &Guest<LuaLanguage>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.push_raw_lua(Lua::of(guest)) }
    }

    #[inline(always)]
    unsafe fn into_results(self, guest: &Guest<LuaLanguage>) -> Result<Raw> {
        // SAFETY: the caller's promise.
        unsafe { self.0.into_lua_results(Lua::of(guest)) }
    }
}

impl<T: FromLuaMulti> FromGuestMulti<LuaLanguage> for List<T> {
    fn from_guest_multi(values: Vec<GuestValue>, guest: &Guest<LuaLanguage>) -> Result<Self> {
        guest.convert_multi(Variadic(values))
    }

    #[inline(always)]
    unsafe fn from_raw_list(values: &[Raw], guest: &Guest<LuaLanguage>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { T::from_raw_lua_list(values, Lua::of(guest)) }.map(List)
    }
}

/// Writes both traits for a type, given what the framework is to convert in its place each way.
macro_rules! list {
    (
        $type:ty,
        [$($into:tt)*] |$this:ident| $given:expr,
        [$($from:tt)*] |$found:ident: $wanted:ty| $result:expr
    ) => {
        impl<$($into)*> IntoLuaMulti for $type {
            fn into_lua_multi(self, lua: &Lua) -> Result<Vec<Value>> {
                (lua.0.convert_multi(List(self))).map(|all: List<Variadic<_>>| all.0.0)
            }

            #[inline(always)]
            unsafe fn push_raw_lua(self, lua: &Lua) -> Result<()> {
                let $this = self;
                // SAFETY: the caller's promise.
                unsafe { $given.push_raw_list(&lua.0) }
            }

            #[inline(always)]
            unsafe fn into_lua_results(self, lua: &Lua) -> Result<Raw> {
                let $this = self;
                // SAFETY: the caller's promise.
                unsafe { $given.into_results(&lua.0) }
            }
        }

        impl<$($from)*> FromLuaMulti for $type {
            fn from_lua_multi(values: Vec<Value>, lua: &Lua) -> Result<Self> {
                lua.0.convert_multi(List(Variadic(values))).map(List::get)
            }

            #[inline(always)]
            unsafe fn from_raw_lua_list(values: &[Raw], lua: &Lua) -> Result<Self> {
                // SAFETY: the caller's promise.
                let $found: $wanted = unsafe { FromGuestMulti::from_raw_list(values, &lua.0)? };
                Ok($result)
            }
        }
    };
}

list!((), [] |nothing| nothing, [] |nothing: ()| nothing);
list!(T, [T: IntoLua] |it| Via(it), [T: FromLua] |it: Via<T>| it.0);
list! {
    Variadic<T>,
    [T: IntoLua] |all| Variadic::from_iter(all.into_iter().map(Via)),
    [T: FromLua] |all: Variadic<Via<T>>| all.into_iter().map(Via::get).collect()
}
list! {
    MultiValue,
    [] |all| List(Variadic(all.into_vec())),
    [] |all: List<Variadic<Value>>| MultiValue::from_vec(all.0.0)
}

macro_rules! tuple {
    ($($element:ident $index:tt)*; $last:tt) => {
        list! {
            ($($element,)* Last,),
            [$($element: IntoLua,)* Last: IntoLuaMulti] |it| ($(Via(it.$index),)* List(it.$last),),
            [$($element: FromLua,)* Last: FromLuaMulti] |it: ($(Via<$element>,)* List<Last>,)| {
                ($(it.$index.get(),)* it.$last.get(),)
            }
        }
    };
}

for_each_tuple!(tuple);

/// Any number of arguments or results of any types. It dereferences to a `VecDeque`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MultiValue(VecDeque<Value>);

impl MultiValue {
    /// No values.
    pub fn new() -> MultiValue {
        MultiValue::default()
    }

    /// These values.
    pub fn from_vec(values: Vec<Value>) -> MultiValue {
        MultiValue(values.into())
    }

    /// Its values.
    pub fn into_vec(self) -> Vec<Value> {
        self.0.into()
    }
}

impl Deref for MultiValue {
    type Target = VecDeque<Value>;

    fn deref(&self) -> &VecDeque<Value> {
        &self.0
    }
}

impl DerefMut for MultiValue {
    fn deref_mut(&mut self) -> &mut VecDeque<Value> {
        &mut self.0
    }
}

impl FromIterator<Value> for MultiValue {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> MultiValue {
        MultiValue(VecDeque::from_iter(values))
    }
}

impl IntoIterator for MultiValue {
    type Item = Value;
    type IntoIter = std::collections::vec_deque::IntoIter<Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a MultiValue {
    type Item = &'a Value;
    type IntoIter = std::collections::vec_deque::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
