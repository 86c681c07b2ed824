//! The entries of a weak table, and what the collector does with them.
//!
//! Invariant: a weak table has no array, no slots and no hash part of its own: all its entries are
//! in its [`WeakPart`]. Strings are values, and are never removed.
#![allow(unsafe_code)]

use super::Table;
use super::hash::{self, Entry, Hash};
use crate::runtime::Event;
use crate::value::{Str, Value};
use perigord::heap::{Tracer, WeakContainer};
use perigord::{Gc, Tailed, Trace, Var};
use std::cell::Cell;

pub(super) struct WeakPart {
    hash: Var<Gc<Hash>>,
    /// What the array and then the slots held when the table became weak. They keep their places,
    /// because that can happen in the middle of a traversal. They are not hashed.
    pub displaced: Gc<Hash>,
    /// How many of those come from the array.
    element_count: usize,
    /// Where the mode is read. Without one, everything is held strongly.
    pub metatable: Var<Option<Table>>,
    mode_name: Str,
}

impl WeakPart {
    /// Takes over a table's hash part, and the keys and values of so many elements and slots.
    pub fn new(
        hash: Option<Gc<Hash>>,
        contents: impl Iterator<Item = (Value, Value)>,
        element_count: usize,
        slot_count: usize,
    ) -> Gc<WeakPart> {
        let displaced: Gc<Hash> = Tailed::zeroed(Cell::new(0), element_count + slot_count);
        for (entry, (key, value)) in displaced.iter().zip(contents) {
            entry.fill(key, value);
        }
        let hash = hash.unwrap_or_else(|| hash::with_room(1));
        hash::set_weak(&hash, true);
        hash::set_weak(&displaced, true);
        Gc::new(WeakPart {
            hash: Var::new(hash),
            displaced,
            element_count,
            metatable: Var::new(None),
            mode_name: Event::Mode.name(),
        })
    }

    pub fn hash(&self) -> Gc<Hash> {
        self.hash.get()
    }

    pub fn replace_hash(&self, hash: Gc<Hash>) {
        hash::set_weak(&hash, true);
        self.hash.set(hash);
    }

    /// The displaced elements, and the displaced slots.
    pub fn elements_and_slots(&self) -> (&[Entry], &[Entry]) {
        self.displaced.split_at(self.element_count)
    }

    /// The index among the displaced entries of the one for a normalised key.
    #[inline]
    pub fn find_displaced(&self, key: Value) -> Option<usize> {
        let (elements, slots) = self.elements_and_slots();
        match key {
            Value::Int(key) => {
                Some((key as usize).wrapping_sub(1)).filter(|it| *it < elements.len())
            }
            Value::Str(_) => {
                let slot = slots.iter().position(|it| it.key().is_identical(key));
                Some(elements.len() + slot?)
            }
            _ => None,
        }
    }

    /// The cells that hold its entries.
    pub fn entries(&self) -> [Gc<Hash>; 2] {
        [self.displaced, self.hash()]
    }

    /// Whether its keys are weak now, and whether its values are.
    fn mode(&self) -> (bool, bool) {
        match self.metatable.get().map(|it| it.get_name(self.mode_name)) {
            Some(Value::Str(mode)) => (mode.contains(&b'k'), mode.contains(&b'v')),
            _ => (false, false),
        }
    }
}

/// A box stays too, since shapes have it.
fn can_vanish(value: Value) -> bool {
    !matches!(value, Value::Str(_) | Value::Boxed(_))
}

// SAFETY: each reference is reported, or else its entry is cleared if it dies. The mode cannot
// change during a collection, and reading it follows only what the metatable keeps alive.
unsafe impl Trace for WeakPart {
    fn trace(&self, tracer: &mut Tracer) {
        self.metatable.trace(tracer);
        self.mode_name.trace(tracer);
        tracer.visit_weak(self);
        let (keys, values) = self.mode();
        for entries in self.entries() {
            tracer.visit_shallowly(entries);
            for (key, value) in hash::live(&entries) {
                let has_weak_key = keys && can_vanish(key);
                if matches!(key, Value::Str(_)) && values && can_vanish(value) {
                    // The string goes with its entry, and not a collection later.
                    tracer.visit_ephemeron(&value, &key);
                } else if !has_weak_key {
                    key.trace(tracer);
                }
                match (has_weak_key, values) {
                    (_, true) if can_vanish(value) => {}
                    (true, false) => tracer.visit_ephemeron(&key, &value),
                    _ => value.trace(tracer),
                }
            }
        }
    }
}

impl WeakContainer for WeakPart {
    fn clear_values(&self, tracer: &mut Tracer) {
        let (_, has_weak_values) = self.mode();
        for entries in self.entries().iter().filter(|_| has_weak_values) {
            for entry in entries.iter() {
                if !tracer.is_live(&entry.value.get()) {
                    entry.value.set(Value::Nil);
                }
            }
        }
    }

    fn clear_keys(&self, tracer: &mut Tracer) {
        for entries in self.entries() {
            entries.iter().for_each(|entry| entry.clear_keys(tracer));
        }
    }
}
