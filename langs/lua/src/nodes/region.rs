//! The parts of a block or an `if` that is too large to compile whole.

use super::control::{Block, Branch};
use super::{Frame, NO_ARM, Statement, Statements};
use crate::state::Lua;
use crate::value::Res;
use perigord::{Node, Region, RegionBody, Trace, lift};

#[lift]
impl RegionBody for Block {
    type Language = Lua;

    #[inline(always)]
    fn run_region(&self, frame: &Frame) -> Res<()> {
        self.run(frame)
    }
}

#[lift]
impl Statement for Region<Block> {
    fn run(&self, frame: &Frame) -> Res<()> {
        self.enter(frame)
    }
}

/// An `if` whose arms are in several regions.
#[derive(Node, Trace)]
pub struct Alternatives {
    /// Each signals [`NO_ARM`] if it leaves the choice to the next.
    #[child]
    pub parts: Statements,
    /// The `else` block.
    #[child]
    pub otherwise: Branch,
}

#[lift]
impl Statement for Alternatives {
    fn run(&self, frame: &Frame) -> Res<()> {
        #[explode]
        for part in self.parts.as_slice() {
            match part.with(|it| it.run(frame)) {
                Err(_) if frame.catch(NO_ARM) => {}
                outcome => return outcome,
            }
        }
        self.otherwise.run(frame)
    }
}
