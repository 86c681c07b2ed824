//! What a graph means, by the plainest evaluation.

use super::bench::{Event, LEFT, interpreted};
use super::sketch::live_values;
use cranelift_entity::{EntityRef, SecondaryMap};
use perigord_pe::graph::{Block, Graph, InstData, Op, Snapshot, Terminator, Value};

/// What the one native function of random graphs gives.
pub fn scramble([first, second]: [u64; 2]) -> [u64; 2] {
    [second.wrapping_mul(31) ^ first, first.rotate_left(9)]
}

/// Evaluates a graph with every poll due. Loads outside `memory` give zero.
pub struct Reference<'a> {
    graph: &'a Graph,
    values: SecondaryMap<Value, u64>,
    /// A copy of the memory at `base`.
    memory: &'a mut [u8],
    base: u64,
    events: Vec<Event>,
}

impl<'a> Reference<'a> {
    pub fn run(
        graph: &'a Graph,
        arguments: &[u64],
        memory: &'a mut [u8],
        base: u64,
    ) -> ([u64; 2], Vec<Event>) {
        let mut reference = Reference {
            graph,
            values: SecondaryMap::new(),
            memory,
            base,
            events: Vec::new(),
        };
        let result = reference.blocks([&[0, arguments.len() as u64], arguments].concat());
        (result.unwrap_or(LEFT), reference.events)
    }

    fn read(&self, values: &[Value]) -> Vec<u64> {
        values
            .iter()
            .map(|&value| self.graph.constant(value).unwrap_or(self.values[value]))
            .collect()
    }

    fn write(&mut self, values: &[Value], words: &[u64]) {
        for (&value, &word) in values.iter().zip(words) {
            self.values[value] = word;
        }
    }

    fn note(&mut self, event: fn(Vec<u64>) -> Event, snapshot: Option<Snapshot>) {
        self.events.push(event(
            self.read(&live_values(self.graph, snapshot.unwrap())),
        ));
    }

    fn blocks(&mut self, mut arguments: Vec<u64>) -> Option<[u64; 2]> {
        let mut block = Block::new(0);
        loop {
            let data = &self.graph.blocks[block];
            self.write(&data.params, &arguments);
            for &inst in &data.insts {
                let inst = &self.graph.insts[inst];
                let results = self.instruction(inst, &self.read(&inst.args))?;
                self.write(&inst.results, &results);
            }
            arguments = self.read(data.terminator.args());
            block = match data.terminator {
                Terminator::Jump(target, _) => target,
                Terminator::Branch { if_true, .. } if arguments[0] == 1 => if_true,
                Terminator::Branch { if_false, .. } => if_false,
                Terminator::Return(_) => return Some([arguments[0], arguments[1]]),
                _ => {
                    self.note(Event::Exit, data.terminator.snapshot());
                    return None;
                }
            };
        }
    }

    fn bytes(&mut self, address: u64, offset: i32, length: u32) -> Option<&mut [u8]> {
        let start = address
            .wrapping_add_signed(offset.into())
            .checked_sub(self.base)? as usize;
        self.memory.get_mut(start..start + length as usize)
    }

    fn instruction(&mut self, inst: &InstData, operands: &[u64]) -> Option<[u64; 2]> {
        let mut result = 0;
        match inst.op {
            Op::Unary(op) => result = op.evaluate(operands[0]),
            Op::Binary(op) => result = op.evaluate(operands[0], operands[1]).unwrap(),
            Op::Select => result = operands[2 - operands[0] as usize],
            Op::Offset(offset) => result = operands[0].wrapping_add_signed(offset.into()),
            Op::Index(stride) => {
                result = operands[0].wrapping_add(operands[1].wrapping_mul(stride.into()))
            }
            Op::Load(field) => {
                let bytes = self
                    .bytes(operands[0], field.offset, field.width.bytes())
                    .unwrap_or_default();
                result = field.width.extend(
                    bytes
                        .iter()
                        .rev()
                        .fold(0, |word, &byte| word << 8 | u64::from(byte)),
                );
            }
            Op::Store(field) => {
                let bytes = self
                    .bytes(operands[0], field.offset, field.width.bytes())
                    .unwrap();
                bytes.copy_from_slice(&operands[1].to_le_bytes()[..bytes.len()]);
            }
            Op::Guard { expected, .. } if operands[0] == u64::from(expected) => {}
            Op::Guard { .. } => {
                self.note(Event::Exit, inst.snapshot);
                return None;
            }
            Op::Poll(_) => self.note(Event::Poll, inst.snapshot),
            Op::CallNative(_) => return Some(scramble([operands[0], operands[1]])),
            Op::CallGuest => {
                self.events.push(Event::Interpreted(operands[3..].to_vec()));
                self.note(Event::Walked, inst.snapshot);
                return Some(interpreted(&operands[3..]));
            }
            _ => unreachable!("random graphs hold no {:?}", inst.op),
        }
        Some([result, 0])
    }
}
