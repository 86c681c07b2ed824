//! Operands and conditions of low-level instructions.

use perigord::lifted::Width;
use perigord_backend::Size;
use perigord_backend::direct::{self, Condition as _};

/// A register. Allocation replaces each virtual one in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reg {
    /// An index into [`Function::kinds`](super::Function::kinds).
    Virtual(u32),
    /// A general-purpose register, by its encoding.
    General(u8),
    /// An XMM register.
    Float(u8),
    /// The spill slot so many bytes from the frame base.
    Spilled(i32),
}

/// What an address is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// A register's value.
    Register(Reg),
    /// The stack pointer.
    Stack,
    /// The engine's context.
    Context,
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    /// With a scale of 1, 2, 4 or 8.
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
}

impl Address {
    /// `base + offset`.
    #[inline]
    pub fn new(base: Base, offset: i32) -> Address {
        Address {
            base,
            index: None,
            offset,
        }
    }
}

/// An operand that need not be in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A register, or its spill slot.
    Register(Reg),
    /// Any 64 bits.
    Constant(u64),
    /// The word at an address.
    Memory(Address),
}

impl Source {
    /// Whether its value depends on `register`.
    pub(crate) fn reads(self, register: Reg) -> bool {
        match self {
            Source::Register(own) => own == register,
            Source::Constant(_) => false,
            Source::Memory(Address { base, index, .. }) => {
                base == Base::Register(register)
                    || index.is_some_and(|(index, _)| index == register)
            }
        }
    }
}

/// An operand that takes no memory access of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A register.
    Register(Reg),
    /// Any 64 bits.
    Constant(u64),
}

/// An x86 condition code. `Below` and `Above` are unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
    Below,
    AboveOrEqual,
    BelowOrEqual,
    Above,
    Overflow,
    NoOverflow,
    Parity,
    NoParity,
}

impl direct::Condition for Condition {
    #[inline]
    fn inverted(self) -> Condition {
        use Condition::*;
        match self {
            Equal => NotEqual,
            NotEqual => Equal,
            Less => GreaterOrEqual,
            GreaterOrEqual => Less,
            LessOrEqual => Greater,
            Greater => LessOrEqual,
            Below => AboveOrEqual,
            AboveOrEqual => Below,
            BelowOrEqual => Above,
            Above => BelowOrEqual,
            Overflow => NoOverflow,
            NoOverflow => Overflow,
            Parity => NoParity,
            NoParity => Parity,
        }
    }
}

impl Condition {
    /// The same comparison of integers, with its operands exchanged.
    #[inline]
    pub(crate) fn swapped(self) -> Condition {
        use Condition::*;
        match self {
            Less => Greater,
            Greater => Less,
            LessOrEqual => GreaterOrEqual,
            GreaterOrEqual => LessOrEqual,
            Below => Above,
            Above => Below,
            BelowOrEqual => AboveOrEqual,
            AboveOrEqual => BelowOrEqual,
            other => other,
        }
    }
}

/// What sets the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flags {
    /// `cmp`, of the low 32 bits if `size` is `Half`.
    Compare {
        size: Size,
        left: Reg,
        right: Source,
    },
    /// `cmp` of so many bytes of memory.
    CompareMemory {
        width: Width,
        address: Address,
        right: Input,
    },
    /// `test`.
    Bits { left: Reg, mask: Input },
    /// `ucomisd`. Here `Equal` fails and `NotEqual` holds for a NaN.
    CompareFloats { left: Reg, right: Source },
    /// An operation whose result is dropped.
    Arithmetic {
        operation: super::Arithmetic,
        left: Reg,
        right: Source,
    },
}

/// A question about values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    pub flags: Flags,
    pub condition: Condition,
}

impl Test {
    /// Holds exactly when this does not.
    pub fn inverted(self) -> Test {
        Test {
            condition: self.condition.inverted(),
            ..self
        }
    }
}
