//! Call nodes. Each counts its calls, which decides what the compiler inlines, and may give a
//! polymorphic callee a tree of its own.

use super::CallTarget;
use super::splitting::{Decision, decide};
use crate::cell::State;
use crate::compilation::hook::Unit;
use crate::compilation::intrinsics::{deoptimize, in_compiled_code};
use crate::compilation::primitives::{rarely, when_compiled};
use crate::guest::language::Language;
use crate::guest::value::Unwind;
use crate::heap::{Array, Gc, Trace};
use crate::node::{Generality, Node, Specialization};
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
        // First-tier code asks only where there was something to decide when it was compiled.
        let is_undecided = !in_compiled_code()
            && when_compiled(&key.header().polymorphic)
            && !when_compiled(&self.settled);
        let split = match is_undecided {
            true => self.split_if_due(key),
            false => self.split.get(),
        };
        split.unwrap_or(key).call_from(&self.calls, arguments)
    }

    /// Gives the copy, if there is one by now. That is not folded, so making it discards no code.
    #[inline(always)]
    fn split_if_due(&self, key: Gc<CallTarget<L>>) -> Option<Gc<CallTarget<L>>> {
        // A decision may walk the stack, and its inputs seldom change.
        let calls = self.calls.get();
        if (calls % 256 == 0 || calls & calls.wrapping_sub(1) == 0) && !self.settled.get() {
            rarely();
            self.consider_splitting(key);
        }
        self.split.get_unfolded()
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
        match decide(key.header(), self.calls.get()) {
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

    fn visit_edges(&self, visit: &mut dyn FnMut(&Unit, u32)) {
        self.edge.visit(visit);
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

/// How many targets an [`IndirectCall`] caches, unless its type says otherwise.
pub const CACHED_TARGETS: usize = 3;

/// Calls whatever target it is given, through an inline cache: the first `LIMIT` targets become
/// constants behind a comparison, so that the compiler can inline them. Compiled code calls any
/// further target through its entry cell, as it does a known one that is not inlined.
///
/// The cache is keyed on the target, so all closures of one function share an entry.
#[derive(Node, Trace)]
#[perigord_call_node]
pub struct IndirectCall<L: Language, const LIMIT: usize = CACHED_TARGETS> {
    #[state]
    targets: Edges<L, LIMIT>,
    #[state]
    generic: Overflow,
    #[state]
    uncached: Uncached,
}

/// The entries of an [`IndirectCall`], which are filled in order. Most sites only ever need the first.
#[derive(Trace)]
struct Edges<L: Language, const LIMIT: usize> {
    first: Edge<L>,
    /// The other `LIMIT - 1`, once a second target has come.
    others: State<Option<Gc<Array<Edge<L>>>>>,
}

impl<L: Language, const LIMIT: usize> Edges<L, LIMIT> {
    fn for_each(&self, mut visit: impl FnMut(&Edge<L>)) {
        if LIMIT > 0 {
            visit(&self.first);
        }
        if let Some(others) = self.others.get() {
            others.iter().for_each(visit);
        }
    }
}

impl<L: Language, const LIMIT: usize> Default for Edges<L, LIMIT> {
    fn default() -> Self {
        Edges {
            first: Edge::default(),
            others: State::new(None),
        }
    }
}

impl<L: Language, const LIMIT: usize> fmt::Debug for Edges<L, LIMIT> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = formatter.debug_list();
        self.for_each(|edge| _ = list.entry(edge));
        if self.others.get().is_none() {
            list.entries((1..LIMIT).map(|_| Edge::<L>::default()));
        }
        list.finish()
    }
}

/// Whether more targets have come than the cache holds.
#[derive(Default, Trace)]
struct Overflow(State<bool>);

impl Specialization for Overflow {
    fn is_generic(&self) -> bool {
        self.0.get()
    }

    fn generality(&self) -> Generality {
        Generality::ManyCallees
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
    fn visit_edges(&self, visit: &mut dyn FnMut(&Unit, u32)) {
        self.targets.for_each(|edge| edge.visit(visit));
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
        if let Some(key) = self.targets.first.key.get()
            && Gc::ptr_eq(key, target)
        {
            return self.targets.first.call(key, arguments);
        }
        self.call_other(target, arguments)
    }

    #[inline(never)]
    fn call_other(
        &self,
        target: Gc<CallTarget<L>>,
        arguments: &[L::Value],
    ) -> Result<L::Value, Unwind> {
        if let Some(others) = self.targets.others.get() {
            #[explode]
            for edge in others.as_slice() {
                if let Some(key) = edge.key.get()
                    && Gc::ptr_eq(key, target)
                {
                    return edge.call(key, arguments);
                }
            }
        }
        if !self.generic.0.get() {
            deoptimize();
            self.extend(target);
            return self.call_again(target, arguments);
        }
        target.call_from(&self.uncached.calls, arguments)
    }

    #[cold]
    #[inline(never)]
    fn call_again(
        &self,
        target: Gc<CallTarget<L>>,
        arguments: &[L::Value],
    ) -> Result<L::Value, Unwind> {
        self.call(target, arguments)
    }

    /// Gives `target` the next entry, or else makes the site generic.
    #[cold]
    #[boundary]
    fn extend(&self, target: Gc<CallTarget<L>>) {
        let Edges { first, others } = &self.targets;
        if LIMIT > 0 && first.key.get().is_none() {
            return first.connect(target);
        }
        let entries = others
            .get()
            .unwrap_or_else(|| Array::from_fn((), LIMIT.saturating_sub(1), |_| Edge::default()));
        others.set(Some(entries));
        match entries.iter().find(|edge| edge.key.get().is_none()) {
            Some(edge) => {
                super::report_polymorphism();
                edge.connect(target);
            }
            None => self.generic.0.set(true),
        }
    }
}
