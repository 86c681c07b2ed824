//! Proper tail calls, in the cheapest of three ways that uses bounded stack: see [`TailCallWay`].
//!
//! Invariant: the relation that [`TailCallees`] records has no cycle, so a chain of tail calls that
//! are made as ordinary calls is no longer than the program has functions.

use super::site::LazySite;
use perigord::heap::Mutable;
use perigord::{Array, BranchProfile, CallTarget, Gc, GuestValue, Language, Lift, Node, State};
use perigord::{CACHED_TARGETS, Trace, Unwind, deoptimize, lift};

/// A callee that reaches more functions than this is taken to be part of a cycle, which bounds the
/// time of each search.
const SEARCH_LIMIT: usize = 200;

/// A value type with a variant for a call that a function returns in place of making it. No guest
/// program sees one.
#[lift]
pub trait HasTailCalls: GuestValue {
    /// The call, if it is that variant: whatever the language needs to make it, such as the callee and
    /// then its arguments.
    fn as_tail_call(self) -> Option<Gc<Array<Self>>>;
}

/// The functions that one function tail-calls without leaving the stack. Make one for each function
/// definition that can make a tail call.
#[derive(Default, Trace)]
pub struct TailCallees(Mutable<Vec<Gc<TailCallees>>>);

impl TailCallees {
    /// Lets `caller` call `callee` as usual for ever, unless such calls could then follow one another
    /// without end. Returns whether it may.
    fn admit(caller: Gc<TailCallees>, callee: Gc<TailCallees>) -> bool {
        let mut reached = vec![callee];
        let mut visited = 0;
        while let Some(&function) = reached.get(visited) {
            if function == caller || reached.len() > SEARCH_LIMIT {
                return false;
            }
            for next in function.0.borrow().iter().take(SEARCH_LIMIT + 1) {
                if !reached.contains(next) {
                    reached.push(*next);
                }
            }
            visited += 1;
        }
        if !caller.0.borrow().contains(&callee) {
            caller.0.borrow_mut().push(callee);
        }
        true
    }
}

/// How to make one tail call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift)]
pub enum TailCallWay {
    /// As an ordinary call, which the compiler can inline: it can be part of no cycle of tail calls.
    /// Return its result as it is. The caller's frame stays, so clear its slots first.
    Call,
    /// The function calls itself. Put the arguments in the parameters' slots, and start the signal of
    /// its [`Restartable`](super::Restartable).
    Restart,
    /// Return the call, for the [`Trampoline`] of the nearest call that is no tail call.
    Return,
}

/// Chooses how one site makes its tail calls. Hold it as a `#[child]`.
#[derive(Node, Trace)]
pub struct TailCallSite<L: Language> {
    caller: Gc<TailCallees>,
    can_restart: bool,
    /// The callees that are called as usual. An `IndirectCall` inlines no more.
    #[state]
    admitted: [State<Option<Gc<CallTarget<L>>>>; CACHED_TARGETS],
    #[state]
    restarts: State<bool>,
    /// Whether a callee has been refused, after which no other is admitted.
    #[state]
    returns: State<bool>,
    #[state]
    calls_builtins: BranchProfile,
}

impl<L: Language> TailCallSite<L> {
    /// A site in the function that owns `caller`. With `can_restart`, that function's body must be a
    /// [`Restartable`](super::Restartable).
    pub fn new(caller: Gc<TailCallees>, can_restart: bool) -> TailCallSite<L> {
        TailCallSite {
            caller,
            can_restart,
            admitted: Default::default(),
            restarts: State::new(false),
            returns: State::new(false),
            calls_builtins: BranchProfile::default(),
        }
    }
}

#[lift]
impl<L: Language> TailCallSite<L> {
    /// Whether the way to call `target` is already known to be [`TailCallWay::Call`]. A node may ask
    /// this first, and keep the other ways out of line.
    #[inline(always)]
    pub fn has_admitted(&self, target: Gc<CallTarget<L>>) -> bool {
        #[explode]
        let is_admitted = self.admitted.iter().any(|it| it.get() == Some(target));
        is_admitted
    }

    /// The way to call `target`.
    ///
    /// `is_itself` says whether the callee is the running closure. `callees` gives the [`TailCallees`]
    /// of `target`, or `None` for a builtin that makes no tail call.
    #[inline(always)]
    pub fn choose(
        &self,
        target: Gc<CallTarget<L>>,
        is_itself: bool,
        callees: impl Fn() -> Option<Gc<TailCallees>>,
    ) -> TailCallWay {
        if is_itself && self.restarts.get() {
            return TailCallWay::Restart;
        }
        if self.has_admitted(target) {
            return TailCallWay::Call;
        }
        if !self.returns.get() {
            deoptimize();
            return self.learn(target, is_itself, callees());
        }
        if callees().is_none() {
            self.calls_builtins.exclude_until_entered();
            return TailCallWay::Call;
        }
        TailCallWay::Return
    }

    #[cold]
    #[boundary(writes)]
    fn learn(
        &self,
        target: Gc<CallTarget<L>>,
        is_itself: bool,
        callees: Option<Gc<TailCallees>>,
    ) -> TailCallWay {
        if is_itself && self.can_restart {
            self.restarts.set(true);
            return TailCallWay::Restart;
        }
        match self.admitted.iter().find(|entry| entry.get().is_none()) {
            Some(entry) if callees.is_none_or(|it| TailCallees::admit(self.caller, it)) => {
                entry.set(Some(target));
                TailCallWay::Call
            }
            _ => {
                self.returns.set(true);
                callees.map_or(TailCallWay::Call, |_| TailCallWay::Return)
            }
        }
    }
}

/// Makes the calls that a callee has returned. Every call that is no tail call needs one, as a
/// `#[state]`. `S` is a call site, such as an [`IndirectCall`](perigord::IndirectCall).
#[derive(Trace)]
pub struct Trampoline<S>(LazySite<Successors<S>>);

/// The first call stands apart from the loop, so that compiled code need not allocate it.
#[derive(Default, Trace)]
struct Successors<S> {
    first: S,
    further: LazySite<S>,
}

impl<S> Default for Trampoline<S> {
    fn default() -> Self {
        Trampoline(LazySite::default())
    }
}

#[lift]
impl<S: Default + Trace + 'static> Trampoline<S> {
    /// Gives `result`, or if that is a returned call, the result of the last call in its chain.
    /// `start` makes one call through the site that it is given.
    #[inline(always)]
    pub fn finish<V: HasTailCalls>(
        &self,
        result: V,
        start: impl Fn(&S, &[V]) -> Result<V, Unwind>,
    ) -> Result<V, Unwind> {
        match result.as_tail_call() {
            Some(call) => self.run(call, |site, call| start(site, call)),
            None => Ok(result),
        }
    }

    #[inline(never)]
    fn run<V: HasTailCalls>(
        &self,
        call: Gc<Array<V>>,
        start: impl Fn(&S, &[V]) -> Result<V, Unwind>,
    ) -> Result<V, Unwind> {
        let successors = self.0.get();
        let mut result = start(&successors.first, call.as_slice())?;
        while let Some(call) = result.as_tail_call() {
            result = start(&*successors.further.get(), call.as_slice())?;
        }
        Ok(result)
    }
}
