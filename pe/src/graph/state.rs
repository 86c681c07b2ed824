//! Frame states: what the interpreter needs to resume where compiled code stops.
//!
//! Frame states and object states are immutable and shared between snapshots, so a pass visits
//! each once. Their values may be of any kind: a float stands for its bits.

use super::Value;
use cranelift_entity::entity_impl;
use perigord::lifted::{Field, Method, Position, Reg};
use smallvec::SmallVec;

/// The state of one lifted method.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameState(u32);
entity_impl!(FrameState, "f");

/// The identity of an object whose allocation has been put off.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(u32);
entity_impl!(Object, "o");

/// The contents of an [`Object`] at some point.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectState(u32);
entity_impl!(ObjectState, "c");

/// Everything needed to resume at one point.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Snapshot(u32);
entity_impl!(Snapshot, "s");

/// A position in an unsimplified method, and the registers that are live there.
#[derive(Clone, Debug)]
pub struct FrameStateData {
    /// The method.
    pub method: &'static Method,
    /// The instruction to run next or, in a caller, the call in progress.
    pub position: Position,
    /// The live registers. One that is missing is dead.
    pub registers: SmallVec<[(Reg, Value); 4]>,
    /// The method that this one is inlined into.
    pub caller: Option<FrameState>,
}

/// Where an object goes when it comes to exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Storage {
    /// A new collector cell; the fields not listed are zero.
    Heap { header: usize, bytes: u32 },
    /// New stack memory; the fields not listed are zero.
    Stack { bytes: u32 },
    /// It has this address already; the fields not listed are up to date there.
    At(Value),
}

/// The contents of an object.
#[derive(Clone, Debug)]
pub struct ObjectStateData {
    /// Which object.
    pub object: Object,
    /// Where it goes.
    pub storage: Storage,
    /// What to write there, by ascending offset.
    pub fields: Vec<(Field, Value)>,
}

/// The innermost frame state, and every object that it reaches.
#[derive(Clone, Debug)]
pub struct SnapshotData {
    /// The innermost method.
    pub frame_state: FrameState,
    /// The objects.
    pub objects: SmallVec<[ObjectState; 4]>,
}
