//! Direct emission, for a compiler that makes one pass and chooses its own registers.
//!
//! Invariants: r11 and xmm15 are scratch within one method here. The methods in this file leave the
//! flags alone, unless they say otherwise. No instruction refers to a constant pool, since the
//! code is moved in pieces when it is [laid out](Direct::finish).

mod fragments;
mod linkage;

pub use fragments::{Fragment, Mark, Placement};
pub use linkage::Prologue;

use super::assembler::{Assembler, Memory, Operand, asm, immediate, number, with_memory};
use crate::convention::{FLOAT_SCRATCH, SCRATCH};
use crate::ir::{
    Address, Arithmetic, Bump, Cards, Condition, Flags, FloatArithmetic, Input, Reg, Shift, Source,
    Test, Unary, Wide, Width,
};
use crate::{Features, Size};
use fragments::Fragments;

/// The code of one function, as it is being emitted.
pub struct Direct {
    assembler: Assembler,
    fragments: Fragments,
    features: Features,
}

impl Direct {
    /// Code that starts with [`Fragment::FIRST`], and is likely to have so many bytes.
    pub fn new(features: Features, expected_bytes: usize) -> Direct {
        let mut assembler = Assembler::first_pass();
        assembler.code.reserve_ops(expected_bytes);
        Direct {
            assembler,
            fragments: Fragments::new(expected_bytes),
            features,
        }
    }

    /// The extensions that it uses.
    pub fn features(&self) -> Features {
        self.features
    }

    /// Copies a register to one of any class.
    pub fn copy(&mut self, to: Reg, from: Reg) {
        self.assembler.copy(to, from);
    }

    /// Sets a register of any class.
    pub fn constant(&mut self, to: Reg, bits: u64) {
        match to {
            Reg::Float(_) if bits != 0 => {
                self.assembler.constant(Reg::General(SCRATCH), bits);
                self.assembler.copy(to, Reg::General(SCRATCH));
            }
            Reg::General(to) if bits == 0 => asm!(self.assembler; mov Rd(to), 0),
            _ => self.assembler.constant(to, bits),
        }
    }

    /// Reads memory into a register of any class.
    pub fn load(&mut self, to: Reg, width: Width, address: Address) {
        self.assembler.load(to, width, Memory::of(address));
    }

    /// Computes an address.
    pub fn load_address(&mut self, to: u8, address: Address) {
        self.assembler.load_address(to, Memory::of(address));
    }

    /// Writes memory. The address must not use the scratch register.
    pub fn store(&mut self, width: Width, address: Address, value: Input) {
        self.assembler.store(width, Memory::of(address), value);
    }

    /// Writes so many words of zeros.
    pub fn zero_words(&mut self, mut address: Address, words: u32) {
        if words >= 2 {
            self.assembler.constant(Reg::Float(FLOAT_SCRATCH), 0);
        }
        for _ in 0..words / 2 {
            with_memory!(self.assembler, [movups], Memory::of(address), [, xmm15]);
            address.offset += 16;
        }
        if words % 2 == 1 {
            self.store(Width::Word, address, Input::Constant(0));
        }
    }

    /// 1 if the flags meet `condition`, and otherwise 0.
    pub fn set_if(&mut self, to: u8, condition: Condition) {
        self.assembler.set_byte(to, condition);
        self.assembler.extend(to, Width::U8, Operand::Register(to));
    }

    /// Copies `from` if the flags meet `condition`.
    pub fn copy_if(&mut self, condition: Condition, to: u8, from: u8) {
        self.assembler.copy_if(condition, Size::Full, to, from);
    }

    /// Sets the flags.
    pub fn test(&mut self, mut flags: Flags) {
        if let Flags::Compare { right, .. } | Flags::Arithmetic { right, .. } = &mut flags {
            *right = self.without_pool(*right);
        }
        self.assembler.set_flags(flags);
    }

    /// 1 if the test holds, and otherwise 0. Changes the flags.
    pub fn set(&mut self, to: u8, test: Test) {
        self.assembler.set(to, test);
    }

    /// Adds one to a `u32`. Changes the flags.
    pub fn count_up(&mut self, address: Address) {
        with_memory!(self.assembler, [inc DWORD], Memory::of(address), []);
    }

    /// Takes one from an `i64`, and sets the flags as if it compared the rest with zero.
    pub fn count_down(&mut self, address: Address) {
        with_memory!(self.assembler, [dec QWORD], Memory::of(address), []);
    }

    /// `to = to <operation> right`. Sets the overflow flag.
    pub fn in_place(&mut self, operation: Arithmetic, to: u8, right: Source) {
        let right = self.without_pool(right);
        self.assembler.in_place(operation, to, right);
    }

    fn without_pool(&mut self, source: Source) -> Source {
        match source {
            Source::Constant(bits) if immediate(bits).is_none() => {
                self.assembler.constant(Reg::General(SCRATCH), bits);
                Source::Register(Reg::General(SCRATCH))
            }
            _ => source,
        }
    }

    /// Shifts `to`. Without BMI2, a count in a register must be in `rcx`. Changes the flags.
    pub fn shift(&mut self, operation: Shift, to: u8, count: Input) {
        let to = Reg::General(to);
        (self.assembler).shift(operation, to, to, count, self.features);
    }

    /// Multiplies or divides `rax` by `right`, which is neither that nor `rdx`. Changes the flags.
    pub fn wide(&mut self, operation: Wide, signed: bool, right: u8) {
        self.assembler.wide(operation, signed, Size::Full, right);
    }

    /// `to = left <operation> right`, where `right` is no constant and does not read `to`.
    pub fn float_arithmetic(
        &mut self,
        operation: FloatArithmetic,
        to: u8,
        left: u8,
        right: Source,
    ) {
        if !self.features.avx {
            self.copy(Reg::Float(to), Reg::Float(left));
        }
        (self.assembler).float_arithmetic(operation, to, left, right, self.features);
    }

    /// Applies an operation to one register. Changes the flags.
    pub fn unary(&mut self, operation: Unary, to: Reg, from: Reg) {
        const SIGN_BIT: u64 = 1 << 63;
        let scratch = Reg::Float(FLOAT_SCRATCH);
        match operation {
            Unary::FloatNegate => {
                self.constant(scratch, SIGN_BIT);
                self.copy(to, from);
                asm!(self.assembler; xorps Rx(number(to)), xmm15);
            }
            Unary::FloatAbsolute => {
                self.constant(scratch, !SIGN_BIT);
                self.copy(to, from);
                asm!(self.assembler; andps Rx(number(to)), xmm15);
            }
            _ => self.assembler.unary(operation, to, from),
        }
    }

    /// The write barrier. Changes the flags.
    pub fn mark_card(&mut self, address: Address, cards: Cards) {
        self.assembler.mark_card(address, cards);
    }

    /// A zeroed cell, from `bump` if that has room and else from the allocation handler. Changes the
    /// flags, and may go on in another fragment.
    pub fn allocate(&mut self, to: u8, header: u64, bytes: Input, bump: Option<Bump>) {
        let Some(bump) = bump else {
            return self.assembler.call_allocator(to, header, bytes);
        };
        self.assembler.compare_bump(to, bump);
        let [fits, full] = self.branch(Condition::Above);
        let done = self.fragment();
        self.resume(fits);
        self.assembler.take_from_bump(to, header, bump);
        self.jump(done);
        self.resume_rarely(full);
        self.assembler.call_allocator(to, header, bytes);
        self.jump(done);
        self.resume(done);
    }
}
