//! Objects: a shape, inline slots, and an array for the values that do not fit.
//!
//! Invariant: slots are taken in order, and the overflow array doubles from `FIRST_OVERFLOW` as it
//! fills. So a slot's number alone says where it lies, and whether taking it makes the array grow.

use super::dictionary::Dictionary;
use super::{ObjectModel, Shape};
use crate::{Array, Gc, GuestValue, Lift, Tailed, Trace, Var, lift};

const FIRST_OVERFLOW: usize = 4;

/// How many keys an object may get shapes for, when they come from no inline cache. Such keys are
/// mostly computed, so the object is probably a map.
const MOST_UNCACHED_KEYS: usize = 16;

/// A bag of properties. Make one with `Object::new`.
pub type Object<M> = Tailed<Properties<M>, Var<<M as ObjectModel>::Value>>;

type Overflow<M> = Gc<Array<Var<<M as ObjectModel>::Value>>>;

/// The head of an [`Object`].
#[derive(Lift, Trace)]
pub struct Properties<M: ObjectModel> {
    shape: Var<Gc<Shape<M>>>,
    overflow: Var<Option<Overflow<M>>>,
}

/// Where a slot lies.
#[derive(Clone, Copy, Lift, Trace)]
pub(super) struct Place {
    is_inline: bool,
    index: usize,
}

impl Place {
    pub fn of<M: ObjectModel>(shape: &Shape<M>, slot: usize) -> Place {
        let is_inline = slot < shape.inline_slots;
        let index = if is_inline {
            slot
        } else {
            slot - shape.inline_slots
        };
        Place { is_inline, index }
    }
}

#[lift]
impl<M: ObjectModel> Tailed<Properties<M>, Var<M::Value>> {
    /// An object without properties. `root` comes from [`Shape::root`].
    #[inline]
    pub fn new(root: Gc<Shape<M>>) -> Gc<Self> {
        let properties = Properties {
            shape: Var::new(root),
            overflow: Var::new(None),
        };
        Tailed::zeroed(properties, root.inline_slots)
    }

    /// Its shape, which changes as properties are added.
    #[inline]
    pub fn shape(&self) -> Gc<Shape<M>> {
        self.head.shape.get()
    }

    #[inline]
    #[allow(unsafe_code)]
    fn inline_slot(&self, place: Place) -> &Var<M::Value> {
        // SAFETY: the place comes from its shape, and all shapes that an object ever has agree on
        // how many inline slots it was given.
        unsafe { self.as_slice().get_unchecked(place.index) }
    }

    #[inline]
    pub(super) fn load(&self, place: Place) -> M::Value {
        if place.is_inline {
            self.inline_slot(place).get()
        } else {
            self.head.overflow.get().unwrap().as_slice()[place.index].get()
        }
    }

    #[inline]
    pub(super) fn store(&self, place: Place, value: M::Value) {
        if place.is_inline {
            self.inline_slot(place).set(value);
        } else {
            self.head.overflow.get().unwrap().as_slice()[place.index].set(value);
        }
    }

    /// Takes the next slot, which is at `place`, and changes to a shape that has it.
    #[inline]
    pub(super) fn extend(&self, shape: Gc<Shape<M>>, place: Place, value: M::Value) {
        let full = place.index;
        if !place.is_inline && full == 0 {
            self.head
                .overflow
                .set(Some(Array::zeroed((), FIRST_OVERFLOW)));
        } else if !place.is_inline && full >= FIRST_OVERFLOW && full & (full - 1) == 0 {
            let old = self.head.overflow.get().unwrap();
            let new: Overflow<M> = Array::zeroed((), full * 2);
            #[explode]
            for index in 0..full {
                new.as_slice()[index].set(old.as_slice()[index].get());
            }
            self.head.overflow.set(Some(new));
        }
        self.store(place, value);
        self.head.shape.set(shape);
    }

    /// Reads a property without a cache.
    #[boundary(allocates)]
    pub fn get_property(&self, key: Gc<M::Key>) -> Option<M::Value> {
        let shape = self.shape();
        Some(self.load(Place::of(&shape, shape.slot_of(key)?)))
    }

    /// Adds or overwrites a property without a cache.
    #[boundary(writes)]
    pub fn set_property(&self, key: Gc<M::Key>, value: M::Value) {
        let shape = self.shape();
        if let Some(slot) = shape.slot_of(key) {
            return self.store(Place::of(&shape, slot), value);
        }
        let (shape, slot) = match Shape::successor(shape, key, MOST_UNCACHED_KEYS) {
            Some(successor) => (successor, shape.count),
            None => {
                let slot = self.dictionary().add(key);
                (self.shape(), slot)
            }
        };
        self.extend(shape, Place::of(&shape, slot), value);
    }

    /// Removes a property, and returns its value. The object becomes a dictionary.
    #[boundary(writes)]
    pub fn remove_property(&self, key: Gc<M::Key>) -> Option<M::Value> {
        let slot = self.shape().slot_of(key)?;
        let (dictionary, place) = (self.dictionary(), Place::of(&self.shape(), slot));
        let value = self.load(place);
        self.store(place, M::Value::ZERO);
        dictionary.remove(slot);
        if dictionary.is_sparse() {
            self.close_holes();
        }
        Some(value)
    }
}

impl<M: ObjectModel> Tailed<Properties<M>, Var<M::Value>> {
    /// The names of its properties, in the order they were added.
    pub fn keys(&self) -> Vec<Gc<M::Key>> {
        self.shape().keys()
    }

    /// Makes it a dictionary, if it is not one yet.
    fn dictionary(&self) -> Gc<Dictionary<M>> {
        let shape = self.shape();
        shape.dictionary.unwrap_or_else(|| {
            let dictionary = Dictionary::new(&shape.keys());
            self.head.shape.set(shape.unshared(dictionary));
            dictionary
        })
    }

    fn close_holes(&self) {
        let keys = self.keys();
        let values: Vec<_> = keys
            .iter()
            .filter_map(|&key| self.get_property(key))
            .collect();
        let shape = self.shape().unshared(Dictionary::new(&keys));
        self.iter().for_each(|slot| slot.set(M::Value::ZERO));
        self.head.overflow.set(None);
        self.head.shape.set(shape);
        for (slot, value) in values.into_iter().enumerate() {
            self.extend(shape, Place::of(&shape, slot), value);
        }
    }
}
