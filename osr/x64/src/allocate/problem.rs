//! A function as `regalloc2` sees it.

use super::operands::{Role, Walk, clobbers, general};
use crate::ir::{Function, Instruction, Reg};
use crate::{Class, Features, Kind};
use regalloc2::{
    Block, Inst, InstRange, Operand, OperandConstraint, OperandKind, OperandPos, PRegSet, RegClass,
    VReg,
};
use smallvec::SmallVec;

#[derive(Default)]
struct BlockSummary {
    instructions: std::ops::Range<usize>,
    successors: SmallVec<[Block; 2]>,
    predecessors: SmallVec<[Block; 2]>,
    parameters: Vec<VReg>,
    arguments: Vec<VReg>,
    cold: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Branch,
    Leave,
}

struct InstructionSummary {
    operands: std::ops::Range<usize>,
    clobbers: PRegSet,
    flow: Flow,
}

#[derive(Default)]
pub(super) struct Problem {
    blocks: Vec<BlockSummary>,
    instructions: Vec<InstructionSummary>,
    operands: Vec<Operand>,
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
        let mut problem = Problem {
            registers: kinds.len(),
            ..Problem::default()
        };
        problem
            .blocks
            .resize_with(blocks.len(), BlockSummary::default);
        for (index, block) in blocks.iter_mut().enumerate() {
            let first = problem.instructions.len();
            for instruction in &mut block.instructions {
                let start = problem.operands.len();
                let visit = |register: &mut Reg, role| {
                    problem
                        .operands
                        .push(operand(virtual_register(kinds, *register), role))
                };
                let recorded = super::recorded_by(instruction, stops, recorded);
                Walk { features, visit }.instruction(instruction, recorded);
                problem.instructions.push(InstructionSummary {
                    operands: start..problem.operands.len(),
                    clobbers: clobbers(instruction),
                    flow: flow(instruction),
                });
            }
            for &successor in block.successors() {
                problem.blocks[index]
                    .successors
                    .push(Block::new(successor as usize));
                problem.blocks[successor as usize]
                    .predecessors
                    .push(Block::new(index));
            }
            let convert = |registers: &[Reg]| {
                registers
                    .iter()
                    .map(|register| virtual_register(kinds, *register))
                    .collect()
            };
            let summary = &mut problem.blocks[index];
            summary.instructions = first..problem.instructions.len();
            summary.parameters = convert(&block.parameters);
            summary.cold = block.cold;
            if let Some(Instruction::Jump { arguments, .. }) = block.instructions.last() {
                summary.arguments = convert(arguments);
            }
        }
        problem
    }
}

fn flow(instruction: &Instruction) -> Flow {
    match instruction {
        Instruction::Jump { .. } | Instruction::Branch { .. } => Flow::Branch,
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
        &self.operands[self.instructions[instruction.index()].operands.clone()]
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
