//! The nodes. They are all of Lox's semantics, for the interpreter and for both compilers.

pub mod calls;
pub mod classes;
pub mod control;
pub mod operators;
pub mod variables;

use crate::{language::Lox, value::Value};
use perigord::{Gc, Node, Unwind, lift};

type Frame = perigord::Frame<Lox>;
pub type Outcome<T = Value> = Result<T, Unwind>;
pub type Child = Gc<dyn Evaluate>;

/// An expression, or a statement, whose value nothing uses.
#[lift]
pub trait Evaluate: Node {
    fn evaluate(&self, frame: &Frame) -> Outcome;
}
