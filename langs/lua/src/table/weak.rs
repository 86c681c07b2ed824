//! Weak tables.
//!
//! Invariant: whatever a weak table holds weakly is in its hash part. So one with weak values has
//! no array and no slots. Strings are values, and are never removed.
#![allow(unsafe_code)]

use super::hash::{self, Hash};
use super::{Shape, Sort, Table, unbox};
use crate::runtime::lua;
use crate::value::Value;
use perigord::heap::{Heap, Tracer, WeakContainer};
use perigord::{Gc, Trace, Var};

/// The hash part of a weak table.
pub(super) struct WeakPart {
    hash: Var<Gc<Hash>>,
    keys: bool,
    values: bool,
}

impl WeakPart {
    pub fn hash(&self) -> Gc<Hash> {
        self.hash.get()
    }

    pub fn replace_hash(&self, hash: Gc<Hash>) {
        hash::set_weak(&hash, true);
        self.hash.set(hash);
    }
}

/// A box stays too, since nodes may have it.
fn can_vanish(value: Value) -> bool {
    !matches!(value, Value::Str(_) | Value::Boxed(_))
}

// SAFETY: each reference is reported, or else its entry is cleared if it dies.
unsafe impl Trace for WeakPart {
    fn trace(&self, tracer: &mut Tracer) {
        let hash = self.hash();
        tracer.visit_shallowly(hash);
        tracer.visit_weak(self);
        for (key, value) in hash::live(&hash) {
            let has_weak_key = self.keys && can_vanish(key);
            if matches!(key, Value::Str(_)) && self.values && can_vanish(value) {
                // The string goes with its entry, and not a collection later.
                tracer.visit_ephemeron(&value, &key);
            } else if !has_weak_key {
                key.trace(tracer);
            }
            match (has_weak_key, self.values) {
                (_, true) if can_vanish(value) => {}
                (true, false) => tracer.visit_ephemeron(&key, &value),
                _ => value.trace(tracer),
            }
        }
    }
}

impl WeakContainer for WeakPart {
    fn clear_values(&self, tracer: &mut Tracer) {
        for entry in self.hash().iter().filter(|_| self.values) {
            if !tracer.is_live(&entry.value.get()) {
                entry.value.set(Value::Nil);
            }
        }
    }

    fn clear_keys(&self, tracer: &mut Tracer) {
        self.hash()
            .iter()
            .for_each(|entry| entry.clear_keys(tracer));
    }
}

impl Table {
    /// Whether its metatable had a `__mode` when it was set.
    pub fn is_weak(self) -> bool {
        self.extras().head.weak.get().is_some()
    }

    pub(super) fn has_weak_values(self) -> bool {
        self.extras()
            .head
            .weak
            .get()
            .is_some_and(|weak| weak.values)
    }

    /// Makes it as weak or as strong as this `__mode` says.
    pub(super) fn set_mode(self, mode: Value) {
        let (keys, values) = match mode {
            Value::Str(mode) => (mode.contains(&b'k'), mode.contains(&b'v')),
            _ => (false, false),
        };
        let hash = self.hash_part();
        if keys || values {
            Heap::current().expect_weak_references();
            let hash = Var::new(hash.unwrap_or_else(|| hash::with_room(1)));
            hash::set_weak(&hash.get(), true);
            let weak = Gc::new(WeakPart { hash, keys, values });
            self.private_extras().head.weak.set(Some(weak));
            self.0.head.hash.set(None);
            self.reshape(Shape::loosen(self.shape(), Sort::Open));
        } else if self.is_weak() {
            self.extras().head.weak.set(None);
            hash.iter().for_each(|hash| hash::set_weak(hash, false));
            self.0.head.hash.set(hash);
        }
        if values {
            self.hash_everything();
        }
    }

    fn hash_everything(self) {
        let (array, shape) = (self.array(), self.shape());
        let fields: Vec<_> = (0..shape.names.len()).map(|slot| self.slot(slot)).collect();
        self.replace_array(lua().tables.empty_array);
        self.resize_annex(0);
        self.0.iter().for_each(|slot| slot.set(Value::Nil));
        let without_fields = Shape::of(shape.meta, shape.capacity, &[]);
        self.reshape(Shape::loosen(without_fields, shape.sort));
        for (element, key) in array.iter().zip(1..) {
            self.set_hashed(Value::Int(key), element.get());
        }
        for (name, stored) in shape.names.iter().zip(fields) {
            self.set_hashed(Value::Str(*name), unbox(stored));
        }
    }
}
