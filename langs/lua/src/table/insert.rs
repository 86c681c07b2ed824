//! Storing under any key, and making room for new ones.

use super::rehash::{SPARSENESS, abandon_store, filling_size};
use super::{Element, Elements, Extras, Shape, Sort, Table, hash, normalize};
use crate::runtime::operation_error;
use crate::value::{Res, Str, Value};
use perigord::{Tailed, Var, lift};
use std::cell::Cell;

/// The size of the smallest array that growth makes.
const FIRST_ARRAY: usize = 4;

#[lift]
impl Table {
    /// Sets the value of an integer key that lies outside the array.
    #[inline]
    pub fn set_beyond_array(self, key: i64, value: Value) {
        if key == 1 && self.is_unhashed() {
            let array = Tailed::zeroed(Cell::new(0), FIRST_ARRAY);
            self.replace_array(array);
            array[0].set(value);
        } else {
            self.grow_or_hash(key, value);
        }
    }

    #[boundary(writes)]
    fn grow_or_hash(self, key: i64, value: Value) {
        let size = self.array().len();
        let larger = (size * 2).max(FIRST_ARRAY);
        if (1..=larger as i64).contains(&key) && !value.is_nil() && self.should_grow(key) {
            match Tailed::try_zeroed(Cell::new(0), filling_size(larger)) {
                Ok(array) => {
                    self.move_to_larger(array);
                    array[key as usize - 1].set(value);
                }
                Err(failure) => abandon_store(failure),
            }
        } else {
            self.set_hashed(Value::Int(key), value);
        }
    }

    /// Sets the value of any key but `nil` and NaN.
    #[boundary(writes)]
    pub fn put(self, key: Value, value: Value) {
        match normalize(key) {
            Value::Int(key) => self.set_int(key, value),
            Value::Str(name) if name.is_short() => {
                self.note_store(name);
                match self.shape().slot_of(name) {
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
        if let Some(slot) = shape.slot_of(name) {
            self.set_slot(slot, value);
        } else if let Some(extended) = shape.with_field(name) {
            let slot = shape.names.len();
            if slot >= shape.capacity {
                self.make_room_in_annex(slot);
            }
            self.reshape(extended);
            self.set_slot(slot, value);
        } else {
            self.set_hashed(Value::Str(name), value);
        }
    }
}

/// Writes through a box if there is one.
#[inline]
fn store(place: &Var<Value>, value: Value) {
    match place.get() {
        Value::Boxed(boxed) if boxed.get().is_identical(value) => {}
        Value::Boxed(boxed) => boxed.define(value),
        _ => place.set(value),
    }
}

impl Table {
    /// Sets the value of any key. Throws for `nil` and NaN.
    #[inline]
    pub fn set(self, key: Value, value: Value) -> Res<()> {
        match key {
            Value::Nil => Err(operation_error("table index is nil")),
            Value::Float(float) if float.get().is_nan() => {
                Err(operation_error("table index is NaN"))
            }
            _ => {
                self.put(key, value);
                Ok(())
            }
        }
    }

    /// Sets the value of a string key.
    pub fn set_field(self, name: &str, value: impl Into<Value>) {
        self.put(Value::string(name), value.into());
    }

    /// Makes the array cover the keys up to `size`, unless it is weak.
    pub fn reserve_array(self, size: usize) {
        if size > self.array().len() && !self.is_weak() {
            self.move_to_larger(Tailed::zeroed(Cell::new(0), size));
        }
    }

    /// Makes room for `count` keys in a table that has no hash part yet, and is not weak.
    pub fn reserve_hash(self, count: usize) {
        if self.hash_part().is_none() && !self.is_weak() {
            self.0.head.hash.set(Some(hash::with_room(count)));
        }
    }

    /// Takes an empty, larger array, and moves there the values of all keys that it covers.
    fn move_to_larger(self, array: Elements) {
        let (old, size) = (self.array(), array.len());
        array.head.set(old.head.get());
        Element::copy_all(&array[..old.len()], &old);
        self.replace_array(array);
        let Some(hash) = self.hash_part() else {
            return;
        };
        for entry in hash.iter() {
            if let Value::Int(key) = entry.key()
                && (old.len() as i64 + 1..=size as i64).contains(&key)
                && entry.is_live()
            {
                array[key as usize - 1].set(entry.value.replace(Value::Nil));
            }
        }
    }

    /// Whether a key just beyond the array is reason to double it. Counting the elements is paid
    /// for by the doubling, or happens for one key alone.
    fn should_grow(self, key: i64) -> bool {
        let array = self.array();
        let is_used = |element: &&Element| !element.get().is_nil();
        let enough = array.len() * 2 / SPARSENESS;
        let is_dense = || array.iter().rev().filter(is_used).nth(enough).is_some();
        let is_next = key as usize == array.len() + 1 && array.last().is_none_or(|it| is_used(&it));
        let is_new = || self.search(Value::Int(key)).is_nil();
        !self.is_weak() && (array.is_empty() || is_next && is_new() && is_dense()) && is_new()
    }

    #[inline]
    pub(super) fn set_slot(self, slot: usize, value: Value) {
        match slot.checked_sub(self.0.len()) {
            None => store(&self.0[slot], value),
            Some(index) => store(&self.extras()[index], value),
        }
    }

    fn make_room_in_annex(self, slot: usize) {
        let annex = self.extras();
        if let Some(origin) = annex.head.origin {
            origin.expect_fields(slot + 1);
        }
        if slot - self.0.len() >= annex.len() {
            self.resize_annex((annex.len() * 2).max(2));
        }
    }

    /// Its annex, which it may write to.
    pub(super) fn private_extras(self) -> super::Annex {
        if !self.extras().head.is_private {
            self.resize_annex(0);
        }
        self.extras()
    }

    pub(super) fn resize_annex(self, size: usize) {
        let old = self.extras();
        let extras = Extras {
            origin: old.head.origin,
            is_private: true,
            awaits_finalizer: old.head.awaits_finalizer.clone(),
            metatable: Var::new(old.head.metatable.get()),
            boxes: Var::new(old.head.boxes.get()),
            weak: Var::new(old.head.weak.get()),
        };
        let value_at = |index| old.get(index).map_or(Value::Nil, Var::get);
        let annex = Tailed::from_fn(extras, size, |index| Var::new(value_at(index)));
        self.0.head.annex.set(annex);
    }

    /// Stores under a normalised key that belongs to neither the array nor the shape.
    #[inline]
    pub(super) fn set_hashed(self, key: Value, value: Value) {
        let found = self.find_entry(key);
        match found.as_ref().map(|(entries, index)| &entries[*index]) {
            Some(entry) if entry.is_live() => store(&entry.value, value),
            _ if value.is_nil() => {}
            Some(entry) => entry.fill(key, self.admit(key, value)),
            None => {
                let stored = self.admit(key, value);
                if !(self.hash_part()).is_some_and(|hash| hash::add(&hash, key, stored)) {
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
            match self.shape().sort {
                Sort::Closed => self.reshape(Shape::loosen(self.shape(), Sort::Open)),
                Sort::Open => {}
                Sort::Boxed => {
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
