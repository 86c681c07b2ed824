//! The nodes.

use super::builtins::Builtin;
use super::{Lisp, Value, fail};
use perigord::{Array, CallTarget, ConditionProfile, Gc, Loop, LoopBody, Node};
use perigord::{RootNode, Trace, Unwind, assert_constant, deoptimize, lift, with_values};
use perigord_runtime::call::{CallSite, Closure, HasResults, Restartable, RestartableBody, Spread};
use perigord_runtime::call::{TailCallSite, TailCallWay, TailCallees, Trampoline};
use perigord_runtime::variable::{Global, Variable};

pub type Frame = perigord::Frame<Lisp>;
pub type Outcome<T = Value> = Result<T, Unwind>;
pub type Child = Gc<dyn Expr>;

/// The signal of a function's call of itself.
pub const RESTART: u64 = 1;

#[lift]
pub trait Expr: Node {
    fn evaluate(&self, frame: &Frame) -> Outcome;
}

#[derive(Node, Trace)]
pub struct Root {
    #[child]
    pub body: Child,
    pub parameter_count: u32,
    pub builtin: Option<Builtin>,
    pub tail_callees: Option<Gc<TailCallees>>,
}

#[lift]
impl RootNode<Lisp> for Root {
    fn execute(&self, frame: &Frame) -> Outcome {
        #[explode]
        for slot in 0..self.parameter_count {
            frame.set(slot, frame.argument(slot as usize + 1));
        }
        self.body.evaluate(frame)
    }
}

#[derive(Node, Trace)]
pub struct Body {
    pub parameters: Gc<Array<Variable<Value>>>,
    #[child]
    pub body: Child,
}

#[lift]
impl RestartableBody for Body {
    type Language = Lisp;

    fn run_body(&self, frame: &Frame) -> Outcome {
        #[explode]
        for parameter in self.parameters.as_slice() {
            parameter.declare_in_place(frame);
        }
        self.body.evaluate(frame)
    }
}

#[lift]
impl Expr for Restartable<Body> {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.run(frame)
    }
}

/// The forms that have at most one operand and learn nothing.
#[derive(Node, Trace, perigord::Lift)]
#[repr(u8)]
pub enum Simple {
    Literal(Value),
    Get(Variable<Value>),
    Set(Variable<Value>, #[child] Child),
    Let(Variable<Value>, #[child] Child),
    Rec(Variable<Value>, #[child] Child),
    GetGlobal(Gc<Global<Value>>),
    SetGlobal(Gc<Global<Value>>, #[child] Child),
    DefineGlobal(Gc<Global<Value>>, #[child] Child),
    Function(Gc<CallTarget<Lisp>>, Gc<Array<Variable<Value>>>),
    Constant(#[child] Child),
}

#[lift]
impl Expr for Simple {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        match self {
            Simple::Literal(value) => return Ok(*value),
            Simple::Get(variable) => return Ok(variable.get(frame)),
            Simple::Set(variable, value) => variable.set(frame, value.evaluate(frame)?.first()),
            Simple::Let(variable, value) => variable.declare(frame, value.evaluate(frame)?.first()),
            Simple::Rec(variable, value) => {
                variable.declare_with(frame, || value.evaluate(frame))?;
            }
            Simple::GetGlobal(global) => return global.get().ok_or_else(|| fail(global.name)),
            Simple::SetGlobal(global, value) => {
                if !global.set(value.evaluate(frame)?) {
                    deoptimize();
                    return Err(fail(global.name));
                }
            }
            Simple::DefineGlobal(global, value) => global.define(value.evaluate(frame)?),
            Simple::Function(target, captures) => {
                return Ok(Value::Function(Closure::capture(*target, *captures, frame)));
            }
            Simple::Constant(operand) => {
                let value = operand.evaluate(frame)?;
                assert_constant(value);
                return Ok(value);
            }
        }
        Ok(Value::Nil)
    }
}

#[derive(Node, Trace)]
pub struct Sequence(#[child] pub Gc<Array<Child>>);

#[lift]
impl Expr for Sequence {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let mut last = Value::Nil;
        #[explode]
        for step in self.0.as_slice() {
            last = step.evaluate(frame)?;
        }
        Ok(last)
    }
}

#[derive(Node, Trace)]
pub struct If(#[child] pub [Child; 3], #[state] pub ConditionProfile);

#[lift]
impl Expr for If {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        if self.1.profile(self.0[0].evaluate(frame)?.tag() != 0) {
            self.0[1].evaluate(frame)
        } else {
            self.0[2].evaluate(frame)
        }
    }
}

#[derive(Node, Trace)]
pub struct Iteration(#[child] pub [Child; 2], #[state] pub ConditionProfile);

#[lift]
impl LoopBody for Iteration {
    type Language = Lisp;

    fn step(&self, frame: &Frame) -> Outcome<bool> {
        if !self.1.count(self.0[0].evaluate(frame)?.tag() != 0) {
            return Ok(false);
        }
        self.0[1].evaluate(frame)?;
        Ok(true)
    }
}

#[derive(Node, Trace)]
pub struct While(#[child] pub Loop<Iteration>);

#[lift]
impl Expr for While {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.0.execute(frame)?;
        Ok(Value::Nil)
    }
}

#[derive(Node, Trace)]
pub struct Call {
    /// The callee, and then the arguments.
    #[child]
    pub operands: Gc<Array<Child>>,
    #[child]
    pub site: CallSite<Lisp>,
    #[child]
    pub tail: Option<Gc<TailCallSite<Lisp>>>,
    #[state]
    pub spread: Spread,
    #[state]
    pub trampoline: Trampoline<CallSite<Lisp>>,
}

#[lift]
fn target_of(call: &[Value]) -> Gc<CallTarget<Lisp>> {
    let Value::Function(closure) = call[0] else {
        panic!("a test's program calls only functions")
    };
    closure.target()
}

#[lift]
impl Call {
    fn call(&self, frame: &Frame, call: &[Value]) -> Outcome {
        let target = target_of(call);
        let Some(tail) = self.tail else {
            let result = self.site.call(target, call)?;
            return (self.trampoline).finish(result, |site, call| site.call(target_of(call), call));
        };
        let is_itself = call[0].payload() == frame.argument(0).payload();
        match tail.choose(target, is_itself, || target.root().tail_callees) {
            TailCallWay::Call => self.site.call(target, call),
            TailCallWay::Return => Ok(Value::TailCall(Array::from_slice((), call))),
            TailCallWay::Restart => {
                #[explode]
                for index in 1..call.len() {
                    frame.set(index as u32 - 1, call[index]);
                }
                Err(frame.unwind(RESTART))
            }
        }
    }
}

#[lift]
impl Expr for Call {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        with_values(
            self.operands.len(),
            |index| {
                let results = self.operands[index].evaluate(frame)?;
                let is_last = index + 1 == self.operands.len();
                Ok(if is_last { results } else { results.first() })
            },
            |values| self.spread.with(values, |call| self.call(frame, call)),
        )
    }
}
