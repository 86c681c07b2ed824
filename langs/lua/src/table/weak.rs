//! The entries of a weak table, and what the collector does with them.
//!
//! Invariant: a weak table has no array, no slots and no hash part of its own: all its entries are
//! in its [`WeakPart`]. Strings are values, and are never removed.
#![allow(unsafe_code)]

use super::Table;
use super::model::{Entry, Hash};
use crate::state::Event;
use crate::value::{Str, Value};
use perigord::heap::{Tracer, write_barrier};
use perigord::{Gc, Trace, Var};
use perigord_runtime::map::Weakness;

pub(super) struct WeakPart {
    hash: Var<Hash>,
    /// What the array and then the slots held when the table became weak. They keep their places,
    /// because that can happen in the middle of a traversal. They are not hashed.
    pub displaced: Hash,
    /// How many of those come from the array.
    element_count: usize,
    /// Where the mode is read. Without one, everything is held strongly.
    metatable: Var<Option<Table>>,
    mode_name: Str,
}

impl WeakPart {
    /// Takes over a table's hash part, and the keys and values of so many elements and slots.
    pub fn new(
        hash: Option<Hash>,
        contents: impl Iterator<Item = (Value, Value)>,
        element_count: usize,
        slot_count: usize,
    ) -> Gc<WeakPart> {
        let displaced = Hash::unhashed(element_count + slot_count);
        for (entry, (key, value)) in displaced.iter().zip(contents) {
            entry.fill(key, value);
        }
        let hash = hash.unwrap_or_else(|| Hash::with_room(1));
        Gc::new(WeakPart {
            hash: Var::new(hash),
            displaced,
            element_count,
            metatable: Var::new(None),
            mode_name: Event::Mode.name(),
        })
    }

    pub fn hash(&self) -> Hash {
        self.hash.get()
    }

    pub fn replace_hash(&self, hash: Hash) {
        hash.set_weakness(self.weakness());
        self.hash.set(hash);
    }

    /// The displaced elements, and the displaced slots.
    pub fn elements_and_slots(&self) -> (&[Entry], &[Entry]) {
        self.displaced.split_at(self.element_count)
    }

    /// The index among the displaced entries of the one for a normalised key.
    #[inline]
    pub fn find_displaced(&self, key: Value) -> Option<usize> {
        // Every store begins here. The mode may have changed since the last collection, so the next
        // has to read it before it clears what was stored.
        write_barrier(std::ptr::from_ref(self) as usize);
        let (elements, slots) = self.elements_and_slots();
        match key {
            Value::Int(key) => {
                Some((key as usize).wrapping_sub(1)).filter(|it| *it < elements.len())
            }
            Value::Str(_) => {
                let slot = slots.iter().position(|it| it.has_key(key));
                Some(elements.len() + slot?)
            }
            _ => None,
        }
    }

    /// The cells that hold its entries.
    pub fn entries(&self) -> [Hash; 2] {
        [self.displaced, self.hash()]
    }

    /// Makes it as weak as `metatable` says, now and at each collection.
    pub fn set_metatable(&self, metatable: Option<Table>) {
        self.metatable.set(metatable);
        for entries in self.entries() {
            entries.set_weakness(self.weakness());
        }
    }

    /// What its metatable's `__mode` says now.
    fn weakness(&self) -> Weakness {
        match self.metatable.get().map(|it| it.get_name(self.mode_name)) {
            Some(Value::Str(mode)) => Weakness {
                keys: mode.contains(&b'k'),
                values: mode.contains(&b'v'),
            },
            _ => Weakness::default(),
        }
    }
}

// SAFETY: each reference is reported, or else its entry is cleared if it dies. Reading the mode
// follows only what the metatable keeps alive.
unsafe impl Trace for WeakPart {
    fn trace(&self, tracer: &mut Tracer) {
        self.metatable.trace(tracer);
        self.mode_name.trace(tracer);
        let weakness = self.weakness();
        for entries in self.entries() {
            entries.trace_weakly(weakness, tracer);
        }
    }
}
