//! Call nodes. Each counts its calls, which decides what the compiler inlines, and may give a
//! polymorphic callee a tree of its own.

use super::CallTarget;
use super::splitting::{Decision, decide};
use crate::cell::State;
use crate::compilation::hook::Unit;
use crate::compilation::intrinsics::{deoptimize, in_compiled_code};
use crate::compilation::primitives::{in_first_tier, rarely, when_compiled};
use crate::guest::language::Language;
use crate::guest::value::Unwind;
use crate::heap::{Gc, Trace};
use crate::node::{Node, Specialization};
use perigord_macros::lift;
use std::cell::Cell;
use std::fmt;

/// One target, as called from one place.
#[derive(Trace)]
struct Edge<L: Language> {
    /// The target that the language asks for.
    key: State<Option<Gc<CallTarget<L>>>>,
    /// A copy of it that runs in its place.
    split: State<Option<Gc<CallTarget<L>>>>,
    calls: Cell<u32>,
    /// Splitting has been done or refused for good.
    settled: Cell<bool>,
}

#[lift]
impl<L: Language> Edge<L> {
    #[inline(always)]
    fn call(&self, key: Gc<CallTarget<L>>, arguments: &[L::Value]) -> Result<L::Value, Unwind> {
        if !in_compiled_code() && self.is_splitting_due(key) {
            rarely();
            self.consider_splitting(key);
        }
        let callee = match self.split.get() {
            Some(split) => split,
            None => key,
        };
        callee.call_from(&self.calls, arguments)
    }

    #[inline(always)]
    fn is_splitting_due(&self, key: Gc<CallTarget<L>>) -> bool {
        let polymorphic = &key.header().polymorphic;
        // First-tier code asks only where there was something to decide when it was compiled.
        if in_first_tier() && (!when_compiled(polymorphic) || when_compiled(&self.settled)) {
            return false;
        }
        // A decision walks the stack, and its inputs seldom change.
        let calls = self.calls.get();
        polymorphic.get()
            && !self.settled.get()
            && (calls & calls.wrapping_sub(1) == 0 || calls % 256 == 0)
    }

    #[cold]
    #[boundary(writes)]
    fn connect(&self, key: Gc<CallTarget<L>>) {
        let sites = &key.header().call_sites;
        sites.set(sites.get().saturating_add(1));
        self.key.set(Some(key));
    }

    #[cold]
    #[inline(never)]
    #[boundary]
    fn consider_splitting(&self, key: Gc<CallTarget<L>>) {
        match decide(key.header()) {
            Decision::NotYet => return,
            Decision::Never => {}
            Decision::Split { depth } => self.split.set(Some(key.split(depth))),
        }
        self.settled.set(true);
    }
}

impl<L: Language> Edge<L> {
    fn visit(&self, visit: &mut dyn FnMut(&Unit, u32)) {
        if let Some(callee) = self.split.get().or(self.key.get()) {
            visit(&callee.header().unit, self.calls.get());
        }
    }
}

impl<L: Language> Default for Edge<L> {
    fn default() -> Self {
        Edge {
            key: State::new(None),
            split: State::new(None),
            calls: Cell::new(0),
            settled: Cell::new(false),
        }
    }
}

impl<L: Language> fmt::Debug for Edge<L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.key.get(), self.split.get()) {
            (None, _) => formatter.write_str("-"),
            (Some(key), None) => formatter.write_str(&key.info().name),
            (Some(key), Some(_)) => write!(formatter, "{} (split)", key.info().name),
        }
    }
}

/// Calls a target that is known when the tree is built.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{DirectCall, Engine, Frame, Node, Trace, Unwind, lift};
///
/// #[derive(Node, Trace)]
/// struct CallWithOne(#[child] DirectCall<Calc>);
///
/// #[lift]
/// impl Expr for CallWithOne {
///     fn evaluate(&self, _frame: &Frame<Calc>) -> Result<Value, Unwind> {
///         self.0.call(&[Value::Int(1)])
///     }
/// }
///
/// let result = Engine::builder().build(|| Calc).enter(|_| {
///     let identity = function(Argument(0));
///     function(CallWithOne(DirectCall::new(identity))).call(&[])
/// });
/// assert_eq!(result.unwrap(), Value::Int(1));
/// ```
#[derive(Node, Trace)]
#[perigord_call_node]
pub struct DirectCall<L: Language> {
    target: Gc<CallTarget<L>>,
    #[state]
    edge: Edge<L>,
}

impl<L: Language> DirectCall<L> {
    /// A call of `target`.
    pub fn new(target: Gc<CallTarget<L>>) -> Self {
        DirectCall {
            target,
            edge: Edge::default(),
        }
    }

    fn edges(&self) -> &[Edge<L>] {
        std::slice::from_ref(&self.edge)
    }
}

#[lift]
impl<L: Language> DirectCall<L> {
    /// Makes the call.
    #[inline(always)]
    pub fn call(&self, arguments: &[L::Value]) -> Result<L::Value, Unwind> {
        if self.edge.key.get().is_none() {
            deoptimize();
            self.edge.connect(self.target);
        }
        self.edge.call(self.target, arguments)
    }
}

/// Calls whatever target it is given, through an inline cache: the first `LIMIT` targets become
/// constants behind a comparison, so that the compiler can inline them. Compiled code calls any
/// further target through its entry cell, as it does a known one that is not inlined.
///
/// The cache is keyed on the target, so all closures of one function share an entry.
#[derive(Node, Trace)]
#[perigord_call_node]
pub struct IndirectCall<L: Language, const LIMIT: usize = 3> {
    #[state]
    targets: Edges<L, LIMIT>,
    #[state]
    generic: Overflow,
    #[state]
    uncached: Uncached,
}

/// The entries of an [`IndirectCall`], which are filled in order.
#[derive(Trace)]
struct Edges<L: Language, const LIMIT: usize>([Edge<L>; LIMIT]);

impl<L: Language, const LIMIT: usize> Default for Edges<L, LIMIT> {
    fn default() -> Self {
        Edges(std::array::from_fn(|_| Edge::default()))
    }
}

impl<L: Language, const LIMIT: usize> fmt::Debug for Edges<L, LIMIT> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Whether more targets have come than the cache holds.
#[derive(Default, Trace)]
struct Overflow(State<bool>);

impl Specialization for Overflow {
    fn is_generic(&self) -> bool {
        self.0.get()
    }
}

impl fmt::Debug for Overflow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.get().fmt(formatter)
    }
}

/// Counts the calls that missed the cache. Their target may yet be a constant once this function is
/// inlined.
#[derive(Default, Trace)]
struct Uncached {
    calls: Cell<u32>,
}

impl<L: Language, const LIMIT: usize> IndirectCall<L, LIMIT> {
    fn edges(&self) -> &[Edge<L>] {
        &self.targets.0
    }
}

impl<L: Language, const LIMIT: usize> Default for IndirectCall<L, LIMIT> {
    fn default() -> Self {
        IndirectCall {
            targets: Edges::default(),
            generic: Overflow::default(),
            uncached: Uncached::default(),
        }
    }
}

#[lift]
impl<L: Language, const LIMIT: usize> IndirectCall<L, LIMIT> {
    /// Calls `target`.
    #[inline(always)]
    pub fn call(
        &self,
        target: Gc<CallTarget<L>>,
        arguments: &[L::Value],
    ) -> Result<L::Value, Unwind> {
        if LIMIT > 0
            && let Some(key) = self.targets.0[0].key.get()
            && Gc::ptr_eq(key, target)
        {
            return self.targets.0[0].call(key, arguments);
        }
        self.call_other(target, arguments)
    }

    #[inline(never)]
    fn call_other(
        &self,
        target: Gc<CallTarget<L>>,
        arguments: &[L::Value],
    ) -> Result<L::Value, Unwind> {
        #[explode]
        for index in 0..LIMIT {
            let edge = &self.targets.0[index];
            match edge.key.get() {
                // The first has been compared already.
                Some(key) if index > 0 && Gc::ptr_eq(key, target) => {
                    return edge.call(key, arguments);
                }
                Some(_) => {}
                None => {
                    deoptimize();
                    self.extend(edge, target);
                    return edge.call(target, arguments);
                }
            }
        }
        if !self.generic.0.get() {
            deoptimize();
            self.generic.0.set(true);
        }
        target.call_from(&self.uncached.calls, arguments)
    }

    #[cold]
    #[boundary]
    fn extend(&self, edge: &Edge<L>, target: Gc<CallTarget<L>>) {
        if self.targets.0[0].key.get().is_some() {
            super::report_polymorphism();
        }
        edge.connect(target);
    }
}
