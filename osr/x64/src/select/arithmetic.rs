//! Selecting arithmetic.

use super::Selector;
use crate::ir::{self, Arithmetic, FloatArithmetic, Instruction, Reg, Shift, Source, Wide};
use perigord::lifted::{Binary, Unary, Width};
use perigord_backend::Class;
use perigord_pe::graph::Value;

/// The two-operand integer instruction for `binary`, if there is one.
pub(super) fn arithmetic(binary: Binary) -> Option<Arithmetic> {
    Some(match binary {
        Binary::Add => Arithmetic::Add,
        Binary::Sub => Arithmetic::Subtract,
        Binary::Mul => Arithmetic::Multiply,
        Binary::And => Arithmetic::And,
        Binary::Or => Arithmetic::Or,
        Binary::Xor => Arithmetic::Xor,
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn unary(&mut self, to: Reg, unary: Unary, value: Value) {
        let (operation, class) = match unary {
            Unary::Extend(to_width) => (ir::Unary::Extend(to_width), Class::Integer),
            Unary::FNeg => (ir::Unary::FloatNegate, Class::Float),
            Unary::FAbs => (ir::Unary::FloatAbsolute, Class::Float),
            Unary::FSqrt => (ir::Unary::SquareRoot, Class::Float),
            Unary::FFloor => (ir::Unary::Floor, Class::Float),
            Unary::FCeil => (ir::Unary::Ceiling, Class::Float),
            Unary::FTrunc => (ir::Unary::Truncate, Class::Float),
            Unary::IntToFloat => (ir::Unary::IntegerToFloat, Class::Integer),
            Unary::FloatToInt => (ir::Unary::FloatToInteger, Class::Float),
            Unary::FloatToBits | Unary::BitsToFloat => {
                (ir::Unary::Copy, self.kinds.of(self.original(value)).class)
            }
        };
        let from = self.register_in(value, class);
        self.emit(Instruction::Unary {
            operation,
            to,
            from,
        });
    }

    pub(super) fn binary(
        &mut self,
        to: Reg,
        result: Value,
        binary: Binary,
        left: Value,
        right: Value,
    ) {
        let instruction = match binary {
            _ if let Some(operation) = arithmetic(binary) => {
                self.arithmetic(to, operation, left, right)
            }
            Binary::MulHigh => self.wide(to, Wide::MultiplyHigh, true, left, right),
            Binary::UMulHigh => self.wide(to, Wide::MultiplyHigh, false, left, right),
            Binary::Div => self.wide(to, Wide::Quotient, true, left, right),
            Binary::UDiv => self.wide(to, Wide::Quotient, false, left, right),
            Binary::Rem => self.wide(to, Wide::Remainder, true, left, right),
            Binary::URem => self.wide(to, Wide::Remainder, false, left, right),
            Binary::Shl => self.shift(to, Shift::Left, left, right),
            Binary::Shr => self.shift(to, Shift::RightUnsigned, left, right),
            Binary::Sar => self.shift(to, Shift::RightSigned, left, right),
            Binary::FAdd => self.float(to, FloatArithmetic::Add, self.commuted(left, right)),
            Binary::FSub => self.float(to, FloatArithmetic::Subtract, (left, right)),
            Binary::FMul => self.float(to, FloatArithmetic::Multiply, self.commuted(left, right)),
            Binary::FDiv => self.float(to, FloatArithmetic::Divide, (left, right)),
            _ => Instruction::Set {
                to,
                test: self.test(result),
            },
        };
        self.emit(instruction);
    }

    /// The operands in the best order that `operation` allows.
    pub(super) fn ordered(
        &self,
        operation: Arithmetic,
        left: Value,
        right: Value,
    ) -> (Value, Value) {
        if operation == Arithmetic::Subtract {
            (left, right)
        } else {
            self.commuted(left, right)
        }
    }

    fn arithmetic(
        &mut self,
        to: Reg,
        operation: Arithmetic,
        left: Value,
        right: Value,
    ) -> Instruction {
        let (left, right) = self.ordered(operation, left, right);
        if operation == Arithmetic::Subtract && self.constant(left) == Some(0) {
            return Instruction::Unary {
                operation: ir::Unary::Negate,
                to,
                from: self.register(right),
            };
        }
        let (left, right) = (self.register(left), self.source(right, Class::Integer));
        let extend = |width| Instruction::Unary {
            operation: ir::Unary::Extend(width),
            to,
            from: left,
        };
        match (operation, right) {
            // An addition can leave its operand alone.
            (Arithmetic::Subtract, Source::Constant(bits)) => Instruction::Arithmetic {
                operation: Arithmetic::Add,
                to,
                left,
                right: Source::Constant(bits.wrapping_neg()),
            },
            (Arithmetic::And, Source::Constant(0xff)) => extend(Width::U8),
            (Arithmetic::And, Source::Constant(0xffff)) => extend(Width::U16),
            (Arithmetic::And, Source::Constant(0xffff_ffff)) => extend(Width::U32),
            _ => Instruction::Arithmetic {
                operation,
                to,
                left,
                right,
            },
        }
    }

    fn wide(
        &mut self,
        to: Reg,
        operation: Wide,
        signed: bool,
        left: Value,
        right: Value,
    ) -> Instruction {
        let (left, right) = match operation {
            // The instruction destroys its left operand, so a constant is best there.
            Wide::MultiplyHigh if self.constant(right).is_some() => (right, left),
            _ => (left, right),
        };
        let size = self.size_of_both(left, right);
        Instruction::Wide {
            operation,
            signed,
            size,
            to,
            left: self.register(left),
            right: self.register(right),
        }
    }

    fn shift(&mut self, to: Reg, operation: Shift, left: Value, count: Value) -> Instruction {
        let count = match self.graph.binary(count) {
            Some((Binary::And, count, mask)) if self.constant(mask) == Some(63) => count,
            _ => count,
        };
        Instruction::Shift {
            operation,
            to,
            left: self.register(left),
            count: self.input(count),
        }
    }

    fn float(
        &mut self,
        to: Reg,
        operation: FloatArithmetic,
        (left, right): (Value, Value),
    ) -> Instruction {
        let (left, right) = (
            self.register_in(left, Class::Float),
            self.source(right, Class::Float),
        );
        Instruction::FloatArithmetic {
            operation,
            to,
            left,
            right,
        }
    }
}
