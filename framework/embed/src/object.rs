//! The guest's objects: tables, instances and lists.
#![allow(unsafe_code)]

use crate::convert::{FromGuest, IntoGuest};
use crate::error::{Error, Result};
use crate::guest::Guest;
use crate::handle::{Handle, like_a_handle};
use crate::language::{Embed, Plain, is_nil, nil};

/// No hint makes room for more entries than this, since it may be wrong.
const LARGEST_HINT: usize = 1 << 20;

/// A handle to something with keys and values. Methods whose names start with `raw_` run no guest
/// code for a key that it lacks, as a metatable would.
pub struct Object<L: Embed> {
    pub(crate) handle: Handle<L>,
}

like_a_handle!(Object {});

#[inline]
pub(crate) fn first_index<L: Embed>() -> Result<i64> {
    L::FIRST_INDEX.ok_or_else(|| Error::mismatch("a value that the language has", "list"))
}

impl<L: Embed> Guest<L> {
    /// An empty object.
    #[inline]
    pub fn create_object(&self) -> Result<Object<L>> {
        self.create_object_with_capacity(0, 0)
    }

    /// An empty object with room for so many elements, and so many other keys.
    #[inline]
    pub fn create_object_with_capacity(&self, elements: usize, fields: usize) -> Result<Object<L>> {
        let create = || L::new_object(elements.min(LARGEST_HINT), fields.min(LARGEST_HINT));
        // SAFETY: the promise of `Embed`.
        unsafe { self.produce(|| Ok(create())) }
    }

    /// An object with these keys and values.
    pub fn create_object_from<K: IntoGuest<L>, V: IntoGuest<L>>(
        &self,
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Object<L>> {
        let mut entries = entries.into_iter();
        let object = self.create_object_with_capacity(0, entries.size_hint().0)?;
        entries.try_for_each(|(key, value)| object.store(self, key, value, false))?;
        Ok(object)
    }

    /// An object with these elements. It fails in a language that has no lists.
    pub fn create_list<V: IntoGuest<L>>(
        &self,
        values: impl IntoIterator<Item = V>,
    ) -> Result<Object<L>> {
        let (indices, values) = (first_index::<L>()?.., values.into_iter());
        let list = self.create_object_with_capacity(values.size_hint().0, 0)?;
        for (index, value) in indices.zip(values) {
            // SAFETY: the value is stored before any poll; and the promise of `Embed`.
            unsafe {
                let (value, list) = (value.into_raw(self)?, list.handle.raw(self)?);
                self.change(|| L::set(list, L::make(Plain::Integer(index))?, value))?;
            }
        }
        Ok(list)
    }
}

impl<L: Embed> Object<L> {
    /// The value of a key, or nil.
    #[inline]
    pub fn get<V: FromGuest<L>>(&self, key: impl IntoGuest<L>) -> Result<V> {
        let (guest, object) = self.handle.open()?;
        // SAFETY: the key is used or pinned before any poll; and the promise of `Embed`.
        unsafe {
            let key = key.into_raw(&guest)?;
            let found = guest.access(|| L::get(object, key));
            match found {
                Ok(value) if guest.access(|| is_nil::<L>(value) && L::has_fallback(object)) => {
                    let _mark = guest.shared.pins.mark();
                    let value = guest.get_absent(object, key)?;
                    guest.produce(|| Ok(value))
                }
                found => guest.produce(|| found),
            }
        }
    }

    /// The value that it has for a key itself, or nil.
    #[inline]
    pub fn raw_get<V: FromGuest<L>>(&self, key: impl IntoGuest<L>) -> Result<V> {
        let (guest, object) = self.handle.open()?;
        // SAFETY: the key is used before any poll; and the promise of `Embed`.
        unsafe {
            let key = key.into_raw(&guest)?;
            guest.produce(|| L::get(object, key))
        }
    }

    /// Adds or overwrites a key.
    #[inline]
    pub fn set(&self, key: impl IntoGuest<L>, value: impl IntoGuest<L>) -> Result<()> {
        self.store(&self.handle.guest()?, key, value, true)
    }

    /// Adds or overwrites a key of its own.
    #[inline]
    pub fn raw_set(&self, key: impl IntoGuest<L>, value: impl IntoGuest<L>) -> Result<()> {
        self.store(&self.handle.guest()?, key, value, false)
    }

    #[inline(always)]
    pub(crate) fn store(
        &self,
        guest: &Guest<L>,
        key: impl IntoGuest<L>,
        value: impl IntoGuest<L>,
        may_fall_back: bool,
    ) -> Result<()> {
        let _mark = guest.shared.pins.mark();
        // SAFETY: the key is pinned, and the value is stored or pinned before any poll; and the promise
        // of `Embed`.
        unsafe {
            let (object, key) = (self.handle.raw(guest)?, key.into_raw(guest)?);
            guest.shared.pins.push(key);
            let value = value.into_raw(guest)?;
            let is_diverted =
                || L::has_fallback(object) && L::get(object, key).is_ok_and(is_nil::<L>);
            match may_fall_back && guest.access(is_diverted) {
                true => guest.set_absent(object, key, value),
                false => guest.change(|| L::set(object, key, value)),
            }
        }
    }

    /// Whether the value of a key is not nil.
    #[inline]
    pub fn contains_key(&self, key: impl IntoGuest<L>) -> Result<bool> {
        Ok(self.get::<Option<Handle<L>>>(key)?.is_some())
    }

    /// How many elements it has as a list.
    #[inline]
    pub fn raw_len(&self) -> Result<i64> {
        let (guest, object) = self.handle.open()?;
        // SAFETY: the promise of `Embed`.
        Ok(unsafe { guest.access(|| L::length(object)) })
    }

    /// Adds an element after the last.
    #[inline]
    pub fn raw_push(&self, value: impl IntoGuest<L>) -> Result<()> {
        self.raw_set(self.raw_len()?.wrapping_add(first_index::<L>()?), value)
    }

    /// Whether it has no entries at all.
    pub fn is_empty(&self) -> Result<bool> {
        let (guest, object) = self.handle.open()?;
        // SAFETY: the promise of `Embed`.
        Ok(unsafe { guest.access(|| L::entry_from(object, 0).is_none()) })
    }

    /// The first entry from `cursor` on, which is moved past it.
    #[inline(always)]
    pub(crate) fn next_entry<K: FromGuest<L>, V: FromGuest<L>>(
        &self,
        guest: &Guest<L>,
        cursor: &mut usize,
    ) -> Result<Option<(K, V)>> {
        let _mark = guest.shared.pins.mark();
        // SAFETY: the key is converted at once, and the value is pinned; and the promise of `Embed`.
        unsafe {
            let object = self.handle.raw(guest)?;
            let Some((next, key, value)) = guest.access(|| L::entry_from(object, *cursor)) else {
                return Ok(None);
            };
            *cursor = next;
            guest.shared.pins.push(value);
            Ok(Some((
                K::from_raw(key, guest)?,
                guest.produce(|| Ok(value))?,
            )))
        }
    }

    /// Its own keys and values. If a key is added meanwhile, others may be left out or repeated.
    pub fn entries<K: FromGuest<L>, V: FromGuest<L>>(
        &self,
    ) -> impl Iterator<Item = Result<(K, V)>> + use<L, K, V> {
        let (object, mut cursor) = (self.clone(), Some(0));
        std::iter::from_fn(move || match object.handle.guest() {
            Ok(guest) => object.next_entry(&guest, cursor.as_mut()?).transpose(),
            Err(error) => cursor.take().map(|_| Err(error)),
        })
    }

    /// Calls `visit` with each of its [entries](Object::entries), until that fails.
    pub fn for_each<K: FromGuest<L>, V: FromGuest<L>>(
        &self,
        mut visit: impl FnMut(K, V) -> Result<()>,
    ) -> Result<()> {
        let (guest, mut cursor) = (self.handle.guest()?, 0);
        while let Some((key, value)) = self.next_entry(&guest, &mut cursor)? {
            visit(key, value)?;
        }
        Ok(())
    }

    /// Its own elements, up to the first nil or the first error.
    pub fn elements<V: FromGuest<L>>(&self) -> impl Iterator<Item = Result<V>> + use<L, V> {
        let (list, mut count, mut is_over) = (self.clone(), 0, false);
        std::iter::from_fn(move || {
            let read = || list.raw_get(first_index::<L>()? + count);
            let element = (!is_over).then(read)?.transpose();
            (count, is_over) = (count + 1, !matches!(element, Some(Ok(_))));
            element
        })
    }
}

/// The caller of each keeps the object alive, and has a mark.
impl<L: Embed> Guest<L> {
    #[inline(never)]
    fn get_absent(&self, object: L::Value, key: L::Value) -> Result<L::Value> {
        self.shared.pins.push(key);
        self.run_pinned(|| L::get_absent(object, key))
    }

    #[inline(never)]
    fn set_absent(&self, object: L::Value, key: L::Value, value: L::Value) -> Result<()> {
        self.shared.pins.push(value);
        self.run_pinned(|| L::set_absent(object, key, value).map(|()| nil::<L>()))?;
        Ok(())
    }
}
