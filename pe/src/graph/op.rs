//! Operations of the SSA graph.

use super::Origin;
use perigord::lifted::{self, Binary, Field, Function, PollSite, Unary};

/// How many guest values a call between compiled functions passes in registers.
pub const REGISTER_ARGUMENTS: usize = 5;

/// What an instruction does. The comments list its operands.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// `x`
    Unary(Unary),
    /// `left, right`
    Binary(Binary),
    /// `condition, if_true, if_false`
    Select,
    /// `base`: the address so many bytes further.
    Offset(i32),
    /// `base, index`: the address `base + index * stride`.
    Index(u32),
    /// `base`. Never moves above the tests that lead to it.
    Load(Field),
    /// `base, value`
    Store(Field),
    /// `base`, or `base, tag`: marks the card of `base + offset`. With a tag, it may be dropped if
    /// the tag's bit is not in `tags`.
    #[allow(missing_docs)]
    Barrier { offset: i32, tags: u64 },
    /// `bytes`: a zeroed collector cell with this header. Never collects.
    Allocate(usize),
    /// The address of uninitialised stack memory. Each execution counts as a new object.
    Reserve(StackArea),
    /// The flattened arguments. Has a snapshot if its effects are `Writes` or `All`. A pure call is
    /// a macro node: shared between equal uses and removed when unused.
    CallNative(Function),
    /// `entry, unit, count, words..`: calls the machine code at `entry`, which takes what a compiled
    /// function's graph takes: `unit, count` and `2 * REGISTER_ARGUMENTS` words, of which trailing
    /// ones may be left out. The words are the arguments if they fit, and else their address.
    /// Gives a tag, which is `UNWINDING` for an error, and a payload. Has a snapshot, and all effects.
    CallGuest,
    /// `condition`: leaves for the interpreter unless it equals `expected`.
    #[allow(missing_docs)]
    Guard { expected: bool, reason: Reason },
    /// Calls the runtime if the stack pointer is below the limit. That collects and resumes, with
    /// every register and every cell unchanged, or else leaves by the snapshot.
    Poll(PollSite),
    /// In cached graphs alone: an instruction that only the partial evaluator can decide, with the
    /// values of the registers that it reads. It has all effects.
    Deferred(&'static lifted::Inst),
}

impl Op {
    /// Whether this is a poll that another can stand in for.
    pub fn is_routine_poll(self) -> bool {
        matches!(self, Op::Poll(PollSite::Entry | PollSite::Loop))
    }
}

/// Stack memory of a compiled frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackArea {
    /// Its size, a multiple of 8.
    pub bytes: u32,
    /// For memory lent to the next call alone: its offset in an area that all calls share.
    pub lent_at: Option<u32>,
}

/// Why compiled code is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason {
    /// The sort of speculation.
    pub cause: Cause,
    /// Names the speculation across compilations, so that one that failed is not made again.
    pub site: u64,
    /// The method that speculates. A guard that moves takes the snapshot of another.
    pub origin: Origin,
}

/// A sort of speculation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A node's `deoptimize()`, on this line of its Rust file.
    Requested(u32),
    /// A call returned `Err`.
    Error,
    /// Lifted code is about to panic.
    Trap,
    /// The deoptimisation stress mode.
    Stress,
}
