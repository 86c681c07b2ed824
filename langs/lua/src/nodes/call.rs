//! Calls.

use super::dispatch::Dispatch;
use super::field::FieldReader;
use super::tail_call::TailCall;
use super::{Expr, Frame, Operands, Statement};
use crate::value::{Function, HasResults, Res, Value};
use perigord::stack::with_joined;
use perigord::{BranchProfile, Children, Gc, Node, Trace, boundary, lift, with_values};
use perigord_runtime::call::{LONGEST_SHORT_LIST, Spread, join_values};

/// What a call does once it has its callee and its arguments.
#[derive(Children, Trace)]
pub struct Invocation {
    /// Present in `return f(...)`, which may give a call for the caller to make.
    #[child]
    pub tail: Option<Gc<TailCall>>,
    /// The code of its site.
    pub site: u64,
    /// Whether the last argument gives all its results.
    pub spreads: bool,
    /// Whether to give all results.
    pub wants_all: bool,
    /// See [`Spread`].
    #[state]
    pub spread: Spread,
    /// Whether the last argument has given many values.
    #[state]
    pub spreads_many: BranchProfile,
    /// See [`Dispatch`].
    #[child]
    pub dispatch: Dispatch,
}

#[lift]
impl Invocation {
    /// Gives all results, or a tail call that is yet to be made.
    #[inline(always)]
    fn start(&self, frame: &Frame, call: &[Value]) -> Res {
        frame.set_site(self.site);
        if self.spreads {
            self.start_spread(frame, call)
        } else {
            self.start_with(frame, call)
        }
    }

    #[inline(never)]
    fn start_spread(&self, frame: &Frame, call: &[Value]) -> Res {
        let last = call[call.len() - 1];
        if matches!(last, Value::Forwarded(_)) || last.count() > LONGEST_SHORT_LIST {
            self.spreads_many.exclude_until_entered();
            return self.start_long(frame, &call[..call.len() - 1], last);
        }
        self.spread.with(call, |call| self.start_with(frame, call))
    }

    /// Calls with `fixed` and then the many values that `last` stands for, and copies those only once.
    #[inline(never)]
    fn start_long(&self, frame: &Frame, fixed: &[Value], last: Value) -> Res {
        let rest = match last {
            Value::Forwarded(first) => frame.arguments_from(first),
            Value::Many(ref values) => values.as_slice(),
            _ => unreachable!("it stands for many values"),
        };
        match fixed[0] {
            Value::Function(function)
                if self.tail.is_some() && function.target().root().prototype.is_some() =>
            {
                Ok(Value::TailCall(join_values(fixed, rest)))
            }
            Value::Function(function) => call_on_stack(function, fixed, rest),
            _ => self.start_with(frame, join_values(fixed, rest).as_slice()),
        }
    }

    #[inline(always)]
    fn start_with(&self, frame: &Frame, call: &[Value]) -> Res {
        if let Some(tail) = self.tail
            && let Some(deferred) = tail.divert(frame, call)?
        {
            return Ok(deferred);
        }
        self.dispatch.start(call)
    }

    /// The value of the call as an expression.
    #[inline(always)]
    fn finish(&self, frame: &Frame, results: Value) -> Res {
        if !self.wants_all {
            self.dispatch.finish_first(frame, results)
        } else if self.tail.is_none() {
            self.dispatch.finish(frame, results)
        } else {
            Ok(results)
        }
    }
}

/// Gives all results, or a tail call that is yet to be made.
// SAFETY: it uses nothing after the call, and the callee keeps its arguments alive.
#[allow(unsafe_code)]
#[boundary(unsafe(unscanned))]
fn call_on_stack(function: Function, fixed: &[Value], rest: &[Value]) -> Res {
    let target = function.target();
    with_joined(fixed, rest, |call| target.call(call))
        .unwrap_or_else(|| target.call(&join_values(fixed, rest)))
}

/// `f(...)`.
#[derive(Node, Trace)]
pub struct Call {
    /// The function, and then the arguments.
    #[child]
    pub operands: Operands,
    /// Makes the call.
    #[child]
    pub invocation: Invocation,
}

#[lift]
impl Call {
    #[inline(always)]
    fn start(&self, frame: &Frame) -> Res {
        let operands = self.operands.as_slice();
        with_values(
            operands.len(),
            |index| operands[index].get(frame),
            |call| self.invocation.start(frame, call),
        )
    }
}

/// `object:name(...)`.
#[derive(Node, Trace)]
pub struct MethodCall {
    /// The object, and then the arguments.
    #[child]
    pub operands: Operands,
    /// Finds the method.
    #[child]
    pub method: FieldReader,
    /// Makes the call.
    #[child]
    pub invocation: Invocation,
}

#[lift]
impl MethodCall {
    #[inline(always)]
    fn start(&self, frame: &Frame) -> Res {
        let operands = self.operands.as_slice();
        let object = operands[0].get(frame)?;
        let method = self.method.read(frame, object)?;
        with_values(
            operands.len() + 1,
            |index| {
                if index >= 2 {
                    operands[index - 1].get(frame)
                } else {
                    Ok(if index == 0 { method } else { object })
                }
            },
            |call| self.invocation.start(frame, call),
        )
    }
}

/// Makes each of these nodes an expression and a statement.
macro_rules! calls {
    ($($name:ident)*) => {$(
        #[lift]
        impl Expr for $name {
            fn execute(&self, frame: &Frame) -> Res {
                let results = self.start(frame)?;
                self.invocation.finish(frame, results)
            }
        }

        #[lift]
        impl Statement for $name {
            fn run(&self, frame: &Frame) -> Res<()> {
                let results = self.start(frame)?;
                self.invocation.dispatch.finish(frame, results)?;
                Ok(())
            }
        }
    )*};
}

calls!(Call MethodCall);
