//! Call sites at which a builtin can run as a node of the caller.

use perigord::{CallTarget, Children, Gc, IndirectCall, Language, Node, State, Trace, Unwind};
use perigord::{NamedBuiltin, coerce, deoptimize, is_profiled, lift};

/// The fast path of a builtin at one call site. It runs without a frame, in every tier, and
/// specialises to that site alone.
#[lift]
pub trait Inline<L: Language>: Node {
    /// Takes the arguments that the builtin would get. `None` declines, which it must do before any
    /// effect, and the builtin is then called. So leave errors and rare cases to the builtin.
    fn call(&self, arguments: &[L::Value]) -> Result<Option<L::Value>, Unwind>;
}

#[lift]
impl<L: Language> Inline<L> for NamedBuiltin<Gc<dyn Inline<L>>> {
    fn call(&self, arguments: &[L::Value]) -> Result<Option<L::Value>, Unwind> {
        self.run(|node| node.call(arguments))
    }
}

/// A language some of whose functions have an [`Inline`] fast path.
pub trait HasBuiltins: Language {
    /// A new fast path for the function with this root, if it has one.
    fn inline(root: &Self::Root) -> Option<Gc<dyn Inline<Self>>>;
}

/// A builtin, and its fast path for one site.
#[derive(Trace)]
struct Inlined<L: Language> {
    target: Gc<CallTarget<L>>,
    node: Gc<dyn Inline<L>>,
}

/// An [`IndirectCall`] that also runs the fast path of a builtin, if that is the first thing it calls.
/// Hold it as a `#[child]`.
#[derive(Children, Trace)]
pub struct CallSite<L: Language> {
    #[state]
    inlined: State<Option<Gc<Inlined<L>>>>,
    /// Whether it has made a real call.
    #[state]
    has_called: State<bool>,
    #[child]
    functions: IndirectCall<L>,
}

impl<L: Language> Default for CallSite<L> {
    fn default() -> Self {
        CallSite {
            inlined: State::new(None),
            has_called: State::new(false),
            functions: IndirectCall::default(),
        }
    }
}

#[lift]
impl<L: HasBuiltins> CallSite<L> {
    /// Calls `target`.
    #[inline(always)]
    pub fn call(
        &self,
        target: Gc<CallTarget<L>>,
        arguments: &[L::Value],
    ) -> Result<L::Value, Unwind> {
        if let Some(inlined) = self.inlined.get()
            && inlined.target == target
            && let Some(result) = inlined.node.call(arguments)?
        {
            return Ok(result);
        }
        if !self.has_called.get() {
            deoptimize();
            self.connect(target);
            return self.call_again(target, arguments);
        }
        self.functions.call(target, arguments)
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

    #[cold]
    #[inline(never)]
    #[boundary(writes)]
    fn connect(&self, target: Gc<CallTarget<L>>) {
        if self.inlined.get().is_none()
            && let Some(mut node) = L::inline(target.root())
        {
            if is_profiled() {
                let named = NamedBuiltin::new(target.info().reported_name(), node);
                node = coerce!(named => dyn Inline<L>);
            }
            self.inlined.set(Some(Gc::new(Inlined { target, node })));
        } else {
            self.has_called.set(true);
        }
    }
}

/// A call site, or any other state, that is made when it is first used. Until then it takes one word.
/// Hold it as a `#[state]`.
#[derive(Trace)]
pub struct LazySite<S>(State<Option<Gc<S>>>);

impl<S> Default for LazySite<S> {
    fn default() -> Self {
        LazySite(State::new(None))
    }
}

#[lift]
impl<S: Default + Trace + 'static> LazySite<S> {
    /// The site. It is a constant in compiled code.
    #[inline]
    pub fn get(&self) -> Gc<S> {
        match self.0.get() {
            Some(site) => site,
            None => {
                deoptimize();
                self.create()
            }
        }
    }

    /// Whether it has been used.
    #[inline(always)]
    pub fn exists(&self) -> bool {
        let site = self.0.get();
        site.is_some()
    }

    #[cold]
    #[boundary(writes)]
    fn create(&self) -> Gc<S> {
        let site = Gc::new(S::default());
        self.0.set(Some(site));
        site
    }
}
