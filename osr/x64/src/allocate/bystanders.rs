//! Values that a stop records, and that are needed after it anyway.
//!
//! They are most of a function's operands, and the allocator's time grows with operands. A stop asks
//! nothing of such a value but to know where it is. So these operands are hidden from the allocator,
//! and their locations are read from the live ranges that it reports for debuggers.
//!
//! Invariant: a hidden operand's value is live past its instruction without that operand, so one
//! location holds it throughout the instruction. The allocator's checker sees every operand.

use super::problem::Problem;
use regalloc2::{Allocation, Block, Function, Inst, OperandKind, Output, ProgPoint, VReg};

/// Which operands of a problem are hidden.
pub(super) struct Bystanders {
    is_hidden: Vec<bool>,
}

/// A set of virtual registers.
#[derive(Clone, Default)]
struct Live(Vec<u64>);

impl Live {
    fn contains(&self, register: VReg) -> bool {
        self.0[register.vreg() / 64] >> (register.vreg() % 64) & 1 != 0
    }

    fn insert(&mut self, register: VReg) {
        self.0[register.vreg() / 64] |= 1 << (register.vreg() % 64);
    }

    fn remove(&mut self, register: VReg) {
        self.0[register.vreg() / 64] &= !(1 << (register.vreg() % 64));
    }

    fn add_all(&mut self, other: &Live) {
        (self.0.iter_mut().zip(&other.0)).for_each(|(word, added)| *word |= added);
    }
}

impl Bystanders {
    /// One backward pass. It ignores back edges, which only leaves a few operands more in sight.
    pub(super) fn of(problem: &Problem) -> Bystanders {
        let mut is_hidden = vec![false; problem.operand_count()];
        let mut live_in = vec![Live::default(); problem.num_blocks()];
        for block in (0..problem.num_blocks()).rev().map(Block::new) {
            let mut live = live_out(problem, block, &mut live_in);
            for inst in problem.block_insns(block).iter().rev() {
                let operands = problem.inst_operands(inst);
                for result in operands.iter().filter(|it| it.kind() == OperandKind::Def) {
                    live.remove(result.vreg());
                }
                for (position, operand) in problem.recorded_operands(inst) {
                    is_hidden[position] = live.contains(operand.vreg());
                }
                for used in operands.iter().filter(|it| it.kind() == OperandKind::Use) {
                    live.insert(used.vreg());
                }
            }
            (problem.block_params(block).iter()).for_each(|&param| live.remove(param));
            live_in[block.index()] = live;
        }
        Bystanders { is_hidden }
    }

    /// The problem that the allocator is to solve.
    pub(super) fn hide(&self, problem: &Problem) -> Problem {
        problem.without(&self.is_hidden)
    }

    /// Turns the answer for what [`Bystanders::hide`] gave into one for the whole `problem`.
    pub(super) fn restore(&self, problem: &Problem, output: &mut Output) {
        let ranges = &output.debug_locations;
        // For each value, the first of its ranges that has not ended yet.
        let mut current = vec![0; problem.num_vregs()];
        for (index, &(label, ..)) in ranges.iter().enumerate().rev() {
            current[label as usize] = index;
        }
        let mut locate = |register: VReg, point: ProgPoint| -> Allocation {
            let index = &mut current[register.vreg()];
            while ranges[*index].2 <= point {
                *index += 1;
            }
            let (label, from, _, allocation) = ranges[*index];
            assert!(
                label as usize == register.vreg() && from <= point,
                "{register} is live"
            );
            allocation
        };
        let mut all = Vec::with_capacity(self.is_hidden.len());
        let mut visible = output.allocs.iter();
        for inst in (0..problem.num_insts()).map(Inst::new) {
            output.inst_alloc_offsets[inst.index()] = all.len() as u32;
            for operand in problem.inst_operands(inst) {
                all.push(match self.is_hidden[all.len()] {
                    true => locate(operand.vreg(), ProgPoint::after(inst)),
                    false => *visible.next().expect("one for each operand"),
                });
            }
        }
        output.allocs = all;
    }
}

/// What is live at the end of `block`. Takes the set of a successor that no earlier block needs.
fn live_out(problem: &Problem, block: Block, live_in: &mut [Live]) -> Live {
    let mut live: Option<Live> = None;
    for &next in problem
        .block_succs(block)
        .iter()
        .filter(|&&next| next > block)
    {
        let set = &mut live_in[next.index()];
        let taken = (problem.block_preds(next)[0] == block).then(|| std::mem::take(set));
        match &mut live {
            Some(live) => live.add_all(taken.as_ref().unwrap_or(set)),
            None => live = Some(taken.unwrap_or_else(|| set.clone())),
        }
    }
    let mut live = live.unwrap_or_else(|| Live(vec![0; problem.num_vregs().div_ceil(64)]));
    let last = problem.block_insns(block).last();
    (problem.branch_blockparams(block, last, 0).iter()).for_each(|&passed| live.insert(passed));
    live
}
