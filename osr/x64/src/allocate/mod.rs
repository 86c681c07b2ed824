//! Register allocation, by `regalloc2`.
//!
//! Invariant: afterwards no instruction or stop mentions a virtual register, and moves stand in
//! for block parameters. The allocator's own checker verifies its answer on request.

mod bystanders;
mod operands;
mod problem;

use crate::convention::{FLOAT_SCRATCH, PRESERVED, SCRATCH};
use crate::features::Features;
use crate::ir::{Function, Instruction, Recorded, Reg};
use bystanders::Bystanders;
use operands::{Walk, general, general_registers, with_float_registers};
use perigord_backend::Error;
use problem::Problem;
use regalloc2::checker::Checker;
use regalloc2::{
    Allocation, Ctx, Edit, Inst, MachineEnv, Output, PReg, PRegSet, ProgPoint, RegClass,
    RegallocOptions,
};
use std::cell::RefCell;
use std::ops::Range;

thread_local! {
    /// The allocator's working memory, which is slow to make anew.
    static WORKSPACE: RefCell<Ctx> = RefCell::default();
}

/// Gives each value a register or a spill slot, and returns how many bytes the slots take.
pub(crate) fn allocate(
    function: &mut Function,
    features: Features,
    check: bool,
) -> Result<u32, Error> {
    let problem = Problem::new(function, features);
    let bystanders = Bystanders::of(&problem);
    let machine = machine();
    let settings = RegallocOptions {
        validate_ssa: check,
        ..RegallocOptions::default()
    };
    WORKSPACE.with_borrow_mut(|workspace| {
        regalloc2::run_with_ctx(&bystanders.hide(&problem), &machine, &settings, workspace)
            .map_err(|error| Error::Allocation(error.to_string()))?;
        let output = &mut workspace.output;
        bystanders.restore(&problem, output);
        if check {
            let mut checker = Checker::new(&problem, &machine);
            checker.prepare(output);
            checker
                .run()
                .map_err(|errors| Error::Allocation(format!("{errors:?}")))?;
        }
        apply(function, output, features);
        Ok(8 * output.num_spillslots as u32)
    })
}

fn machine() -> MachineEnv {
    let none = PRegSet::empty();
    let preserved = PRESERVED.into_iter().map(general).collect();
    MachineEnv {
        preferred_regs_by_class: [
            general_registers(&PRESERVED),
            with_float_registers(none),
            none,
        ],
        non_preferred_regs_by_class: [preserved, none, none],
        scratch_by_class: [
            Some(general(SCRATCH)),
            Some(PReg::new(FLOAT_SCRATCH.into(), RegClass::Float)),
            None,
        ],
        fixed_stack_slots: Vec::new(),
    }
}

fn recorded_by<'a>(
    instruction: &Instruction,
    stops: &[Range<u32>],
    recorded: &'a mut [Recorded],
) -> &'a mut [Recorded] {
    let range = instruction
        .stop()
        .map_or(0..0, |stop| stops[stop as usize].clone());
    &mut recorded[range.start as usize..range.end as usize]
}

fn apply(function: &mut Function, output: &Output, features: Features) {
    let mut edits = output.edits.iter().peekable();
    let mut moves_until = |point: ProgPoint, instructions: &mut Vec<Instruction>| {
        while let Some((_, Edit::Move { from, to })) = edits.next_if(|(at, _)| *at <= point) {
            instructions.push(Instruction::Move {
                to: physical(*to),
                from: physical(*from),
            });
        }
    };
    let mut position = Inst::new(0);
    for block in &mut function.blocks {
        let mut instructions = Vec::with_capacity(block.instructions.len() + 4);
        let mut marks = block.marks.iter_mut().peekable();
        for (index, mut instruction) in (0..).zip(block.instructions.drain(..)) {
            if let Some(mark) = marks.next_if(|mark| mark.0 == index) {
                mark.0 = instructions.len() as u32;
            }
            let mut allocations = output.inst_allocs(position).iter();
            let visit = |register: &mut Reg, _| {
                *register = physical(*allocations.next().expect("one for each operand"))
            };
            let recorded = recorded_by(&instruction, &function.stops, &mut function.recorded);
            Walk { features, visit }.instruction(&mut instruction, recorded);
            moves_until(ProgPoint::before(position), &mut instructions);
            instructions.push(instruction);
            moves_until(ProgPoint::after(position), &mut instructions);
            position = position.next();
        }
        block.instructions = instructions;
    }
}

fn physical(allocation: Allocation) -> Reg {
    match allocation.as_reg() {
        Some(register) if register.class() == RegClass::Int => {
            Reg::General(register.hw_enc() as u8)
        }
        Some(register) => Reg::Float(register.hw_enc() as u8),
        None => Reg::Spilled(-8 * (allocation.index() as i32 + 1)),
    }
}
