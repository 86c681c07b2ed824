//! Fields that hold nodes.
#![allow(unsafe_code)]

use super::{Generality, Node, SourcePlace};
use crate::cell::{State, Stored};
use crate::heap::{Array, Gc, Trace};
use std::any::Any;

/// The type of a `#[child]` field: it holds any number of nodes.
///
/// It is implemented for a node by value or in a [`Gc`], and for an `Option`, an array, an
/// [`Array`] or a [`State`] of children. A `State<Gc<dyn _>>` is a replaceable child: setting it
/// invalidates the code compiled from the old one. Derive `Children` for a struct or an enum that
/// holds nodes without being one; it takes the attributes of [`Node`].
pub trait Children {
    /// Visits the nodes that it holds, but not their children.
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node));

    /// A deep copy that has forgotten all that it learnt by running.
    fn fresh_copy(&self) -> Self
    where
        Self: Sized;

    /// The place that it gives the node that holds it by value.
    #[doc(hidden)]
    fn held_place(&self) -> Option<SourcePlace> {
        None
    }

    /// Visits the states that belong to the node that holds it.
    #[doc(hidden)]
    fn visit_held_states(&self, _visit: &mut dyn FnMut(&'static str, Option<String>)) {}

    /// Why one of those is generic, if one is.
    #[doc(hidden)]
    fn held_generality(&self) -> Option<Generality> {
        None
    }

    /// Visits the [parts](Node::visit_parts) that belong to the node that holds it.
    #[doc(hidden)]
    fn visit_held_parts(&self, _visit: &mut dyn FnMut(&dyn Any)) {}
}

/// A new cell that holds a node of the same type as the one that made it.
#[doc(hidden)]
pub struct FreshCopy(Gc<()>);

impl FreshCopy {
    pub fn of<T: Node + Children>(node: &T) -> FreshCopy {
        FreshCopy(Gc::erase(Gc::new(node.fresh_copy())))
    }
}

impl<T: Node + ?Sized> Children for Gc<T> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        visit(self.as_node());
    }

    fn fresh_copy(&self) -> Self {
        let FreshCopy(copy) = self.allocate_fresh_copy();
        let same_type = Gc::type_id(*self) == Gc::type_id(copy);
        assert!(same_type, "a node was copied as another type");
        // SAFETY: `copy` is a live cell of this node's type, so this pointer's vtable fits it.
        unsafe { Gc::from_raw(Gc::as_ptr(*self).with_addr(Gc::address(copy))) }
    }
}

impl<C: Children + Trace + 'static> Children for Gc<Array<C>> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        for element in self.as_slice() {
            element.for_each_node(visit);
        }
    }

    fn fresh_copy(&self) -> Self {
        Array::of(self.as_slice().iter().map(C::fresh_copy))
    }

    fn visit_held_parts(&self, visit: &mut dyn FnMut(&dyn Any)) {
        (self.as_slice().iter()).for_each(|element| element.visit_held_parts(visit));
    }
}

impl<C: Children, const N: usize> Children for [C; N] {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        for element in self {
            element.for_each_node(visit);
        }
    }

    fn fresh_copy(&self) -> Self {
        self.each_ref().map(C::fresh_copy)
    }

    fn visit_held_parts(&self, visit: &mut dyn FnMut(&dyn Any)) {
        (self.iter()).for_each(|element| element.visit_held_parts(visit));
    }
}

impl<C: Children> Children for Option<C> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        if let Some(child) = self {
            child.for_each_node(visit);
        }
    }

    fn fresh_copy(&self) -> Self {
        self.as_ref().map(C::fresh_copy)
    }

    fn visit_held_parts(&self, visit: &mut dyn FnMut(&dyn Any)) {
        (self.iter()).for_each(|child| child.visit_held_parts(visit));
    }
}

impl<C: Children + Stored> Children for State<C> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        self.get().for_each_node(visit);
    }

    fn fresh_copy(&self) -> Self {
        State::new(self.get().fresh_copy())
    }
}
