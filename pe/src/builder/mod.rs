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
use perigord::lifted::{Access, Binary, Field, Function, Kind, Unary, Width};
use scope::{Dominators, ScopedMap};

/// What makes two pure instructions equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    Select(Value, Value, Value),
    Offset(i32, Value),
    Index(u32, Value, Value),
    /// Of immutable memory.
    Load {
        base: Value,
        offset: i32,
        width: Width,
        is_float: bool,
    },
    /// The native code, and a digest of the arguments.
    Call(usize, u32),
}

/// The bits of a constant or a virtual address, and which it is.
type Interned = (u64, u8);

fn interned(def: Def, kind: Kind) -> Option<Interned> {
    match def {
        Def::Const(bits) => Some((bits, kind as u8)),
        Def::Virtual(object, offset) => {
            let bits = u64::from(object.as_u32()) << 32 | u64::from(offset as u32);
            Some((bits, u8::MAX))
        }
        _ => None,
    }
}

/// A graph under construction.
pub struct Builder {
    graph: Graph,
    dominators: Dominators,
    interned: HashMap<Interned, Value>,
    /// The integers below 64, which are most constants.
    small_integers: [Option<Value>; 64],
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
            interned: HashMap::with_capacity(64),
            small_integers: [None; 64],
            numbered: ScopedMap::default(),
            relations: ScopedMap::default(),
            facts: Facts::default(),
        }
    }

    /// As [`Builder::new`], with room for about so many instructions.
    pub fn with_capacity(insts: usize) -> Builder {
        let mut builder = Builder::new();
        let graph = &mut builder.graph;
        graph.values.reserve(insts + insts / 2);
        graph.insts.reserve(insts);
        graph.blocks.reserve(insts / 2);
        builder.numbered.reserve(insts / 2);
        builder.facts.reserve(insts + insts / 2);
        builder
    }

    /// As [`Builder::new`], with room for a graph as large as `model`.
    pub fn with_capacity_of(model: &Graph) -> Builder {
        let mut builder = Builder::with_capacity(model.insts.len());
        let graph = &mut builder.graph;
        graph.frame_states.reserve(model.frame_states.len());
        graph.snapshots.reserve(model.snapshots.len());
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
    #[inline]
    pub fn constant(&mut self, bits: u64, kind: Kind) -> Value {
        match self.small_integers.get(bits as usize) {
            Some(&Some(known)) if kind == Kind::Int => known,
            _ => self.intern(Def::Const(bits), kind),
        }
    }

    /// The one value for this address within an object that may not exist.
    pub fn virtual_address(&mut self, object: Object, offset: i32) -> Value {
        self.intern(Def::Virtual(object, offset), Kind::Ptr)
    }

    fn intern(&mut self, def: Def, kind: Kind) -> Value {
        let key = interned(def, kind).expect("it belongs to no block");
        let value = *self.interned.entry(key).or_insert_with(|| {
            let stamp = match def {
                Def::Const(bits) => Stamp::constant(bits, kind),
                _ => Stamp::non_null(kind),
            };
            self.graph.values.push(ValueData { def, stamp })
        });
        if let (Def::Const(small @ ..64), Kind::Int) = (def, kind) {
            self.small_integers[small as usize] = Some(value);
        }
        value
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
            return self.emit_one(Op::Load(field), &[base], stamp);
        }
        let key = Key::Load {
            base,
            offset: field.offset,
            width: field.width,
            is_float: stamp.kind == Kind::Float,
        };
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
            if is_same
                && earlier.args == args
                && kinds.eq(results.iter().map(|stamp| stamp.kind))
                && !(function.returns_cells && self.may_collect_since(inst))
            {
                return earlier.results.clone();
            }
        }
        self.numbered
            .insert(key, self.graph.insts.next_key(), self.current());
        self.emit(Op::CallNative(function), &args, results, None)
    }

    /// Whether a collection could come between `earlier` and the next instruction. It would free a
    /// cell that only `earlier` refers to, since no snapshot holds a value for the sake of sharing.
    fn may_collect_since(&self, earlier: Inst) -> bool {
        let since = self.graph.blocks[self.current()].insts.iter().rev();
        let may_collect = |&inst: &Inst| match self.graph.insts[inst].op {
            Op::CallNative(function) => function.effects == perigord::lifted::Effects::All,
            op => matches!(op, Op::Poll(_) | Op::CallGuest | Op::Deferred(_)),
        };
        self.graph.insts[earlier].block != self.current()
            || since.take_while(|&&inst| inst != earlier).any(may_collect)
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

    /// Appends an instruction that has one result and no snapshot.
    #[inline]
    fn emit_one(&mut self, op: Op, args: &[Value], stamp: Stamp) -> Value {
        let (block, result) = (self.current(), self.graph.values.next_key());
        let inst = self.graph.create(block, op, args, &[stamp], None);
        self.graph.blocks[block].insts.push(inst);
        result
    }

    /// The visible result of `key`, or else a new one.
    fn pure(&mut self, key: Key, op: Op, args: &[Value], stamp: Stamp) -> Value {
        let new = self.graph.insts.next_key();
        if let Some(known) = self.numbered.get_or_insert(key, new, &self.dominators) {
            let value = self.graph.insts[known].results[0];
            self.record(value, stamp);
            return self.resolve(value);
        }
        self.emit_one(op, args, stamp)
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
    #[inline]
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

    /// Whether every path to the current block passes `block`, or it is that block.
    #[inline]
    pub fn is_visible(&self, block: Block) -> bool {
        self.dominators.is_visible(block)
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
        let is_kept = |value: &Value| value.index() < checkpoint.values;
        self.small_integers = self.small_integers.map(|it| it.filter(is_kept));
        for data in &graph.values.values().as_slice()[checkpoint.values..] {
            if let Some(key) = interned(data.def, data.stamp.kind)
                && !self.interned.get(&key).is_some_and(is_kept)
            {
                self.interned.remove(&key);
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
