//! The fields of a metatable that the language itself consults.

use super::lua;
use crate::value::Str;
use perigord::{Lift, Trace};

macro_rules! events {
    ($($event:ident $name:literal)*) => {
        /// A field of a metatable. It also names the operator that consults it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Lift, Trace)]
        pub enum Event {
            $(#[doc = concat!("`", $name, "`")] $event,)*
        }

        pub(super) const EVENT_NAMES: [&str; EVENT_COUNT] = [$($name),*];
    };
}

/// How many [`Event`]s there are.
pub const EVENT_COUNT: usize = 28;

events! {
    Index "__index" NewIndex "__newindex" Call "__call" Close "__close"
    Gc "__gc" Mode "__mode" Metatable "__metatable" Pairs "__pairs" ToString "__tostring"
    Length "__len" Concat "__concat" Equal "__eq" Less "__lt" LessEqual "__le"
    Add "__add" Subtract "__sub" Multiply "__mul" Modulo "__mod" FloorDivide "__idiv"
    Negate "__unm" Divide "__div" Power "__pow"
    BitAnd "__band" BitOr "__bor" BitXor "__bxor" ShiftLeft "__shl" ShiftRight "__shr"
    BitNot "__bnot"
}

impl Event {
    /// The field's key.
    #[inline]
    pub fn name(self) -> Str {
        lua().event_names[self as usize]
    }

    /// The name without its underscores, as messages have it.
    pub fn short_name(self) -> &'static str {
        &EVENT_NAMES[self as usize][2..]
    }
}
