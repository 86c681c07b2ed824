//! The node that puts a probe around another.

use super::probe::{Probe, Tag};
use crate::call::FunctionInfo;
use crate::execution::frame::Frame;
use crate::guest::language::Language;
use crate::guest::source::{Source, Span};
use crate::guest::value::Unwind;
use crate::heap::{Gc, Trace};
use crate::node::{Children, FreshCopy, Node, NodeClass, SourcePlace, walk_tree};
use perigord_macros::lift;
use std::any::Any;

/// A child with a probe around it. Implement the language's trait for it with [`Probed::around`].
/// It counts for no nodes, so a probe changes nothing about what is inlined or split.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{Frame, Gc, Source, Span, Unwind, coerce, instrument::Probed, lift};
///
/// #[lift]
/// impl Expr for Probed<Calc, Gc<dyn Expr>> {
///     fn evaluate(&self, frame: &Frame<Calc>) -> Result<Value, Unwind> {
///         self.around(frame, |child| child.evaluate(frame))
///     }
/// }
///
/// fn statement(node: Gc<dyn Expr>, source: &Source, span: Span) -> Gc<dyn Expr> {
///     Probed::statement(node, source, span).map_or(node, |probed| coerce!(Gc::new(probed)))
/// }
/// ```
#[derive(Trace)]
pub struct Probed<L: Language, C> {
    /// The probe.
    pub probe: Gc<Probe<L>>,
    /// What it is around.
    pub child: C,
}

impl<L: Language, C> Probed<L, C> {
    /// `child` as the statement at `span`, if an instrument has asked for statements. It is for a
    /// language whose sites are spans.
    #[inline]
    pub fn statement(child: C, source: &Source, span: Span) -> Option<Self> {
        let probe = Probe::install(Tag::Statement, || Probe::statement(source.at(span)))?;
        Some(Probed { probe, child })
    }

    /// `child` as the body of a function, if an instrument has asked for functions.
    #[inline]
    pub fn function(child: C, info: &FunctionInfo) -> Option<Self> {
        let probe = Probe::install(Tag::Function, || Probe::function(info))?;
        Some(Probed { probe, child })
    }
}

#[lift]
impl<L: Language, C> Probed<L, C> {
    /// Has `run` run the child, and tells the probe's listeners before and after.
    #[inline(always)]
    pub fn around(
        &self,
        frame: &Frame<L>,
        run: impl FnOnce(&C) -> Result<L::Value, Unwind>,
    ) -> Result<L::Value, Unwind> {
        self.probe.enter(frame)?;
        let outcome = run(&self.child);
        self.probe.leave(frame, outcome)
    }
}

impl<L: Language, C: Children + Trace + 'static> Children for Probed<L, C> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        visit(self);
    }

    fn fresh_copy(&self) -> Self {
        Probed {
            probe: self.probe,
            child: self.child.fresh_copy(),
        }
    }
}

impl<L: Language, C: Children + Trace + 'static> Node for Probed<L, C> {
    fn node_class(&self) -> &'static NodeClass {
        &const { NodeClass::new("Probed", &["child"], &[]) }
    }

    fn visit_children(&self, visit: &mut dyn FnMut(&'static str, &dyn Node)) {
        self.child.for_each_node(&mut |node| visit("child", node));
    }

    fn visit_states(&self, _: &mut dyn FnMut(&'static str, Option<String>)) {}

    fn as_node(&self) -> &dyn Node {
        self
    }

    fn allocate_fresh_copy(&self) -> FreshCopy {
        FreshCopy::of(self)
    }

    fn source_place(&self) -> Option<SourcePlace> {
        Some(SourcePlace::Site(self.probe.site))
    }

    fn weight(&self) -> u32 {
        0
    }

    fn visit_parts(&self, visit: &mut dyn FnMut(&dyn Any)) {
        visit(&self.probe);
        self.child.visit_held_parts(visit);
    }
}

/// Visits the probe of each [`Probed`] in a tree.
pub fn for_each_probe<L: Language>(tree: &dyn Node, mut visit: impl FnMut(Gc<Probe<L>>)) {
    walk_tree(tree, &mut |node| {
        node.visit_parts(&mut |part| {
            part.downcast_ref()
                .copied()
                .into_iter()
                .for_each(&mut visit)
        });
    });
}
