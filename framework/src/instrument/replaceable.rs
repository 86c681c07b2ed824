//! Putting probes into a tree that is already running.
//!
//! A new tree serves a function's next call, but a call in progress goes on in the old one. If the
//! language has numbered the statements of both alike, each old one can give way to its new twin.
//!
//! Invariant: a `Replaceable` keeps every child that it has ever had alive, so code that is running
//! one need not. A child changes only together with `change`.
#![allow(unsafe_code)]

use super::attachment::as_tool;
use crate::cell::{State, Stored, Var};
use crate::heap::{Gc, Trace};
use crate::lifted::Lift;
use crate::lifted::raw::cast;
use crate::node::{Children, Node};
use perigord_macros::lift;
use std::any::Any;

/// A child that [`replace_children`] can find by its number. Hold it as a `#[child]`. It is no node,
/// and running it takes no more than running the child, in any tier.
#[derive(Lift, Trace)]
pub struct Replaceable<C: Stored + Trace + 'static> {
    child: Var<C>,
    /// The latest. Compiled code that has folded the child depends on this.
    change: State<Option<Gc<Change<C>>>>,
    number: u32,
}

#[derive(Trace)]
struct Change<C: Trace + 'static> {
    old: C,
    new: C,
    earlier: Option<Gc<Change<C>>>,
}

impl<C: Stored + Trace> Replaceable<C> {
    /// Holds `child` under `number`.
    #[inline(always)]
    pub fn new(number: u32, child: C) -> Self {
        Replaceable {
            child: Var::new(child),
            change: State::new(None),
            number,
        }
    }

    fn replace(&self, new: C) {
        let (old, earlier) = (self.child.replace(new), self.change.get());
        self.change.set(Some(Gc::new(Change { old, new, earlier })));
    }
}

#[lift]
impl<C: Stored + Trace + 'static> Replaceable<C> {
    /// Lends the child to `run`.
    #[inline(always)]
    pub fn with<R: Lift>(&self, run: impl Fn(&C) -> R) -> R {
        lend_child(self, |child| run(child))
    }
}

/// The native half is written out, because lifted code would record the child for the collector.
#[lift(model = lend_child_in_twin)]
#[inline(always)]
fn lend_child<C: Stored + Trace + 'static, R: Lift>(
    holder: &Replaceable<C>,
    run: impl Fn(&C) -> R,
) -> R {
    run(&holder.child.get(), held)
}

/// What compiled code does for [`lend_child`]. Only the twin of this is used.
#[lift]
fn lend_child_in_twin<C: Stored + Trace + 'static, R: Lift>(
    holder: &Replaceable<C>,
    run: impl Fn(&C) -> R,
) -> R {
    match holder.change.get() {
        Some(change) => run(&change.new),
        // SAFETY: a `Var` is its content. As a plain `C` it folds, which is right for as long as there
        // is no change. Even after that, the module's invariant keeps the old child good.
        None => run(unsafe { cast::<Var<C>, C>(&holder.child) }),
    }
}

impl<C: Children + Stored + Trace> Children for Replaceable<C> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        self.child.get().for_each_node(visit);
    }

    fn fresh_copy(&self) -> Self {
        Replaceable::new(self.number, self.child.get().fresh_copy())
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

impl<C: Stored + Trace + 'static> Replacements for Vec<C> {
    fn replace(&self, part: &dyn Any) {
        if let Some(holder) = part.downcast_ref::<Replaceable<C>>()
            && let Some(child) = self.get(holder.number as usize)
        {
            holder.replace(*child);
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
