//! A list that grows at its end.
//!
//! Invariant: the mark of its storage is its length, and every place from there on is a hole.

use super::access::{ReadElement, WriteElement};
use super::elements::{Elements, ListValue};
use perigord::heap::OutOfMemory;
use perigord::{Gc, Lift, Trace, Var, lift};

/// A list of guest values. One that has come to hold a hundred integers or floats, and nothing else,
/// takes 8 bytes for each.
///
/// A method that stores returns false, and changes nothing, if the heap has no room.
#[derive(Lift, Trace)]
pub struct List<V: ListValue>(Var<Elements<V>>);

#[lift]
impl<V: ListValue> List<V> {
    /// A list of these values.
    #[inline]
    pub fn of(values: &[V]) -> Gc<List<V>> {
        Gc::new(List(Var::new(Elements::of_any_size(values))))
    }

    /// How many elements it has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.get().mark()
    }

    /// Whether it has none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `index`, counted from 0.
    #[inline(always)]
    pub fn get(&self, site: &ReadElement<V>, index: usize) -> Option<V> {
        if index >= self.len() {
            return None;
        }
        Some(site.read(self.0.get(), index).unwrap_or(V::ZERO))
    }

    /// Overwrites the element at `index`.
    ///
    /// # Panics
    /// If there is none.
    #[inline(always)]
    #[must_use]
    pub fn set(&self, site: &WriteElement<V>, index: usize, value: V) -> bool {
        assert!(index < self.len(), "the list has no such element");
        site.write(self.0.get(), index, value) || self.store_anew(index, value)
    }

    /// Appends an element.
    #[inline(always)]
    #[must_use]
    pub fn push(&self, site: &WriteElement<V>, value: V) -> bool {
        let length = self.len();
        let is_stored = site.write(self.0.get(), length, value) || self.store_anew(length, value);
        if is_stored {
            self.0.get().set_mark(length + 1);
        }
        is_stored
    }

    /// Removes its last element.
    #[inline]
    pub fn pop(&self, site: &ReadElement<V>) -> Option<V> {
        let (elements, last) = (self.0.get(), self.len().checked_sub(1)?);
        let value = site.read(elements, last).unwrap_or(V::ZERO);
        elements.set(last, V::ZERO);
        elements.set_mark(last);
        Some(value)
    }

    /// Stores into new storage, which is larger or more general.
    #[inline(never)]
    #[boundary(writes)]
    fn store_anew(&self, index: usize, value: V) -> bool {
        self.storage_with(index, value)
            .map(|it| self.0.set(it))
            .is_ok()
    }
}

impl<V: ListValue> List<V> {
    fn storage_with(&self, index: usize, value: V) -> Result<Elements<V>, OutOfMemory> {
        let mut elements = self.0.get();
        if index == elements.capacity() {
            elements = elements.grown(value)?;
        }
        elements.with(index, value)
    }

    /// Its elements.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = V> + use<V> {
        self.0.get().iter().take(self.len())
    }
}
