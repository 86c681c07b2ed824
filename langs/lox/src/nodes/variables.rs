//! Constants and variables.

use super::{Child, Evaluate, Frame, Outcome};
use crate::{language::Lox, value::Value};
use perigord::{Gc, Lift, Node, Span, Trace, Unwind, lift};
use perigord_runtime::{error::fail_with, variable::Global, variable::Variable};

#[derive(Node, Trace)]
pub struct Constant(pub Value);

#[lift]
impl Evaluate for Constant {
    fn evaluate(&self, _frame: &Frame) -> Outcome {
        Ok(self.0)
    }
}

/// A variable, which is also the node that reads it.
#[derive(Clone, Copy, Lift, Node, Trace)]
#[repr(u8)]
pub enum Place {
    /// In a slot, in the running closure, or in a cell: `Variable` knows which.
    Lexical(Variable<Value>),
    Global(Gc<Global<Value>>, Span),
}

#[lift]
impl Evaluate for Place {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        match self {
            Place::Lexical(variable) => Ok(variable.get(frame)),
            Place::Global(global, span) => global.get().ok_or_else(|| undefined(*global, *span)),
        }
    }
}

#[lift]
fn undefined(global: Gc<Global<Value>>, span: Span) -> Unwind {
    fail_with::<Lox, _>(span, "Undefined variable '{}'.", &[global.name])
}

#[derive(Node, Trace)]
pub struct Assign(pub Place, #[child] pub Child);

#[lift]
impl Evaluate for Assign {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let value = self.1.evaluate(frame)?;
        match &self.0 {
            Place::Lexical(variable) => variable.set(frame, value),
            Place::Global(global, _) if global.set(value) => {}
            Place::Global(global, span) => return Err(undefined(*global, *span)),
        }
        Ok(value)
    }
}

/// `var`, `fun` or `class`. Each run makes a new local, so earlier closures keep the old one.
#[derive(Node, Trace)]
pub struct Declare(pub Place, #[child] pub Child);

#[lift]
impl Evaluate for Declare {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        match &self.0 {
            Place::Lexical(variable) => variable.declare_with(frame, || self.1.evaluate(frame))?,
            Place::Global(global, _) => global.define(self.1.evaluate(frame)?),
        }
        self.0.evaluate(frame)
    }
}
