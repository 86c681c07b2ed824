//! The x86 forms that the first tier's operations are made of, without the constant pool.

use super::Direct;
use crate::convention::{FLOAT_SCRATCH, SCRATCH};
use crate::emit::assembler::{Memory, asm, immediate, number, with_memory};
use crate::ir::{
    Address, Arithmetic, Flags, FloatArithmetic, Input, Reg, Shift, Source, Test, Unary, Wide,
};
use perigord::lifted::Width;
use perigord_backend::Size;

impl Direct {
    /// Sets a register of any class. Leaves the flags alone.
    pub(super) fn set_register(&mut self, to: Reg, bits: u64) {
        match to {
            Reg::Float(_) if bits != 0 => {
                self.assembler.constant(Reg::General(SCRATCH), bits);
                self.assembler.copy(to, Reg::General(SCRATCH));
            }
            Reg::General(to) if bits == 0 => asm!(self.assembler; mov Rd(to), 0),
            _ => self.assembler.constant(to, bits),
        }
    }

    /// Leaves the flags alone.
    pub(super) fn compute_address(&mut self, to: u8, address: Address) {
        self.assembler.load_address(to, Memory::of(address));
    }

    /// Writes so many words of zeros. Leaves the flags alone.
    pub(super) fn zero(&mut self, mut address: Address, words: u32) {
        if words >= 2 {
            self.assembler.constant(Reg::Float(FLOAT_SCRATCH), 0);
        }
        for _ in 0..words / 2 {
            with_memory!(self.assembler, [movups], Memory::of(address), [, xmm15]);
            address.offset += 16;
        }
        if words % 2 == 1 {
            (self.assembler).store(Width::Word, Memory::of(address), Input::Constant(0));
        }
    }

    /// Sets the flags.
    pub(super) fn test(&mut self, mut flags: Flags) {
        if let Flags::Compare { right, .. } = &mut flags {
            *right = self.without_pool(*right);
        }
        self.assembler.set_flags(flags);
    }

    /// 1 if the test holds, and otherwise 0.
    pub(super) fn set(&mut self, to: u8, test: Test) {
        self.assembler.set(to, test);
    }

    /// `to = to <operation> right`. Sets the overflow flag.
    pub(super) fn in_place(&mut self, operation: Arithmetic, to: u8, right: Source) {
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

    /// Shifts `to`. Without BMI2, a count in a register must be in `rcx`.
    pub(super) fn shift(&mut self, operation: Shift, to: u8, count: Input) {
        let to = Reg::General(to);
        (self.assembler).shift(operation, to, to, count, self.features);
    }

    /// Multiplies or divides `rax` by `right`, which is neither that nor `rdx`.
    pub(super) fn wide(&mut self, operation: Wide, signed: bool, right: u8) {
        self.assembler.wide(operation, signed, Size::Full, right);
    }

    /// `to = left <operation> right`, where `right` is no constant and does not read `to`.
    pub(super) fn float_arithmetic(
        &mut self,
        operation: FloatArithmetic,
        to: u8,
        left: u8,
        right: Source,
    ) {
        if !self.features.avx {
            self.assembler.copy(Reg::Float(to), Reg::Float(left));
        }
        (self.assembler).float_arithmetic(operation, to, left, right, self.features);
    }

    /// Applies an operation to one register.
    pub(super) fn unary_instruction(&mut self, operation: Unary, to: Reg, from: Reg) {
        const SIGN_BIT: u64 = 1 << 63;
        let scratch = Reg::Float(FLOAT_SCRATCH);
        match operation {
            Unary::FloatNegate => {
                self.set_register(scratch, SIGN_BIT);
                self.assembler.copy(to, from);
                asm!(self.assembler; xorps Rx(number(to)), xmm15);
            }
            Unary::FloatAbsolute => {
                self.set_register(scratch, !SIGN_BIT);
                self.assembler.copy(to, from);
                asm!(self.assembler; andps Rx(number(to)), xmm15);
            }
            _ => self.assembler.unary(operation, to, from),
        }
    }
}
