//! A function as `regalloc2` sees it.

use super::operands::{Role, Walk, clobbers, general};
use crate::features::Features;
use crate::ir::{Function, Instruction, Origin, Reg};
use perigord_backend::{Class, Kind};
use regalloc2::{
    Block, Inst, InstRange, Operand, OperandConstraint, OperandKind, OperandPos, PRegSet, RegClass,
    VReg,
};
use smallvec::SmallVec;
use std::rc::Rc;

#[derive(Default)]
struct BlockSummary {
    instructions: std::ops::Range<usize>,
    successors: SmallVec<[Block; 2]>,
    predecessors: SmallVec<[Block; 2]>,
    parameters: SmallVec<[VReg; 4]>,
    arguments: SmallVec<[VReg; 4]>,
    cold: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Branch,
    Leave,
}

struct InstructionSummary {
    clobbers: PRegSet,
    flow: Flow,
    /// How many of its operands, which come last, are values that its stop records.
    recorded: u32,
}

pub(super) struct Problem {
    blocks: Rc<Vec<BlockSummary>>,
    instructions: Rc<Vec<InstructionSummary>>,
    operands: Vec<Operand>,
    /// Where the operands of each instruction start, and then where they all end.
    starts: Vec<u32>,
    /// Asks for the live ranges of the registers that have operands left out, each by its number.
    labels: Vec<(VReg, Inst, Inst, u32)>,
    registers: usize,
}

impl Problem {
    /// Changes nothing: the walk over operands merely needs them mutable.
    pub(super) fn new(function: &mut Function, features: Features) -> Problem {
        let Function {
            blocks,
            kinds,
            stops,
            recorded,
            ..
        } = function;
        let count: usize = blocks.iter().map(|block| block.instructions.len()).sum();
        let mut instructions = Vec::with_capacity(count);
        let mut operands = Vec::with_capacity(2 * count + recorded.len());
        let mut starts = Vec::with_capacity(count + 1);
        let mut summaries = Vec::new();
        summaries.resize_with(blocks.len(), BlockSummary::default);
        for (index, block) in blocks.iter_mut().enumerate() {
            let first = instructions.len();
            for instruction in &mut block.instructions {
                starts.push(operands.len() as u32);
                let visit = |register: &mut Reg, role| {
                    operands.push(operand(virtual_register(kinds, *register), role))
                };
                let recorded = super::recorded_by(instruction, stops, recorded);
                Walk { features, visit }.instruction(instruction, recorded);
                let in_registers =
                    (recorded.iter()).filter(|it| matches!(it.origin, Origin::Register(_)));
                instructions.push(InstructionSummary {
                    clobbers: clobbers(instruction),
                    flow: flow(instruction),
                    recorded: in_registers.count() as u32,
                });
            }
            for &successor in block.successors() {
                (summaries[index].successors).push(Block::new(successor as usize));
                (summaries[successor as usize].predecessors).push(Block::new(index));
            }
            let convert = |registers: &[Reg]| {
                registers
                    .iter()
                    .map(|register| virtual_register(kinds, *register))
                    .collect()
            };
            let summary = &mut summaries[index];
            summary.instructions = first..instructions.len();
            summary.parameters = convert(&block.parameters);
            summary.cold = block.cold;
            if let Some(Instruction::Jump { arguments, .. }) = block.instructions.last() {
                summary.arguments = convert(arguments);
            }
        }
        starts.push(operands.len() as u32);
        Problem {
            blocks: Rc::new(summaries),
            instructions: Rc::new(instructions),
            operands,
            starts,
            labels: Vec::new(),
            registers: kinds.len(),
        }
    }

    pub(super) fn operand_count(&self) -> usize {
        self.operands.len()
    }

    /// The operands that the stop of `instruction` records, each with its position among all.
    pub(super) fn recorded_operands(
        &self,
        instruction: Inst,
    ) -> impl Iterator<Item = (usize, Operand)> {
        let end = self.starts[instruction.index() + 1] as usize;
        let start = end - self.instructions[instruction.index()].recorded as usize;
        (start..).zip(self.operands[start..end].iter().copied())
    }

    /// The same problem for the allocator alone, without the operands at the positions marked.
    pub(super) fn without(&self, is_hidden: &[bool]) -> Problem {
        let (mut operands, mut starts) = (Vec::new(), Vec::with_capacity(self.starts.len()));
        let mut labelled = vec![None; self.registers];
        for span in self.starts.windows(2) {
            starts.push(operands.len() as u32);
            let span = span[0] as usize..span[1] as usize;
            for (&operand, &is_hidden) in self.operands[span.clone()].iter().zip(&is_hidden[span]) {
                match is_hidden {
                    true => labelled[operand.vreg().vreg()] = Some(operand.vreg()),
                    false => operands.push(operand),
                }
            }
        }
        starts.push(operands.len() as u32);
        let (first, end) = (Inst::new(0), Inst::new(self.instructions.len()));
        let label = |register: VReg| (register, first, end, register.vreg() as u32);
        Problem {
            blocks: self.blocks.clone(),
            instructions: self.instructions.clone(),
            operands,
            starts,
            labels: labelled.into_iter().flatten().map(label).collect(),
            registers: self.registers,
        }
    }
}

fn flow(instruction: &Instruction) -> Flow {
    match instruction {
        Instruction::Jump { .. } | Instruction::Branch { .. } | Instruction::Switch { .. } => {
            Flow::Branch
        }
        Instruction::Return(_) | Instruction::Trap { .. } | Instruction::Unreachable => Flow::Leave,
        _ => Flow::Next,
    }
}

fn virtual_register(kinds: &[Kind], register: Reg) -> VReg {
    let Reg::Virtual(index) = register else {
        unreachable!("{register:?} is allocated already")
    };
    let class = match kinds[index as usize].class {
        Class::Integer => RegClass::Int,
        Class::Float => RegClass::Float,
    };
    VReg::new(index as usize, class)
}

fn operand(register: VReg, role: Role) -> Operand {
    match role {
        Role::Use => Operand::reg_use(register),
        Role::UseAnywhere => Operand::any_use(register),
        Role::UseLate => Operand::reg_use_at_end(register),
        Role::Survive => Operand::new(
            register,
            OperandConstraint::Any,
            OperandKind::Use,
            OperandPos::Late,
        ),
        Role::UseFixed(number) => Operand::reg_fixed_use(register, general(number)),
        Role::Define => Operand::reg_def(register),
        Role::DefineEarly => Operand::reg_def_at_start(register),
        Role::Overwrite => Operand::reg_reuse_def(register, 0),
        Role::DefineFixed(number) => Operand::reg_fixed_def(register, general(number)),
    }
}

impl regalloc2::Function for Problem {
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let range = &self.blocks[block.index()].instructions;
        InstRange::new(Inst::new(range.start), Inst::new(range.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].parameters
    }

    fn is_ret(&self, instruction: Inst) -> bool {
        self.instructions[instruction.index()].flow == Flow::Leave
    }

    fn is_branch(&self, instruction: Inst) -> bool {
        self.instructions[instruction.index()].flow == Flow::Branch
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn inst_operands(&self, instruction: Inst) -> &[Operand] {
        let index = instruction.index();
        &self.operands[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    fn debug_value_labels(&self) -> &[(VReg, Inst, Inst, u32)] {
        &self.labels
    }

    fn inst_clobbers(&self, instruction: Inst) -> PRegSet {
        self.instructions[instruction.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.registers
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }
}
