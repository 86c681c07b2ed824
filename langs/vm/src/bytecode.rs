//! The instruction set, and what its arithmetic means. Both interpreters run this.

use perigord::{Lift, Span, Trace, lift};

/// An instruction. A jump's operand is an index in the same function.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(u8)]
pub enum Op {
    Integer(i64),
    Float(f64),
    Pop,
    Duplicate,
    Load(u32),
    Store(u32),
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Less,
    Equal,
    Jump(u32),
    JumpIf(u32),
    JumpUnless(u32),
    /// Pops a number, and jumps to that one of the function's `targets[start..end]`, if there is one.
    Switch(u32, u32),
    /// Pops an index, and jumps to the [`Op::Landing`] there.
    Goto,
    Landing,
    /// Its operand is an index among the function's `callees`.
    Call(u32),
    Return,
    NewArray,
    Length,
    Get,
    Set,
    Print,
}

/// The longest array.
pub const MOST_ELEMENTS: i64 = 100_000_000;

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub span: Span,
    /// The first of its locals are its parameters.
    pub parameters: u32,
    pub locals: u32,
    /// The most values that its stack holds.
    pub most_depth: u32,
    pub code: Vec<Op>,
    /// For each instruction, where it is written.
    pub spans: Vec<Span>,
    pub targets: Vec<u32>,
    /// For each call, the callee's index among the program's functions.
    pub callees: Vec<usize>,
}

pub struct Program {
    pub functions: Vec<Function>,
    pub main: usize,
}

#[lift]
impl Op {
    /// The result of an operator, unless it is no integer.
    #[inline(always)]
    pub fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Op::Less => Some((left < right) as i64),
            Op::Equal => Some((left == right) as i64),
            Op::Add => left.checked_add(right),
            Op::Subtract => left.checked_sub(right),
            Op::Multiply => left.checked_mul(right),
            Op::Divide => left.checked_div(right),
            _ => left.checked_rem(right),
        }
    }

    /// The result of an operator. That of a comparison is 0 or 1, and is to become an integer.
    #[inline(always)]
    pub fn on_floats(self, left: f64, right: f64) -> f64 {
        match self {
            Op::Less => (left < right) as i64 as f64,
            Op::Equal => (left == right) as i64 as f64,
            Op::Add => left + right,
            Op::Subtract => left - right,
            Op::Multiply => left * right,
            Op::Divide => left / right,
            _ => left % right,
        }
    }

    #[inline(always)]
    pub fn compares(self) -> bool {
        matches!(self, Op::Less | Op::Equal)
    }
}
