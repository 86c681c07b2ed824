//! Reading, writing and removing properties without a cache, and prototypes.
//!
//! Invariant: a prototype's shape is [`Openness::Bound`], so each write to it comes here, and reaches
//! the cells that caches have.

use super::dictionary::{Dictionary, OrderedTable, Prototype, Watch};
use super::inherited::{Condition, Fallback, Inherited};
use super::layout::Openness;
use super::model::ExtendedModel;
use super::object::{Object, Properties};
use super::shapes::Shape;
use crate::cell::{Stable, Var};
use crate::heap::{Gc, Tailed};
use crate::{Assumption, boundary};
use std::iter::successors;

/// The most prototypes that a route inherits through. Each adds a condition.
const MOST_ANCESTORS: usize = 64;

#[boundary(allocates)]
impl<M: ExtendedModel<Rare = Dictionary<M>>> Tailed<Properties<M>, Var<M::Value>> {
    /// Reads a property of its own without a cache.
    pub fn get_property(&self, key: Gc<M::Key>) -> Option<M::Value> {
        match self.shape().slot_of(key) {
            Some(slot) => Some(self.slot(slot)),
            None => self.rare()?.values.get(key),
        }
    }

    /// Reads a property of its own or of a prototype without a cache.
    pub fn find_property(&self, key: Gc<M::Key>) -> Option<M::Value> {
        let inherited = || {
            self.shape()
                .prototypes()
                .find_map(|it| it.get_property(key))
        };
        self.get_property(key).or_else(inherited)
    }
}

#[boundary(writes)]
impl<M: ExtendedModel<Rare = Dictionary<M>>> Tailed<Properties<M>, Var<M::Value>> {
    /// Adds or overwrites a property without a cache.
    pub fn set_property(&self, key: Gc<M::Key>, value: M::Value) {
        self.store(key, value, Shape::with_computed_key);
    }

    /// Like `set_property`, for a key that the program's text spells out.
    pub fn set_named_property(&self, key: Gc<M::Key>, value: M::Value) {
        self.store(key, value, Shape::with_key);
    }

    /// Removes a property, and returns its value. The object becomes a dictionary.
    pub fn remove_property(&self, key: Gc<M::Key>) -> Option<M::Value> {
        if self.shape().slot_of(key).is_some() {
            self.unlist_all();
        }
        let value = self.rare()?.values.remove(key)?;
        self.tell_caches(key, None);
        Some(value)
    }
}

impl<M: ExtendedModel<Rare = Dictionary<M>>> Tailed<Properties<M>, Var<M::Value>> {
    /// The names of its own properties, in the order they were added.
    pub fn keys(&self) -> Vec<Gc<M::Key>> {
        self.entries().into_iter().map(|(key, _)| key).collect()
    }

    /// The first of its own properties from `cursor` on, and the cursor that follows it. A traversal
    /// starts at zero. If a property is removed meanwhile, others may be left out or repeated.
    pub fn property_from(&self, cursor: usize) -> Option<(usize, Gc<M::Key>, M::Value)> {
        let shape = self.shape();
        let Some(position) = cursor.checked_sub(shape.key_count()) else {
            return Some((cursor + 1, shape.key(cursor), self.slot(cursor)));
        };
        let (position, key, value) = self.rare()?.values.entry_from(position)?;
        Some((shape.key_count() + position + 1, key, value))
    }

    fn entries(&self) -> Vec<(Gc<M::Key>, M::Value)> {
        let all = successors(self.property_from(0), |(next, ..)| {
            self.property_from(*next)
        });
        all.map(|(_, key, value)| (key, value)).collect()
    }

    #[inline]
    fn store(
        &self,
        key: Gc<M::Key>,
        value: M::Value,
        extend: impl FnOnce(Gc<Shape<M>>, Gc<M::Key>) -> Option<Gc<Shape<M>>>,
    ) {
        let shape = self.shape();
        if let Some(slot) = shape.slot_of(key) {
            self.set_slot(slot, value);
        } else if let Some(extended) = extend(shape, key) {
            self.extend(extended, value);
        } else {
            self.reshape(Shape::opened(shape, Openness::Open));
            self.make_rare().values.set(key, value);
        }
        if shape.openness() == Openness::Bound {
            self.tell_caches(key, Some(value));
        }
    }

    /// Moves the listed properties to the dictionary, ahead of those that are there.
    fn unlist_all(&self) {
        let (entries, values) = (self.entries(), &self.make_rare().values);
        self.clear_slots();
        self.reshape(Shape::opened(self.shape(), Openness::Open));
        for (key, value) in entries {
            values.remove(key);
            values.add(key, value);
        }
    }

    /// A key has been given this value, or removed.
    fn tell_caches(&self, key: Gc<M::Key>, value: Option<M::Value>) {
        let Some(prototype) = self.rare().and_then(|it| it.as_prototype.get()) else {
            return;
        };
        let Some(watch) = prototype.watches.get(key).flatten() else {
            return;
        };
        if let (Some(cell), Some(value)) = (watch.cell, value) {
            cell.set(value);
        } else {
            watch.same_presence.invalidate();
            prototype.watches.remove(key);
        }
    }

    /// The shape of empty objects that inherit from `prototype`, have its class, and hold
    /// `inline_slots` values in their own cell.
    pub fn heir_shape(prototype: Gc<Self>, inline_slots: usize) -> Gc<Shape<M>> {
        let (shape, as_prototype) = (prototype.shape(), &prototype.make_rare().as_prototype);
        let known = as_prototype.get().unwrap_or_else(|| {
            let (family, class) = (shape.lineage.family, shape.class().clone());
            let heirs = Shape::found_lineage(family, class, Some(prototype), shape.layout);
            let watches = OrderedTable::new(None);
            prototype.reshape(Shape::opened(shape, Openness::Bound));
            Gc::new(Prototype { heirs, watches })
        });
        as_prototype.set(Some(known));
        known.heirs.with_only(&[], inline_slots)
    }

    /// What caches may rely on of a key of this prototype.
    fn watch(&self, key: Gc<M::Key>) -> Gc<Watch<M::Value>> {
        let prototype = self.rare().and_then(|it| it.as_prototype.get());
        let watches = &prototype.expect("it has heirs").watches;
        watches.get(key).flatten().unwrap_or_else(|| {
            let watch = Gc::new(Watch {
                same_presence: Assumption::new(),
                cell: (self.get_property(key)).map(|value| Gc::new(Stable::new(value))),
            });
            watches.add(key, Some(watch));
            watch
        })
    }
}

impl<M: ExtendedModel<Rare = Dictionary<M>>> Shape<M> {
    /// What its objects inherit from, nearest first.
    pub fn prototypes(&self) -> impl Iterator<Item = Gc<Object<M>>> + use<M> {
        successors(self.lineage.prototype, |it| it.shape().lineage.prototype)
    }

    pub(super) fn search_prototypes(this: Gc<Self>, key: Gc<M::Key>) -> Inherited<M::Value> {
        let mut conditions = Vec::new();
        for prototype in this.prototypes() {
            if conditions.len() == MOST_ANCESTORS {
                return Inherited::new(Fallback::Unknown, &[]);
            }
            let watch = prototype.watch(key);
            conditions.push(Condition::Valid(watch.same_presence));
            if let Some(cell) = watch.cell {
                return Inherited::new(Fallback::Binding(cell), &conditions);
            }
        }
        Inherited::new(Fallback::Absent, &conditions)
    }
}
