//! Small questions about a graph, and the edits that every builder of one needs.

use super::*;
use cranelift_entity::{EntityRef, SecondaryMap};
use perigord::lifted::{Binary, Kind, Unary};
use smallvec::smallvec;

impl Graph {
    /// Where execution starts.
    pub const ENTRY: Block = Block(0);

    /// The sort of word that `value` is.
    #[inline]
    pub fn kind(&self, value: Value) -> Kind {
        self.values[value].stamp.kind
    }

    /// The bits of `value`, if it is a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.values[value].def {
            Def::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The instruction of which `value` is a result.
    #[inline]
    pub fn producer(&self, value: Value) -> Option<&InstData> {
        match self.values[value].def {
            Def::Result(inst) => Some(&self.insts[inst]),
            _ => None,
        }
    }

    /// The operation and operand, if `value` is the result of an [`Op::Unary`].
    #[inline]
    pub fn unary(&self, value: Value) -> Option<(Unary, Value)> {
        match self.producer(value)? {
            InstData {
                op: Op::Unary(op),
                args,
                ..
            } => Some((*op, args[0])),
            _ => None,
        }
    }

    /// The operation and operands, if `value` is the result of an [`Op::Binary`].
    #[inline]
    pub fn binary(&self, value: Value) -> Option<(Binary, Value, Value)> {
        match self.producer(value)? {
            InstData {
                op: Op::Binary(op),
                args,
                ..
            } => Some((*op, args[0], args[1])),
            _ => None,
        }
    }

    /// The block that defines `value`. Constants and virtual addresses have none.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        match self.values[value].def {
            Def::Param(block) => Some(block),
            Def::Result(inst) => Some(self.insts[inst].block),
            Def::Const(_) | Def::Virtual(..) => None,
        }
    }

    /// The stamp that the result of `op` has wherever it stands, if its operands alone decide that.
    pub fn implied_stamp(&self, op: Op, args: &[Value]) -> Option<Stamp> {
        let stamp = |position: usize| Some(self.values[*args.get(position)?].stamp);
        Some(match op {
            Op::Unary(op) => Stamp::unary(op, stamp(0)?),
            Op::Binary(op) => Stamp::binary(op, stamp(0)?, stamp(1)?),
            Op::Select => {
                stamp(1)?.kind.meet(stamp(2)?.kind)?;
                stamp(1)?.meet(stamp(2)?)
            }
            Op::Offset(_) | Op::Index(_) | Op::Reserve(_) => Stamp::non_null(Kind::Ptr),
            Op::Allocate(header) => Stamp::object(header),
            _ => return None,
        })
    }

    /// A new parameter of `block`.
    pub fn add_param(&mut self, block: Block, stamp: Stamp) -> Value {
        let value = self.values.push(ValueData {
            def: Def::Param(block),
            stamp,
        });
        self.blocks[block].params.push(value);
        value
    }

    /// A new instruction, which the caller must list in `block`.
    #[inline]
    pub fn create(
        &mut self,
        block: Block,
        op: Op,
        args: &[Value],
        result_stamps: &[Stamp],
        snapshot: Option<Snapshot>,
    ) -> Inst {
        let def = Def::Result(self.insts.next_key());
        let mut results = Values::new();
        for &stamp in result_stamps {
            results.push(self.values.push(ValueData { def, stamp }));
        }
        self.insts.push(InstData {
            op,
            args: Values::from_slice(args),
            results,
            snapshot,
            block,
            origin: self.origin,
        })
    }
}

impl Terminator {
    /// The blocks that control may go to.
    #[inline]
    pub fn successors(&self) -> SmallVec<[Block; 2]> {
        match *self {
            Terminator::Jump(target, _) => smallvec![target],
            Terminator::Branch {
                if_true, if_false, ..
            } => smallvec![if_true, if_false],
            Terminator::Switch(_, ref table) => SmallVec::from_slice(&table.targets),
            _ => SmallVec::new(),
        }
    }

    /// The blocks that control may go to, for replacing them.
    pub fn successors_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let (targets, last): (&mut [Block], _) = match self {
            Terminator::Jump(target, _) => (&mut [], Some(target)),
            Terminator::Branch {
                if_true, if_false, ..
            } => (std::slice::from_mut(if_true), Some(if_false)),
            Terminator::Switch(_, table) => (&mut table.targets, None),
            _ => (&mut [], None),
        };
        targets.iter_mut().chain(last)
    }

    /// The values that it uses, those of a snapshot aside.
    #[inline]
    pub fn args(&self) -> &[Value] {
        match self {
            Terminator::Jump(_, values) | Terminator::Return(values) => values,
            Terminator::Branch { condition, .. } | Terminator::Switch(condition, _) => {
                std::slice::from_ref(condition)
            }
            Terminator::Unreachable | Terminator::Deoptimize(..) => &[],
        }
    }

    /// The values that it uses, for replacing them.
    pub fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Terminator::Jump(_, values) | Terminator::Return(values) => values,
            Terminator::Branch { condition, .. } | Terminator::Switch(condition, _) => {
                std::slice::from_mut(condition)
            }
            Terminator::Unreachable | Terminator::Deoptimize(..) => &mut [],
        }
    }

    /// How to go on in the interpreter, if it leaves for there.
    #[inline]
    pub fn snapshot(&self) -> Option<Snapshot> {
        match *self {
            Terminator::Deoptimize(_, snapshot) => Some(snapshot),
            _ => None,
        }
    }
}

impl JumpTable {
    /// A table with the block for each index.
    pub fn new(blocks: impl IntoIterator<Item = Block>) -> JumpTable {
        let (mut positions, mut targets) = (hashbrown::HashMap::new(), Vec::new());
        let entries = blocks.into_iter().map(|block| {
            *positions.entry(block).or_insert_with(|| {
                targets.push(block);
                targets.len() as u32 - 1
            })
        });
        let entries = entries.collect();
        JumpTable { targets, entries }
    }
}

impl ObjectStateData {
    /// The values that it uses.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let address = match self.storage {
            Storage::At(address) => Some(address),
            _ => None,
        };
        self.fields.iter().map(|field| field.1).chain(address)
    }

    /// The values that it uses, for replacing them.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let address = match &mut self.storage {
            Storage::At(address) => Some(address),
            _ => None,
        };
        self.fields
            .iter_mut()
            .map(|field| &mut field.1)
            .chain(address)
    }
}

/// A side table with all its `length` entries made at once, which is faster than letting it grow.
pub fn table<K: EntityRef, V: Clone + Default>(length: usize) -> SecondaryMap<K, V> {
    let mut table = SecondaryMap::new();
    table.resize(length);
    table
}
