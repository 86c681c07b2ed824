//! Rust's collections, which are copied to and from objects.
#![allow(unsafe_code)]

use super::{FromGuest, IntoGuest, OneValue};
use crate::error::Result;
use crate::guest::Guest;
use crate::language::{Embed, Plain};
use crate::object::Object;
use crate::value::Value;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

impl<T> OneValue for Vec<T> {}
impl<T> OneValue for &[T] {}
impl<T, const LENGTH: usize> OneValue for [T; LENGTH] {}
impl<T, const LENGTH: usize> OneValue for &[T; LENGTH] {}
impl<K, V, S> OneValue for HashMap<K, V, S> {}
impl<K, V> OneValue for BTreeMap<K, V> {}

impl<L: Embed, T: IntoGuest<L>> IntoGuest<L> for Vec<T> {
    fn into_guest(self, guest: &Guest<L>) -> Result<Value<L>> {
        guest.create_list(self).map(Value::Object)
    }
}

impl<L: Embed, T: IntoGuest<L>, const LENGTH: usize> IntoGuest<L> for [T; LENGTH] {
    fn into_guest(self, guest: &Guest<L>) -> Result<Value<L>> {
        guest.create_list(self).map(Value::Object)
    }
}

/// A slice of bytes is a string, and any other a list.
impl<L: Embed, T: IntoGuest<L> + Clone> IntoGuest<L> for &[T] {
    fn into_guest(self, guest: &Guest<L>) -> Result<Value<L>> {
        guest.convert(self)
    }

    #[inline]
    unsafe fn into_raw(self, guest: &Guest<L>) -> Result<L::Value> {
        match T::slice_as_bytes(self) {
            Some(bytes) => guest.make(Plain::String(bytes)),
            // SAFETY: the caller's promise.
            None => unsafe { guest.create_list(self.iter().cloned())?.into_raw(guest) },
        }
    }
}

impl<L: Embed, T: IntoGuest<L> + Clone, const LENGTH: usize> IntoGuest<L> for &[T; LENGTH] {
    fn into_guest(self, guest: &Guest<L>) -> Result<Value<L>> {
        self.as_slice().into_guest(guest)
    }
}

impl<L: Embed, K: IntoGuest<L>, V: IntoGuest<L>, S> IntoGuest<L> for HashMap<K, V, S> {
    fn into_guest(self, guest: &Guest<L>) -> Result<Value<L>> {
        guest.create_object_from(self).map(Value::Object)
    }
}

impl<L: Embed, K: IntoGuest<L>, V: IntoGuest<L>> IntoGuest<L> for BTreeMap<K, V> {
    fn into_guest(self, guest: &Guest<L>) -> Result<Value<L>> {
        guest.create_object_from(self).map(Value::Object)
    }
}

impl<L: Embed, T: FromGuest<L>> FromGuest<L> for Vec<T> {
    fn from_guest(value: Value<L>, guest: &Guest<L>) -> Result<Self> {
        Object::from_guest(value, guest)?.elements().collect()
    }
}

impl<L: Embed, K, V, S> FromGuest<L> for HashMap<K, V, S>
where
    K: FromGuest<L> + Eq + Hash,
    V: FromGuest<L>,
    S: BuildHasher + Default,
{
    fn from_guest(value: Value<L>, guest: &Guest<L>) -> Result<Self> {
        Object::from_guest(value, guest)?.entries().collect()
    }
}

impl<L: Embed, K: FromGuest<L> + Ord, V: FromGuest<L>> FromGuest<L> for BTreeMap<K, V> {
    fn from_guest(value: Value<L>, guest: &Guest<L>) -> Result<Self> {
        Object::from_guest(value, guest)?.entries().collect()
    }
}
