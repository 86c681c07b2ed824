//! Calling a value: the part that calls, metamethods and iterators share.

use super::{Frame, Inline, Seen};
use crate::runtime::{Event, Lua, REPLACED, call_yieldable, metamethod, resolve_callable};
use crate::value::{Function, Res, Value};
use perigord::{CallTarget, Children, Gc, IndirectCall, State, Trace};
use perigord::{boundary, deoptimize, lift, with_values};

const FUNCTION: u16 = 1;
const CALLABLE_OBJECT: u16 = 2;
const CHAIN: u16 = 4;
const NOT_ONE_RESULT: u16 = 8;
const TAIL_CALL: u16 = 16;
const FURTHER_TAIL_CALL: u16 = 32;

/// A builtin, and its fast path for one site.
#[derive(Trace)]
struct Inlined {
    target: Gc<CallTarget<Lua>>,
    node: Gc<dyn Inline>,
}

/// The caches of one place that calls. In each method, `call` is the callee and then its arguments.
#[derive(Default, Children, Trace)]
pub struct Dispatch {
    #[state]
    seen: Seen,
    #[state]
    inlined: State<Option<Gc<Inlined>>>,
    /// For the functions that the callee leaves to be called in its place.
    #[state]
    successors: LazyDispatch,
    #[child]
    functions: IndirectCall<Lua>,
}

#[lift]
impl Dispatch {
    /// Gives all results.
    #[inline(always)]
    pub fn call(&self, frame: &Frame, call: &[Value]) -> Res {
        let results = self.start(call)?;
        self.finish(frame, results)
    }

    /// Gives all results, or a tail call that is yet to be made.
    #[inline(always)]
    pub fn start(&self, call: &[Value]) -> Res {
        let Value::Function(function) = call[0] else {
            return self.start_object(call);
        };
        let target = function.target();
        if let Some(inlined) = self.inlined.get()
            && inlined.target == target
            && let Some(results) = inlined.node.call(call)?
        {
            return Ok(results);
        }
        if !self.seen.has(FUNCTION) {
            deoptimize();
            self.connect(function);
            return self.start_again(call);
        }
        self.functions.call(target, call)
    }

    #[cold]
    #[inline(never)]
    fn start_again(&self, call: &[Value]) -> Res {
        self.start(call)
    }

    /// Makes the tail call that `results` may be, and gives all results.
    #[inline(always)]
    pub fn finish(&self, frame: &Frame, results: Value) -> Res {
        if let Value::TailCall(_) = results {
            self.seen.enter(TAIL_CALL);
            return self.trampoline(frame, results);
        }
        Ok(results)
    }

    /// Like [`Dispatch::finish`], and gives the first result.
    #[inline(always)]
    pub fn finish_first(&self, frame: &Frame, results: Value) -> Res {
        if results.is_single() {
            return Ok(results);
        }
        self.seen.enter(NOT_ONE_RESULT);
        Ok(self.finish(frame, results)?.first())
    }

    /// The first call stands apart from the loop, so that compiled code need not allocate it.
    #[inline(never)]
    fn trampoline(&self, frame: &Frame, mut results: Value) -> Res {
        frame.set_site(frame.site() | REPLACED);
        let successors = self.successors.get();
        if let Value::TailCall(call) = results {
            results = successors.start(call.as_slice())?;
        }
        while let Value::TailCall(call) = results {
            self.seen.enter(FURTHER_TAIL_CALL);
            results = successors.successors.get().start(call.as_slice())?;
        }
        Ok(results)
    }

    #[inline(never)]
    fn start_object(&self, call: &[Value]) -> Res {
        self.seen.enter(CALLABLE_OBJECT);
        let Value::Function(handler) = metamethod(call[0], Event::Call) else {
            self.seen.enter(CHAIN);
            return start_chain(call);
        };
        with_values(
            call.len() + 1,
            |index| {
                Ok(if index == 0 {
                    Value::Function(handler)
                } else {
                    call[index - 1]
                })
            },
            |call| self.functions.call(handler.target(), call),
        )
    }

    #[cold]
    #[inline(never)]
    #[boundary(writes)]
    fn connect(&self, function: Function) {
        let target = function.target();
        match (self.inlined.get(), target.root().inline) {
            (None, Some(make)) => self.inlined.set(Some(Gc::new(Inlined {
                target,
                node: make(),
            }))),
            _ => self.seen.add(FUNCTION),
        }
    }
}

// SAFETY: it uses nothing after the call.
#[allow(unsafe_code)]
#[boundary(unsafe(unscanned))]
fn start_chain(call: &[Value]) -> Res {
    call_yieldable(&resolve_callable(call)?)
}

/// A [`Dispatch`] for a node that seldom calls, made when it first does.
#[derive(Default, Trace)]
pub struct LazyDispatch(State<Option<Gc<Dispatch>>>);

#[lift]
impl LazyDispatch {
    /// The dispatch.
    #[inline]
    pub fn get(&self) -> Gc<Dispatch> {
        match self.0.get() {
            Some(dispatch) => dispatch,
            None => {
                deoptimize();
                self.create()
            }
        }
    }

    /// Calls a metamethod, and gives its first result.
    #[inline(never)]
    pub fn call(&self, frame: &Frame, call: &[Value]) -> Res {
        let dispatch = self.get();
        let results = dispatch.start(call)?;
        dispatch.finish_first(frame, results)
    }

    #[cold]
    #[boundary(writes)]
    fn create(&self) -> Gc<Dispatch> {
        let dispatch = Gc::new(Dispatch::default());
        self.0.set(Some(dispatch));
        dispatch
    }
}
