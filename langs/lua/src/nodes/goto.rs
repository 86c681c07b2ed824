//! `goto` and `break`. A jump is a signal, which the block that has its label catches.

use super::control::Block;
use super::{Frame, Slots, Statement};
use crate::state::Lua;
use crate::value::Res;
use perigord::{Array, Gc, InstructionLoop, Instructions, Next, Node, ProgramCounter, Trace};
use perigord::{Unwind, lift};

/// `break` and `goto`.
#[derive(Node, Trace)]
pub struct Jump {
    /// Says where to.
    pub signal: u64,
    /// The slots of the scopes that it leaves.
    pub left: Slots,
}

#[lift]
impl Statement for Jump {
    fn run(&self, frame: &Frame) -> Res<()> {
        self.left.clear(frame);
        Err(frame.unwind(self.signal))
    }
}

/// The statements before a label that is reached only forwards.
#[derive(Node, Trace)]
pub struct BeforeLabel {
    /// The statements.
    #[child]
    pub body: Block,
    /// The label's signal.
    pub signal: u64,
}

#[lift]
impl Statement for BeforeLabel {
    fn run(&self, frame: &Frame) -> Res<()> {
        match self.body.run(frame) {
            Err(_) if frame.catch(self.signal) => Ok(()),
            outcome => outcome,
        }
    }
}

/// A block that has many labels, or one that is reached backwards.
#[derive(Node, Trace)]
pub struct Labelled(#[child] pub InstructionLoop<Stretches>);

#[lift]
impl Statement for Labelled {
    fn run(&self, frame: &Frame) -> Res<()> {
        self.0.execute(frame, ProgramCounter::at(0))
    }
}

/// The statements from one label to the next.
#[derive(Node, Trace)]
pub struct Stretch {
    /// The statements.
    #[child]
    pub body: Block,
    /// The code of its label's site, or zero before the first label.
    pub site: u64,
}

/// A block, cut at its labels. Each stretch is one instruction.
#[derive(Node, Trace)]
pub struct Stretches {
    /// What precedes the first label, and then one for each label.
    #[child]
    pub stretches: Gc<Array<Stretch>>,
    /// The signal for each stretch is this plus its index.
    pub first_signal: u64,
}

#[lift]
impl Instructions for Stretches {
    type Language = Lua;

    fn length(&self) -> u32 {
        self.stretches.len() as u32
    }

    fn site(&self, index: u32) -> u64 {
        self.stretches[index as usize].site
    }

    #[inline(always)]
    fn step(&self, frame: &Frame, counter: ProgramCounter) -> Res<Next> {
        let stretch = &self.stretches[counter.index as usize];
        if stretch.site != 0 {
            frame.set_site(stretch.site);
        }
        if stretch.body.run(frame).is_ok() {
            let next = counter.index + 1;
            return Ok(match next < self.length() {
                true => Next::At(ProgramCounter::at(next)),
                false => Next::End,
            });
        }
        let label = frame.signal() - self.first_signal;
        if label >= self.length() as u64 {
            return Err(Unwind);
        }
        frame.take_signal();
        // The signal is a constant too, unless it comes from code that was not compiled with this.
        Ok(Next::Computed(ProgramCounter::at(label as u32)))
    }
}
