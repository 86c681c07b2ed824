//! Calling a value: the part that calls, metamethods and iterators share.

use super::Frame;
use crate::runtime::{call_yieldable, metamethod, resolve_callable};
use crate::state::{Event, Lua, REPLACED};
use crate::value::{HasResults, Res, Value};
use perigord::{BranchProfile, Children, Gc, Trace, boundary, lift, with_values};
use perigord_runtime::call::{CallSite, LazySite, Trampoline};

/// The caches of one place that calls. In each method, `call` is the callee and then its arguments.
#[derive(Default, Children, Trace)]
pub struct Dispatch {
    #[state]
    calls_object: BranchProfile,
    #[state]
    calls_chain: BranchProfile,
    #[state]
    adjusts_results: BranchProfile,
    #[state]
    makes_tail_calls: BranchProfile,
    #[state]
    trampoline: Trampoline<CallSite<Lua>>,
    #[child]
    functions: CallSite<Lua>,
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
        match call[0] {
            Value::Function(function) => self.functions.call(function.target(), call),
            _ => self.start_object(call),
        }
    }

    /// Makes the tail call that `results` may be, and gives all results.
    #[inline(always)]
    pub fn finish(&self, frame: &Frame, results: Value) -> Res {
        if let Value::TailCall(_) = results {
            self.makes_tail_calls.exclude_until_entered();
            return self.make_tail_calls(frame, results);
        }
        Ok(results)
    }

    /// It stands apart so that the compiler need not read it for a program without such calls.
    #[inline(never)]
    fn make_tail_calls(&self, frame: &Frame, results: Value) -> Res {
        self.trampoline.finish(results, |site, call| {
            let Value::Function(function) = call[0] else {
                unreachable!("a tail call is resolved before it is returned")
            };
            frame.set_site(frame.site() | REPLACED);
            site.call(function.target(), call)
        })
    }

    /// Like [`Dispatch::finish`], and gives the first result.
    #[inline(always)]
    pub fn finish_first(&self, frame: &Frame, results: Value) -> Res {
        if results.is_single() {
            return Ok(results);
        }
        self.adjusts_results.exclude_until_entered();
        Ok(self.finish(frame, results)?.first())
    }

    #[inline(never)]
    fn start_object(&self, call: &[Value]) -> Res {
        self.calls_object.exclude_until_entered();
        let Value::Function(handler) = metamethod(call[0], Event::Call) else {
            self.calls_chain.exclude_until_entered();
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
}

// SAFETY: it uses nothing after the call.
#[allow(unsafe_code)]
#[boundary(unsafe(unscanned))]
fn start_chain(call: &[Value]) -> Res {
    call_yieldable(&resolve_callable(call)?)
}

/// A [`Dispatch`] for a node that seldom calls, made when it first does.
#[derive(Default, Trace)]
pub struct LazyDispatch(LazySite<Dispatch>);

#[lift]
impl LazyDispatch {
    /// The dispatch.
    #[inline(always)]
    pub fn get(&self) -> Gc<Dispatch> {
        self.0.get()
    }

    /// Whether it has been used.
    #[inline(always)]
    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    /// Calls a metamethod, and gives its first result.
    #[inline(never)]
    pub fn call(&self, frame: &Frame, call: &[Value]) -> Res {
        let dispatch = self.get();
        let results = dispatch.start(call)?;
        dispatch.finish_first(frame, results)
    }
}
