//! Inline caches for properties.
//!
//! Invariant: an entry is right for ever, because it names a shared shape, which never changes. A cache
//! changes at most `MOST_ENTRIES + 1` times, so the code that folds it settles.

use super::object::Place;
use super::{Object, ObjectModel, Shape};
use crate::{Gc, State, Trace, deoptimize, lift};
use std::fmt;

const MOST_ENTRIES: usize = 4;

/// How many keys an object may have before it becomes a dictionary.
const MOST_KEYS: usize = 64;

/// What an inline cache has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheState {
    /// Nothing yet.
    Empty,
    /// One pair of shape and key.
    Monomorphic,
    /// Up to four.
    Polymorphic,
    /// More than that, or a dictionary: it looks properties up.
    Generic,
}

#[derive(Trace)]
struct Entry<M: ObjectModel> {
    shape: Gc<Shape<M>>,
    key: Gc<M::Key>,
    /// False for the read of a property that is absent.
    is_present: bool,
    place: Place,
    /// For a write that adds the property.
    successor: Option<Gc<Shape<M>>>,
    next: Option<Gc<Entry<M>>>,
}

#[derive(Trace)]
struct Cache<M: ObjectModel> {
    first: State<Option<Gc<Entry<M>>>>,
    is_generic: State<bool>,
}

impl<M: ObjectModel> Cache<M> {
    fn len(&self) -> usize {
        std::iter::successors(self.first.get(), |entry| entry.next).count()
    }

    fn state(&self) -> CacheState {
        match self.len() {
            _ if self.is_generic.get() => CacheState::Generic,
            0 => CacheState::Empty,
            1 => CacheState::Monomorphic,
            _ => CacheState::Polymorphic,
        }
    }

    /// Remembers an access, or gives up. A cache that a dictionary makes generic keeps its entries.
    fn learn(
        &self,
        shape: Gc<Shape<M>>,
        key: Gc<M::Key>,
        slot: Option<usize>,
        successor: Option<Gc<Shape<M>>>,
    ) {
        if shape.is_dictionary() {
            self.is_generic.set(true);
        } else if self.len() == MOST_ENTRIES {
            self.first.set(None);
            self.is_generic.set(true);
        } else {
            self.first.set(Some(Gc::new(Entry {
                shape,
                key,
                is_present: slot.is_some(),
                place: Place::of(&shape, slot.unwrap_or(0)),
                successor,
                next: self.first.get(),
            })));
        }
    }
}

/// A field of a node that reads properties. Its key may be fixed or computed.
#[derive(Trace)]
pub struct ReadProperty<M: ObjectModel> {
    cache: Cache<M>,
}

#[lift]
impl<M: ObjectModel> ReadProperty<M> {
    /// The property's value, if the object has it.
    #[inline]
    pub fn read(&self, object: &Object<M>, key: Gc<M::Key>) -> Option<M::Value> {
        let shape = object.shape();
        let mut next = self.cache.first.get();
        #[explode]
        while let Some(entry) = next {
            if Gc::ptr_eq(entry.shape, shape) && Gc::ptr_eq(entry.key, key) {
                return entry.is_present.then(|| object.load(entry.place));
            }
            next = entry.next;
        }
        if !self.cache.is_generic.get() {
            deoptimize();
            self.learn(shape, key);
        }
        object.get_property(key)
    }

    #[boundary(writes)]
    fn learn(&self, shape: Gc<Shape<M>>, key: Gc<M::Key>) {
        self.cache.learn(shape, key, shape.slot_of(key), None);
    }
}

/// A field of a node that adds or overwrites properties. Its key may be fixed or computed.
#[derive(Trace)]
pub struct WriteProperty<M: ObjectModel> {
    cache: Cache<M>,
}

#[lift]
impl<M: ObjectModel> WriteProperty<M> {
    /// Gives the object this value for the property.
    #[inline]
    pub fn write(&self, object: &Object<M>, key: Gc<M::Key>, value: M::Value) {
        let shape = object.shape();
        let mut next = self.cache.first.get();
        #[explode]
        while let Some(entry) = next {
            if Gc::ptr_eq(entry.shape, shape) && Gc::ptr_eq(entry.key, key) {
                match entry.successor {
                    Some(successor) => object.extend(successor, entry.place, value),
                    None => object.store(entry.place, value),
                }
                return;
            }
            next = entry.next;
        }
        if !self.cache.is_generic.get() {
            deoptimize();
            self.learn(shape, key);
        }
        object.set_property(key, value);
    }

    #[boundary(writes)]
    fn learn(&self, shape: Gc<Shape<M>>, key: Gc<M::Key>) {
        if let Some(slot) = shape.slot_of(key) {
            self.cache.learn(shape, key, Some(slot), None);
        } else if let Some(successor) = Shape::successor(shape, key, MOST_KEYS) {
            self.cache
                .learn(shape, key, Some(shape.count), Some(successor));
        } else {
            self.cache.is_generic.set(true);
        }
    }
}

macro_rules! property_cache {
    ($name:ident) => {
        impl<M: ObjectModel> $name<M> {
            /// An empty cache.
            pub fn new() -> Self {
                let cache = Cache {
                    first: State::new(None),
                    is_generic: State::new(false),
                };
                $name { cache }
            }

            /// What it has seen.
            pub fn state(&self) -> CacheState {
                self.cache.state()
            }
        }

        impl<M: ObjectModel> Default for $name<M> {
            fn default() -> Self {
                Self::new()
            }
        }

        /// The clone is empty, so that a copy of a tree learns for itself.
        impl<M: ObjectModel> Clone for $name<M> {
            fn clone(&self) -> Self {
                Self::new()
            }
        }

        impl<M: ObjectModel> fmt::Debug for $name<M> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.state().fmt(formatter)
            }
        }
    };
}

property_cache!(ReadProperty);
property_cache!(WriteProperty);
