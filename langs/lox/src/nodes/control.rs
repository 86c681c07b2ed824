//! Blocks, branches and loops.

use super::{Child, Evaluate, Frame, Outcome};
use crate::{language::Lox, value::Value};
use perigord::{Array, ConditionProfile, Gc, Loop, LoopBody, New, Node, Trace, lift};
use perigord::{Region, RegionBody};
use perigord_runtime::variable::clear_slots;
use std::ops::Range;

/// Statements, and the slots of their locals.
#[derive(Node, Trace)]
pub struct Block(#[child] pub Gc<Array<Child>>, pub Range<u32>);

#[lift]
impl Evaluate for Block {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        #[explode]
        for statement in self.0.as_slice() {
            statement.evaluate(frame)?;
        }
        clear_slots(frame, &self.1);
        Ok(Value::Nil)
    }
}

#[lift]
impl RegionBody for Block {
    type Language = Lox;

    fn run_region(&self, frame: &Frame) -> Outcome<()> {
        self.evaluate(frame).map(|_| ())
    }
}

#[lift]
impl Evaluate for Region<Block> {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.enter(frame).map(|()| Value::Nil)
    }
}

/// `if`, `and` and `or`. A missing branch gives the value of the condition.
#[derive(New, Node, Trace)]
pub struct Branch {
    #[child]
    condition: Child,
    #[child]
    then: Option<Child>,
    #[child]
    otherwise: Option<Child>,
    /// Keeps a branch out of compiled code until it has been taken.
    #[state]
    outcomes: ConditionProfile,
}

#[lift]
impl Evaluate for Branch {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let condition = self.condition.evaluate(frame)?;
        match self.outcomes.profile(condition.is_truthy()) {
            true => self.then.map_or(Ok(condition), |it| it.evaluate(frame)),
            false => self
                .otherwise
                .map_or(Ok(condition), |it| it.evaluate(frame)),
        }
    }
}

/// One turn of a loop. Perigord's `Loop` repeats it, and enters compiled code once it is hot.
#[derive(New, Node, Trace)]
pub struct While(#[child] [Child; 2], #[state] ConditionProfile);

#[lift]
impl LoopBody for While {
    type Language = Lox;

    fn step(&self, frame: &Frame) -> Outcome<bool> {
        let [condition, body] = &self.0;
        let goes_on = self.1.count(condition.evaluate(frame)?.is_truthy());
        if goes_on {
            body.evaluate(frame)?;
        }
        Ok(goes_on)
    }
}

#[lift]
impl Evaluate for Loop<While> {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.execute(frame).map(|()| Value::Nil)
    }
}

#[derive(Node, Trace)]
pub struct Print(#[child] pub Child, #[site] pub u64);

#[lift]
impl Evaluate for Print {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.0.evaluate(frame)?.print().map(|()| Value::Nil)
    }
}
