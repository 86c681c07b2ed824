//! Objects: a shape, slots in the object's own cell, and an annex for the slots that do not fit.
//!
//! Invariant: an object has exactly the inline slots that its shape says, and its annex has room for
//! the shape's other slots. An annex without slots may be shared.
#![allow(unsafe_code)]

use super::model::ExtendedModel;
use super::origin::Origin;
use super::shapes::Shape;
use crate::cell::Var;
use crate::guest::value::GuestValue;
use crate::heap::{Gc, Tailed, Trace};
use crate::{Lift, lift};

/// The size of the smallest annex that holds slots. Each later one is twice the last.
const FIRST_ANNEX: usize = 2;

/// A bag of properties. Make one with `Object::new`, or with an [`Origin`].
pub type Object<M> = Tailed<Properties<M>, Var<<M as ExtendedModel>::Value>>;

pub(super) type Annex<M> = Tailed<AnnexHead<M>, Var<<M as ExtendedModel>::Value>>;

#[derive(Lift, Trace)]
pub(super) struct AnnexHead<M: ExtendedModel> {
    pub origin: Option<Gc<Origin<M>>>,
    rare: Option<Gc<M::Rare>>,
}

impl<M: ExtendedModel> AnnexHead<M> {
    pub fn new(origin: Option<Gc<Origin<M>>>) -> Self {
        AnnexHead { origin, rare: None }
    }
}

/// The head of an [`Object`].
#[derive(Lift, Trace)]
pub struct Properties<M: ExtendedModel> {
    shape: Var<Gc<Shape<M>>>,
    /// See [`ExtendedModel::Head`].
    pub own: M::Head,
    pub(super) annex: Var<Gc<Annex<M>>>,
}

#[lift]
impl<M: ExtendedModel<Head = ()>> Tailed<Properties<M>, Var<M::Value>> {
    /// An object without properties. `root` comes from [`Shape::root`].
    #[inline]
    pub fn new(root: Gc<Shape<M>>) -> Gc<Self> {
        Self::with_head(root, ())
    }
}

#[lift]
impl<M: ExtendedModel> Tailed<Properties<M>, Var<M::Value>> {
    /// Like `Object::new`, for a model with a [`Head`](ExtendedModel::Head).
    #[inline(always)]
    pub fn with_head(root: Gc<Shape<M>>, own: M::Head) -> Gc<Self> {
        Self::allocate(root, root.lineage.family.empty_annex, own)
    }

    #[inline(always)]
    pub(super) fn allocate(shape: Gc<Shape<M>>, annex: Gc<Annex<M>>, own: M::Head) -> Gc<Self> {
        let properties = Properties {
            shape: Var::new(shape),
            own,
            annex: Var::new(annex),
        };
        Tailed::zeroed(properties, shape.inline_slots())
    }

    /// Its shape, which changes as properties are added.
    #[inline(always)]
    pub fn shape(&self) -> Gc<Shape<M>> {
        self.head.shape.get()
    }

    /// Gives it another shape, for whose slots it must have room.
    ///
    /// # Panics
    /// If that shape has another number of inline slots.
    #[inline(always)]
    pub fn reshape(&self, shape: Gc<Shape<M>>) {
        assert!(shape.inline_slots() == self.shape().inline_slots());
        self.head.shape.set(shape);
    }

    /// Like `reshape`, where a cache has seen to the number of inline slots.
    #[inline(always)]
    pub(super) fn set_shape(&self, shape: Gc<Shape<M>>) {
        self.head.shape.set(shape);
    }

    /// A slot in its own cell, without a check.
    ///
    /// # Safety
    /// The index is below its shape's [`Shape::inline_slots`], as that of a route that admits it is.
    #[inline(always)]
    pub unsafe fn inline_slot(&self, index: usize) -> &Var<M::Value> {
        // SAFETY: the caller's promise, and the module's invariant.
        unsafe { self.as_slice().get_unchecked(index) }
    }

    /// Reads a slot of its annex.
    #[inline(always)]
    pub fn annex_slot(&self, index: usize) -> M::Value {
        self.head.annex.get().as_slice()[index].get()
    }

    /// Writes a slot of its annex.
    #[inline(always)]
    pub fn set_annex_slot(&self, index: usize, value: M::Value) {
        self.head.annex.get().as_slice()[index].set(value);
    }

    /// Makes sure of the next slot of its annex, which has this index.
    #[inline]
    pub(super) fn make_room_in_annex(&self, index: usize) {
        let old = self.head.annex.get();
        if let Some(origin) = old.head.origin {
            origin.expect_slots(self.shape().inline_slots() + index + 1);
        }
        let is_full = index == 0 || index >= FIRST_ANNEX && index & (index - 1) == 0;
        if is_full {
            let head = AnnexHead {
                origin: old.head.origin,
                rare: old.head.rare,
            };
            let annex: Gc<Annex<M>> = Tailed::zeroed(head, (index * 2).max(FIRST_ANNEX));
            #[explode]
            for earlier in 0..index {
                annex.as_slice()[earlier].set(old.as_slice()[earlier].get());
            }
            self.head.annex.set(annex);
        }
    }

    /// Its [`Rare`](ExtendedModel::Rare) part, if it has needed one.
    #[inline(always)]
    pub fn rare(&self) -> Option<Gc<M::Rare>> {
        self.head.annex.get().head.rare
    }
}

impl<M: ExtendedModel> Tailed<Properties<M>, Var<M::Value>> {
    /// Reads the slot that its shape gives to a key.
    #[inline(always)]
    pub fn slot(&self, slot: usize) -> M::Value {
        match slot.checked_sub(self.len()) {
            None => self[slot].get(),
            Some(index) => self.annex_slot(index),
        }
    }

    /// Writes the slot that its shape gives to a key.
    #[inline(always)]
    pub fn set_slot(&self, slot: usize, value: M::Value) {
        match slot.checked_sub(self.len()) {
            None => self[slot].set(value),
            Some(index) => self.set_annex_slot(index, value),
        }
    }

    /// Takes on a shape that lists one more key than its own, and gives that key a value.
    #[inline]
    pub fn extend(&self, shape: Gc<Shape<M>>, value: M::Value) {
        let slot = shape.key_count() - 1;
        if let Some(index) = slot.checked_sub(self.len()) {
            self.make_room_in_annex(index);
        }
        self.reshape(shape);
        self.set_slot(slot, value);
    }

    /// Empties its slots, and takes on the shape of its class that lists no key.
    pub fn clear_slots(&self) {
        let (shape, annex) = (self.shape(), self.head.annex.get());
        self.iter().for_each(|slot| slot.set(M::Value::ZERO));
        self.replace_annex(annex.head.rare, &[]);
        let emptied = shape.with_only(&[], shape.inline_slots());
        self.reshape(Shape::opened(emptied, shape.openness()));
    }

    /// Its [`Rare`](ExtendedModel::Rare) part, which is made if it has none.
    #[inline]
    pub fn make_rare(&self) -> Gc<M::Rare> {
        self.rare().unwrap_or_else(|| {
            let rare = Gc::new(M::Rare::default());
            self.replace_annex(Some(rare), &self.head.annex.get());
            rare
        })
    }

    fn replace_annex(&self, rare: Option<Gc<M::Rare>>, slots: &[Var<M::Value>]) {
        let origin = self.head.annex.get().head.origin;
        let copy = |index: usize| slots[index].clone();
        let annex = Tailed::from_fn(AnnexHead { origin, rare }, slots.len(), copy);
        self.head.annex.set(annex);
    }
}
