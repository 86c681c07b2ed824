//! Storing under any key, and making room for new ones.

use super::{Element, Extras, Shape, Sort, Table, hash, normalize, unbox};
use crate::runtime::operation_error;
use crate::value::{Res, Str, Value};
use perigord::heap::Heap;
use perigord::{Tailed, Termination, Var, lift, terminate};
use std::cell::Cell;

/// An array is worth its size while one element in this many is used: the hash part takes about
/// that much more for each key.
const SPARSENESS: usize = 4;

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
            if has_room(larger * size_of::<Value>()) {
                self.reserve_array(larger);
                self.array()[key as usize - 1].set(value);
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
            Value::Str(name) if name.is_short() => match self.shape().slot_of(name) {
                Some(slot) => self.set_slot(slot, value),
                None => self.set_hashed(key, value),
            },
            key => self.set_hashed(key, value),
        }
    }

    /// Sets the value of a short string that the program spells out, and so may join the shape.
    #[boundary(writes)]
    pub fn set_name(self, name: Str, value: Value) {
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

/// Whether a table may grow by so much. If not, the store is dropped and the run ends at the next
/// poll, before which no builtin can run.
#[inline]
fn has_room(bytes: usize) -> bool {
    let has_room = Heap::current().check_room(bytes).is_ok();
    if !has_room {
        Heap::current().take_limit_exceeded();
        _ = terminate(Termination::HeapLimit);
    }
    has_room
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

    /// Makes the array cover the keys up to `size`, unless its values are weak.
    pub fn reserve_array(self, size: usize) {
        let old = self.array();
        if size <= old.len() || self.has_weak_values() {
            return;
        }
        let array = Tailed::<_, Element>::zeroed(Cell::new(old.head.get()), size);
        for (element, value) in array.iter().zip(old.iter()) {
            element.set(value.get());
        }
        self.replace_array(array);
        let hash = self.hash_part();
        for entry in hash.iter().flat_map(|hash| hash.iter()) {
            if let Value::Int(key) = entry.key.get()
                && (old.len() as i64 + 1..=size as i64).contains(&key)
                && !entry.value.get().is_nil()
            {
                array[key as usize - 1].set(entry.value.get());
                entry.value.set(Value::Nil);
            }
        }
    }

    /// Whether a key just beyond the array is reason to double it. Counting the elements is paid
    /// for by the doubling, or happens for one key alone.
    fn should_grow(self, key: i64) -> bool {
        let array = self.array();
        let is_used = |element: &&Element| !element.get().is_nil();
        let is_dense = || array.iter().filter(is_used).count() * SPARSENESS / 2 >= array.len();
        let is_next = key as usize == array.len() + 1 && array.last().is_none_or(|it| is_used(&it));
        let is_new = || self.search(Value::Int(key)).is_nil();
        !self.has_weak_values()
            && (array.is_empty() || is_next && is_new() && is_dense())
            && is_new()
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
        if let Some(hash) = self.hash_part()
            && let Some(index) = hash::find(&hash, key)
            && !hash[index].value.get().is_nil()
        {
            store(&hash[index].value, value);
        } else if !value.is_nil() {
            self.insert(key, value);
        }
    }

    fn insert(self, key: Value, mut value: Value) {
        if let Value::Str(name) = key
            && name.is_short()
        {
            self.reshape(Shape::loosen(self.shape(), Sort::Open));
            if let Some(boxed) = self.existing_box(name) {
                boxed.define(value);
                value = Value::Boxed(boxed);
            }
        }
        if !self
            .hash_part()
            .is_some_and(|hash| hash::insert(&hash, key, value))
        {
            self.rehash(key, value);
        }
    }

    /// Shares out all keys anew between the array and the hash part, with one more.
    #[inline(never)]
    fn rehash(self, key: Value, value: Value) {
        let old_hash = self.hash_part();
        let old_array = self.array();
        let hashed = || {
            let live = old_hash.iter().flat_map(|hash| hash::live(hash));
            live.filter(|(_, stored)| !unbox(*stored).is_nil())
                .chain([(key, value)])
        };
        let elements = || {
            let all = old_array
                .iter()
                .zip(1..)
                .map(|(it, key)| (Value::Int(key), it.get()));
            all.filter(|(_, value)| !value.is_nil())
        };
        let mut count = 0;
        let mut has_index = false;
        for (key, _) in hashed() {
            count += 1;
            has_index |= matches!(key, Value::Int(1..));
        }
        let mut size = old_array.len();
        if has_index && !self.has_weak_values() {
            size = best_array_size(elements().chain(hashed()).map(|(key, _)| key));
            let is_outside = |(key, _): &(Value, Value)| index_of(*key, size).is_none();
            count = elements().chain(hashed()).filter(is_outside).count();
        }
        // Slack keeps a table that gains and loses keys from rehashing at each step. It also pays
        // for the pass over the array.
        let slack = if has_index { size / 64 } else { 0 };
        let (room, is_resized) = (count + count / 4 + slack, size != old_array.len());
        let array_bytes = usize::from(is_resized) * size * size_of::<Value>();
        if !has_room(hash::bytes_for(room) + array_bytes) {
            return;
        }
        let hash = hash::with_room(room);
        let array = if is_resized {
            Tailed::zeroed(Cell::new(0), size)
        } else {
            old_array
        };
        let moved = is_resized.then(elements).into_iter().flatten();
        for (key, value) in moved.chain(hashed()) {
            match index_of(key, size) {
                Some(index) => array[index].set(value),
                None => hash::add(&hash, key, value),
            }
        }
        self.replace_array(array);
        match self.extras().head.weak.get() {
            Some(weak) => weak.replace_hash(hash),
            None => self.0.head.hash.set((count > 0).then_some(hash)),
        }
    }
}

fn index_of(key: Value, size: usize) -> Option<usize> {
    match key {
        Value::Int(key) => Some((key as usize).wrapping_sub(1)).filter(|index| *index < size),
        _ => None,
    }
}

/// The largest power of two that is worth its size as an array for these keys, or zero.
fn best_array_size(keys: impl Iterator<Item = Value>) -> usize {
    let mut by_magnitude = [0usize; 41];
    for index in keys.filter_map(|key| index_of(key, 1 << 40)) {
        by_magnitude[(usize::BITS - index.leading_zeros()) as usize] += 1;
    }
    let (mut best, mut used) = (0, 0);
    for (magnitude, count) in by_magnitude.into_iter().enumerate() {
        used += count;
        if count > 0 && used * SPARSENESS >= 1 << magnitude {
            best = 1 << magnitude;
        }
    }
    best
}
