//! Appends to a graph while folding, simplifying and numbering values.
//!
//! Invariant: a fact or a numbered value is visible exactly when the block that recorded it
//! dominates the current one. The stamp of a result may rest on the facts at its definition, so
//! whoever moves an instruction upwards must compute its stamp anew.

mod comparisons;
mod facts;
mod rules;
mod scope;

use crate::graph::*;
use crate::stamp::{Orderings, Stamp};
use cranelift_entity::{EntityRef, PrimaryMap};
use facts::Facts;
use hashbrown::HashMap;
use perigord::lifted::{Access, Binary, Field, Function, Kind, Unary};
use scope::{Dominators, ScopedMap};

/// What makes two pure instructions equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    Select(Value, Value, Value),
    Offset(i32, Value),
    Index(u32, Value, Value),
    /// An immutable place, and whether it is read as a float.
    Load(Field, Value, bool),
    /// The native code, and a digest of the arguments.
    Call(usize, u32),
}

/// A graph under construction.
pub struct Builder {
    graph: Graph,
    dominators: Dominators,
    interned: HashMap<(Def, Kind), Value>,
    numbered: ScopedMap<Key, Inst>,
    /// How pairs of values, the older first, can be ordered.
    relations: ScopedMap<(Value, Value), Orderings>,
    facts: Facts,
}

/// A point to which a [`Builder`] can return.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    block: Block,
    block_length: usize,
    block_params: usize,
    values: usize,
    insts: usize,
    blocks: usize,
    frame_states: usize,
    object_states: usize,
    snapshots: usize,
    numbered: usize,
    relations: usize,
    facts: usize,
}

impl Default for Builder {
    fn default() -> Self {
        Builder::new()
    }
}

impl Builder {
    /// An empty graph, whose entry block is current.
    pub fn new() -> Builder {
        let mut graph = Graph::default();
        let entry = graph.blocks.push(BlockData::default());
        Builder {
            graph,
            dominators: Dominators::new(entry),
            interned: HashMap::new(),
            numbered: ScopedMap::default(),
            relations: ScopedMap::default(),
            facts: Facts::default(),
        }
    }

    /// As [`Builder::new`], with room for a graph as large as `model`.
    pub fn with_capacity_of(model: &Graph) -> Builder {
        let mut builder = Builder::new();
        let graph = &mut builder.graph;
        graph.values.reserve(model.values.len());
        graph.insts.reserve(model.insts.len());
        graph.frame_states.reserve(model.frame_states.len());
        graph.snapshots.reserve(model.snapshots.len());
        builder.numbered.reserve(model.insts.len() / 2);
        builder
    }

    /// The graph so far.
    #[inline]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The graph, for adding states and patching terminators. Blocks come from `new_block` alone.
    #[inline]
    pub fn graph_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }

    /// The graph.
    pub fn finish(self) -> Graph {
        self.graph
    }

    /// The one value with these bits and this kind.
    pub fn constant(&mut self, bits: u64, kind: Kind) -> Value {
        self.intern(Def::Const(bits), Stamp::constant(bits, kind))
    }

    /// The one value for this address within an object that may not exist.
    pub fn virtual_address(&mut self, object: Object, offset: i32) -> Value {
        self.intern(Def::Virtual(object, offset), Stamp::non_null(Kind::Ptr))
    }

    fn intern(&mut self, def: Def, stamp: Stamp) -> Value {
        let values = &mut self.graph.values;
        *self
            .interned
            .entry((def, stamp.kind))
            .or_insert_with(|| values.push(ValueData { def, stamp }))
    }

    /// Where `value` comes from.
    #[inline]
    pub fn def(&self, value: Value) -> Def {
        self.graph.values[value].def
    }

    /// The address `base + offset`. That of a constant pointer is a `Ptr` constant, and that of any
    /// other constant an `Int`, so that nothing is read through an integer in a dead arm.
    pub fn offset(&mut self, base: Value, offset: i32) -> Value {
        let base = self.resolve(base);
        if offset == 0 {
            return base;
        }
        match self.def(base) {
            Def::Const(bits) => {
                let is_pointer =
                    bits != 0 && matches!(self.graph.kind(base), Kind::Ref | Kind::Ptr);
                let kind = if is_pointer { Kind::Ptr } else { Kind::Int };
                self.constant(bits.wrapping_add_signed(offset.into()), kind)
            }
            Def::Virtual(object, inner) => self.virtual_address(object, inner.wrapping_add(offset)),
            _ => match self.strip_offset(base, offset) {
                (base, 0) => base,
                (base, offset) => {
                    let stamp = Stamp::non_null(Kind::Ptr);
                    self.pure(
                        Key::Offset(offset, base),
                        Op::Offset(offset),
                        &[base],
                        stamp,
                    )
                }
            },
        }
    }

    /// The address `base + index * stride`.
    pub fn index(&mut self, base: Value, index: Value, stride: u32) -> Value {
        let (base, index) = (self.resolve(base), self.resolve(index));
        let bytes = self
            .graph
            .constant(index)
            .map(|index| index.wrapping_mul(stride.into()) as i64);
        if let Some(offset) = bytes
            .or((stride == 0).then_some(0))
            .and_then(|bytes| bytes.try_into().ok())
        {
            return self.offset(base, offset);
        }
        // The offset moves outwards, where accesses absorb it. A negative one stays: the address in
        // between could lie past the cell, and would not keep it alive.
        let (base, offset) = Some(self.strip_offset(base, 0))
            .filter(|inner| inner.1 > 0)
            .unwrap_or((base, 0));
        let (key, stamp) = (Key::Index(stride, base, index), Stamp::non_null(Kind::Ptr));
        let element = self.pure(key, Op::Index(stride), &[base, index], stamp);
        self.offset(element, offset)
    }

    fn strip_offset(&self, base: Value, offset: i32) -> (Value, i32) {
        match self.graph.producer(base) {
            Some(InstData {
                op: Op::Offset(inner),
                args,
                ..
            }) => offset
                .checked_add(*inner)
                .map_or((base, offset), |sum| (args[0], sum)),
            _ => (base, offset),
        }
    }

    /// The same place with any `Offset` moved from the base into the field. The base of a `State` or
    /// `Stable` stays the address of that cell.
    pub fn place(&mut self, field: Field, base: Value) -> (Field, Value) {
        let base = self.resolve(base);
        if matches!(field.access, Access::State(_) | Access::Stable(_)) {
            return (field, base);
        }
        let (base, offset) = self.strip_offset(base, field.offset);
        (Field { offset, ..field }, base)
    }

    /// Loads a value that has `stamp`. Equal immutable loads are shared.
    pub fn load(&mut self, field: Field, base: Value, stamp: Stamp) -> Value {
        let (field, base) = self.place(field, base);
        if field.access != Access::Immutable {
            return self.emit(Op::Load(field), &[base], &[stamp], None)[0];
        }
        let key = Key::Load(field, base, stamp.kind == Kind::Float);
        self.pure(key, Op::Load(field), &[base], stamp)
    }

    /// Stores `value`, with no barrier.
    pub fn store(&mut self, field: Field, base: Value, value: Value) {
        let (field, base) = self.place(field, base);
        self.emit(Op::Store(field), &[base, value], &[], None);
    }

    /// Calls a pure function, or shares an equal call.
    pub fn call_pure(&mut self, function: Function, args: &[Value], results: &[Stamp]) -> Values {
        let args: Values = args.iter().map(|&arg| self.resolve(arg)).collect();
        let digest = args.iter().fold(0u32, |digest, arg| {
            digest.wrapping_mul(0x9E37_79B1) ^ arg.as_u32()
        });
        let key = Key::Call(function.native as usize, digest);
        if let Some(inst) = self.numbered.get(key, &self.dominators) {
            let earlier = &self.graph.insts[inst];
            let kinds = earlier
                .results
                .iter()
                .map(|&result| self.graph.kind(result));
            let is_same =
                matches!(earlier.op, Op::CallNative(callee) if callee.name == function.name);
            if is_same && earlier.args == args && kinds.eq(results.iter().map(|stamp| stamp.kind)) {
                return earlier.results.clone();
            }
        }
        self.numbered
            .insert(key, self.graph.insts.next_key(), self.current());
        self.emit(Op::CallNative(function), &args, results, None)
    }

    /// Appends an instruction as it is.
    pub fn emit(
        &mut self,
        op: Op,
        args: &[Value],
        result_stamps: &[Stamp],
        snapshot: Option<Snapshot>,
    ) -> Values {
        let block = self.current();
        let inst = self.graph.create(block, op, args, result_stamps, snapshot);
        self.graph.blocks[block].insts.push(inst);
        Values::from_slice(&self.graph.insts[inst].results)
    }

    /// The visible result of `key`, or else a new one.
    fn pure(&mut self, key: Key, op: Op, args: &[Value], stamp: Stamp) -> Value {
        if let Some(value) = self.find(key) {
            self.record(value, stamp);
            return self.resolve(value);
        }
        self.numbered
            .insert(key, self.graph.insts.next_key(), self.current());
        self.emit(op, args, &[stamp], None)[0]
    }

    fn find(&self, key: Key) -> Option<Value> {
        let inst = self.numbered.get(key, &self.dominators)?;
        Some(self.graph.insts[inst].results[0])
    }

    /// A new block that every path reaches through `dominator`.
    pub fn new_block(&mut self, dominator: Block) -> Block {
        self.dominators.add(dominator);
        self.graph.blocks.push(BlockData::default())
    }

    /// A new parameter of `block`.
    pub fn add_param(&mut self, block: Block, stamp: Stamp) -> Value {
        self.graph.add_param(block, stamp)
    }

    /// The block that instructions go to.
    #[inline]
    pub fn current(&self) -> Block {
        self.dominators.current()
    }

    /// Makes `block` current.
    pub fn switch_to(&mut self, block: Block) {
        self.dominators.switch_to(block);
    }

    /// Ends the current block, which stays current.
    pub fn terminate(&mut self, terminator: Terminator) {
        let block = self.current();
        self.graph.blocks[block].terminator = terminator;
    }

    /// The nearest block that dominates both.
    pub fn common_dominator(&self, first: Block, second: Block) -> Block {
        self.dominators.common(first, second)
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.dominators.dominates(dominator, block)
    }

    /// Marks this point. Until the rollback, only the current block and newer ones may change.
    pub fn checkpoint(&self) -> Checkpoint {
        let (graph, block) = (&self.graph, self.current());
        Checkpoint {
            block,
            block_length: graph.blocks[block].insts.len(),
            block_params: graph.blocks[block].params.len(),
            values: graph.values.len(),
            insts: graph.insts.len(),
            blocks: graph.blocks.len(),
            frame_states: graph.frame_states.len(),
            object_states: graph.object_states.len(),
            snapshots: graph.snapshots.len(),
            numbered: self.numbered.len(),
            relations: self.relations.len(),
            facts: self.facts.len(),
        }
    }

    /// Forgets all that was made since `checkpoint`, and reopens the block that was current then.
    pub fn rollback(&mut self, checkpoint: Checkpoint) {
        self.switch_to(checkpoint.block);
        self.dominators.truncate(checkpoint.blocks);
        self.numbered.truncate(checkpoint.numbered);
        self.relations.truncate(checkpoint.relations);
        self.facts.truncate(checkpoint.facts);
        let graph = &mut self.graph;
        for (value, data) in graph.values.iter().skip(checkpoint.values) {
            if let Def::Const(_) | Def::Virtual(..) = data.def
                && self.interned.get(&(data.def, data.stamp.kind)) == Some(&value)
            {
                self.interned.remove(&(data.def, data.stamp.kind));
            }
        }
        truncate(&mut graph.values, checkpoint.values);
        truncate(&mut graph.insts, checkpoint.insts);
        truncate(&mut graph.blocks, checkpoint.blocks);
        truncate(&mut graph.frame_states, checkpoint.frame_states);
        truncate(&mut graph.object_states, checkpoint.object_states);
        truncate(&mut graph.snapshots, checkpoint.snapshots);
        let block = &mut graph.blocks[checkpoint.block];
        block.insts.truncate(checkpoint.block_length);
        block.params.truncate(checkpoint.block_params);
        block.terminator = Terminator::Unreachable;
    }
}

fn truncate<K: EntityRef, V>(map: &mut PrimaryMap<K, V>, length: usize) {
    let mut entries: Vec<V> = std::mem::replace(map, PrimaryMap::new()).into();
    entries.truncate(length);
    *map = entries.into();
}
