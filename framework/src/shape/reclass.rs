//! The inline cache of a site that gives objects another class.

use super::model::ExtendedModel;
use super::object::Object;
use super::origin::Vintage;
use super::shapes::Shape;
use crate::cell::{CacheEntry, CacheState, State};
use crate::heap::{Gc, Trace};
use crate::{Specialization, lift};
use std::cell::Cell;

/// The most changes that a site remembers at once.
const MOST_CHANGES: usize = 4;

/// How many misses a site answers by learning. Each may discard code.
const MOST_MISSES: u8 = 12;

#[derive(Trace)]
struct Change<M: ExtendedModel> {
    from: Gc<Shape<M>>,
    to: Gc<Shape<M>>,
    vintage: Vintage<M>,
    older: Option<Gc<Change<M>>>,
}

impl<M: ExtendedModel> CacheEntry for Change<M> {
    fn is_part(cell: Gc<()>) -> bool {
        Gc::downcast::<Change<M>>(cell).is_some()
    }
}

/// A field of a node that changes the class of objects, with [`Shape::with_class_of`]. It remembers
/// the shapes before and after. Once it is generic, that method finds them in the shared table.
#[derive(Trace)]
pub struct ChangeClass<M: ExtendedModel> {
    newest: CacheState<Change<M>>,
    is_generic: State<bool>,
    misses: Cell<u8>,
}

#[lift]
impl<M: ExtendedModel> ChangeClass<M> {
    /// Repeats a change from the object's shape, if `is_wanted` accepts its old and its new class.
    /// Returns whether it did.
    #[inline(always)]
    pub fn repeat(
        &self,
        object: &Object<M>,
        is_wanted: impl Fn(&M::Class, &M::Class) -> bool,
    ) -> bool {
        let mut next = self.newest.get();
        #[explode]
        while let Some(change) = next {
            if object.shape() == change.from && is_wanted(change.from.class(), change.to.class()) {
                object.set_shape(change.to);
                return true;
            }
            next = change.older;
        }
        false
    }

    /// Whether it has stopped learning.
    #[inline(always)]
    pub fn is_generic(&self) -> bool {
        self.is_generic.get()
    }
}

impl<M: ExtendedModel> ChangeClass<M> {
    /// Counts a miss, and returns whether to learn from it.
    pub fn count_miss(&self) -> bool {
        self.misses.update(|misses| misses.saturating_add(1));
        if self.misses.get() >= MOST_MISSES {
            self.is_generic.set(true);
        }
        !self.is_generic() && (self.misses.get() > 1 || !M::IGNORES_START_UP)
    }

    /// Remembers that `object` has just had the shape `from`, unless more than its class has changed.
    pub fn add(&self, from: Gc<Shape<M>>, object: &Object<M>) {
        let older = self.newest.get().filter(|it| !it.vintage.is_outdated());
        if std::iter::successors(older, |it| it.older).count() == MOST_CHANGES {
            self.is_generic.set(true);
        } else if from.layout == object.shape().layout {
            self.newest.set(Some(Gc::new(Change {
                from,
                to: object.shape(),
                vintage: object.vintage(),
                older,
            })));
        }
    }
}

impl<M: ExtendedModel> Default for ChangeClass<M> {
    fn default() -> Self {
        ChangeClass {
            newest: CacheState::default(),
            is_generic: State::new(false),
            misses: Cell::new(0),
        }
    }
}

impl<M: ExtendedModel> Specialization for ChangeClass<M> {
    fn is_generic(&self) -> bool {
        self.is_generic.get()
    }

    fn generality(&self) -> crate::Generality {
        crate::Generality::ManyShapes
    }
}
