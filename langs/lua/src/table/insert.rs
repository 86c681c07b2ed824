//! Storing under any key, and making room for new ones.

use super::model::{Elements, Hash, Shape};
use super::rehash::{SPARSENESS, abandon_store};
use super::{Table, normalize};
use crate::value::{Str, Value};
use perigord::heap::OutOfMemory;
use perigord::lift;
use perigord::shape::Openness;

/// The size of the smallest array that growth makes.
const FIRST_ARRAY: usize = 4;

#[lift]
impl Table {
    /// Sets the value of an integer key.
    #[inline(always)]
    pub fn set_int(self, key: i64, value: Value) {
        if !self
            .array()
            .set_value((key as usize).wrapping_sub(1), value)
        {
            self.set_int_otherwise(key, value);
        }
    }

    /// The same, where the array has no place for the key that takes any value.
    #[inline]
    pub fn set_int_otherwise(self, key: i64, value: Value) {
        if key == 1 && !self.array().has_numbers() && self.is_unhashed() {
            let array = Elements::holes(FIRST_ARRAY);
            array.set_mark(0);
            self.replace_array(array);
            array.set_value(0, value);
        } else {
            self.convert_grow_or_hash(key, value);
        }
    }

    #[boundary(writes)]
    fn convert_grow_or_hash(self, key: i64, value: Value) {
        let (index, size) = ((key as usize).wrapping_sub(1), self.array().capacity());
        let is_near = index == size || size == 0 && index < FIRST_ARRAY;
        let array = if index < size {
            Ok(self.array())
        } else if is_near && !value.is_nil() && self.should_grow(key) {
            self.array()
                .grown(value)
                .and_then(|larger| self.adopt(larger))
        } else {
            return self.set_hashed(Value::Int(key), value);
        };
        let stored = array.and_then(|array| array.with(index, value));
        stored.map_or_else(abandon_store, |array| self.replace_array(array));
    }

    /// Makes room for `count` keys in a table that has no hash part yet, and is not weak.
    #[boundary(writes)]
    pub fn reserve_hash(self, count: usize) {
        if self.hash_part().is_none() && !self.is_weak() {
            self.set_own_hash(Some(Hash::with_room(count)));
        }
    }

    /// Stores its array in as few bytes as the types of its elements allow.
    #[boundary(writes)]
    pub fn compact(self) {
        self.replace_array(self.array().compacted());
    }

    /// Sets the value of any key but `nil` and NaN.
    #[boundary(writes)]
    pub fn put(self, key: Value, value: Value) {
        match normalize(key) {
            Value::Int(key) => self.set_int(key, value),
            Value::Str(name) if name.is_short() => {
                self.note_store(name);
                match self.shape().slot_of(name.text()) {
                    Some(slot) => self.set_slot(slot, value),
                    None => self.set_hashed(key, value),
                }
            }
            key => self.set_hashed(key, value),
        }
    }

    /// Sets the value of a short string that the program spells out, and so may join the shape.
    #[boundary(writes)]
    pub fn set_name(self, name: Str, value: Value) {
        self.note_store(name);
        let shape = self.shape();
        if let Some(slot) = shape.slot_of(name.text()) {
            self.set_slot(slot, value);
        } else if let Some(extended) = Shape::with_key(shape, name.text()) {
            self.0.extend(extended, value);
        } else {
            self.set_hashed(Value::Str(name), value);
        }
    }
}

/// Replaces `old` by calling `set`, unless it is a box, which is written through.
#[inline(always)]
fn store(old: Value, value: Value, set: impl FnOnce()) {
    match old {
        Value::Boxed(boxed) if boxed.get().is_identical(value) => {}
        Value::Boxed(boxed) => boxed.define(value),
        _ => set(),
    }
}

impl Table {
    /// Sets the value of a string key.
    pub fn set_field(self, name: &str, value: impl Into<Value>) {
        self.put(Value::string(name), value.into());
    }

    /// Makes the array cover the keys up to `size`, unless it is weak or the heap has no room.
    pub fn reserve_array(self, size: usize) {
        if size > self.array().capacity() && !self.is_weak() {
            let larger = self.array().resized(size, Value::Nil);
            _ = larger.and_then(|larger| self.adopt(larger));
        }
    }

    /// Takes a larger copy of its array, and moves there the values of all keys that it covers. If
    /// that fails, the table is unchanged.
    #[inline]
    fn adopt(self, mut array: Elements) -> Result<Elements, OutOfMemory> {
        let size = array.capacity();
        if let Some(hash) = self.hash_part() {
            let covered = || {
                hash.iter().filter_map(|entry| match entry.pair()? {
                    (Value::Int(key @ 1..), value) if key as usize <= size => {
                        Some((entry, key, value))
                    }
                    _ => None,
                })
            };
            for (_, key, value) in covered() {
                array = array.with(key as usize - 1, value)?;
            }
            covered().for_each(|(entry, ..)| _ = entry.overwrite(Value::Nil));
        }
        self.replace_array(array);
        Ok(array)
    }

    /// Whether the key just after the array is reason to double it. Counting the elements is paid
    /// for by the doubling, or happens for one key alone.
    fn should_grow(self, key: i64) -> bool {
        let (array, size) = (self.array(), self.array().capacity());
        let is_new = self.is_unhashed() || !self.is_weak() && self.search(Value::Int(key)).is_nil();
        let is_dense = || {
            array.count_present(size - 1..size) == 1
                && array.count_present(0..size) > size * 2 / SPARSENESS
        };
        is_new && (size == 0 || is_dense())
    }

    #[inline]
    pub(super) fn set_slot(self, slot: usize, value: Value) {
        store(self.0.slot(slot), value, || self.0.set_slot(slot, value));
    }

    /// Stores under a normalised key that belongs to neither the array nor the shape.
    #[inline]
    pub(super) fn set_hashed(self, key: Value, value: Value) {
        let found = self.find_entry(key);
        match found.as_ref().map(|(entries, index)| &entries[*index]) {
            Some(entry) if entry.is_live() => {
                store(entry.value(), value, || _ = entry.overwrite(value))
            }
            _ if value.is_nil() => {}
            Some(entry) => entry.fill(key, self.admit(key, value)),
            None => {
                let stored = self.admit(key, value);
                if !self.hash_part().is_some_and(|hash| hash.add(key, stored)) {
                    self.rehash(key, stored).unwrap_or_else(abandon_store);
                }
            }
        }
    }

    /// Prepares for a new key in the hash part, and gives what its entry is to hold.
    #[inline(always)]
    fn admit(self, key: Value, value: Value) -> Value {
        if let Value::Str(name) = key
            && name.is_short()
        {
            match self.shape().openness() {
                Openness::Closed => self.0.reshape(Shape::opened(self.shape(), Openness::Open)),
                Openness::Open => {}
                Openness::Bound => {
                    if let Some(boxed) = self.existing_box(name) {
                        boxed.define(value);
                        return Value::Boxed(boxed);
                    }
                }
            }
        }
        value
    }
}
