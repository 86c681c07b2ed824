//! Stands in for `caches.rs`, and learns nothing.

use super::bytecode::Op;
use super::language::{Value, Vm, fail};
use super::machine::{Outcome, on_floats};
use perigord::{CallTarget, Children, Gc, Span, Trace, lift};

#[derive(Default, Children, Trace)]
pub struct Cache {}

#[derive(Default, Children, Trace)]
pub struct CallCache {}

#[lift]
impl Cache {
    #[inline(always)]
    pub fn calculate(&self, op: Op, left: Value, right: Value, span: Span) -> Outcome {
        if let (Value::Int(a), Value::Int(b)) = (left, right)
            && let Some(result) = op.on_integers(a, b)
        {
            return Ok(Value::Int(result));
        }
        on_floats(op, left, right).ok_or_else(|| fail(span, "expected numbers"))
    }

    #[inline(always)]
    pub fn branch(&self, condition: bool) -> bool {
        condition
    }
}

#[lift]
impl CallCache {
    #[inline(always)]
    pub fn call(&self, callee: Gc<CallTarget<Vm>>, arguments: &[Value]) -> Outcome {
        callee.call(arguments)
    }
}
