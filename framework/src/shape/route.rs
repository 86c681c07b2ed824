//! Routes: how to reach one property of the objects that pass one test.
//!
//! Invariant: where a route says that a property lies is right for ever, because shapes and layouts
//! never change. Only what is inherited has conditions.
#![allow(unsafe_code)]

use super::inherited::{Condition, Fallback, Inherited};
use super::layout::Openness;
use super::model::ExtendedModel;
use super::object::Object;
use super::origin::Vintage;
use super::shapes::Shape;
use crate::cell::{CacheEntry, Stable};
use crate::guest::value::GuestValue;
use crate::heap::{Array, Gc, Trace};
use crate::{Lift, lift};

/// Where an object has a property.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(u8)]
pub enum Storage<V: GuestValue> {
    /// In this slot of its own cell.
    Inline(usize),
    /// In this slot of its annex.
    Annex(usize),
    /// In this cell.
    Bound(Gc<Stable<V>>),
    /// Its shape does not say, so it must be searched for.
    Unlisted,
    /// It does not have it.
    Nowhere,
}

/// An entry of an inline cache.
#[derive(Trace)]
pub struct Route<M: ExtendedModel> {
    shape: Gc<Shape<M>>,
    /// Whether it admits every shape with the layout of that one.
    by_layout: bool,
    /// The one object that it admits, whatever its shape.
    owner: Option<Gc<Object<M>>>,
    key: Gc<M::Key>,
    storage: Storage<M::Value>,
    /// The shape after a store that adds the property.
    extended: Option<Gc<Shape<M>>>,
    /// What reading gives where the object has no value.
    pub inherited: Inherited<M::Value>,
    pub(super) vintage: Vintage<M>,
}

impl<M: ExtendedModel> Clone for Route<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: ExtendedModel> Copy for Route<M> {}

impl<M: ExtendedModel> CacheEntry for Route<M> {
    fn is_part(cell: Gc<()>) -> bool {
        Gc::downcast::<Array<Condition<M::Value>>>(cell).is_some()
            || Gc::downcast::<Route<M>>(cell).is_some()
    }
}

#[lift]
impl<M: ExtendedModel> Route<M> {
    /// Whether it serves this object.
    #[inline(always)]
    pub fn admits(&self, object: &Object<M>) -> bool {
        match self.owner {
            Some(owner) => {
                let address: *const Object<M> = object;
                Gc::as_ptr(owner) == address
            }
            None if self.by_layout => object.shape().layout == self.shape.layout,
            None => object.shape() == self.shape,
        }
    }

    /// The shape of an object that it admits: a constant, if the route implies it.
    #[inline(always)]
    pub fn shape_of(&self, object: &Object<M>) -> Gc<Shape<M>> {
        match self.owner {
            None if !self.by_layout => self.shape,
            _ => object.shape(),
        }
    }

    /// The shape that it was made for.
    #[inline(always)]
    pub fn shape(&self) -> Gc<Shape<M>> {
        self.shape
    }

    /// The property's key.
    #[inline(always)]
    pub fn key(&self) -> Gc<M::Key> {
        self.key
    }

    /// Where the objects that it admits have the property, or are to get it.
    #[inline(always)]
    pub fn storage(&self) -> &Storage<M::Value> {
        &self.storage
    }

    /// Whether its store adds the property.
    #[inline(always)]
    pub fn adds(&self) -> bool {
        let extended = self.extended;
        extended.is_some()
    }

    /// Follows a store to its inline slot, and gives the object the shape that has the property.
    ///
    /// # Safety
    /// It admits the object.
    #[inline(always)]
    pub unsafe fn finish_inline_store(&self, object: &Object<M>) {
        if let Some(extended) = self.extended {
            object.set_shape(extended);
        }
    }

    /// Stores to its slot in the annex, which has this index, and adds the property if it must.
    ///
    /// # Safety
    /// It admits the object.
    #[inline(always)]
    pub unsafe fn store_in_annex(&self, object: &Object<M>, index: usize, value: M::Value) {
        if let Some(extended) = self.extended {
            object.make_room_in_annex(index);
            object.set_shape(extended);
        }
        object.set_annex_slot(index, value);
    }
}

fn storage_of<M: ExtendedModel>(shape: &Shape<M>, slot: usize) -> Storage<M::Value> {
    match slot.checked_sub(shape.inline_slots()) {
        None => Storage::Inline(slot),
        Some(index) => Storage::Annex(index),
    }
}

impl<M: ExtendedModel> Route<M> {
    /// The route to a property of the objects of one shape.
    pub fn new(shape: Gc<Shape<M>>, key: Gc<M::Key>) -> Route<M> {
        let storage = match shape.slot_of(key) {
            Some(slot) if shape.openness() != Openness::Bound => storage_of(&shape, slot),
            _ if shape.is_dictionary() => Storage::Unlisted,
            _ => Storage::Nowhere,
        };
        Route {
            shape,
            by_layout: false,
            owner: None,
            key,
            storage,
            extended: None,
            inherited: Inherited::new(Fallback::Unseen, &[]),
            vintage: Vintage::TIMELESS,
        }
    }

    /// The route to a property of one object, such as a module, which keeps it in `cell`.
    pub fn to_cell(owner: Gc<Object<M>>, key: Gc<M::Key>, cell: Gc<Stable<M::Value>>) -> Route<M> {
        Route {
            owner: Some(owner),
            storage: Storage::Bound(cell),
            ..Route::new(owner.shape(), key)
        }
    }

    /// The one object that it admits, if it was made by [`Route::to_cell`].
    pub fn owner(&self) -> Option<Gc<Object<M>>> {
        self.owner
    }

    /// Makes a route to a property that is [`Storage::Nowhere`] add it, if a shape may list it.
    pub fn adding(mut self) -> Route<M> {
        if let Storage::Nowhere = self.storage
            && let Some(extended) = Shape::with_key(self.shape, self.key)
        {
            self.storage = storage_of(&self.shape, self.shape.key_count());
            self.extended = Some(extended);
        }
        self
    }

    /// The address of its shape and the index of the inline slot that it reads or overwrites, or the
    /// addresses of its owner and its cell.
    pub(super) fn shortcut(&self) -> Option<(usize, usize)> {
        match self.storage {
            Storage::Inline(index) if !self.adds() => Some((Gc::address(self.shape), index)),
            Storage::Bound(cell) => Some((Gc::address(self.owner?), Gc::address(cell))),
            _ => None,
        }
    }

    /// Whether it depends on nothing but the layout.
    fn ignores_class(&self) -> bool {
        matches!(self.storage, Storage::Inline(_) | Storage::Annex(_))
            && matches!(self.inherited.fallback, Fallback::Unseen)
            && self.extended.is_none()
    }

    /// Makes it serve the objects of `other` too, if they differ in their class alone, and that does
    /// not matter. Returns whether it did.
    pub(super) fn absorb(&mut self, other: &Route<M>) -> bool {
        let is_alike = self.key == other.key && self.shape.layout == other.shape.layout;
        let absorbs = is_alike && self.ignores_class() && other.ignores_class();
        self.by_layout |= absorbs;
        absorbs
    }

    /// Whether it leaves the property to be searched for.
    pub(super) fn is_searched(&self) -> bool {
        matches!(self.storage, Storage::Unlisted)
    }
}
