//! The operands and the results of directly emitted operations.

use perigord::lifted::Binary;

/// A register of either class, by a number below 32. The back end chooses which of the processor's
/// registers get one.
pub type Register = u8;

/// A bit for each [`Register`].
pub type Registers = u32;

/// What an address is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// The value of a general register.
    Register(Register),
    /// The frame base.
    Frame,
    /// The stack pointer.
    Stack,
    /// The engine's context.
    Context,
}

/// `base + offset`. The offset may be larger than an instruction can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Address {
    pub base: Base,
    pub offset: i32,
}

impl Address {
    /// `base + offset`.
    #[inline]
    pub fn new(base: Base, offset: i32) -> Address {
        Address { base, offset }
    }
}

/// An operand that is not in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The word in a register.
    Register(Register),
    /// Any 64 bits.
    Constant(u64),
}

/// An operand, wherever it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The word in a register.
    Register(Register),
    /// Any 64 bits.
    Constant(u64),
    /// The word at an address.
    Memory(Address),
}

/// A comparison of two integers. `Below` is unsigned, and `Less` signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Below,
    BelowOrEqual,
}

impl Relation {
    /// What `op` asks, if it compares integers.
    #[inline]
    pub fn of(op: Binary) -> Option<Relation> {
        Some(match op {
            Binary::Eq => Relation::Equal,
            Binary::Ne => Relation::NotEqual,
            Binary::Lt => Relation::Less,
            Binary::Le => Relation::LessOrEqual,
            Binary::ULt => Relation::Below,
            Binary::ULe => Relation::BelowOrEqual,
            _ => return None,
        })
    }
}

/// A question about the last comparison, which a branch or a conditional move can ask.
///
/// The outcome of that comparison is *pending*: the back end keeps it outside the registers that
/// hold values, for example in the processor's flags.
pub trait Condition: Copy + Eq {
    /// Holds exactly when this does not.
    fn inverted(self) -> Self;
}

/// Where an operation has left its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Computed<C> {
    /// In a register that it has taken.
    Register(Register),
    /// In the pending comparison: it is 1 if this condition holds, and otherwise 0.
    Condition(C),
}
