//! Origins: which inlined method an instruction comes from. Only reports read them.

use cranelift_entity::entity_impl;
use perigord::lifted::Method;

/// One inlined call of a lifted method. The default is the root's.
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
    /// Its first argument, if that is a constant pointer: often a node.
    pub receiver: Option<u64>,
    /// The call that it is inlined into, which is older.
    pub caller: Option<Origin>,
}
