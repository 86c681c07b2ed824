//! The low-level IR: x86 instructions on virtual registers, in SSA form with block parameters.
//!
//! Invariants: blocks are in an order in which only back edges go backward and each loop is
//! contiguous; only a `Jump` carries arguments, and each target of a `Branch` or a `Switch` has that
//! one predecessor. No flags live between instructions: whatever tests them also sets them.

mod instruction;
mod operand;

pub use instruction::*;
pub use operand::*;

use perigord_backend::Kind;
use std::ops::Range;

/// An index into [`Function::blocks`].
pub type Block = u32;

/// An index into [`Function::stops`].
pub type Stop = u32;

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Its phis.
    pub parameters: Vec<Reg>,
    /// Its instructions, of which just the last is a terminator.
    pub instructions: Vec<Instruction>,
    /// Whether it runs rarely, compared with the loop or function around it.
    pub cold: bool,
    /// For a loop head, the first block past the loop.
    pub loop_end: Option<Block>,
    /// For reports: the ascending indexes of some instructions, each with a number that
    /// [`Annotations::marks`](perigord_backend::Annotations::marks) gives back.
    pub marks: Vec<(u32, u32)>,
}

/// Where a value that a stop records comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A register that is live at the stop.
    Register(Reg),
    /// The stack pointer.
    Stack,
    /// The word so many bytes above the stack pointer.
    StackWord(i32),
    /// The first or second result of the guest call that stops.
    Result(u8),
    /// Zero.
    Zero,
}

/// A value that must be readable at a stop: its origin plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recorded {
    pub origin: Origin,
    pub kind: Kind,
    pub addend: i32,
}

/// A function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The first is the entry, and has no parameters.
    pub blocks: Vec<BlockData>,
    /// The kind of each virtual register.
    pub kinds: Vec<Kind>,
    /// For each place where the code can stop, its part of `recorded`. One instruction names each.
    pub stops: Vec<Range<u32>>,
    /// The values of all stops.
    pub recorded: Vec<Recorded>,
    /// How many bytes above the stack pointer belong to [`Base::Stack`] addresses.
    pub stack_bytes: u32,
    /// Whether generated code calls it, so that it must check its own arity and stack.
    pub callable: bool,
    /// The count that callers must pass, if any.
    pub arity: Option<u32>,
}

impl Function {
    /// A new virtual register.
    pub fn register(&mut self, kind: Kind) -> Reg {
        self.kinds.push(kind);
        Reg::Virtual(self.kinds.len() as u32 - 1)
    }
}

impl BlockData {
    /// The blocks that it can go to.
    pub(crate) fn successors(&self) -> &[Block] {
        match self.instructions.last() {
            Some(Instruction::Jump { target, .. }) => std::slice::from_ref(target),
            Some(Instruction::Branch { targets, .. }) => targets,
            Some(Instruction::Switch { targets, .. }) => targets,
            _ => &[],
        }
    }
}
