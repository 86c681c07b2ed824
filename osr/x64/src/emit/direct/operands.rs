//! The first tier's registers and operands, in the terms of x86.
//!
//! A general register's number is its encoding, and that of an XMM register is 16 more than its own.

use crate::convention::{ARGUMENTS, ENTRY_COUNT, FLOAT_SCRATCH, PRESERVED, RBP, RESULTS, SCRATCH};
use crate::ir::{self, Condition, Reg};
use perigord_backend::direct::{
    Address, Base, Convention, Input, Register, Registers, Relation, Source,
};

const FIRST_FLOAT: Register = 16;

pub(super) const CONVENTION: Convention = Convention {
    general: set_of(&ARGUMENTS),
    floats: ((1 << FLOAT_SCRATCH) - 1) << FIRST_FLOAT,
    preserved: set_of(&PRESERVED),
    arguments: ARGUMENTS,
    results: RESULTS,
    parent_frame: 14,
    scratch: SCRATCH,
    spare: FIRST_FLOAT + FLOAT_SCRATCH,
    entry_count: ENTRY_COUNT,
};

const fn set_of(registers: &[Register]) -> Registers {
    match registers {
        [] => 0,
        [first, rest @ ..] => 1 << *first | set_of(rest),
    }
}

/// The encoding of a register of either class.
#[inline]
pub(super) fn encoding(register: Register) -> u8 {
    register % FIRST_FLOAT
}

#[inline]
pub(super) fn reg_of(register: Register) -> Reg {
    match register >= FIRST_FLOAT {
        true => Reg::Float(encoding(register)),
        false => Reg::General(register),
    }
}

#[inline]
pub(super) fn address_of(address: Address) -> ir::Address {
    let base = match address.base {
        Base::Register(register) => ir::Base::Register(Reg::General(register)),
        Base::Frame => ir::Base::Register(Reg::General(RBP)),
        Base::Stack => ir::Base::Stack,
        Base::Context => ir::Base::Context,
    };
    ir::Address::new(base, address.offset)
}

#[inline]
pub(super) fn input_of(input: Input) -> ir::Input {
    match input {
        Input::Register(register) => ir::Input::Register(reg_of(register)),
        Input::Constant(bits) => ir::Input::Constant(bits),
    }
}

#[inline]
pub(super) fn source_of(source: Source) -> ir::Source {
    match source {
        Source::Register(register) => ir::Source::Register(reg_of(register)),
        Source::Constant(bits) => ir::Source::Constant(bits),
        Source::Memory(address) => ir::Source::Memory(address_of(address)),
    }
}

#[inline]
pub(super) fn condition_of(relation: Relation) -> Condition {
    match relation {
        Relation::Equal => Condition::Equal,
        Relation::NotEqual => Condition::NotEqual,
        Relation::Less => Condition::Less,
        Relation::LessOrEqual => Condition::LessOrEqual,
        Relation::Below => Condition::Below,
        Relation::BelowOrEqual => Condition::BelowOrEqual,
    }
}
