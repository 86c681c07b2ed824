//! Integer and floating-point operations.

use super::assembler::{Assembler, Memory, Operand, asm, immediate, number, with_operand};
use crate::convention::{FLOAT_SCRATCH, SCRATCH};
use crate::features::Features;
use crate::ir::{Arithmetic, Condition, FloatArithmetic, Input, Reg, Shift, Source, Unary, Wide};
use perigord_backend::Size;

const SIGN_BIT: u64 = 1 << 63;

/// `to = to <mnemonic> right`, with the shortest encoding of a constant.
macro_rules! in_place {
    ($assembler:expr, $mnemonic:ident, $to:expr, $right:expr) => {
        match small_constant($right) {
            Some(value @ -128..=127) => asm!($assembler; $mnemonic Rq($to), BYTE value as i8),
            Some(value) => asm!($assembler; $mnemonic Rq($to), value),
            None => {
                let right = $assembler.operand($right);
                with_operand!($assembler, [$mnemonic Rq($to),], Rq QWORD right, [])
            }
        }
    };
}

pub(super) fn small_constant(source: Source) -> Option<i32> {
    match source {
        Source::Constant(bits) => immediate(bits),
        _ => None,
    }
}

impl Assembler {
    /// `to = to <operation> right`, setting the overflow flag.
    pub(super) fn in_place(&mut self, operation: Arithmetic, to: u8, right: Source) {
        match operation {
            Arithmetic::Add => in_place!(self, add, to, right),
            Arithmetic::Subtract => in_place!(self, sub, to, right),
            Arithmetic::And => in_place!(self, and, to, right),
            Arithmetic::Or => in_place!(self, or, to, right),
            Arithmetic::Xor => in_place!(self, xor, to, right),
            Arithmetic::Multiply => match small_constant(right) {
                Some(factor) => asm!(self; imul Rq(to), Rq(to), factor),
                None => {
                    let right = self.operand(right);
                    with_operand!(self, [imul Rq(to),], Rq QWORD right, []);
                }
            },
        }
    }

    pub(super) fn arithmetic(&mut self, operation: Arithmetic, to: Reg, left: Reg, right: Source) {
        let (target, base) = (number(to), number(left));
        let sum = |index, scale| Memory::Indexed {
            base,
            index,
            scale,
            offset: 0,
        };
        match (operation, right, small_constant(right)) {
            (Arithmetic::Multiply, _, Some(factor @ (2 | 3 | 5 | 9))) => {
                self.load_address(target, sum(base, factor as u8 - 1))
            }
            (Arithmetic::Multiply, _, Some(factor)) => {
                asm!(self; imul Rq(target), Rq(base), factor)
            }
            (Arithmetic::And, Source::Constant(mask @ 0x8000_0000..=0xffff_ffff), _) => {
                asm!(self; and Rd(target), mask as i32)
            }
            _ if to == left => self.in_place(operation, target, right),
            (Arithmetic::Add, _, Some(offset)) => {
                self.load_address(target, Memory::at(base, offset))
            }
            (Arithmetic::Add, Source::Register(other), _) if other == to => {
                self.in_place(operation, target, Source::Register(left))
            }
            (Arithmetic::Add, Source::Register(Reg::General(index)), _) => {
                self.load_address(target, sum(index, 1))
            }
            _ => {
                self.copy(to, left);
                self.in_place(operation, target, right);
            }
        }
    }

    /// `to = left * right`, setting the overflow flag. `right` does not read `to`.
    pub(super) fn multiply(&mut self, to: Reg, left: Reg, right: Source) {
        if let Some(factor) = small_constant(right) {
            return asm!(self; imul Rq(number(to)), Rq(number(left)), factor);
        }
        self.copy(to, left);
        self.in_place(Arithmetic::Multiply, number(to), right);
    }

    pub(super) fn shift(
        &mut self,
        operation: Shift,
        to: Reg,
        left: Reg,
        count: Input,
        features: Features,
    ) {
        let (target, from) = (number(to), number(left));
        match count {
            Input::Constant(count) => {
                let count = (count % 64) as i8;
                match operation {
                    Shift::Left => asm!(self; shl Rq(target), count),
                    Shift::RightUnsigned => asm!(self; shr Rq(target), count),
                    Shift::RightSigned => asm!(self; sar Rq(target), count),
                }
            }
            Input::Register(count) if features.bmi2 => match operation {
                Shift::Left => asm!(self; shlx Rq(target), Rq(from), Rq(number(count))),
                Shift::RightUnsigned => asm!(self; shrx Rq(target), Rq(from), Rq(number(count))),
                Shift::RightSigned => asm!(self; sarx Rq(target), Rq(from), Rq(number(count))),
            },
            Input::Register(_) => {
                self.copy(Reg::General(SCRATCH), left);
                match operation {
                    Shift::Left => asm!(self; shl r11, cl),
                    Shift::RightUnsigned => asm!(self; shr r11, cl),
                    Shift::RightSigned => asm!(self; sar r11, cl),
                }
                self.copy(to, Reg::General(SCRATCH));
            }
        }
    }

    /// The left operand is in `rax`, and `right` is neither that nor `rdx`.
    pub(super) fn wide(&mut self, operation: Wide, signed: bool, size: Size, right: u8) {
        match (operation, size) {
            (Wide::MultiplyHigh, _) if signed => asm!(self; imul Rq(right)),
            (Wide::MultiplyHigh, _) => asm!(self; mul Rq(right)),
            (_, Size::Half) => asm!(self; xor edx, edx; div Rd(right)),
            (_, Size::Full) => self.divide(signed, right),
        }
    }

    /// Many processors divide 32 bits several times as fast as 64, and most operands fit.
    fn divide(&mut self, signed: bool, right: u8) {
        let (half, done) = (self.label(), self.label());
        asm!(self; mov r11, rax; or r11, Rq(right); shr r11, 32);
        self.jump_if(Condition::Equal, half);
        if signed {
            asm!(self; cqo; idiv Rq(right));
        } else {
            asm!(self; xor edx, edx; div Rq(right));
        }
        self.jump(done);
        self.place(half);
        asm!(self; xor edx, edx; div Rd(right));
        self.place(done);
    }

    pub(super) fn float_arithmetic(
        &mut self,
        operation: FloatArithmetic,
        to: u8,
        left: u8,
        right: Source,
        features: Features,
    ) {
        let right = self.operand(right);
        match (operation, features.avx) {
            (FloatArithmetic::Add, true) => {
                with_operand!(self, [vaddsd Rx(to), Rx(left),], Rx QWORD right, [])
            }
            (FloatArithmetic::Subtract, true) => {
                with_operand!(self, [vsubsd Rx(to), Rx(left),], Rx QWORD right, [])
            }
            (FloatArithmetic::Multiply, true) => {
                with_operand!(self, [vmulsd Rx(to), Rx(left),], Rx QWORD right, [])
            }
            (FloatArithmetic::Divide, true) => {
                with_operand!(self, [vdivsd Rx(to), Rx(left),], Rx QWORD right, [])
            }
            (FloatArithmetic::Add, false) => {
                with_operand!(self, [addsd Rx(to),], Rx QWORD right, [])
            }
            (FloatArithmetic::Subtract, false) => {
                with_operand!(self, [subsd Rx(to),], Rx QWORD right, [])
            }
            (FloatArithmetic::Multiply, false) => {
                with_operand!(self, [mulsd Rx(to),], Rx QWORD right, [])
            }
            (FloatArithmetic::Divide, false) => {
                with_operand!(self, [divsd Rx(to),], Rx QWORD right, [])
            }
        }
    }

    /// An instruction that keeps the upper half of its target would wait for the old value, so the
    /// target is first written whole.
    pub(super) fn unary(&mut self, operation: Unary, to: Reg, from: Reg) {
        let (target, source) = (number(to), number(from));
        match operation {
            Unary::Copy => self.copy(to, from),
            Unary::Extend(width) => self.extend(target, width, Operand::Register(source)),
            Unary::Negate => asm!(self; neg Rq(target)),
            Unary::FloatNegate => {
                self.constant(Reg::Float(FLOAT_SCRATCH), SIGN_BIT);
                asm!(self; xorps Rx(target), xmm15);
            }
            Unary::FloatAbsolute => {
                self.constant(Reg::Float(FLOAT_SCRATCH), !SIGN_BIT);
                asm!(self; andps Rx(target), xmm15);
            }
            Unary::SquareRoot => {
                self.copy(to, from);
                asm!(self; sqrtsd Rx(target), Rx(target));
            }
            Unary::Floor => self.round(to, from, 1),
            Unary::Ceiling => self.round(to, from, 2),
            Unary::Truncate => self.round(to, from, 3),
            Unary::IntegerToFloat => {
                asm!(self; xorps Rx(target), Rx(target); cvtsi2sd Rx(target), Rq(source))
            }
            Unary::FloatToInteger => asm!(self; cvttsd2si Rq(target), Rx(source)),
        }
    }

    fn round(&mut self, to: Reg, from: Reg, mode: i8) {
        const QUIETLY: i8 = 8;
        self.copy(to, from);
        asm!(self; roundsd Rx(number(to)), Rx(number(to)), mode | QUIETLY);
    }
}
