//! Shapes, and the transitions that make them a tree.
//!
//! Invariant: the keys of a shared shape never change, and two shared shapes under one root never have
//! the same keys in the same order. A transition is weak, so shapes that nothing uses are collected.

use super::dictionary::Dictionary;
use super::{ObjectModel, hash_key};
use crate::heap::WeakSet;
use crate::{Gc, Trace, lift};

/// A shape has at most this many successors. Beyond that, its objects are evidently maps.
const MOST_TRANSITIONS: usize = 1024;

/// A shape's newest key, and the shape without it.
type Step<M> = (Gc<<M as ObjectModel>::Key>, Gc<Shape<M>>);

/// Which properties an [`Object`](super::Object) has, and in which slots.
#[derive(Trace)]
pub struct Shape<M: ObjectModel> {
    class: M::Class,
    pub(super) inline_slots: usize,
    /// How many keys a shared shape has. Their slots are numbered in order of addition.
    pub(super) count: usize,
    last: Option<Step<M>>,
    last_hash: u64,
    transitions: WeakSet<Shape<M>>,
    /// Present if this shape belongs to one object alone, and changes with it.
    pub(super) dictionary: Option<Gc<Dictionary<M>>>,
}

#[lift]
impl<M: ObjectModel> Shape<M> {
    /// What was given to [`Shape::root`].
    #[inline]
    pub fn class(&self) -> &M::Class {
        &self.class
    }
}

impl<M: ObjectModel> Shape<M> {
    /// The shape of empty objects that hold their first `inline_slots` values in their own cell, and
    /// any more in a separate array.
    pub fn root(class: M::Class, inline_slots: usize) -> Gc<Shape<M>> {
        Gc::new(Shape::empty(class, inline_slots))
    }

    /// Whether it belongs to a single object that is used as a map.
    pub fn is_dictionary(&self) -> bool {
        self.dictionary.is_some()
    }

    fn empty(class: M::Class, inline_slots: usize) -> Shape<M> {
        Shape {
            class,
            inline_slots,
            count: 0,
            last: None,
            last_hash: 0,
            transitions: WeakSet::new(|shape| shape.last_hash),
            dictionary: None,
        }
    }

    fn ancestry(&self) -> impl Iterator<Item = &Shape<M>> {
        std::iter::successors(Some(self), |shape| Some(&*shape.last.as_ref()?.1))
    }

    fn ends_with(&self, key: Gc<M::Key>, hash: u64) -> bool {
        self.last_hash == hash
            && self
                .last
                .is_some_and(|(last, _)| last == key || *last == *key)
    }

    pub(super) fn slot_of(&self, key: Gc<M::Key>) -> Option<usize> {
        let hash = hash_key::<M>(&key);
        match self.dictionary {
            Some(dictionary) => dictionary.slot_of(&key, hash),
            None => Some(self.ancestry().find(|it| it.ends_with(key, hash))?.count - 1),
        }
    }

    /// In order of addition.
    pub(super) fn keys(&self) -> Vec<Gc<M::Key>> {
        if let Some(dictionary) = self.dictionary {
            return dictionary.keys();
        }
        let mut keys: Vec<_> = self.ancestry().filter_map(|it| Some(it.last?.0)).collect();
        keys.reverse();
        keys
    }

    /// The shared shape that follows by adding `key`, which `this` lacks. A new one is made only if
    /// it would have at most `most_keys` keys.
    pub(super) fn successor(this: Gc<Self>, key: Gc<M::Key>, most_keys: usize) -> Option<Gc<Self>> {
        let hash = hash_key::<M>(&key);
        let known = this.transitions.find(hash, |it| it.ends_with(key, hash));
        let is_full = this.count >= most_keys || this.transitions.len() >= MOST_TRANSITIONS;
        if known.is_some() || is_full || this.is_dictionary() {
            return known;
        }
        let successor = Gc::new(Shape {
            count: this.count + 1,
            last: Some((key, this)),
            last_hash: hash,
            ..Shape::empty(this.class.clone(), this.inline_slots)
        });
        this.transitions.insert(successor);
        Some(successor)
    }

    /// A shape for one object alone, which starts with the same keys in the same slots.
    pub(super) fn unshared(&self, dictionary: Gc<Dictionary<M>>) -> Gc<Shape<M>> {
        Gc::new(Shape {
            dictionary: Some(dictionary),
            ..Shape::empty(self.class.clone(), self.inline_slots)
        })
    }
}
