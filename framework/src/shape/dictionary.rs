//! The keys of an object that is used as a map.
//!
//! Invariant: `index` holds exactly the slots below `used` that have a key. The keys lie in a heap
//! array, so that a minor collection looks only at the new ones.

use super::{ObjectModel, hash_key};
use crate::heap::ExternalBytes;
use crate::{Array, Gc, Trace, Var};
use hashbrown::HashTable;
use std::cell::{Cell, RefCell};

type Keys<M> = Gc<Array<Var<Option<Gc<<M as ObjectModel>::Key>>>>>;

#[derive(Trace)]
pub(super) struct Dictionary<M: ObjectModel> {
    /// By slot. A removed key leaves a hole.
    keys: Var<Keys<M>>,
    used: Cell<usize>,
    index: RefCell<HashTable<usize>>,
    index_bytes: ExternalBytes,
}

impl<M: ObjectModel> Dictionary<M> {
    /// The keys take the first slots, in order.
    pub fn new(keys: &[Gc<M::Key>]) -> Gc<Self> {
        let dictionary = Gc::new(Dictionary {
            keys: Var::new(Array::zeroed((), keys.len() + 4)),
            used: Cell::new(0),
            index: RefCell::new(HashTable::with_capacity(keys.len())),
            index_bytes: ExternalBytes::new(0),
        });
        keys.iter().for_each(|&key| _ = dictionary.add(key));
        dictionary
    }

    fn key(&self, slot: usize) -> Gc<M::Key> {
        self.keys.get()[slot]
            .get()
            .expect("an indexed slot has a key")
    }

    pub fn slot_of(&self, key: &M::Key, hash: u64) -> Option<usize> {
        self.index
            .borrow()
            .find(hash, |&slot| *self.key(slot) == *key)
            .copied()
    }

    /// Gives the next slot to a key that has none.
    pub fn add(&self, key: Gc<M::Key>) -> usize {
        let (slot, keys) = (self.used.get(), self.keys.get());
        if slot == keys.len() {
            let copy = |slot| Var::new(keys.get(slot).and_then(Var::get));
            self.keys.set(Array::from_fn((), slot * 2, copy));
        }
        self.keys.get()[slot].set(Some(key));
        self.used.set(slot + 1);
        let mut index = self.index.borrow_mut();
        index.insert_unique(hash_key::<M>(&key), slot, |&slot| {
            hash_key::<M>(&self.key(slot))
        });
        self.index_bytes.set(index.allocation_size());
        slot
    }

    pub fn remove(&self, slot: usize) {
        let hash = hash_key::<M>(&self.key(slot));
        if let Ok(entry) = self.index.borrow_mut().find_entry(hash, |&it| it == slot) {
            entry.remove();
        }
        self.keys.get()[slot].set(None);
    }

    /// Whether most slots are holes.
    pub fn is_sparse(&self) -> bool {
        self.used.get() > 2 * self.index.borrow().len() + 8
    }

    pub fn keys(&self) -> Vec<Gc<M::Key>> {
        self.keys.get().iter().filter_map(Var::get).collect()
    }
}
