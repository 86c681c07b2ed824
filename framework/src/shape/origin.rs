//! What a place that makes objects learns of them.

use super::model::ExtendedModel;
use super::object::{Annex, AnnexHead, Object, Properties};
use super::shapes::Shape;
use crate::cell::{State, Var};
use crate::heap::{Array, Gc, Tailed, Trace};
use crate::{deoptimize, in_compiled_code, lift};
use std::cell::Cell;

/// How to make an object.
#[derive(Trace)]
struct Plan<M: ExtendedModel> {
    shape: Gc<Shape<M>>,
    /// Has no slots, and leads an object back to its origin.
    annex: Gc<Annex<M>>,
}

/// A literal, a class or a call that makes objects. Each gets room for as many properties as earlier
/// ones came to have, so that it is one allocation.
#[derive(Trace)]
pub struct Origin<M: ExtendedModel> {
    class: Gc<Shape<M>>,
    keys: Gc<Array<Gc<M::Key>>>,
    inline_slots: Cell<usize>,
    most_slots: usize,
    plan: State<Option<Gc<Plan<M>>>>,
    /// How many objects it has made outside optimised code, up to 2.
    made: Cell<u8>,
    /// How many plans it has had.
    revision: Cell<u8>,
}

/// Tells a cache whether the origin of an object that it has seen now makes other shapes.
#[derive(Trace)]
pub struct Vintage<M: ExtendedModel> {
    origin: Option<Gc<Origin<M>>>,
    revision: u8,
}

impl<M: ExtendedModel> Vintage<M> {
    /// That of an object without an origin, which is never outdated.
    pub const TIMELESS: Self = Vintage {
        origin: None,
        revision: 0,
    };

    /// If so, objects like that one may never come again.
    pub fn is_outdated(self) -> bool {
        (self.origin).is_some_and(|origin| origin.revision.get() != self.revision)
    }
}

impl<M: ExtendedModel> Clone for Vintage<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: ExtendedModel> Copy for Vintage<M> {}

impl<M: ExtendedModel> Origin<M> {
    /// Makes objects with the class of `root`, and at first with at least its inline slots. They
    /// start with `keys`, which must differ, and be at most [`ExtendedModel::MOST_KEYS`].
    pub fn new(root: Gc<Shape<M>>, keys: &[Gc<M::Key>]) -> Gc<Origin<M>> {
        let inline_slots = keys.len().max(root.inline_slots());
        Gc::new(Origin {
            class: root,
            keys: Array::from_slice((), keys),
            inline_slots: Cell::new(inline_slots),
            most_slots: inline_slots + M::MOST_SPARE_SLOTS,
            plan: State::new(None),
            made: Cell::new(0),
            revision: Cell::new(0),
        })
    }
}

#[lift]
impl<M: ExtendedModel> Origin<M> {
    /// An object whose keys are in its first inline slots, and hold the first variant of the value
    /// type.
    #[inline(always)]
    pub fn create(origin: Gc<Origin<M>>, own: M::Head) -> Gc<Object<M>> {
        let plan = match origin.plan.get() {
            Some(plan) => plan,
            None => {
                deoptimize();
                Origin::make_plan(origin)
            }
        };
        if !in_compiled_code() && origin.made.get() < 2 {
            origin.made.set(origin.made.get() + 1);
        }
        Object::allocate(plan.shape, plan.annex, own)
    }

    #[cold]
    #[boundary(writes)]
    fn make_plan(origin: Gc<Origin<M>>) -> Gc<Plan<M>> {
        origin.revision.update(|revision| revision.wrapping_add(1));
        let plan = Gc::new(Plan {
            shape: (origin.class).with_only(&origin.keys, origin.inline_slots.get()),
            annex: Annex::zeroed(AnnexHead::new(Some(origin)), 0),
        });
        origin.plan.set(Some(plan));
        plan
    }

    /// One of its objects has come to need `count` slots.
    #[inline]
    pub(super) fn expect_slots(&self, count: usize) {
        if count <= self.most_slots && count > self.inline_slots.get() {
            self.enlarge(count);
        }
    }

    #[cold]
    #[boundary(writes)]
    fn enlarge(&self, count: usize) {
        self.inline_slots.set(count);
        self.plan.set(None);
    }
}

impl<M: ExtendedModel> Tailed<Properties<M>, Var<M::Value>> {
    /// The present state of its origin.
    pub fn vintage(&self) -> Vintage<M> {
        let origin = self.head.annex.get().head.origin;
        let revision = origin.map_or(0, |origin| origin.revision.get());
        Vintage { origin, revision }
    }

    /// Whether it seems to be one of a kind, as a module is.
    pub fn is_singular(&self) -> bool {
        let origin = self.head.annex.get().head.origin;
        origin.is_none_or(|origin| origin.made.get() < 2)
    }
}
