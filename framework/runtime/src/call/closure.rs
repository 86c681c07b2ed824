//! A function's code together with what it has captured.

use crate::variable::{HasCaptures, Variable};
use perigord::{Array, CallTarget, Frame, Gc, Language, Lift, Tailed, Trace, lift};

/// A call target and its captures, in one cell. It is one word, so it can be the payload of a value.
/// Compiled code does not allocate one that does not escape.
///
/// `C` is what it keeps of each variable: a value, unless the language knows better.
#[derive(Lift, Trace)]
pub struct Closure<L: Language, C = <L as Language>::Value>(Gc<Tailed<Gc<CallTarget<L>>, C>>);

impl<L: Language, C> Clone for Closure<L, C> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: Language, C> Copy for Closure<L, C> {}

#[lift]
impl<L: Language<Value: HasCaptures>> Closure<L> {
    /// A closure of `target` over variables of the function that runs in `frame`, as
    /// [`Variables::captures`](crate::variable::Variables::captures) lists them.
    #[inline(always)]
    pub fn capture(
        target: Gc<CallTarget<L>>,
        variables: Gc<Array<Variable<L::Value>>>,
        frame: &Frame<L>,
    ) -> Closure<L> {
        Closure::from_fn(target, variables.len(), |index| {
            variables[index].capture(frame)
        })
    }
}

#[lift]
impl<L: Language, C: Lift + Trace + 'static> Closure<L, C> {
    /// A closure of `target` with `count` captures, each made from its index.
    #[inline(always)]
    pub fn from_fn(
        target: Gc<CallTarget<L>>,
        count: usize,
        capture: impl Fn(usize) -> C,
    ) -> Closure<L, C> {
        Closure(Tailed::from_fn(target, count, |index| capture(index)))
    }

    /// Its code. All closures of one function have the same.
    #[inline(always)]
    pub fn target(self) -> Gc<CallTarget<L>> {
        self.0.head
    }

    /// What it has captured. These fold if the closure is a constant.
    #[inline(always)]
    pub fn captures(&self) -> &[C] {
        self.0.as_slice()
    }

    /// Whether both are the same closure.
    #[inline(always)]
    pub fn is(self, other: Closure<L, C>) -> bool {
        Gc::ptr_eq(self.0, other.0)
    }
}
