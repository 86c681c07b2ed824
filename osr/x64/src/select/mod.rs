//! Instruction selection.
//!
//! Invariant: blocks and instructions are visited last to first, so every use of a value is seen
//! before its definition. A user that needs the value in a register demands one; a user that folds
//! the computation into itself does not. What has no effect and was never demanded gets no code.

mod arithmetic;
mod calls;
mod conditions;
mod memory;
mod operands;
mod snapshots;

use crate::ir::{BlockData, Function, Input, Instruction, Reg};
use cranelift_entity::SecondaryMap;
use perigord::hook::Arity;
use perigord_backend::analysis::{Kinds, Order, Survey};
use perigord_backend::{ARGUMENT_WORDS, Class, Entry, Error, Options, SiteKind};
use perigord_pe::graph::{Block, Def, Graph, Inst, Op, Terminator, Value, table};

use snapshots::Stops;

pub(crate) struct Selector<'a> {
    graph: &'a Graph,
    options: &'a Options,
    order: &'a Order,
    survey: &'a Survey,
    kinds: &'a Kinds<'a>,
    function: Function,
    stops: Stops,
    /// The register of each value that has been demanded.
    registers: SecondaryMap<Value, Option<Reg>>,
    /// For an `Index` whose stride is no x86 scale: the multiple of its index that was demanded.
    scaled_indexes: SecondaryMap<Value, Option<Reg>>,
    /// The code of the instruction being visited, in order.
    pending: Vec<Instruction>,
    block: Block,
    epoch: u32,
    /// The value that it computes, if any.
    result: Option<Value>,
}

impl<'a> Selector<'a> {
    pub fn run(
        graph: &'a Graph,
        options: &'a Options,
        order: &'a Order,
        survey: &'a Survey,
        kinds: &'a Kinds<'a>,
    ) -> Result<(Function, Stops), Error> {
        let function = Function {
            stack_bytes: survey.stack_bytes,
            callable: matches!(options.entry, Entry::Function { .. }),
            arity: match options.entry {
                Entry::Function {
                    arity: Arity::Fixed(count),
                    ..
                } => Some(count),
                _ => None,
            },
            ..Function::default()
        };
        let mut selector = Selector {
            graph,
            options,
            order,
            survey,
            kinds,
            function,
            stops: Stops::new(graph),
            registers: table(graph.values.len()),
            scaled_indexes: SecondaryMap::new(),
            pending: Vec::new(),
            block: order.blocks[0],
            epoch: 0,
            result: None,
        };
        for &block in order.blocks.iter().rev() {
            let data = selector.select_block(block)?;
            selector.function.blocks.push(data);
        }
        selector.function.blocks.reverse();
        Ok((selector.function, selector.stops))
    }

    fn select_block(&mut self, block: Block) -> Result<BlockData, Error> {
        let (data, placement) = (&self.graph.blocks[block], &self.order.placements[block]);
        let mut reversed = Vec::with_capacity(data.insts.len() + 2);
        self.block = block;
        self.epoch = self.survey.final_epochs[block];
        self.result = None;
        self.terminator(&data.terminator);
        reversed.extend(self.pending.drain(..).rev());
        // Each instruction that has code, after how many low-level ones there are from it onwards.
        let mut marks = Vec::new();
        if let Terminator::Branch { condition, .. } = data.terminator
            && let Def::Result(test) = self.graph.values[condition].def
            && self.options.keeps_marks
        {
            marks.push((reversed.len() as u32, test.as_u32()));
        }
        for &inst in data.insts.iter().rev() {
            self.epoch = self.survey.epochs[inst];
            self.instruction(inst)?;
            if self.options.keeps_marks && !self.pending.is_empty() {
                marks.push(((reversed.len() + self.pending.len()) as u32, inst.as_u32()));
            }
            reversed.extend(self.pending.drain(..).rev());
        }
        let mut parameters = Vec::new();
        if placement.position == 0 {
            reversed.push(self.arguments(&data.params)?);
        } else {
            parameters.extend(data.params.iter().map(|&phi| self.demand(phi)));
        }
        reversed.reverse();
        let from_start = |(rest, mark)| (reversed.len() as u32 - rest, mark);
        let marks = marks.into_iter().rev().map(from_start).collect();
        Ok(BlockData {
            parameters,
            instructions: reversed,
            cold: placement.cold,
            loop_end: placement.loop_end,
            marks,
        })
    }

    fn arguments(&mut self, parameters: &[Value]) -> Result<Instruction, Error> {
        let is_word = |&value: &Value| self.kinds.of(value).class == Class::Integer;
        if parameters.len() > 2 + ARGUMENT_WORDS || !parameters.iter().all(is_word) {
            return Err(Error::Malformed(
                "its arguments do not fit the convention".into(),
            ));
        }
        let used = (0..)
            .zip(parameters)
            .filter_map(|(position, &value)| Some((position, self.registers[value]?)));
        Ok(Instruction::Arguments(used.collect()))
    }

    fn instruction(&mut self, inst: Inst) -> Result<(), Error> {
        let data = &self.graph.insts[inst];
        self.result = data.results.first().copied();
        match data.op {
            Op::Store(field) => self.store(data.args[0], field, data.args[1]),
            Op::Barrier { offset, tags } => self.barrier(&data.args, offset, tags),
            Op::CallNative(function) => self.call_native(inst, function),
            Op::CallGuest => self.call_guest(inst),
            Op::Guard { expected, reason } => self.guard(inst, expected, reason)?,
            Op::Poll(_) => {
                let stop = self.stop(SiteKind::Poll, self.snapshot_of(inst)?, None);
                self.emit(Instruction::Poll { stop });
            }
            Op::Deferred(_) => return Err(Error::Malformed(format!("{inst} was never evaluated"))),
            _ => self.computation(inst),
        }
        Ok(())
    }

    /// An instruction with one result and no effect.
    fn computation(&mut self, inst: Inst) {
        let data = &self.graph.insts[inst];
        let result = data.results[0];
        if let Some(to) = self.registers[result].filter(|_| !self.survey.defined_by_guard[result]) {
            match data.op {
                Op::Unary(unary) => self.unary(to, unary, data.args[0]),
                Op::Binary(binary) => self.binary(to, result, binary, data.args[0], data.args[1]),
                Op::Select => self.select(to, result, &data.args),
                Op::Load(field) => self.load(to, data.args[0], field),
                Op::Allocate(header) => self.allocate(to, header, data.args[0]),
                _ => self.materialise_address(to, result),
            }
        }
        if let Op::Index(stride) = data.op {
            self.scale_index(result, data.args[1], stride);
        }
    }

    fn terminator(&mut self, terminator: &Terminator) {
        let instruction = match *terminator {
            Terminator::Unreachable => Instruction::Unreachable,
            Terminator::Jump(target, ref values) => {
                let phis = values.iter().zip(&self.graph.blocks[target].params);
                let arguments = phis
                    .map(|(&value, &phi)| self.register_in(value, self.kinds.of(phi).class))
                    .collect();
                Instruction::Jump {
                    target: self.order.position(target),
                    arguments,
                }
            }
            Terminator::Branch {
                condition,
                if_true,
                if_false,
                ..
            } => Instruction::Branch {
                test: self.test(condition),
                targets: [if_true, if_false].map(|target| self.order.position(target)),
            },
            Terminator::Switch(index, ref table) => Instruction::Switch {
                index: self.register(index),
                targets: (table.targets.iter().map(|&it| self.order.position(it))).collect(),
                entries: table.entries[..].into(),
            },
            Terminator::Return(ref values) => Instruction::Return([0, 1].map(|index| {
                values
                    .get(index)
                    .map_or(Input::Constant(0), |&value| self.input(value))
            })),
            Terminator::Deoptimize(reason, snapshot) => Instruction::Trap {
                stop: self.stop(SiteKind::Exit(reason), snapshot, None),
            },
        };
        self.emit(instruction);
    }

    fn emit(&mut self, instruction: Instruction) {
        self.pending.push(instruction);
    }
}
