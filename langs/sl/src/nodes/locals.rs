//! Local variables. Most reads need no node: see [`Operand::Local`].

use super::{Expression, Frame, Operand, Outcome};
use crate::Sl;
use crate::runtime::Value;
use perigord::{Node, Trace, language, lift};

#[derive(Node, Trace)]
pub struct Assign {
    #[child]
    pub value: Operand,
    pub slot: u32,
}

#[lift]
impl Expression for Assign {
    #[inline(always)]
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let value = self.value.evaluate(frame)?;
        frame.set(self.slot, value);
        Ok(value)
    }
}

/// Reads a local that may not have been assigned yet.
#[derive(Node, Trace)]
pub struct ReadUnsure {
    pub slot: u32,
}

#[lift]
impl Expression for ReadUnsure {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        Ok(match frame.get(self.slot) {
            Value::Unset => Value::Null,
            value => value,
        })
    }
}

/// Runs an entry of the REPL and, however that ends, keeps its outermost locals for the next.
#[derive(Node, Trace)]
pub struct KeepLocals {
    #[child]
    pub body: Operand,
    pub count: u32,
}

#[lift]
impl Expression for KeepLocals {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let outcome = self.body.evaluate(frame);
        language::<Sl>().keep_locals(frame, self.count);
        outcome
    }
}
