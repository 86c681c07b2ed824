//! The instructions of the low-level IR.

use super::{Address, Block, Input, Reg, Source, Stop, Test};
use perigord::lifted::Width;
use perigord_backend::Size;
use perigord_backend::heap::{Bump, Cards};

/// A two-operand integer operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
}

/// A shift. The count is taken modulo 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    RightUnsigned,
    RightSigned,
}

/// An operation whose double-width operand or result is in `rdx:rax`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wide {
    MultiplyHigh,
    Quotient,
    Remainder,
}

/// A two-operand float operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatArithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// An operation on one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    /// Copies the bits, between registers of any classes.
    Copy,
    Extend(Width),
    Negate,
    FloatNegate,
    FloatAbsolute,
    SquareRoot,
    Floor,
    Ceiling,
    Truncate,
    IntegerToFloat,
    FloatToInteger,
}

/// Where a guest call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// The function that makes it, past the check of its arity.
    Itself,
    /// The address that lies so many bytes into the unit, which is the first argument.
    InUnit(i32),
    /// This address.
    At(Input),
}

/// An instruction. `to` is the register that it defines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// Starts the entry block, and defines the arguments at these positions.
    Arguments(Vec<(u8, Reg)>),
    /// Put in by register allocation.
    Move {
        to: Reg,
        from: Reg,
    },
    Constant {
        to: Reg,
        bits: u64,
    },
    LoadAddress {
        to: Reg,
        address: Address,
    },
    Load {
        to: Reg,
        width: Width,
        address: Address,
    },
    Store {
        width: Width,
        address: Address,
        value: Input,
    },
    Unary {
        operation: Unary,
        to: Reg,
        from: Reg,
    },
    Arithmetic {
        operation: Arithmetic,
        to: Reg,
        left: Reg,
        right: Source,
    },
    /// Adds, subtracts or multiplies, and traps on signed overflow with its operands as they were.
    Checked {
        operation: Arithmetic,
        to: Reg,
        left: Reg,
        right: Source,
        stop: Stop,
    },
    Shift {
        operation: Shift,
        to: Reg,
        left: Reg,
        count: Input,
    },
    /// `size` is `Half` if both operands are.
    Wide {
        operation: Wide,
        signed: bool,
        size: Size,
        to: Reg,
        left: Reg,
        right: Reg,
    },
    FloatArithmetic {
        operation: FloatArithmetic,
        to: Reg,
        left: Reg,
        right: Source,
    },
    /// 1 if the test holds, and otherwise 0.
    Set {
        to: Reg,
        test: Test,
    },
    Select {
        to: Reg,
        size: Size,
        test: Test,
        if_true: Reg,
        if_false: Reg,
    },

    /// Traps if the test holds.
    TrapIf {
        test: Test,
        stop: Stop,
    },
    /// Traps, and may resume, if the stack pointer is below the limit.
    Poll {
        stop: Stop,
    },
    MarkCard {
        address: Address,
        cards: Cards,
    },
    /// A zeroed cell, from `bump` if that has room and else from the allocation handler.
    Allocate {
        to: Reg,
        header: u64,
        bytes: Input,
        bump: Option<Bump>,
    },
    /// Calls a System V function with the stack pointer as both of its arguments. If it `walks`
    /// the stack, it finds `exit_sp` set and the stop's values in the frame. A profiler needs the first
    /// of those at every call, and says that it `is_sampled`.
    CallNative {
        name: &'static str,
        function: u64,
        walks: bool,
        is_sampled: bool,
        stop: Option<Stop>,
    },
    /// Arguments are given with their positions; those left out hold anything.
    CallGuest {
        callee: Callee,
        arguments: Vec<(u8, Input)>,
        results: [Reg; 2],
        stop: Option<Stop>,
    },

    Jump {
        target: Block,
        arguments: Vec<Reg>,
    },
    /// Goes to the first target if the test holds.
    Branch {
        test: Test,
        targets: [Block; 2],
    },
    /// Goes to `targets[entries[index]]`. The index must lie within the entries.
    Switch {
        index: Reg,
        targets: Box<[Block]>,
        entries: Box<[u32]>,
    },
    Return([Input; 2]),
    Trap {
        stop: Stop,
    },
    Unreachable,
}

impl Instruction {
    /// Where it can stop.
    pub(crate) fn stop(&self) -> Option<Stop> {
        match *self {
            Instruction::Checked { stop, .. }
            | Instruction::TrapIf { stop, .. }
            | Instruction::Poll { stop }
            | Instruction::Trap { stop } => Some(stop),
            Instruction::CallNative { stop, .. } | Instruction::CallGuest { stop, .. } => stop,
            _ => None,
        }
    }
}
