//! Nodes: what the framework knows of a language's tree.
//!
//! A language runs its nodes through a lifted trait of its own, which has [`Node`] as a supertrait.

mod children;
mod inspect;
mod print;

pub use children::{Children, FreshCopy};
pub use inspect::{Generality, Specialization, Specializing, Unspecializing};
pub use inspect::{Placed, SourcePlace, Unplaced};
pub use perigord_macros::{Children, Node};
pub use print::{Printable, Probe, Unprintable, print_tree};

use crate::heap::Trace;
use perigord_macros::boundary;

/// A node of a tree. Derive it, and mark fields with these attributes:
///
/// | Field | Holds | In a [fresh copy](Children::fresh_copy) |
/// |---|---|---|
/// | `#[child]` | anything that is [`Children`] | copied in the same way |
/// | `#[state]` | what the node learns as it runs | `Default::default()` |
/// | any other | what the parser decided | cloned |
///
/// Reports and profiles place a node in the source by its field `span`, a [`Span`](crate::Span), or
/// `site`, a `u64` for [`Language::locate`](crate::Language::locate). `#[site]` marks any other
/// field that converts into such a `u64`. A node without one is placed with the nodes around it.
pub trait Node: Trace + 'static {
    #[doc(hidden)]
    fn node_class(&self) -> &'static NodeClass;

    /// Visits each direct child, with the name of the field that holds it.
    fn visit_children(&self, visit: &mut dyn FnMut(&'static str, &dyn Node));

    /// Visits each `#[state]` field, with its text if it implements `Debug`.
    fn visit_states(&self, visit: &mut dyn FnMut(&'static str, Option<String>));

    /// This node as a trait object, for [`print_tree`] and the like.
    fn as_node(&self) -> &dyn Node;

    #[doc(hidden)]
    fn allocate_fresh_copy(&self) -> FreshCopy;

    #[doc(hidden)]
    fn source_place(&self) -> Option<SourcePlace>;

    /// Why one of its states is a generic [`Specialization`], if one is.
    #[doc(hidden)]
    fn gone_generic(&self) -> Option<Generality> {
        None
    }

    /// Visits the site of each instruction of an [`InstructionLoop`](crate::InstructionLoop), in order.
    #[doc(hidden)]
    fn visit_instructions(&self, _visit: &mut dyn FnMut(u64)) {}

    /// The unit of a [`Loop`](crate::Loop).
    #[doc(hidden)]
    fn loop_unit(&self) -> Option<&crate::compilation::hook::Unit> {
        None
    }

    /// How many nodes it counts for.
    #[doc(hidden)]
    fn weight(&self) -> u32 {
        1
    }

    /// Visits each callee that a call node has cached, with how often the node has called it.
    #[doc(hidden)]
    fn visit_calls(&self, _visit: &mut dyn FnMut(&crate::compilation::hook::Unit, u32)) {}

    /// Visits its probe, and each [`Replaceable`](crate::instrument::Replaceable) that it holds.
    #[doc(hidden)]
    fn visit_parts(&self, _visit: &mut dyn FnMut(&dyn std::any::Any)) {}
}

/// What all nodes of one type have in common.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeClass {
    /// The name of the type.
    pub name: &'static str,
    /// The names of its `#[child]` fields.
    pub children: &'static [&'static str],
    /// The names of its `#[state]` fields.
    pub states: &'static [&'static str],
}

impl NodeClass {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        children: &'static [&'static str],
        states: &'static [&'static str],
    ) -> NodeClass {
        NodeClass {
            name,
            children,
            states,
        }
    }
}

/// The class of `node`. The lookup is pure: compiled code folds it for a node of its own tree, and
/// drops it if the result goes unused.
#[boundary(pure)]
pub fn class_of<T: Node + ?Sized>(node: &T) -> &'static NodeClass {
    node.node_class()
}

/// Visits `node` and every node below it, parents first.
pub fn walk_tree(node: &dyn Node, visit: &mut dyn FnMut(&dyn Node)) {
    visit(node);
    if !class_of(node).children.is_empty() {
        node.visit_children(&mut |_, child| walk_tree(child, visit));
    }
}

/// The number of nodes in the tree under `node`, itself included. Each instruction of an
/// [`InstructionLoop`](crate::InstructionLoop) counts as a node.
pub fn tree_size(node: &dyn Node) -> u32 {
    let mut size = 0u32;
    walk_tree(node, &mut |node| size = size.saturating_add(node.weight()));
    size
}
