//! Constant folding and algebraic rules for scalar operations.
//!
//! Invariant: a rule gives the same bits as `evaluate`, and builds only from the operands of its
//! operands or with a cheaper operation, so that rewriting ends. In a commutative operation a
//! constant stands on the right, and otherwise the older value on the left.

use super::{Builder, Key};
use crate::graph::*;
use crate::stamp::{Orderings, Stamp};
use perigord::lifted::{Binary, Kind, Unary};

/// Integers up to this magnitude are floats too.
const EXACT_FLOAT: i64 = 1 << f64::MANTISSA_DIGITS;

impl Builder {
    /// The result of `op`.
    pub fn unary(&mut self, op: Unary, operand: Value) -> Value {
        let operand = self.resolve(operand);
        let stamp = Stamp::unary(op, self.stamp(operand));
        if let Some(bits) = stamp.as_constant() {
            return self.constant(bits, stamp.kind);
        }
        self.simplify_unary(op, operand)
            .unwrap_or_else(|| self.pure(Key::Unary(op, operand), Op::Unary(op), &[operand], stamp))
    }

    fn simplify_unary(&mut self, op: Unary, operand: Value) -> Option<Value> {
        use Unary::*;
        let stamp = self.stamp(operand);
        let is_redundant = match op {
            Extend(width) => Stamp::of_width(width).covers(stamp.with_kind(Kind::Int)),
            FloatToBits => stamp.kind != Kind::Float,
            BitsToFloat => stamp.kind == Kind::Float,
            _ => false,
        };
        if is_redundant {
            return Some(operand);
        }
        let (inner, source) = self.graph.unary(operand)?;
        match (op, inner) {
            (BitsToFloat, FloatToBits) | (FloatToBits, BitsToFloat) | (FNeg, FNeg) => {
                Some(self.resolve(source))
            }
            (FFloor | FCeil | FTrunc, IntToFloat | FFloor | FCeil | FTrunc) => Some(operand),
            (FAbs, FAbs | FNeg) => Some(self.unary(op, source)),
            (FloatToInt, IntToFloat) => self.exact_integer(operand),
            (Extend(outer), Extend(inner)) if outer.bytes() <= inner.bytes() => {
                Some(self.unary(op, source))
            }
            _ => None,
        }
    }

    /// The integer that `float` was converted from without rounding.
    fn exact_integer(&self, float: Value) -> Option<Value> {
        let (Unary::IntToFloat, source) = self.graph.unary(float)? else {
            return None;
        };
        let stamp = self.stamp(source);
        (-EXACT_FLOAT <= stamp.min && stamp.max <= EXACT_FLOAT).then_some(source)
    }

    /// The result of `op`.
    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        let (mut left, mut right) = (self.resolve(left), self.resolve(right));
        if self.should_swap(op, left, right) {
            (left, right) = (right, left);
        }
        let stamp = self.result_stamp(op, left, right);
        if let Some(bits) = stamp.as_constant() {
            return self.constant(bits, stamp.kind);
        }
        self.simplify_binary(op, left, right).unwrap_or_else(|| {
            self.pure(
                Key::Binary(op, left, right),
                Op::Binary(op),
                &[left, right],
                stamp,
            )
        })
    }

    /// The result of `op` with an integer constant on the right.
    pub fn binary_with(&mut self, op: Binary, left: Value, right: u64) -> Value {
        let right = self.constant(right, Kind::Int);
        self.binary(op, left, right)
    }

    fn should_swap(&self, op: Binary, left: Value, right: Value) -> bool {
        use Binary::*;
        let constants = (self.graph.constant(left), self.graph.constant(right));
        match op {
            Add | Mul | MulHigh | UMulHigh | And | Or | Xor | AddOverflows | MulOverflows | Eq
            | Ne | FEq | FNe => (constants.0.is_some(), left) > (constants.1.is_some(), right),
            // Of two NaNs the left one survives.
            FAdd | FMul => {
                matches!(constants, (Some(bits), None) if !f64::from_bits(bits).is_nan())
            }
            _ => false,
        }
    }

    fn result_stamp(&self, op: Binary, left: Value, right: Value) -> Stamp {
        let operands = (self.stamp(left), self.stamp(right));
        match Stamp::binary(op, operands.0, operands.1) {
            stamp if stamp.min > i64::MIN || self.may_overflow(op, left, right) => stamp,
            _ => Stamp::without_overflow(op, operands.0, operands.1),
        }
    }

    /// False only for an `Add`, `Sub` or `Mul` whose operands or overflow check show it to be exact.
    pub(crate) fn may_overflow(&self, op: Binary, left: Value, right: Value) -> bool {
        let check = match op {
            Binary::Add => Binary::AddOverflows,
            Binary::Sub => Binary::SubOverflows,
            Binary::Mul => Binary::MulOverflows,
            _ => return true,
        };
        let checked = || self.as_constant(self.find(Key::Binary(check, left, right))?);
        Stamp::binary(check, self.stamp(left), self.stamp(right))
            .as_constant()
            .or_else(checked)
            != Some(0)
    }

    fn simplify_binary(&mut self, op: Binary, left: Value, right: Value) -> Option<Value> {
        use Binary::*;
        if let Some(remainder) = self.simplify_remainder(op, left, right) {
            return Some(remainder);
        }
        match op {
            _ if Orderings::of(op).is_some() => self.simplify_comparison(op, left, right),
            FAdd | FSub | FMul | FDiv | FEq | FNe | FLt | FLe => {
                self.simplify_float(op, left, right)
            }
            And | Or if left == right => Some(left),
            Sub | Xor | SubOverflows if left == right => Some(self.constant(0, Kind::Int)),
            And | Or | Xor => self.simplify_bitwise(op, left, right),
            _ => match self.graph.constant(right) {
                Some(constant) => self.simplify_with_constant(op, left, constant),
                None => self.simplify_difference(op, left, right),
            },
        }
    }

    /// `x / y * y` is `x` less its remainder, and so overflows nowhere.
    fn simplify_remainder(&mut self, op: Binary, left: Value, right: Value) -> Option<Value> {
        use Binary::*;
        let either = |find: &dyn Fn(Value, Value) -> Option<(Value, Value)>| {
            find(left, right).or_else(|| find(right, left))
        };
        let rounded = |product, dividend| {
            let (Mul, first, second) = self.graph.binary(product)? else {
                return None;
            };
            let division = self.division_by(first, second);
            (division.or_else(|| self.division_by(second, first))).filter(|it| it.0 == dividend)
        };
        let (dividend, divisor) = match op {
            MulOverflows => either(&|quotient, divisor| self.division_by(quotient, divisor)),
            Sub | SubOverflows => rounded(right, left),
            Eq | Ne => either(&rounded),
            _ => None,
        }?;
        if matches!(op, MulOverflows | SubOverflows) {
            return Some(self.constant(0, Kind::Int));
        }
        let remainder = self.binary(Rem, dividend, divisor);
        Some(match op {
            Sub => remainder,
            _ => self.binary_with(op, remainder, 0),
        })
    }

    /// The dividend and `divisor`, if `quotient` is a signed division by that.
    fn division_by(&self, quotient: Value, divisor: Value) -> Option<(Value, Value)> {
        match self.graph.binary(quotient)? {
            (Binary::Div, dividend, actual) if actual == divisor => Some((dividend, divisor)),
            _ => None,
        }
    }

    fn simplify_difference(&mut self, op: Binary, left: Value, right: Value) -> Option<Value> {
        match (op, self.graph.binary(left)?) {
            (Binary::Sub, (Binary::Add, first, second)) if second == right => Some(first),
            (Binary::Sub, (Binary::Add, first, second)) if first == right => Some(second),
            (Binary::Add, (Binary::Sub, first, second)) if second == right => Some(first),
            _ => None,
        }
    }

    fn simplify_with_constant(&mut self, op: Binary, left: Value, constant: u64) -> Option<Value> {
        use Binary::*;
        let is_natural = self.stamp(left).min >= 0;
        let is_power = constant.is_power_of_two() && constant as i64 > 0;
        let inner = self.constant_operand(op, left);
        Some(match (op, constant as i64) {
            (Add | Sub | Shl | Shr | Sar, 0) | (Mul | Div | UDiv, 1) => left,
            // A check and its operation change together, so that they stay one instruction.
            (Sub, signed) if signed != i64::MIN => {
                self.binary_with(Add, left, constant.wrapping_neg())
            }
            (SubOverflows, signed) if signed != i64::MIN => {
                self.binary_with(AddOverflows, left, constant.wrapping_neg())
            }
            (Add, _) => {
                inner
                    .filter(|(_, addend)| addend.wrapping_add(constant) == 0)?
                    .0
            }
            (Shl | Shr | Sar, ..0 | 64..) => self.binary_with(op, left, constant % 64),
            (Shl | Shr | Sar, _) => {
                let (source, count) = inner.filter(|&(_, count)| count < 64 - constant)?;
                self.binary_with(op, source, count + constant)
            }
            (UDiv | Div, _) if is_power && (is_natural || op == UDiv) => {
                self.binary_with(Shr, left, constant.ilog2().into())
            }
            (Div, _) if is_power && !self.stamp(left).known_zeros() & (constant - 1) == 0 => {
                self.binary_with(Sar, left, constant.ilog2().into())
            }
            (URem | Rem, _) if is_power && (is_natural || op == URem) => {
                self.binary_with(And, left, constant - 1)
            }
            (URem | Rem, limit) if is_natural && self.stamp(left).max < limit => left,
            _ => return None,
        })
    }

    /// The operands of `value`, if it is `op` with a constant on the right.
    fn constant_operand(&self, op: Binary, value: Value) -> Option<(Value, u64)> {
        let (inner, source, constant) = self.graph.binary(value)?;
        Some((
            source,
            self.graph.constant(constant).filter(|_| inner == op)?,
        ))
    }

    fn simplify_bitwise(&mut self, op: Binary, left: Value, right: Value) -> Option<Value> {
        for (kept, other) in [(left, right), (right, left)] {
            let stamps = (self.stamp(kept), self.stamp(other));
            let unchanged = match op {
                Binary::And => stamps.0.known_zeros() | stamps.1.known_ones(),
                Binary::Or => stamps.0.known_ones() | stamps.1.known_zeros(),
                _ => stamps.1.known_zeros(),
            };
            if unchanged == u64::MAX {
                return Some(kept);
            }
        }
        let constant = self.graph.constant(right)?;
        if let Some((source, inner)) = self.constant_operand(op, left) {
            return Some(self.binary_with(op, source, op.evaluate(inner, constant)?));
        }
        if (op, constant) == (Binary::Xor, 1) {
            self.invert(left)
        } else {
            None
        }
    }

    fn simplify_float(&mut self, op: Binary, left: Value, right: Value) -> Option<Value> {
        let on_integers = match op {
            Binary::FEq => Binary::Eq,
            Binary::FNe => Binary::Ne,
            Binary::FLt => Binary::Lt,
            Binary::FLe => Binary::Le,
            Binary::FMul if self.graph.constant(right)? == 2f64.to_bits() => {
                return Some(self.binary(Binary::FAdd, left, left));
            }
            Binary::FDiv => {
                let bits = self.graph.constant(right)?;
                let reciprocal = f64::from_bits(bits).recip();
                let is_exact =
                    bits.trailing_zeros() >= f64::MANTISSA_DIGITS - 1 && reciprocal.is_normal();
                let factor = is_exact.then(|| self.constant(reciprocal.to_bits(), Kind::Float))?;
                return Some(self.binary(Binary::FMul, left, factor));
            }
            _ => return None,
        };
        let (left, right) = (self.exact_integer(left)?, self.exact_integer(right)?);
        Some(self.binary(on_integers, left, right))
    }

    /// `if_true` if `condition` is 1, and `if_false` if it is 0.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let [condition, if_true, if_false] =
            [condition, if_true, if_false].map(|value| self.resolve(value));
        match self.graph.constant(condition) {
            Some(0) => return if_false,
            Some(_) => return if_true,
            None if if_true == if_false => return if_true,
            None => {}
        }
        let stamp = self.stamp(if_true).meet(self.stamp(if_false));
        if stamp.is_bool() && stamp.kind == Kind::Int && self.stamp(condition).is_bool() {
            match (self.graph.constant(if_true), self.graph.constant(if_false)) {
                (Some(0), Some(1)) => return self.not(condition),
                (_, Some(0)) => return self.binary(Binary::And, condition, if_true),
                (Some(1), _) => return self.binary(Binary::Or, condition, if_false),
                _ => {}
            }
        }
        let key = Key::Select(condition, if_true, if_false);
        self.pure(key, Op::Select, &[condition, if_true, if_false], stamp)
    }
}
