//! The properties that an object's shape does not list, and the cells of a prototype.

use super::model::{ExtendedModel, widen};
use super::shapes::Shape;
use crate::cell::{Stable, Var};
use crate::guest::value::GuestValue;
use crate::heap::{Array, ExternalBytes, Gc, Trace};
use crate::{Assumption, Lift};
use hashbrown::HashTable;
use std::cell::{Cell, RefCell};

/// The entries of the smallest [`OrderedTable`].
const FIRST_ENTRIES: usize = 4;

/// The [`Rare`](ExtendedModel::Rare) part of an object whose unlisted keys the framework keeps.
#[derive(Trace)]
pub struct Dictionary<M: ExtendedModel> {
    pub(super) values: OrderedTable<M, M::Value>,
    pub(super) as_prototype: Var<Option<Gc<Prototype<M>>>>,
}

impl<M: ExtendedModel> Default for Dictionary<M> {
    fn default() -> Self {
        Dictionary {
            values: OrderedTable::new(M::Value::ZERO),
            as_prototype: Var::new(None),
        }
    }
}

/// What an object has once others inherit from it.
#[derive(Trace)]
pub(super) struct Prototype<M: ExtendedModel> {
    /// A shape of the objects that do.
    pub heirs: Gc<Shape<M>>,
    /// For each key that a cache has looked for here.
    pub watches: OrderedTable<M, Option<Gc<Watch<M::Value>>>>,
}

/// What caches rely on of one key of a prototype.
#[derive(Trace)]
pub(super) struct Watch<V: GuestValue> {
    /// Valid until the key is added or removed.
    pub same_presence: Assumption,
    /// A copy of its value, if it is present.
    pub cell: Option<Gc<Stable<V>>>,
}

#[derive(Trace)]
struct Entry<M: ExtendedModel, T: Lift + Copy> {
    /// `None` in an entry that is unused or was removed.
    key: Var<Option<Gc<M::Key>>>,
    value: Var<T>,
}

/// A hash table that remembers the order of addition.
///
/// Invariant: `index` holds exactly the entries below `used` that have a key. The entries lie in a
/// heap array, so that a minor collection looks only at the new ones.
#[derive(Trace)]
pub(super) struct OrderedTable<M: ExtendedModel, T: Lift + Copy> {
    entries: Var<Gc<Array<Entry<M, T>>>>,
    used: Cell<usize>,
    index: RefCell<HashTable<usize>>,
    index_bytes: ExternalBytes,
    /// What an entry without a key holds.
    blank: T,
}

impl<M: ExtendedModel, T: Lift + Copy + Trace + 'static> OrderedTable<M, T> {
    pub fn new(blank: T) -> Self {
        OrderedTable {
            entries: Var::new(Array::of([])),
            used: Cell::new(0),
            index: RefCell::default(),
            index_bytes: ExternalBytes::new(0),
            blank,
        }
    }

    fn key(&self, position: usize) -> Gc<M::Key> {
        let key = self.entries.get()[position].key.get();
        key.expect("an indexed entry has a key")
    }

    fn position(&self, key: Gc<M::Key>) -> Option<usize> {
        let is_wanted = |&position: &usize| M::same_key(self.key(position), key);
        let index = self.index.borrow();
        index.find(widen(M::hash(key)), is_wanted).copied()
    }

    pub fn get(&self, key: Gc<M::Key>) -> Option<T> {
        Some(self.entries.get()[self.position(key)?].value.get())
    }

    pub fn set(&self, key: Gc<M::Key>, value: T) {
        match self.position(key) {
            Some(position) => self.entries.get()[position].value.set(value),
            None => self.add(key, value),
        }
    }

    /// Adds a key that it lacks.
    pub fn add(&self, key: Gc<M::Key>, value: T) {
        if self.used.get() == self.entries.get().len() {
            self.rebuild();
        }
        let position = self.used.replace(self.used.get() + 1);
        let entry = &self.entries.get()[position];
        entry.key.set(Some(key));
        entry.value.set(value);
        let hash_at = |&position: &usize| widen(M::hash(self.key(position)));
        let mut index = self.index.borrow_mut();
        index.insert_unique(hash_at(&position), position, hash_at);
        self.index_bytes.set(index.allocation_size());
    }

    pub fn remove(&self, key: Gc<M::Key>) -> Option<T> {
        let is_wanted = |&position: &usize| M::same_key(self.key(position), key);
        let mut index = self.index.borrow_mut();
        let (position, _) = index
            .find_entry(widen(M::hash(key)), is_wanted)
            .ok()?
            .remove();
        let is_sparse = self.used.get() > 4 * index.len() + 2 * FIRST_ENTRIES;
        drop(index);
        let entry = &self.entries.get()[position];
        entry.key.set(None);
        let value = entry.value.replace(self.blank);
        if is_sparse {
            self.rebuild();
        }
        Some(value)
    }

    /// Closes the holes, and leaves room for as many entries again.
    fn rebuild(&self) {
        let (old, count) = (self.entries.get(), self.index.borrow().len());
        let mut live = old.iter().filter(|entry| entry.key.get().is_some());
        let entries = Array::from_fn((), (count * 2).max(FIRST_ENTRIES), |_| {
            let entry = live.next();
            Entry {
                key: Var::new(entry.and_then(|it| it.key.get())),
                value: Var::new(entry.map_or(self.blank, |it| it.value.get())),
            }
        });
        self.entries.set(entries);
        if self.used.replace(count) != count {
            let hash_at = |&position: &usize| widen(M::hash(self.key(position)));
            let mut index = HashTable::with_capacity(count);
            (0..count).for_each(|it| _ = index.insert_unique(hash_at(&it), it, hash_at));
            self.index_bytes.set(index.allocation_size());
            self.index.replace(index);
        }
    }

    /// The first entry from `position` on, in order of addition, and its own position.
    pub fn entry_from(&self, position: usize) -> Option<(usize, Gc<M::Key>, T)> {
        let entries = self.entries.get();
        let entry = |at: usize| Some((at, entries[at].key.get()?, entries[at].value.get()));
        (position..self.used.get()).find_map(entry)
    }
}
