//! What each instruction asks of its registers.
//!
//! Invariant: one walk both describes the operands and replaces them afterwards, so the two orders
//! agree. Emission relies on exactly the constraints stated here.

use crate::convention::{ARGUMENTS, PRESERVED, RAX, RCX, RDX, RESULTS};
use crate::features::Features;
use crate::ir::{
    Address, Arithmetic, Base, Callee, Flags, Input, Instruction, Origin, Recorded, Reg, Source,
    Unary, Wide,
};
use regalloc2::{PReg, PRegSet, RegClass};

/// How an instruction uses a register. Inputs are read before outputs are written, unless `Late`.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Use,
    /// In a register or a spill slot.
    UseAnywhere,
    /// In a register that is neither an output nor clobbered.
    UseLate,
    /// Anywhere that the instruction leaves alone.
    Survive,
    UseFixed(u8),
    Define,
    /// In a register that is no input.
    DefineEarly,
    /// In the register of the first operand.
    Overwrite,
    DefineFixed(u8),
}

pub(super) struct Walk<F> {
    pub(super) features: Features,
    pub(super) visit: F,
}

impl<F: FnMut(&mut Reg, Role)> Walk<F> {
    fn register(&mut self, register: &mut Reg, role: Role) {
        (self.visit)(register, role);
    }

    fn input(&mut self, input: &mut Input, role: Role) {
        if let Input::Register(register) = input {
            self.register(register, role);
        }
    }

    fn address(&mut self, address: &mut Address) {
        if let Base::Register(base) = &mut address.base {
            self.register(base, Role::Use);
        }
        if let Some((index, _)) = &mut address.index {
            self.register(index, Role::Use);
        }
    }

    fn source(&mut self, source: &mut Source) {
        match source {
            Source::Register(register) => self.register(register, Role::UseAnywhere),
            Source::Memory(address) => self.address(address),
            Source::Constant(_) => {}
        }
    }

    fn flags(&mut self, flags: &mut Flags) {
        match flags {
            Flags::Compare {
                left,
                right: Source::Constant(_),
                ..
            } => self.register(left, Role::UseAnywhere),
            Flags::Compare { left, right, .. }
            | Flags::CompareFloats { left, right }
            | Flags::Arithmetic { left, right, .. } => {
                self.register(left, Role::Use);
                self.source(right);
            }
            Flags::CompareMemory { address, right, .. } => {
                self.address(address);
                self.input(right, Role::Use);
            }
            Flags::Bits { left, mask } => {
                self.register(left, Role::Use);
                self.input(mask, Role::Use);
            }
        }
    }

    fn binary(&mut self, to: &mut Reg, left: &mut Reg, right: &mut Source, in_place: bool) {
        self.register(left, Role::Use);
        self.source(right);
        self.register(
            to,
            if in_place {
                Role::Overwrite
            } else {
                Role::Define
            },
        );
    }

    /// Visits the operands of `instruction`, and then the values that its stop records.
    pub(super) fn instruction(&mut self, instruction: &mut Instruction, recorded: &mut [Recorded]) {
        self.computation(instruction);
        self.control(instruction);
        let is_call = matches!(
            instruction,
            Instruction::CallNative { .. } | Instruction::CallGuest { .. }
        );
        for value in recorded {
            if let Origin::Register(register) = &mut value.origin {
                self.register(
                    register,
                    if is_call {
                        Role::Survive
                    } else {
                        Role::UseAnywhere
                    },
                );
            }
        }
    }

    fn computation(&mut self, instruction: &mut Instruction) {
        match instruction {
            Instruction::Constant { to, .. } => self.register(to, Role::Define),
            Instruction::LoadAddress { to, address } | Instruction::Load { to, address, .. } => {
                self.address(address);
                self.register(to, Role::Define);
            }
            Instruction::Store { address, value, .. } => {
                self.address(address);
                self.input(value, Role::Use);
            }
            Instruction::Unary {
                operation,
                to,
                from,
            } => {
                let in_place = matches!(
                    operation,
                    Unary::Negate | Unary::FloatNegate | Unary::FloatAbsolute
                );
                self.register(from, Role::Use);
                self.register(
                    to,
                    if in_place {
                        Role::Overwrite
                    } else {
                        Role::Define
                    },
                );
            }
            Instruction::Arithmetic {
                operation,
                to,
                left,
                right,
            } => {
                let three_operands = match (operation, &right) {
                    (Arithmetic::Add, Source::Register(_)) => true,
                    (Arithmetic::Add | Arithmetic::Multiply, Source::Constant(bits)) => {
                        i32::try_from(*bits as i64).is_ok()
                    }
                    _ => false,
                };
                self.binary(to, left, right, !three_operands);
            }
            // A product cannot be undone, so its operands outlast it for the sake of the stop.
            Instruction::Checked {
                operation: Arithmetic::Multiply,
                to,
                left,
                right,
                ..
            } => {
                self.register(left, Role::Use);
                self.source(right);
                self.register(to, Role::DefineEarly);
            }
            Instruction::Checked {
                to, left, right, ..
            } => self.binary(to, left, right, true),
            Instruction::FloatArithmetic {
                to, left, right, ..
            } => self.binary(to, left, right, !self.features.avx),
            Instruction::Shift {
                to, left, count, ..
            } => {
                let three_operands = self.features.bmi2 && matches!(count, Input::Register(_));
                self.register(left, Role::Use);
                if three_operands {
                    self.input(count, Role::Use);
                    self.register(to, Role::Define);
                } else if let Input::Register(count) = count {
                    // Shifted in the scratch register, so that either side may be `rcx`.
                    self.register(count, Role::UseFixed(RCX));
                    self.register(to, Role::Define);
                } else {
                    self.register(to, Role::Overwrite);
                }
            }
            Instruction::Wide {
                operation,
                to,
                left,
                right,
                ..
            } => {
                self.register(left, Role::UseFixed(RAX));
                self.register(right, Role::UseLate);
                self.register(
                    to,
                    Role::DefineFixed(if *operation == Wide::Quotient {
                        RAX
                    } else {
                        RDX
                    }),
                );
            }
            Instruction::Set { to, test } => {
                self.flags(&mut test.flags);
                self.register(to, Role::Define);
            }
            Instruction::Select {
                to,
                test,
                if_true,
                if_false,
                ..
            } => {
                self.register(if_false, Role::Use);
                self.register(if_true, Role::Use);
                self.flags(&mut test.flags);
                self.register(to, Role::Overwrite);
            }
            Instruction::MarkCard { address, .. } => self.address(address),
            Instruction::Allocate { to, bytes, .. } => {
                self.input(bytes, Role::Use);
                self.register(to, Role::DefineEarly);
            }
            _ => {}
        }
    }

    fn control(&mut self, instruction: &mut Instruction) {
        match instruction {
            Instruction::Arguments(arguments) => {
                for (position, register) in arguments {
                    self.register(
                        register,
                        Role::DefineFixed(ARGUMENTS[usize::from(*position)]),
                    );
                }
            }
            Instruction::TrapIf { test, .. } | Instruction::Branch { test, .. } => {
                self.flags(&mut test.flags)
            }
            Instruction::CallGuest {
                callee,
                arguments,
                results,
                ..
            } => {
                if let Callee::At(entry) = callee {
                    self.input(entry, Role::Survive);
                }
                for (position, argument) in arguments {
                    self.input(argument, Role::UseFixed(ARGUMENTS[usize::from(*position)]));
                }
                for (result, register) in results.iter_mut().zip(RESULTS) {
                    self.register(result, Role::DefineFixed(register));
                }
            }
            Instruction::Switch { index, .. } => self.register(index, Role::Use),
            Instruction::Return(values) => {
                for (value, register) in values.iter_mut().zip(RESULTS) {
                    self.input(value, Role::UseFixed(register));
                }
            }
            _ => {}
        }
    }
}

pub(super) const fn general(number: u8) -> PReg {
    PReg::new(number as usize, RegClass::Int)
}

/// The allocatable general registers, but for `excluded`.
pub(super) const fn general_registers(excluded: &[u8]) -> PRegSet {
    let mut set = PRegSet::empty();
    let mut index = 0;
    while index < ARGUMENTS.len() {
        let mut position = 0;
        while position < excluded.len() && excluded[position] != ARGUMENTS[index] {
            position += 1;
        }
        if position == excluded.len() {
            set.add(general(ARGUMENTS[index]));
        }
        index += 1;
    }
    set
}

/// `set` and the allocatable XMM registers.
pub(super) const fn with_float_registers(mut set: PRegSet) -> PRegSet {
    let mut number = 0;
    while number < crate::convention::FLOAT_SCRATCH as usize {
        set.add(PReg::new(number, RegClass::Float));
        number += 1;
    }
    set
}

/// The registers that `instruction` overwrites without defining them.
pub(super) fn clobbers(instruction: &Instruction) -> PRegSet {
    match instruction {
        Instruction::Wide {
            operation: Wide::Quotient,
            ..
        } => PRegSet::empty().with(general(RDX)),
        Instruction::Wide { .. } => PRegSet::empty().with(general(RAX)),
        Instruction::CallNative { walks: true, .. } => {
            const { with_float_registers(general_registers(&[])) }
        }
        Instruction::CallNative { .. } => {
            const { with_float_registers(general_registers(&PRESERVED)) }
        }
        Instruction::CallGuest { .. } => {
            const { with_float_registers(general_registers(&RESULTS)) }
        }
        _ => PRegSet::empty(),
    }
}
