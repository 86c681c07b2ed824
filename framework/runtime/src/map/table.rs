//! A whole map, which grows by itself.
//!
//! Invariant: no entry moves, and so a traversal keeps its order, until a new key is added.
#![allow(unsafe_code)]

use super::entries::Entries;
use super::key::MapKey;
use super::weak::Weakness;
use perigord::heap::{Contents, Heap, OutOfMemory, Tracer};
use perigord::{Gc, Trace, Var, lift};
use std::cell::Cell;

/// The entries of a map's first storage.
const FIRST_ROOM: usize = 4;

/// A map from guest values to guest values, in no particular order.
pub struct Map<V: MapKey> {
    entries: Var<Entries<V>>,
    /// In a weak map this may include keys that the collector has removed since `counted_at`.
    count: Cell<usize>,
    /// How many pauses the collector had made when the keys of a weak map were last counted.
    counted_at: Cell<u64>,
    is_weak: bool,
    weakness: Weakness,
}

impl<V: MapKey> Map<V> {
    /// An empty map. The default [`Weakness`] makes it strong.
    pub fn new(weakness: Weakness) -> Gc<Map<V>> {
        let map = Map {
            entries: Var::new(Entries::with_room(FIRST_ROOM)),
            count: Cell::new(0),
            counted_at: Cell::new(0),
            is_weak: weakness != Weakness::default(),
            weakness,
        };
        if map.is_weak {
            Heap::current().expect_weak_references();
            map.entries.get().set_weakness(weakness);
        }
        Gc::new(map)
    }

    /// Moves to new storage, with slack so that gaining and losing keys does not rehash at each step.
    fn rehash(&self) -> Result<Entries<V>, OutOfMemory> {
        let count = self.len() + 1;
        let entries = Entries::try_with_room((count + count / 4).max(FIRST_ROOM))?;
        for (key, value) in self.entries.get().pairs() {
            assert!(entries.add(key, value), "the keys were counted");
        }
        if self.is_weak {
            entries.set_weakness(self.weakness);
        }
        self.entries.set(entries);
        Ok(entries)
    }
}

#[lift]
impl<V: MapKey> Map<V> {
    /// How many keys it has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        if self.is_weak {
            self.count_survivors()
        } else {
            self.count.get()
        }
    }

    #[boundary(writes)]
    fn count_survivors(&self) -> usize {
        let pauses = Heap::current().statistics().pauses;
        if self.counted_at.replace(pauses) != pauses {
            self.count.set(self.entries.get().pairs().count());
        }
        self.count.get()
    }

    /// Whether it has none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of a key.
    #[inline]
    pub fn get(&self, key: V) -> Option<V> {
        let (entries, key) = (self.entries.get(), key.normalized());
        let value = if key.has_contents() {
            self.search(key)
        } else {
            entries.probe(key, key.hash_code())?.value()
        };
        (value.tag() != 0).then_some(value)
    }

    #[boundary(allocates)]
    fn search(&self, key: V) -> V {
        self.entries.get().value_of(key)
    }

    /// Gives a key a value. Returns false, and changes nothing, if the heap has no room.
    #[inline]
    #[must_use]
    pub fn set(&self, key: V, value: V) -> bool {
        let (entries, key) = (self.entries.get(), key.normalized());
        if value.tag() != 0
            && !key.has_contents()
            && let Some(entry) = entries.probe(key, key.hash_code())
            && entry.overwrite(value)
        {
            return true;
        }
        self.store(key, value)
    }

    #[boundary(writes)]
    fn store(&self, key: V, value: V) -> bool {
        assert!(key.tag() != 0, "the first variant of a value is no key");
        if value.tag() == 0 {
            self.remove(key);
            return true;
        }
        let entries = self.entries.get();
        match entries.find(key).map(|index| &entries[index]) {
            Some(entry) if entry.overwrite(value) => return true,
            Some(removed) => removed.fill(key, value),
            None if entries.add(key, value) => {}
            None if self.rehash().is_ok_and(|larger| larger.add(key, value)) => {}
            None => return false,
        }
        self.count.update(|count| count + 1);
        true
    }

    /// Removes a key, and returns its value.
    #[boundary(writes)]
    pub fn remove(&self, key: V) -> Option<V> {
        let entries = self.entries.get();
        let entry = &entries[entries.find(key.normalized())?];
        let (_, value) = entry.pair()?;
        entry.overwrite(V::ZERO);
        self.count.update(|count| count - 1);
        Some(value)
    }

    /// The first entry from `cursor` on: the cursor that follows it, its key and its value. A
    /// traversal starts at zero. Any cursor is safe to use, however the map has changed since.
    #[boundary(allocates)]
    pub fn entry_from(&self, cursor: usize) -> Option<(usize, V, V)> {
        let entries = self.entries.get();
        (cursor..entries.len()).find_map(|index| {
            let (key, value) = entries[index].pair()?;
            Some((index + 1, key, value))
        })
    }
}

// SAFETY: each reference is reported, or else its entry is cleared if it dies.
unsafe impl<V: MapKey> Trace for Map<V> {
    fn trace(&self, tracer: &mut Tracer) {
        if !self.is_weak {
            return self.entries.trace(tracer);
        }
        self.entries.get().trace_weakly(self.weakness, tracer);
    }

    fn contents() -> Contents {
        Contents::Barriered
    }
}
