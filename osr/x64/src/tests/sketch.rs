//! Builds graphs exactly as written, without folding.

use cranelift_entity::EntityRef;
use perigord::lifted::{
    Access, AliasClass, Binary, Effects, Field, Function, Kind, Method, Thunk, Unary, Width,
};
use perigord_pe::graph::*;
use perigord_pe::stamp::Stamp;

pub const INT: Stamp = Stamp::any(Kind::Int);
pub const FLOAT: Stamp = Stamp::any(Kind::Float);
pub const POINTER: Stamp = Stamp::any(Kind::Ptr);
pub const REFERENCE: Stamp = Stamp::any(Kind::Ref);

pub const REASON: Reason = Reason {
    cause: Cause::Trap,
    site: 0,
    origin: perigord_pe::graph::Origin::ROOT,
};

static METHOD: Method = Method {
    name: "test",
    file: "",
    line: 0,
    parameters: 0,
    registers: Vec::new(),
    roles: Vec::new(),
    code: Vec::new(),
};

pub fn field(offset: i32, width: Width) -> Field {
    Field {
        offset,
        width,
        access: Access::Mutable(AliasClass(0)),
    }
}

pub fn native(name: &'static str, native: Thunk, effects: Effects) -> Op {
    Op::CallNative(Function {
        name,
        native,
        effects,
        fallible: false,
        returns_cells: false,
        script_bytes: 0,
        twin: None,
    })
}

pub struct Sketch {
    pub graph: Graph,
    pub block: Block,
}

impl Sketch {
    /// The arguments are those after the unit and the count.
    pub fn new<const N: usize>(arguments: [Stamp; N]) -> (Sketch, [Value; N]) {
        let mut sketch = Sketch {
            graph: Graph::default(),
            block: Block::new(0),
        };
        let (entry, _) = sketch.block_with([POINTER, INT]);
        let arguments = arguments.map(|stamp| sketch.graph.add_param(entry, stamp));
        (sketch, arguments)
    }

    pub fn new_block(&mut self) -> Block {
        self.graph.blocks.push(BlockData::default())
    }

    pub fn block_with<const N: usize>(&mut self, phis: [Stamp; N]) -> (Block, [Value; N]) {
        let block = self.new_block();
        (block, phis.map(|stamp| self.graph.add_param(block, stamp)))
    }

    pub fn constant(&mut self, bits: u64, kind: Kind) -> Value {
        self.graph.values.push(ValueData {
            def: Def::Const(bits),
            stamp: Stamp::constant(bits, kind),
        })
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.constant(value as u64, Kind::Int)
    }

    pub fn float(&mut self, value: f64) -> Value {
        self.constant(value.to_bits(), Kind::Float)
    }

    pub fn emit(
        &mut self,
        op: Op,
        operands: &[Value],
        results: &[Stamp],
        live: Option<&[Value]>,
    ) -> Values {
        let snapshot = live.map(|live| self.snapshot(live));
        let inst = self
            .graph
            .create(self.block, op, operands, results, snapshot);
        self.graph.blocks[self.block].insts.push(inst);
        self.graph.insts[inst].results.clone()
    }

    pub fn value(&mut self, op: Op, operands: &[Value], stamp: Stamp) -> Value {
        self.emit(op, operands, &[stamp], None)[0]
    }

    pub fn stamp(&self, value: Value) -> Stamp {
        self.graph.values[value].stamp
    }

    pub fn unary(&mut self, op: Unary, operand: Value) -> Value {
        self.value(
            Op::Unary(op),
            &[operand],
            Stamp::unary(op, self.stamp(operand)),
        )
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.value(
            Op::Binary(op),
            &[left, right],
            Stamp::binary(op, self.stamp(left), self.stamp(right)),
        )
    }

    pub fn with_int(&mut self, op: Binary, left: Value, right: i64) -> Value {
        let right = self.int(right);
        self.binary(op, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(
            Op::Select,
            &[condition, if_true, if_false],
            self.stamp(if_true).meet(self.stamp(if_false)),
        )
    }

    pub fn load(&mut self, base: Value, offset: i32, width: Width) -> Value {
        self.value(
            Op::Load(field(offset, width)),
            &[base],
            Stamp::of_width(width),
        )
    }

    pub fn store(&mut self, base: Value, offset: i32, width: Width, value: Value) {
        self.emit(Op::Store(field(offset, width)), &[base, value], &[], None);
    }

    pub fn guard(&mut self, condition: Value, expected: bool, live: &[Value]) {
        self.emit(
            Op::Guard {
                expected,
                reason: REASON,
            },
            &[condition],
            &[],
            Some(live),
        );
    }

    /// `Add`, `Sub` or `Mul`, after a guard against overflow.
    pub fn checked(&mut self, op: Binary, left: Value, right: Value, live: &[Value]) -> Value {
        let overflows = self.binary(overflow_test(op), left, right);
        self.guard(overflows, false, live);
        self.binary(op, left, right)
    }

    /// Calls the unit at the constant address `unit`.
    pub fn call_guest(&mut self, unit: usize, words: &[Value], live: &[Value]) -> Values {
        let (unit, count) = (
            self.constant(unit as u64, Kind::Ptr),
            self.int(words.len() as i64),
        );
        let entry = self.load(unit, 0, Width::Word);
        self.emit(
            Op::CallGuest,
            &[&[entry, unit, count], words].concat(),
            &[INT, INT],
            Some(live),
        )
    }

    /// Spreads the values over a caller, a callee and an object.
    fn snapshot(&mut self, live: &[Value]) -> Snapshot {
        let (framed, fields) = live.split_at(live.len() - live.len() / 3);
        let mut caller = None;
        for values in framed.chunks(4).chain([&[][..]]) {
            let registers = (0..).zip(values.iter().copied()).collect();
            caller = Some(self.graph.frame_states.push(FrameStateData {
                method: &METHOD,
                position: 0,
                registers,
                caller,
            }));
        }
        let object = self.graph.object_states.push(ObjectStateData {
            object: Object::new(0),
            storage: Storage::Stack {
                bytes: 8 * fields.len() as u32,
            },
            fields: (0..)
                .zip(fields)
                .map(|(index, &value)| (field(8 * index, Width::Word), value))
                .collect(),
        });
        let frame_state = caller.expect("there is an innermost state");
        self.graph.snapshots.push(SnapshotData {
            frame_state,
            objects: [object].into_iter().collect(),
        })
    }

    pub fn end(&mut self, terminator: Terminator) {
        self.graph.blocks[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, target: Block, values: &[Value]) {
        self.end(Terminator::Jump(target, values.into()));
    }

    /// Goes on in the block for true, and returns the one for false.
    pub fn branch(&mut self, condition: Value, probability: f32) -> Block {
        let (if_true, if_false) = (self.new_block(), self.new_block());
        self.end(Terminator::Branch {
            condition,
            if_true,
            if_false,
            probability,
        });
        self.block = if_true;
        if_false
    }

    pub fn give(&mut self, value: Value) {
        let tag = self.int(0);
        self.end(Terminator::Return([tag, value][..].into()));
    }

    pub fn leave(&mut self, live: &[Value]) {
        let snapshot = self.snapshot(live);
        self.end(Terminator::Deoptimize(REASON, snapshot));
    }
}

pub fn overflow_test(op: Binary) -> Binary {
    match op {
        Binary::Add => Binary::AddOverflows,
        Binary::Sub => Binary::SubOverflows,
        _ => Binary::MulOverflows,
    }
}

/// The values that a [`Sketch`] was given for a snapshot, in their order.
pub fn live_values(graph: &Graph, snapshot: Snapshot) -> Vec<Value> {
    let snapshot = &graph.snapshots[snapshot];
    let innermost = &graph.frame_states[snapshot.frame_state];
    let states: Vec<_> = std::iter::successors(Some(innermost), |state| {
        Some(&graph.frame_states[state.caller?])
    })
    .collect();
    let registers = states
        .iter()
        .rev()
        .flat_map(|state| state.registers.iter().map(|&(_, value)| value));
    registers
        .chain(
            graph.object_states[snapshot.objects[0]]
                .fields
                .iter()
                .map(|&(_, value)| value),
        )
        .collect()
}
