//! Putting probes into a tree that is already running.
//!
//! A new tree serves a function's next call, but a call in progress goes on in the old one. If the
//! language has numbered the statements of both alike, each old one can give way to its new twin.

use super::attachment::as_tool;
use crate::cell::{State, Stored};
use crate::heap::Trace;
use crate::lifted::Lift;
use crate::node::{Children, Node};
use perigord_macros::lift;
use std::any::Any;

/// A child that [`replace_children`] can find by its number. Hold it as a `#[child]`. It is no node,
/// and running it takes no more than running the child.
#[derive(Lift, Trace)]
pub struct Replaceable<C: Stored> {
    child: State<C>,
    number: u32,
}

impl<C: Stored> Replaceable<C> {
    /// Holds `child` under `number`.
    #[inline(always)]
    pub fn new(number: u32, child: C) -> Self {
        let child = State::new(child);
        Replaceable { child, number }
    }
}

#[lift]
impl<C: Stored> Replaceable<C> {
    /// The child.
    #[inline(always)]
    pub fn get(&self) -> C {
        self.child.get()
    }
}

impl<C: Children + Stored + 'static> Children for Replaceable<C> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        self.get().for_each_node(visit);
    }

    fn fresh_copy(&self) -> Self {
        Replaceable::new(self.number, self.get().fresh_copy())
    }

    fn visit_held_parts(&self, visit: &mut dyn FnMut(&dyn Any)) {
        visit(self);
    }
}

/// The new children of one type, by their numbers. A `Vec` of them is one.
pub trait Replacements {
    #[doc(hidden)]
    fn replace(&self, part: &dyn Any);
}

impl<C: Stored + 'static> Replacements for Vec<C> {
    fn replace(&self, part: &dyn Any) {
        if let Some(holder) = part.downcast_ref::<Replaceable<C>>()
            && let Some(child) = self.get(holder.number as usize)
        {
            holder.child.set(*child);
        }
    }
}

/// Gives each [`Replaceable`] in a tree the child of its type and number, if there is one. That
/// includes those below another, where a call may be in progress. Compiled code is discarded.
pub fn replace_children(tree: &dyn Node, replacements: &[&dyn Replacements]) {
    fn replace_below(node: &dyn Node, replacements: &[&dyn Replacements]) {
        node.visit_children(&mut |_, child| replace_below(child, replacements));
        node.visit_parts(&mut |part| replacements.iter().for_each(|it| it.replace(part)));
    }
    as_tool(|| replace_below(tree, replacements));
}
