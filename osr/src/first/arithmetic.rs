//! Operations on words, of which at least one is no constant.

use super::Compiler;
use super::words::{FLOATS, GENERAL, Word, encoding, machine_register};
use crate::lower::width_of;
use perigord::lifted::{Binary, Unary};
use perigord_pe::optimize::division::SignedReciprocal;
use perigord_pe::plan::{Operand, Plan, Step};
use perigord_x64::Size;
use perigord_x64::convention::{RAX, RCX, RDX};
use perigord_x64::ir::{
    self, Address, Arithmetic, Base, Condition, Flags, FloatArithmetic, Input, Reg, Shift, Source,
    Test, Wide, Width,
};

/// The result of an operation that needs no code, although not both operands are constants.
#[inline]
pub(super) fn simplify(op: Binary, left: Word, right: Word) -> Option<Word> {
    use Binary::*;
    use Word::{Address, Flags, Number};
    Some(match (op, left, right) {
        (Add | Sub | Or | Xor | Shl | Shr | Sar, _, Number(0)) | (Mul, _, Number(1)) => left,
        (Add | Or | Xor, Number(0), _) | (Mul, Number(1), _) => right,
        (And | Mul, _, Number(0)) | (And | Mul | Shl | Shr | Sar, Number(0), _) => Word::ZERO,
        (ULt, _, Number(0)) => Word::ZERO,
        (ULe, Number(0), _) => Number(1),
        (Ne, Flags(_), Number(0)) | (Eq | And, Flags(_), Number(1)) => left,
        (And, Number(1), Flags(_)) => right,
        (Or, Flags(_), Number(1)) | (Or, Number(1), Flags(_)) => Number(1),
        (Eq, Flags(holds), Number(0)) | (Ne | Xor, Flags(holds), Number(1)) => Flags(holds ^ 1),
        (Eq | Ne, Address(_), Number(0)) => Number((op == Ne).into()),
        (Eq | Ne | ULt | ULe | Sub, Address(first), Address(second))
            if first.region() == second.region() =>
        {
            Number(op.evaluate(first.offset() as u64, second.offset() as u64)?)
        }
        _ => return None,
    })
}

impl Compiler<'_> {
    /// The operands of a step that is about to change the flags.
    #[inline]
    fn settled_operands<const N: usize>(&mut self, plan: &Plan, step: &Step) -> [Word; N] {
        self.settle_flags();
        let mut operands = [Word::ZERO; N];
        for (word, &operand) in operands.iter_mut().zip(&step.operands) {
            *word = self.operand(plan, operand);
        }
        self.lock(&operands);
        operands
    }

    pub(super) fn unary(&mut self, plan: &Plan, step: &Step, op: Unary) -> Word {
        let [operand] = self.settled_operands(plan, step);
        let (operation, from, to) = match op {
            Unary::FloatToBits | Unary::BitsToFloat => return operand,
            Unary::Extend(width) => (ir::Unary::Extend(width_of(width)), GENERAL, GENERAL),
            Unary::FNeg => (ir::Unary::FloatNegate, FLOATS, FLOATS),
            Unary::FAbs => (ir::Unary::FloatAbsolute, FLOATS, FLOATS),
            Unary::FSqrt => (ir::Unary::SquareRoot, FLOATS, FLOATS),
            Unary::FFloor => (ir::Unary::Floor, FLOATS, FLOATS),
            Unary::FCeil => (ir::Unary::Ceiling, FLOATS, FLOATS),
            Unary::FTrunc => (ir::Unary::Truncate, FLOATS, FLOATS),
            Unary::IntToFloat => (ir::Unary::IntegerToFloat, GENERAL, FLOATS),
            Unary::FloatToInt => (ir::Unary::FloatToInteger, FLOATS, GENERAL),
        };
        let from = match from {
            FLOATS => Reg::Float(self.in_float(operand)),
            _ => Reg::General(self.in_general(operand)),
        };
        let to = self.take_register(to);
        self.code.unary(operation, machine_register(to), from);
        Word::in_register(to)
    }

    #[inline(never)]
    pub(super) fn binary(&mut self, plan: &Plan, step: &Step, op: Binary) -> Word {
        let [left, right] = self.settled_operands(plan, step);
        match op {
            Binary::Add => self.arithmetic(Arithmetic::Add, left, right),
            Binary::Sub => self.arithmetic(Arithmetic::Subtract, left, right),
            Binary::Mul => self.arithmetic(Arithmetic::Multiply, left, right),
            Binary::And => self.arithmetic(Arithmetic::And, left, right),
            Binary::Or => self.arithmetic(Arithmetic::Or, left, right),
            Binary::Xor => self.arithmetic(Arithmetic::Xor, left, right),
            Binary::MulHigh => self.wide(plan, step, Wide::MultiplyHigh, true),
            Binary::UMulHigh => self.wide(plan, step, Wide::MultiplyHigh, false),
            Binary::Div => self.wide(plan, step, Wide::Quotient, true),
            Binary::UDiv => self.wide(plan, step, Wide::Quotient, false),
            Binary::Rem => self.wide(plan, step, Wide::Remainder, true),
            Binary::URem => self.wide(plan, step, Wide::Remainder, false),
            Binary::Shl => self.shift(plan, step, Shift::Left),
            Binary::Shr => self.shift(plan, step, Shift::RightUnsigned),
            Binary::Sar => self.shift(plan, step, Shift::RightSigned),
            Binary::AddOverflows => self.overflows(Arithmetic::Add, left, right),
            Binary::SubOverflows => self.overflows(Arithmetic::Subtract, left, right),
            Binary::MulOverflows => self.overflows(Arithmetic::Multiply, left, right),
            Binary::Eq => self.compare(Condition::Equal, left, right),
            Binary::Ne => self.compare(Condition::NotEqual, left, right),
            Binary::Lt => self.compare(Condition::Less, left, right),
            Binary::Le => self.compare(Condition::LessOrEqual, left, right),
            Binary::ULt => self.compare(Condition::Below, left, right),
            Binary::ULe => self.compare(Condition::BelowOrEqual, left, right),
            Binary::FAdd => self.float_arithmetic(FloatArithmetic::Add, left, right),
            Binary::FSub => self.float_arithmetic(FloatArithmetic::Subtract, left, right),
            Binary::FMul => self.float_arithmetic(FloatArithmetic::Multiply, left, right),
            Binary::FDiv => self.float_arithmetic(FloatArithmetic::Divide, left, right),
            Binary::FEq => self.float_equality(Condition::Equal, left, right),
            Binary::FNe => self.float_equality(Condition::NotEqual, left, right),
            // `Above` fails for a NaN, where `Below` would hold.
            Binary::FLt => self.float_order(Condition::Above, right, left),
            Binary::FLe => self.float_order(Condition::AboveOrEqual, right, left),
        }
    }

    /// A new register that holds a copy of `word`.
    fn copy_of(&mut self, word: Word) -> u8 {
        let word = self.nearest(word, GENERAL);
        let to = self.take_register(GENERAL);
        self.read(to, word);
        to
    }

    fn arithmetic(&mut self, operation: Arithmetic, mut left: Word, mut right: Word) -> Word {
        if left.bits().is_some() && operation != Arithmetic::Subtract {
            (left, right) = (right, left);
        }
        let right = self.integer_source(right);
        let to = self.copy_of(left);
        self.code.in_place(operation, to, right);
        Word::in_register(to)
    }

    fn flags(&mut self, flags: Flags, condition: Condition) -> Word {
        self.code.test(flags);
        self.path.comparison = Some(condition);
        Word::Flags(1)
    }

    fn overflows(&mut self, operation: Arithmetic, left: Word, right: Word) -> Word {
        self.arithmetic(operation, left, right);
        self.path.comparison = Some(Condition::Overflow);
        Word::Flags(1)
    }

    /// The flags must be settled, and the operands locked.
    pub(super) fn compare(&mut self, condition: Condition, left: Word, right: Word) -> Word {
        if left.bits().is_some() && right.bits().is_none() {
            return self.compare(condition.swapped(), right, left);
        }
        let left = self.nearest(left, GENERAL);
        let flags = match (left, right.bits()) {
            (Word::Memory(place), Some(bits)) => Flags::CompareMemory {
                width: Width::Word,
                address: self.address_of(place),
                right: Input::Constant(bits),
            },
            _ => Flags::Compare {
                size: Size::Full,
                left: Reg::General(self.in_general(left)),
                right: self.integer_source(right),
            },
        };
        self.path.equality = right.bits().map(|_| (left, right));
        self.flags(flags, condition)
    }

    fn shift(&mut self, plan: &Plan, step: &Step, operation: Shift) -> Word {
        let count = match self.operand(plan, step.operands[1]) {
            Word::Number(count) => Input::Constant(count),
            count if self.code.features().bmi2 => {
                Input::Register(Reg::General(self.in_general(count)))
            }
            _ => {
                self.take_fixed_register(RCX);
                self.read(RCX, self.operand(plan, step.operands[1]));
                Input::Register(Reg::General(RCX))
            }
        };
        let left = self.operand(plan, step.operands[0]);
        self.locked |= left.registers();
        let to = self.copy_of(left);
        self.code.shift(operation, to, count);
        Word::in_register(to)
    }

    fn wide(&mut self, plan: &Plan, step: &Step, operation: Wide, signed: bool) -> Word {
        self.locked = 1 << RAX | 1 << RDX;
        self.take_fixed_register(RAX);
        self.take_fixed_register(RDX);
        if let Word::Number(divisor) = self.operand(plan, step.operands[1])
            && signed
            && operation != Wide::MultiplyHigh
            && divisor as i64 > 1
        {
            let dividend = self.in_general(self.operand(plan, step.operands[0]));
            return self.divide_by_constant(operation, dividend, divisor);
        }
        self.read(RAX, self.operand(plan, step.operands[0]));
        let right = self.in_general(self.operand(plan, step.operands[1]));
        self.code.wide(operation, signed, right);
        Word::in_register(if operation == Wide::Quotient {
            RAX
        } else {
            RDX
        })
    }

    /// `rax` and `rdx` must be taken. Unlike a real division this has no branch, and in code that
    /// outgrows the processor's caches a branch costs more than the arithmetic.
    fn divide_by_constant(&mut self, operation: Wide, dividend: u8, divisor: u64) -> Word {
        let reciprocal = SignedReciprocal::of(divisor);
        let [rax, rdx, whole] = [RAX, RDX, dividend].map(Reg::General);
        let code = &mut self.code;
        code.constant(rax, reciprocal.multiplier);
        code.wide(Wide::MultiplyHigh, true, dividend);
        if reciprocal.adds_dividend {
            code.in_place(Arithmetic::Add, RDX, Source::Register(whole));
        }
        if reciprocal.shift > 0 {
            code.shift(Shift::RightSigned, RDX, Input::Constant(reciprocal.shift));
        }
        code.copy(rax, whole);
        code.shift(Shift::RightUnsigned, RAX, Input::Constant(63));
        code.in_place(Arithmetic::Add, RDX, Source::Register(rax));
        if operation == Wide::Quotient {
            return Word::in_register(RDX);
        }
        code.in_place(Arithmetic::Multiply, RDX, Source::Constant(divisor));
        code.copy(rax, whole);
        code.in_place(Arithmetic::Subtract, RAX, Source::Register(rdx));
        Word::in_register(RAX)
    }

    fn float_arithmetic(&mut self, operation: FloatArithmetic, left: Word, right: Word) -> Word {
        let (left, right) = (self.in_float(left), self.float_source(right));
        let to = self.take_register(FLOATS);
        (self.code).float_arithmetic(operation, encoding(to), left, right);
        Word::in_register(to)
    }

    fn compare_floats(&mut self, left: Word, right: Word) -> Flags {
        Flags::CompareFloats {
            left: Reg::Float(self.in_float(left)),
            right: self.float_source(right),
        }
    }

    fn float_order(&mut self, condition: Condition, left: Word, right: Word) -> Word {
        let flags = self.compare_floats(left, right);
        self.flags(flags, condition)
    }

    /// It takes two flags to tell, so the outcome goes to a register.
    fn float_equality(&mut self, condition: Condition, left: Word, right: Word) -> Word {
        let flags = self.compare_floats(left, right);
        let to = self.take_register(GENERAL);
        self.code.set(to, Test { flags, condition });
        Word::in_register(to)
    }

    /// Makes the flags tell whether an operand, which is 0 or 1, is 1.
    pub(super) fn condition(&mut self, plan: &Plan, operand: Operand) -> Condition {
        if let Word::Flags(outcome) = self.operand(plan, operand) {
            return self.path.condition(outcome);
        }
        self.settle_flags();
        let tested = self.operand(plan, operand);
        self.lock(&[tested]);
        self.compare(Condition::NotEqual, tested, Word::ZERO);
        Condition::NotEqual
    }

    pub(super) fn select(&mut self, plan: &Plan, step: &Step) -> Word {
        let condition = self.condition(plan, step.operands[0]);
        let [if_true, if_false] = [1, 2].map(|index| self.operand(plan, step.operands[index]));
        self.lock(&[if_true, if_false]);
        let if_true = self.in_general(if_true);
        let to = self.copy_of(if_false);
        self.code.copy_if(condition, to, if_true);
        Word::in_register(to)
    }

    pub(super) fn offset(&mut self, base: Word, bytes: i32) -> Word {
        self.lock(&[base]);
        let address = self.address_in(base, bytes);
        let to = self.take_register(GENERAL);
        if base.registers() & self.path.knowledge.fresh != 0 {
            self.path.knowledge.fresh |= 1 << to;
        }
        self.code.load_address(to, address);
        Word::in_register(to)
    }

    pub(super) fn index(&mut self, plan: &Plan, step: &Step, stride: u32) -> Word {
        let [base, index] = self.settled_operands(plan, step);
        let (index, scale) = match stride {
            1 | 2 | 4 | 8 => (self.in_general(index), stride as u8),
            // A guest value takes 16 bytes.
            16 => {
                let index = Reg::General(self.in_general(index));
                let doubled = Address {
                    base: Base::Register(index),
                    index: Some((index, 1)),
                    offset: 0,
                };
                let to = self.take_register(GENERAL);
                self.code.load_address(to, doubled);
                (to, 8)
            }
            _ => {
                let to = self.copy_of(index);
                (self.code).in_place(Arithmetic::Multiply, to, Source::Constant(stride.into()));
                (to, 1)
            }
        };
        if let Word::Address(place) = base {
            self.expose(place);
        }
        let address = Address {
            index: Some((Reg::General(index), scale)),
            ..self.address_in(base, 0)
        };
        let to = self.take_register(GENERAL);
        self.code.load_address(to, address);
        Word::in_register(to)
    }
}
