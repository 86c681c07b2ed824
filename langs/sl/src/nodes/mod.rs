//! The nodes. They are the whole of the language's semantics, for the interpreter and the compiler.

mod arithmetic;
mod builtins;
mod calls;
mod conditions;
mod control;
mod elements;
mod locals;
mod properties;

pub use arithmetic::{Add, Divide, Multiply, Subtract};
pub use builtins::{BUILTINS, Builtin, print_line};
pub use calls::{Body, Call, CallHost, New};
pub use conditions::{Compare, Equal, FromCondition, Logical, Relation, ToBoolean};
pub use control::{BREAK, Block, CONTINUE, If, Jump, Return, While};
pub use elements::{element, entry_from, natural_number, write_element};
pub use locals::{Assign, KeepLocals, ReadUnsure};
pub use properties::{Read, Write};

use crate::runtime::Value;
use perigord::{Children, Gc, Lift, Node, Trace, Unwind, lift};

pub type Frame = perigord::Frame<crate::Sl>;

pub type Outcome<T = Value> = Result<T, Unwind>;

/// An expression or a statement. The value of a statement in tail position is the function's result.
#[lift]
pub trait Expression: Node {
    fn evaluate(&self, frame: &Frame) -> Outcome;

    /// Runs it for its effects.
    fn execute(&self, frame: &Frame) -> Outcome<()> {
        self.evaluate(frame)?;
        Ok(())
    }
}

/// An expression that always gives a Boolean, so that a branch on it needs no tag.
#[lift]
pub trait Condition: Node {
    fn test(&self, frame: &Frame) -> Outcome<bool>;
}

/// A child. Locals and constants lie in their parent, which saves the interpreter a dynamic call.
#[derive(Clone, Copy, Children, Lift, Trace)]
#[repr(u8)]
pub enum Operand {
    /// A slot that is sure to have been assigned.
    Local(u32),
    Constant(Value),
    Node(#[child] Gc<dyn Expression>),
}

impl Operand {
    pub const NULL: Operand = Operand::Constant(Value::Null);

    pub fn node(node: impl Expression) -> Operand {
        Operand::Node(perigord::coerce!(Gc::new(node) => dyn Expression))
    }
}

#[lift]
impl Operand {
    #[inline(always)]
    pub fn evaluate(&self, frame: &Frame) -> Outcome {
        match self {
            Operand::Local(slot) => Ok(frame.get(*slot)),
            Operand::Constant(value) => Ok(*value),
            Operand::Node(node) => node.evaluate(frame),
        }
    }

    #[inline(always)]
    pub fn execute(&self, frame: &Frame) -> Outcome<()> {
        match self {
            Operand::Node(node) => node.execute(frame),
            _ => Ok(()),
        }
    }
}
