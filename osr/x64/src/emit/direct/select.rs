//! Instruction selection for the first tier: one operation at a time, on the operands where they are.

use super::Direct;
use super::operands::{address_of, condition_of, encoding, reg_of, source_of};
use crate::convention::{RAX, RCX, RDX};
use crate::ir::{
    self, Address, Arithmetic, Base, Condition, Flags, FloatArithmetic, Input, Reg, Shift, Source,
    Test, Wide,
};
use perigord::lifted::{Binary, Unary, Width};
use perigord_backend::Class::{Float, Integer};
use perigord_backend::Size;
use perigord_backend::direct::{self, Allocator, Assembler, Computed, Register, Relation};
use perigord_pe::optimize::division::SignedReciprocal;

/// The first tier's allocator, during one operation.
pub(super) struct Selector<'a, A>(pub(super) &'a mut A);

impl<A: Allocator<Direct>> Selector<'_, A> {
    pub(super) fn unary(&mut self, op: Unary, operand: A::Value) -> Register {
        let (operation, from, to) = match op {
            Unary::FloatToBits => (ir::Unary::Copy, Float, Integer),
            Unary::BitsToFloat => (ir::Unary::Copy, Integer, Float),
            Unary::Extend(width) => (ir::Unary::Extend(width), Integer, Integer),
            Unary::FNeg => (ir::Unary::FloatNegate, Float, Float),
            Unary::FAbs => (ir::Unary::FloatAbsolute, Float, Float),
            Unary::FSqrt => (ir::Unary::SquareRoot, Float, Float),
            Unary::FFloor => (ir::Unary::Floor, Float, Float),
            Unary::FCeil => (ir::Unary::Ceiling, Float, Float),
            Unary::FTrunc => (ir::Unary::Truncate, Float, Float),
            Unary::IntToFloat => (ir::Unary::IntegerToFloat, Integer, Float),
            Unary::FloatToInt => (ir::Unary::FloatToInteger, Float, Integer),
        };
        let from = self.0.hold(operand, from);
        let to = self.0.take(to);
        (self.0.code()).unary_instruction(operation, reg_of(to), reg_of(from));
        to
    }

    #[inline]
    pub(super) fn binary(
        &mut self,
        op: Binary,
        left: A::Value,
        right: A::Value,
    ) -> Computed<Condition> {
        Computed::Register(match op {
            Binary::Add => self.arithmetic(Arithmetic::Add, left, right),
            Binary::Sub => self.arithmetic(Arithmetic::Subtract, left, right),
            Binary::Mul => self.arithmetic(Arithmetic::Multiply, left, right),
            Binary::And => self.arithmetic(Arithmetic::And, left, right),
            Binary::Or => self.arithmetic(Arithmetic::Or, left, right),
            Binary::Xor => self.arithmetic(Arithmetic::Xor, left, right),
            Binary::MulHigh => self.wide(Wide::MultiplyHigh, true, left, right),
            Binary::UMulHigh => self.wide(Wide::MultiplyHigh, false, left, right),
            Binary::Div => self.wide(Wide::Quotient, true, left, right),
            Binary::UDiv => self.wide(Wide::Quotient, false, left, right),
            Binary::Rem => self.wide(Wide::Remainder, true, left, right),
            Binary::URem => self.wide(Wide::Remainder, false, left, right),
            Binary::Shl => self.shift(Shift::Left, left, right),
            Binary::Shr => self.shift(Shift::RightUnsigned, left, right),
            Binary::Sar => self.shift(Shift::RightSigned, left, right),
            Binary::FAdd => self.float_arithmetic(FloatArithmetic::Add, left, right),
            Binary::FSub => self.float_arithmetic(FloatArithmetic::Subtract, left, right),
            Binary::FMul => self.float_arithmetic(FloatArithmetic::Multiply, left, right),
            Binary::FDiv => self.float_arithmetic(FloatArithmetic::Divide, left, right),
            Binary::FEq => self.float_equality(Condition::Equal, left, right),
            Binary::FNe => self.float_equality(Condition::NotEqual, left, right),
            Binary::AddOverflows => return self.overflows(Arithmetic::Add, left, right),
            Binary::SubOverflows => return self.overflows(Arithmetic::Subtract, left, right),
            Binary::MulOverflows => return self.overflows(Arithmetic::Multiply, left, right),
            // `Above` fails for a NaN, where `Below` would hold.
            Binary::FLt => return self.float_order(Condition::Above, right, left),
            Binary::FLe => return self.float_order(Condition::AboveOrEqual, right, left),
            Binary::Eq | Binary::Ne | Binary::Lt | Binary::Le | Binary::ULt | Binary::ULe => {
                unreachable!("{op:?} is a relation")
            }
        })
    }

    fn arithmetic(
        &mut self,
        operation: Arithmetic,
        mut left: A::Value,
        mut right: A::Value,
    ) -> Register {
        if self.0.constant(left).is_some() && operation != Arithmetic::Subtract {
            (left, right) = (right, left);
        }
        let right = source_of(self.0.source(right, Integer));
        let to = self.0.take_copy(left);
        self.0.code().in_place(operation, to, right);
        to
    }

    fn overflows(
        &mut self,
        operation: Arithmetic,
        left: A::Value,
        right: A::Value,
    ) -> Computed<Condition> {
        self.arithmetic(operation, left, right);
        Computed::Condition(Condition::Overflow)
    }

    #[inline]
    pub(super) fn compare(
        &mut self,
        relation: Relation,
        mut left: A::Value,
        mut right: A::Value,
    ) -> Condition {
        let mut condition = condition_of(relation);
        if self.0.constant(left).is_some() && self.0.constant(right).is_none() {
            (condition, left, right) = (condition.swapped(), right, left);
        }
        let left = match (self.0.constant(left), self.0.constant(right)) {
            (None, Some(_)) => self.0.source(left, Integer),
            _ => direct::Source::Register(self.0.hold(left, Integer)),
        };
        let flags = match (source_of(left), source_of(self.0.source(right, Integer))) {
            (Source::Memory(address), Source::Constant(bits)) => Flags::CompareMemory {
                width: Width::Word,
                address,
                right: Input::Constant(bits),
            },
            (Source::Register(left), right) => Flags::Compare {
                size: Size::Full,
                left,
                right,
            },
            _ => unreachable!("only what is compared with a constant stays in memory"),
        };
        self.0.code().test(flags);
        condition
    }

    fn shift(&mut self, operation: Shift, mut left: A::Value, mut count: A::Value) -> Register {
        let count = match self.0.constant(count) {
            Some(count) => Input::Constant(count),
            None if self.0.code().features.bmi2 => {
                Input::Register(Reg::General(self.0.hold(count, Integer)))
            }
            None => {
                [left, count] = self.0.take_fixed(1 << RCX, [left, count]);
                self.0.fill(RCX, count);
                Input::Register(Reg::General(RCX))
            }
        };
        let to = self.0.take_copy(left);
        self.0.code().shift(operation, to, count);
        to
    }

    fn wide(&mut self, operation: Wide, signed: bool, left: A::Value, right: A::Value) -> Register {
        let [left, right] = self.0.take_fixed(1 << RAX | 1 << RDX, [left, right]);
        if let Some(divisor) = self.0.constant(right)
            && signed
            && operation != Wide::MultiplyHigh
            && divisor as i64 > 1
        {
            let dividend = self.0.hold(left, Integer);
            return (self.0.code()).divide_by_constant(operation, dividend, divisor);
        }
        self.0.fill(RAX, left);
        let right = self.0.hold(right, Integer);
        self.0.code().wide(operation, signed, right);
        match operation {
            Wide::Quotient => RAX,
            Wide::MultiplyHigh | Wide::Remainder => RDX,
        }
    }

    /// A float in a register or in memory. No instruction can hold a constant one.
    fn float_source(&mut self, value: A::Value) -> Source {
        match self.0.constant(value) {
            Some(_) => Source::Register(reg_of(self.0.hold(value, Float))),
            None => source_of(self.0.source(value, Float)),
        }
    }

    fn float_arithmetic(
        &mut self,
        operation: FloatArithmetic,
        left: A::Value,
        right: A::Value,
    ) -> Register {
        let (left, right) = (self.0.hold(left, Float), self.float_source(right));
        let to = self.0.take(Float);
        (self.0.code()).float_arithmetic(operation, encoding(to), encoding(left), right);
        to
    }

    fn compare_floats(&mut self, left: A::Value, right: A::Value) -> Flags {
        Flags::CompareFloats {
            left: reg_of(self.0.hold(left, Float)),
            right: self.float_source(right),
        }
    }

    fn float_order(
        &mut self,
        condition: Condition,
        left: A::Value,
        right: A::Value,
    ) -> Computed<Condition> {
        let flags = self.compare_floats(left, right);
        self.0.code().test(flags);
        Computed::Condition(condition)
    }

    /// It takes two flags to tell, so the outcome goes to a register.
    fn float_equality(
        &mut self,
        condition: Condition,
        left: A::Value,
        right: A::Value,
    ) -> Register {
        let flags = self.compare_floats(left, right);
        let to = self.0.take(Integer);
        self.0.code().set(to, Test { flags, condition });
        to
    }

    pub(super) fn select(
        &mut self,
        condition: Condition,
        if_true: A::Value,
        if_false: A::Value,
    ) -> Register {
        let if_true = self.0.hold(if_true, Integer);
        let to = self.0.take_copy(if_false);
        self.0.code().copy_if(condition, to, if_true);
        to
    }

    pub(super) fn index(&mut self, base: A::Value, index: A::Value, stride: u32) -> Register {
        let (index, scale) = match stride {
            1 | 2 | 4 | 8 => (self.0.hold(index, Integer), stride as u8),
            // A guest value takes 16 bytes.
            16 => {
                let index = Reg::General(self.0.hold(index, Integer));
                let doubled = Address {
                    base: Base::Register(index),
                    index: Some((index, 1)),
                    offset: 0,
                };
                let to = self.0.take(Integer);
                self.0.code().compute_address(to, doubled);
                (to, 8)
            }
            _ => {
                let to = self.0.take_copy(index);
                (self.0.code()).in_place(Arithmetic::Multiply, to, Source::Constant(stride.into()));
                (to, 1)
            }
        };
        let address = Address {
            index: Some((Reg::General(index), scale)),
            ..address_of(self.0.address(base))
        };
        let to = self.0.take(Integer);
        self.0.code().compute_address(to, address);
        to
    }
}

impl Direct {
    /// `rax` and `rdx` must be taken. Unlike a real division this has no branch, and in code that
    /// outgrows the processor's caches a branch costs more than the arithmetic.
    fn divide_by_constant(&mut self, operation: Wide, dividend: u8, divisor: u64) -> Register {
        let reciprocal = SignedReciprocal::of(divisor);
        let [rax, rdx, whole] = [RAX, RDX, dividend].map(|it| Source::Register(Reg::General(it)));
        self.constant(RAX, reciprocal.multiplier);
        self.wide(Wide::MultiplyHigh, true, dividend);
        if reciprocal.adds_dividend {
            self.in_place(Arithmetic::Add, RDX, whole);
        }
        if reciprocal.shift > 0 {
            self.shift(Shift::RightSigned, RDX, Input::Constant(reciprocal.shift));
        }
        self.copy(RAX, dividend);
        self.shift(Shift::RightUnsigned, RAX, Input::Constant(63));
        self.in_place(Arithmetic::Add, RDX, rax);
        if operation == Wide::Quotient {
            return RDX;
        }
        self.in_place(Arithmetic::Multiply, RDX, Source::Constant(divisor));
        self.copy(RAX, dividend);
        self.in_place(Arithmetic::Subtract, RAX, rdx);
        RAX
    }
}
