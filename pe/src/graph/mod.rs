//! The SSA graph: blocks with parameters, ordered instructions, and frame states.
//!
//! Invariants, checked by the verifier: each use, in a snapshot too, is dominated by its
//! definition; only a `Jump` carries arguments, and each target of a `Branch` or a `Switch` has that
//! one predecessor; control flow is reducible. Constants and virtual addresses belong to no block.
//! A graph is plain data, so it can move to the compiler thread.

mod access;
mod op;
mod origin;
mod state;

pub use access::table;
pub use op::*;
pub use origin::*;
pub use state::*;

use crate::stamp::Stamp;
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

/// An SSA value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// An instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(u32);
entity_impl!(Inst, "i");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    /// These bits. Memory is read through it at compile time only if its kind is `Ref` or `Ptr`.
    Const(u64),
    /// A parameter of a block: a phi, or an argument of the graph.
    Param(Block),
    /// A result of an instruction.
    Result(Inst),
    /// An address within an object that may not exist. Appears in snapshots alone.
    Virtual(Object, i32),
}

/// The definition of a value, and what holds of it wherever it is defined.
#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    /// Where it comes from.
    pub def: Def,
    /// What is known of it.
    pub stamp: Stamp,
}

/// An operation with its operands.
#[derive(Clone, Debug)]
pub struct InstData {
    /// What it does.
    pub op: Op,
    /// Its operands, as [`Op`] lists them.
    pub args: Values,
    /// The values it defines.
    pub results: Values,
    /// How to go on in the interpreter: for a guard or poll at its position, for a call after it.
    pub snapshot: Option<Snapshot>,
    /// The block that holds it.
    pub block: Block,
    /// The inlined method that it comes from.
    pub origin: Origin,
}

/// How a block ends.
#[derive(Clone, Debug, Default)]
pub enum Terminator {
    /// Control never gets here. Also marks a block under construction.
    #[default]
    Unreachable,
    /// Passes the values to the block's parameters.
    Jump(Block, Values),
    /// Chooses by a value that is 0 or 1.
    Branch {
        /// The value tested.
        condition: Value,
        /// Taken on 1.
        if_true: Block,
        /// Taken on 0.
        if_false: Block,
        /// How likely 1 is.
        probability: f32,
    },
    /// Chooses by an index that lies within the table. Only the optimiser's last phases see one.
    Switch(Value, Box<JumpTable>),
    /// Leaves the graph. Compiled units return two words.
    Return(Values),
    /// Leaves for the interpreter.
    Deoptimize(Reason, Snapshot),
}

/// Where a [`Terminator::Switch`] goes.
#[derive(Clone, Debug)]
pub struct JumpTable {
    /// Each block once.
    pub targets: Vec<Block>,
    /// For each index, a position in `targets`.
    pub entries: Vec<u32>,
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Its phis; for the entry block, the graph's arguments.
    pub params: Values,
    /// Its instructions, in order.
    pub insts: Vec<Inst>,
    /// How it ends.
    pub terminator: Terminator,
}

/// A function in SSA form. The first block is the entry. Entries that no reachable block mentions
/// are garbage.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Graph {
    pub values: PrimaryMap<Value, ValueData>,
    pub insts: PrimaryMap<Inst, InstData>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub frame_states: PrimaryMap<FrameState, FrameStateData>,
    pub object_states: PrimaryMap<ObjectState, ObjectStateData>,
    pub snapshots: PrimaryMap<Snapshot, SnapshotData>,
    /// Filled by the evaluator. The optimiser keeps each origin's number, but not this table.
    pub origins: PrimaryMap<Origin, OriginData>,
    /// The origin that new instructions get.
    pub origin: Origin,
}
