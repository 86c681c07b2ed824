//! `while`, on the framework's loop node, which moves a hot loop into machine code in mid-run.

use super::language::{Tiny, Value};
use super::nodes::{Child, Expr, Frame, Outcome, is_true};
use perigord::{ConditionProfile, Location, Loop, LoopBody, Node, Trace, Unwind, lift};

#[derive(Node, Trace)]
pub struct While(#[child] Loop<Iteration>);

#[derive(Node, Trace)]
struct Iteration(#[child] [Child; 2], #[state] ConditionProfile);

impl While {
    pub fn new(children: [Child; 2], location: Location) -> While {
        let iteration = Iteration(children, ConditionProfile::default());
        While(Loop::new(iteration, Some(location)))
    }
}

#[lift]
impl Expr for While {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.0.execute(frame)?;
        Ok(Value::Nil)
    }
}

#[lift]
impl LoopBody for Iteration {
    type Language = Tiny;

    fn step(&self, frame: &Frame) -> Result<bool, Unwind> {
        let ([condition, body], outcomes) = (&self.0, &self.1);
        if !outcomes.count(is_true(condition.evaluate(frame)?)) {
            return Ok(false);
        }
        body.evaluate(frame)?;
        Ok(true)
    }
}
