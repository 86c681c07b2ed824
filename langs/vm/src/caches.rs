//! What each instruction learns as it runs.

use super::bytecode::Op;
use super::language::{Value, Vm, fail};
use super::machine::{Outcome, on_floats};
use perigord::{CallTarget, Children, ConditionProfile, Gc, IndirectCall, Span, Trace};
use perigord::{lift, specialize};

/// One of these stands beside each instruction.
#[derive(Default, Children, Trace)]
pub struct Cache {
    #[state]
    cases: Cases,
    #[state]
    outcomes: ConditionProfile,
}

#[specialize(Cases)]
impl Cache {
    #[inline(always)]
    pub fn calculate(&self, op: Op, left: Value, right: Value, span: Span) -> Outcome {
        match (left, right) {
            #[case(integers, inline)]
            (Value::Int(a), Value::Int(b)) if let Some(result) = op.on_integers(a, b) => {
                Ok(Value::Int(result))
            }
            #[case(floats)]
            _ if let Some(result) = on_floats(op, left, right) => Ok(result),
            _ => Err(fail(span, "expected numbers")),
        }
    }
}

#[lift]
impl Cache {
    /// Returns `condition`. Both ways stay in compiled code, since either may be a loop's exit.
    #[inline(always)]
    pub fn branch(&self, condition: bool) -> bool {
        self.outcomes.count(condition)
    }
}

/// One of these stands beside each call.
#[derive(Default, Children, Trace)]
pub struct CallCache(#[child] IndirectCall<Vm>);

#[lift]
impl CallCache {
    #[inline(always)]
    pub fn call(&self, callee: Gc<CallTarget<Vm>>, arguments: &[Value]) -> Outcome {
        self.0.call(callee, arguments)
    }
}
