//! Origins: which inlined method an instruction comes from. Only reports read them.

use cranelift_entity::entity_impl;
use perigord::lifted::{Effects, Function, Method};

/// One inlined call of a lifted method, or a part of one. The default is the root's.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(u32);
entity_impl!(Origin, "origin");

impl Origin {
    /// The method that the whole graph stands for.
    pub const ROOT: Origin = Origin(0);
}

/// What an [`Origin`] stands for.
#[derive(Clone, Copy, Debug)]
pub struct OriginData {
    /// The method.
    pub method: &'static Method,
    /// How much of it.
    pub extent: Extent,
    /// The first argument of the method, or of its native call, if that is a constant pointer: often
    /// a node.
    pub receiver: Option<u64>,
    /// What it is inlined into or is a part of, which is older.
    pub caller: Option<Origin>,
}

/// The part of a method that an [`Origin`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// All of it.
    Whole,
    /// A call or a guard on this line.
    Line(u32),
    /// A call of native code. Its line is that of the origin around it.
    NativeCall(NativeCall),
    /// The round of its keyed loop for this key.
    Round(u64),
}

/// A call of Rust code that compiled code makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NativeCall {
    /// The function, such as `Table::grow`.
    pub name: &'static str,
    /// False for a lifted function that could not be inlined.
    pub is_boundary: bool,
    /// Whether it is declared `pure`, `allocates` or `writes`.
    pub declares_effects: bool,
}

impl NativeCall {
    /// A call of `function`, which `dispatches` if it is a `dyn` call on an unknown receiver.
    #[doc(hidden)]
    pub fn of(function: Function, dispatches: bool) -> NativeCall {
        NativeCall {
            name: function.name,
            is_boundary: function.twin.is_none() && !dispatches,
            declares_effects: function.effects != Effects::All,
        }
    }
}
