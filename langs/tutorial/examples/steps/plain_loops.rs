//! `loops.rs` before it uses the framework's loop node.

use super::language::Value;
use super::nodes::{Child, Expr, Frame, Outcome, is_true};
use perigord::{Location, Node, Trace, lift, poll};

#[derive(Node, Trace)]
pub struct While(#[child] [Child; 2]);

impl While {
    pub fn new(children: [Child; 2], _location: Location) -> While {
        While(children)
    }
}

#[lift]
impl Expr for While {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let [condition, body] = &self.0;
        while is_true(condition.evaluate(frame)?) {
            body.evaluate(frame)?;
            poll()?;
        }
        Ok(Value::Nil)
    }
}
