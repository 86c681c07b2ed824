//! Functions and calls. A call passes the closure, then `this` or `nil`, then the arguments.

use super::{Child, Evaluate, Frame, Outcome, classes::Member};
use crate::{language::Lox, value::Value};
use perigord::{Array, CallTarget, Gc, IndirectCall, New, Node, RootNode, Span, Trace, Unwind};
use perigord::{language, lift, specialize, with_values};
use perigord_embed::HostCall;
use perigord_runtime::call::{Closure, with_prefix};
use perigord_runtime::{class::Construct, error, string::Str, variable, variable::Variable};
use std::{sync::LazyLock, time::Instant};

/// The signal of a `return`. Its value waits in the slot of `this`, which is no longer needed.
const RETURN: u64 = 1;
const RESULT_SLOT: u32 = 0;
const NOT_CALLABLE: &str = "Can only call functions and classes.";

/// The root of a function.
#[derive(New, Node, Trace)]
pub struct Body {
    /// The first is `this`. An embedder's function has none, and takes any number of arguments.
    parameters: Gc<Array<Variable<Value>>>,
    #[child]
    statements: Child,
    #[child]
    result: Child,
}

#[lift]
impl RootNode<Lox> for Body {
    fn execute(&self, frame: &Frame) -> Outcome {
        variable::declare_parameters(frame, &self.parameters);
        match self.statements.evaluate(frame) {
            Ok(_) => self.result.evaluate(frame),
            Err(_) if frame.catch(RETURN) => Ok(frame.get(RESULT_SLOT)),
            Err(error) => Err(error),
        }
    }
}

#[derive(Node, Trace)]
pub struct Return(#[child] pub Child);

#[lift]
impl Evaluate for Return {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        frame.set(RESULT_SLOT, self.0.evaluate(frame)?);
        Err(frame.unwind(RETURN))
    }
}

/// Makes a closure of a function's code and the variables that it captures.
#[derive(Node, Trace)]
pub struct Function(pub Gc<CallTarget<Lox>>, pub Gc<Array<Variable<Value>>>);

#[lift]
impl Evaluate for Function {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        Ok(Value::Function(Closure::capture(self.0, self.1, frame)))
    }
}

/// `callee(arguments)`, or with a method `callee.method(arguments)`, which binds nothing.
#[derive(New, Node, Trace)]
pub struct Call {
    #[child]
    callee: Child,
    #[child]
    method: Option<Gc<Member>>,
    #[child]
    arguments: Gc<Array<Child>>,
    /// Remembers the functions that were called here, for the compiler to inline.
    #[child]
    dispatch: IndirectCall<Lox>,
    #[state]
    construct: Construct<Lox>,
    #[state]
    cases: CallCases,
    init: Str,
    span: Span,
}

#[lift]
impl Evaluate for Call {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let callee = self.callee.evaluate(frame)?;
        let argument = |index: usize| self.arguments[index].evaluate(frame);
        with_values(self.arguments.len(), argument, |arguments| {
            frame.set_site(self.span.to_site());
            let (callee, this) = match self.method {
                Some(method) => method.find(frame, callee, "Only instances have methods.")?,
                None => (callee, Value::Nil),
            };
            self.call(callee, this, arguments)
        })
    }
}

#[specialize(CallCases)]
impl Call {
    fn call(&self, callee: Value, this: Value, arguments: &[Value]) -> Outcome {
        match callee {
            #[case(function)]
            Value::Function(_) => self.enter([callee, this], arguments),
            #[case(bound)]
            Value::Bound(bound) => self.enter(*bound, arguments),
            #[case(class)]
            Value::Class(class) => match self.construct.instantiate(class, self.init.text()) {
                (new, Some(init)) => self.enter([init, Value::Instance(new)], arguments),
                (new, None) if arguments.is_empty() => Ok(Value::Instance(new)),
                _ => Err(wrong_count(self.span, [0, arguments.len()])),
            },
            _ => Err(error::fail::<Lox>(self.span, NOT_CALLABLE)),
        }
    }

    fn enter(&self, [function, this]: [Value; 2], arguments: &[Value]) -> Outcome {
        let target = target_for(function, arguments, self.span)?;
        let call = |all: &[Value]| self.dispatch.call(target, all);
        with_prefix(&[function, this], arguments, call)
    }
}

/// The code of a function, if that takes so many arguments.
#[lift]
#[inline(always)]
fn target_for(function: Value, arguments: &[Value], span: Span) -> Outcome<Gc<CallTarget<Lox>>> {
    let Value::Function(closure) = function else {
        unreachable!("every method is a function");
    };
    let count = closure.target().root().parameters.len();
    if count != arguments.len() + 1 && count != 0 {
        return Err(wrong_count(span, [count - 1, arguments.len()]));
    }
    Ok(closure.target())
}

#[lift]
fn wrong_count(span: Span, counts: [usize; 2]) -> Unwind {
    error::fail_with::<Lox, _>(span, "Expected {} arguments but got {}.", &counts)
}

/// A call by an embedder, which has no site and no caches. It uses no value after the callee has run.
#[inline]
pub fn call_from_host(callee: Value, arguments: &[Value]) -> Outcome {
    let [function, this] = match callee {
        Value::Bound(bound) => *bound,
        Value::Class(class) => {
            let lox = language::<Lox>();
            match (lox.host.construct).instantiate(class, lox.strings.intern("init").text()) {
                (new, Some(init)) => [init, Value::Instance(new)],
                (new, None) if arguments.is_empty() => return Ok(Value::Instance(new)),
                _ => return Err(wrong_count(Span::default(), [0, arguments.len()])),
            }
        }
        _ => [callee, Value::Nil],
    };
    let target = target_for(function, arguments, Span::default())?;
    with_prefix(&[function, this], arguments, |all| target.call(all))
}

/// The body of an embedder's function, and the index of the first argument that it passes on.
#[derive(Node, Trace)]
pub struct CallHost(pub Gc<dyn HostCall<Lox>>, pub usize);

#[lift]
impl Evaluate for CallHost {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.0.call(frame.arguments_from(self.1))
    }
}

/// The body of `clock`: the seconds since its first call.
#[derive(Node, Trace)]
pub struct Clock;

#[lift]
impl Evaluate for Clock {
    #[boundary(allocates)]
    fn evaluate(&self, _frame: &Frame) -> Outcome {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        Ok(Value::Number(START.elapsed().as_secs_f64().into()))
    }
}
