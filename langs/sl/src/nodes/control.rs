//! Blocks, branches, loops and the jumps out of them.

use super::{Condition, Expression, Frame, Operand, Outcome};
use crate::Sl;
use crate::runtime::Value;
use perigord::{Array, ConditionProfile, Gc, Location, Loop, LoopBody, Node, Trace, Unwind, lift};
use perigord::{Region, RegionBody};

pub const BREAK: u64 = 1;
pub const CONTINUE: u64 = 2;
pub const RETURN: u64 = 3;

#[derive(Node, Trace)]
pub struct Block {
    #[child]
    pub statements: Gc<Array<Gc<dyn Expression>>>,
    #[child]
    pub last: Operand,
}

#[lift]
impl Block {
    #[inline(always)]
    fn lead_up(&self, frame: &Frame) -> Outcome<()> {
        #[explode]
        for statement in self.statements.as_slice() {
            statement.execute(frame)?;
        }
        Ok(())
    }
}

#[lift]
impl Expression for Block {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.lead_up(frame)?;
        self.last.evaluate(frame)
    }

    fn execute(&self, frame: &Frame) -> Outcome<()> {
        self.lead_up(frame)?;
        self.last.execute(frame)
    }
}

#[lift]
impl RegionBody for Block {
    type Language = Sl;

    fn run_region(&self, frame: &Frame) -> Outcome<()> {
        self.execute(frame)
    }
}

#[lift]
impl Expression for Region<Block> {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.enter(frame).map(|()| Value::Null)
    }
}

#[derive(Node, Trace)]
pub struct If {
    #[child]
    pub condition: Gc<dyn Condition>,
    #[child]
    pub then: Operand,
    #[child]
    pub otherwise: Operand,
    #[state]
    pub profile: ConditionProfile,
    /// A branch leaves a loop, so it is compiled in before it has been taken.
    pub ends_loop: bool,
}

#[lift]
impl If {
    #[inline(always)]
    fn choose(&self, frame: &Frame) -> Outcome<bool> {
        let condition = self.condition.test(frame)?;
        Ok(match self.ends_loop {
            true => self.profile.count(condition),
            false => self.profile.profile(condition),
        })
    }
}

#[lift]
impl Expression for If {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        match self.choose(frame)? {
            true => self.then.evaluate(frame),
            false => self.otherwise.evaluate(frame),
        }
    }

    fn execute(&self, frame: &Frame) -> Outcome<()> {
        match self.choose(frame)? {
            true => self.then.execute(frame),
            false => self.otherwise.execute(frame),
        }
    }
}

#[derive(Node, Trace)]
pub struct While {
    #[child]
    repeat: Loop<Iteration>,
}

#[derive(Node, Trace)]
struct Iteration {
    #[child]
    condition: Gc<dyn Condition>,
    #[child]
    body: Operand,
    #[state]
    profile: ConditionProfile,
}

impl While {
    pub fn new(condition: Gc<dyn Condition>, body: Operand, location: Location) -> While {
        let iteration = Iteration {
            condition,
            body,
            profile: ConditionProfile::default(),
        };
        While {
            repeat: Loop::new(iteration, Some(location)),
        }
    }
}

#[lift]
impl Expression for While {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.repeat.execute(frame)?;
        Ok(Value::Null)
    }
}

#[lift]
impl LoopBody for Iteration {
    type Language = Sl;

    #[inline(always)]
    fn step(&self, frame: &Frame) -> Outcome<bool> {
        if !self.profile.count(self.condition.test(frame)?) {
            Ok(false)
        } else if self.body.execute(frame).is_ok() || frame.catch(CONTINUE) {
            Ok(true)
        } else if frame.catch(BREAK) {
            Ok(false)
        } else {
            Err(Unwind)
        }
    }
}

/// `break`, or `continue`.
#[derive(Node, Trace)]
pub struct Jump {
    pub signal: u64,
}

#[lift]
impl Expression for Jump {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        Err(frame.unwind(self.signal))
    }
}

/// A `return` that is not in tail position.
#[derive(Node, Trace)]
pub struct Return {
    #[child]
    pub value: Operand,
    pub slot: u32,
}

#[lift]
impl Expression for Return {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        frame.set(self.slot, self.value.evaluate(frame)?);
        Err(frame.unwind(RETURN))
    }
}
