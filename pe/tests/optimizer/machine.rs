//! Runs graphs, as the reference for what optimisation must preserve.
//!
//! It also checks each value against its stamp, and that each stored reference has had its barrier
//! by the next collection.

use perigord::lifted::{Effects, Field};
use perigord_pe::graph::*;
use std::collections::{HashMap, HashSet};

/// The cells that exist before a run. Each holds a reference, and then plain words.
pub const CELLS: [u64; 3] = [0x7000_0001_0000, 0x7000_0002_0000, 0x7000_0003_0000];
pub const CELL_BYTES: u64 = 64;

/// Everything that a run shows to the outside, with cells by their contents.
#[derive(Debug, Default, PartialEq)]
pub struct Trace(Vec<(&'static str, Vec<u64>)>);

pub fn run(graph: &Graph, args: &[u64]) -> Trace {
    let mut machine = Machine {
        graph,
        values: HashMap::new(),
        memory: HashMap::new(),
        allocated: 0,
        young: HashSet::new(),
        written: HashSet::new(),
        marked: HashSet::new(),
        trace: Trace::default(),
    };
    for (position, cell) in CELLS.into_iter().enumerate() {
        machine.memory.extend(
            (8..CELL_BYTES)
                .step_by(8)
                .map(|offset| (cell + offset, (offset / 8 + position as u64) % 4)),
        );
        machine
            .memory
            .insert(cell, CELLS[(position + 1) % CELLS.len()]);
    }
    let mut next = Some((Graph::ENTRY, args.to_vec()));
    while let Some((block, args)) = next {
        next = machine.run_block(&graph.blocks[block], &args);
    }
    machine.trace
}

struct Machine<'a> {
    graph: &'a Graph,
    values: HashMap<Value, u64>,
    /// By the address of each word.
    memory: HashMap<u64, u64>,
    allocated: u64,
    /// Since the last collection: new cells, references written to old ones, and marked cards.
    young: HashSet<u64>,
    written: HashSet<u64>,
    marked: HashSet<u64>,
    trace: Trace,
}

impl Machine<'_> {
    fn get(&self, value: Value) -> u64 {
        self.graph
            .constant(value)
            .unwrap_or_else(|| self.values[&value])
    }

    fn set(&mut self, value: Value, bits: u64) {
        let stamp = self.graph.values[value].stamp;
        assert!(
            stamp.contains(bits),
            "{value}: {stamp} is {bits}\n{}",
            self.graph.raw()
        );
        self.values.insert(value, bits);
    }

    fn run_block(&mut self, block: &BlockData, args: &[u64]) -> Option<(Block, Vec<u64>)> {
        block
            .params
            .iter()
            .zip(args)
            .for_each(|(&param, &bits)| self.set(param, bits));
        for &inst in &block.insts {
            self.run_inst(&self.graph.insts[inst])?;
        }
        match block.terminator {
            Terminator::Jump(target, ref args) => {
                return Some((target, args.iter().map(|&arg| self.get(arg)).collect()));
            }
            Terminator::Branch {
                condition,
                if_true,
                if_false,
                ..
            } => {
                return Some((
                    if self.get(condition) == 1 {
                        if_true
                    } else {
                        if_false
                    },
                    Vec::new(),
                ));
            }
            Terminator::Switch(index, ref table) => {
                let entry = table.entries[self.get(index) as usize];
                return Some((table.targets[entry as usize], Vec::new()));
            }
            Terminator::Return(ref values) => self.observe("return", values.to_vec()),
            Terminator::Deoptimize(_, snapshot) => self.observe_snapshot("deoptimize", snapshot),
            Terminator::Unreachable => panic!("control reached the unreachable"),
        }
        None
    }

    /// `None` if it leaves the graph.
    fn run_inst(&mut self, inst: &InstData) -> Option<()> {
        let args: Vec<u64> = inst.args.iter().map(|&arg| self.get(arg)).collect();
        let at = |offset: i32| args[0].wrapping_add_signed(offset.into());
        let mut result = 0;
        match inst.op {
            Op::Unary(op) => result = op.evaluate(args[0]),
            Op::Binary(op) => result = op.evaluate(args[0], args[1]).expect("a division faults"),
            Op::Select => result = args[if args[0] == 1 { 1 } else { 2 }],
            Op::Offset(offset) => result = at(offset),
            Op::Index(stride) => result = args[0].wrapping_add(args[1].wrapping_mul(stride.into())),
            Op::Load(field) => result = field.width.extend(self.memory[&at(field.offset)]),
            Op::Store(field) => self.store(field, at(field.offset), args[1]),
            Op::Barrier { offset, .. } => self.marked.extend([at(offset)]),
            Op::Allocate(_) => result = self.allocate(),
            Op::Guard { expected, .. } if args[0] == u64::from(expected) => {}
            Op::Guard { .. } => {
                self.observe_snapshot("deoptimize", inst.snapshot?);
                return None;
            }
            Op::Poll(_) => self.collect(),
            Op::CallNative(function) if function.effects == Effects::Pure => {
                result = args[0].rotate_left(7) % 5
            }
            Op::CallNative(_) => {
                self.observe_snapshot("call", inst.snapshot?);
                self.memory.entry(args[0] + 8).and_modify(|word| *word ^= 1);
            }
            op => panic!("no test generates {op:?}"),
        }
        inst.results
            .iter()
            .for_each(|&value| self.set(value, result));
        Some(())
    }

    fn store(&mut self, field: Field, address: u64, bits: u64) {
        self.memory
            .insert(address, field.width.extend(bits))
            .expect("a store lies in a cell");
        if address.is_multiple_of(CELL_BYTES) && !self.young.contains(&address) {
            self.written.insert(address);
        }
    }

    fn allocate(&mut self) -> u64 {
        self.allocated += 1;
        let cell = 0x7100_0000_0000 + self.allocated * CELL_BYTES;
        self.memory
            .extend((0..CELL_BYTES).step_by(8).map(|offset| (cell + offset, 0)));
        self.young.insert(cell);
        cell
    }

    fn collect(&mut self) {
        assert!(
            self.written.is_subset(&self.marked),
            "a barrier is missing\n{}",
            self.graph
        );
        for set in [&mut self.young, &mut self.written, &mut self.marked] {
            set.clear();
        }
    }

    fn observe_snapshot(&mut self, event: &'static str, snapshot: Snapshot) {
        let (states, snapshot) = (&self.graph.frame_states, &self.graph.snapshots[snapshot]);
        let chain = std::iter::successors(Some(&states[snapshot.frame_state]), |state| {
            Some(&states[state.caller?])
        });
        let registers = chain
            .flat_map(|state| &state.registers)
            .map(|register| register.1);
        let fields = snapshot
            .objects
            .iter()
            .flat_map(|&state| self.graph.object_states[state].values());
        self.observe(event, registers.chain(fields).collect());
    }

    fn observe(&mut self, event: &'static str, values: Vec<Value>) {
        self.collect();
        let mut words = Vec::new();
        for bits in values.into_iter().map(|value| self.get(value)).chain(CELLS) {
            self.describe(bits, 2, &mut words);
        }
        self.trace.0.push((event, words));
    }

    fn describe(&self, bits: u64, depth: u32, words: &mut Vec<u64>) {
        if !self.memory.contains_key(&bits) {
            words.push(bits);
        } else if depth > 0 {
            (0..CELL_BYTES)
                .step_by(8)
                .for_each(|offset| self.describe(self.memory[&(bits + offset)], depth - 1, words));
        }
    }
}
