//! The nodes that run Lua.
//!
//! Each has a lifted fast path for what it has seen, and falls back on [`crate::runtime`] for the
//! rest. Before it calls or fails, a node stores the code of its site in the frame.

pub mod assign;
pub mod call;
pub mod compare;
pub mod constructor;
pub mod control;
pub mod data;
pub mod dispatch;
pub mod field;
pub mod goto;
pub mod idiom;
pub mod index;
pub mod list;
pub mod loops;
pub mod metatable;
pub mod operand;
pub mod operator;
pub mod probes;
pub mod region;
mod root;
pub mod tail_call;
pub mod unpack;
pub mod variable;

pub use crate::state::{Expr, Frame};
pub use operand::{Operand, Part};
pub use perigord_runtime::call::Inline;

use crate::value::{Res, Value};
use perigord::instrument::Replaceable;
use perigord::{Array, Gc, Lift, Node, Trace, lift};

/// The signal of `return`. The results are in their slot.
pub const RETURN: u64 = 1;
/// The signal of `break`.
pub const BREAK: u64 = 2;
/// The signal of a function's tail call of itself. The arguments are in the parameters' slots.
pub const RESTART: u64 = 3;
/// The signal of a part of a long `if` in which no condition holds.
pub const NO_ARM: u64 = 4;
/// The signals of a function's labels start here.
pub const GOTO: u64 = 5;

/// A statement.
#[lift]
pub trait Statement: Node {
    /// Runs it.
    fn run(&self, frame: &Frame) -> Res<()>;
}

/// The function that makes this [`Inline`] node for each call site.
macro_rules! make_inline {
    ($node:ty) => {
        || perigord::coerce!(perigord::Gc::new(<$node>::default()) => dyn $crate::nodes::Inline<$crate::state::Lua>)
    };
}
pub(crate) use make_inline as inline;

/// The operands of a node with any number of them.
pub type Operands = Gc<Array<Operand>>;

/// The statements of a block. The first hook replaces those of calls in progress.
pub type Statements = Gc<Array<Replaceable<Gc<dyn Statement>>>>;

/// Some consecutive slots. Those of a scope that has ended are cleared, so that they keep nothing
/// alive, in the heap or in a register.
#[derive(Clone, Copy, Default, Lift, Trace)]
pub struct Slots {
    /// The first.
    pub start: u32,
    /// One past the last.
    pub end: u32,
}

#[lift]
impl Slots {
    /// Sets each to `nil`.
    #[inline(always)]
    pub fn clear(&self, frame: &Frame) {
        #[explode]
        for slot in self.start..self.end {
            frame.set(slot, Value::Nil);
        }
    }
}
