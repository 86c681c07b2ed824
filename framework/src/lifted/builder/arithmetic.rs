//! Operators and casts, with exactly the results of the native half.
//!
//! Invariant: an integer narrower than a word leaves every operation extended as its type says.

use super::emitter::{BOOLEAN, FLOAT, INTEGER};
use super::value::{Value, range_of};
use super::{Builder, Flow, refuse};
use crate::boundary;
use crate::lifted::{Binary, Lift, Reg, Shape, Type, Unary, Width};

const TWO_TO_63: f64 = -(i64::MIN as f64);

#[boundary(pure)]
fn float_remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}

/// The width and signedness of anything that computes as an integer.
fn integer_form(of: &Type) -> (Width, bool) {
    match of.shape {
        Shape::Integer { width, signed } => (width, signed),
        _ => (Width::Word, true),
    }
}

impl Builder {
    fn extended(&mut self, of: &'static Type, word: Reg) -> Value {
        let word = match integer_form(of).0 {
            Width::Word => word,
            width => self.code.unary(range_of(width), Unary::Extend(width), word),
        };
        self.gather(of, [word])
    }

    pub(super) fn unary(&mut self, operator: &str, operand: Value) -> Value {
        let word = match (operator, operand.of.shape) {
            ("-", Shape::Float) => self.code.unary(FLOAT, Unary::FNeg, operand.first),
            ("-", _) => {
                let zero = self.code.integer(0);
                self.code.binary(INTEGER, Binary::Sub, zero, operand.first)
            }
            (_, Shape::Bool) => self
                .code
                .with_integer(BOOLEAN, Binary::Eq, operand.first, 0),
            _ => self
                .code
                .with_integer(INTEGER, Binary::Xor, operand.first, -1),
        };
        self.extended(operand.of, word)
    }

    pub(super) fn binary(&mut self, operator: &str, left: Value, right: Value) -> Flow<Value> {
        let is_float = matches!(left.of.shape, Shape::Float);
        let (width, signed) = integer_form(left.of);
        // An unsigned value narrower than a word is the same when read as signed.
        let as_signed = signed || width != Width::Word;
        let choose = |float, signed, unsigned| match (is_float, as_signed) {
            (true, _) => float,
            (_, true) => signed,
            _ => unsigned,
        };
        let operation = match operator {
            ">" => return self.binary("<", right, left),
            ">=" => return self.binary("<=", right, left),
            "==" => {
                return Ok(self
                    .compare_word(left, right, true)
                    .expect("it is a primitive"));
            }
            "<<" | ">>" => return Ok(self.shift(operator, left, right.first)),
            "%" if is_float => {
                return self.call_function(&float_remainder::target(), &[left, right]);
            }
            "<" => choose(Binary::FLt, Binary::Lt, Binary::ULt),
            "<=" => choose(Binary::FLe, Binary::Le, Binary::ULe),
            "+" => choose(Binary::FAdd, Binary::Add, Binary::Add),
            "-" => choose(Binary::FSub, Binary::Sub, Binary::Sub),
            "*" => choose(Binary::FMul, Binary::Mul, Binary::Mul),
            "/" => choose(Binary::FDiv, Binary::Div, Binary::UDiv),
            "%" => choose(Binary::Rem, Binary::Rem, Binary::URem),
            "&" => Binary::And,
            "|" => Binary::Or,
            "^" => Binary::Xor,
            _ => unreachable!("unknown operator {operator}"),
        };
        if !is_float && matches!(operator, "/" | "%") {
            self.check_division(left, right.first);
        }
        let is_comparison = matches!(operator, "<" | "<=");
        let of = if is_comparison { bool::TYPE } else { left.of };
        if is_comparison || is_float || matches!(operator, "&" | "|" | "^") {
            let result = self.fresh(of);
            let (dst, left, right) = (result.first, left.first, right.first);
            self.code.emit(crate::lifted::Inst::Binary {
                dst,
                op: operation,
                left,
                right,
            });
            return Ok(result);
        }
        let word = self
            .code
            .binary(INTEGER, operation, left.first, right.first);
        Ok(self.extended(of, word))
    }

    fn check_division(&mut self, dividend: Value, divisor: Reg) {
        let is_nonzero = self.code.with_integer(BOOLEAN, Binary::Ne, divisor, 0);
        self.code
            .trap_unless(is_nonzero, "attempt to divide by zero");
        if let (width, true) = integer_form(dividend.of) {
            let is_safe = self.code.label();
            let is_minus_one = self.code.with_integer(BOOLEAN, Binary::Eq, divisor, -1);
            self.code.require(is_minus_one, is_safe);
            let fits =
                self.code
                    .with_integer(BOOLEAN, Binary::Ne, dividend.first, range_of(width).min);
            self.code
                .trap_unless(fits, "attempt to divide with overflow");
            self.code.bind(is_safe);
        }
    }

    fn shift(&mut self, operator: &str, value: Value, count: Reg) -> Value {
        let (width, signed) = integer_form(value.of);
        let count = match width {
            Width::Word => count,
            _ => self.code.with_integer(
                INTEGER,
                Binary::And,
                count,
                i64::from(width.bytes()) * 8 - 1,
            ),
        };
        let operation = match (operator, signed) {
            ("<<", _) => Binary::Shl,
            (_, true) => Binary::Sar,
            (_, false) => Binary::Shr,
        };
        let word = self.code.binary(INTEGER, operation, value.first, count);
        self.extended(value.of, word)
    }

    pub(super) fn cast(&mut self, value: Value, to: &'static Type) -> Flow<Value> {
        Ok(match (value.of.shape, to.shape) {
            (Shape::Float, Shape::Integer { width, signed }) => {
                let word = self.saturate(value.first, width, signed);
                self.gather(to, [word])
            }
            (Shape::Integer { width, signed }, Shape::Float) => {
                let float = match width == Width::Word && !signed {
                    true => self.unsigned_to_float(value.first),
                    false => self.code.unary(FLOAT, Unary::IntToFloat, value.first),
                };
                self.gather(to, [float])
            }
            (Shape::Bool, Shape::Float) => {
                let float = self.code.unary(FLOAT, Unary::IntToFloat, value.first);
                self.gather(to, [float])
            }
            (_, Shape::Integer { .. }) => self.extended(to, value.first),
            _ if to.words <= value.of.words => self.gather(to, value.registers()),
            _ => {
                let (from, to) = (value.of.identity.name(), to.identity.name());
                return refuse(format!("a `{from}` cannot be cast to a `{to}`"));
            }
        })
    }

    /// Halves a word whose top bit is set, keeping the bit that decides the rounding.
    fn unsigned_to_float(&mut self, word: Reg) -> Reg {
        let code = &mut self.code;
        let top = code.with_integer(BOOLEAN, Binary::Shr, word, 63);
        let shifted = code.binary(INTEGER, Binary::Shr, word, top);
        let sticky = code.binary(BOOLEAN, Binary::And, word, top);
        let reduced = code.binary(INTEGER, Binary::Or, shifted, sticky);
        let factor = code.with_integer(INTEGER, Binary::Add, top, 1);
        let [reduced, factor] =
            [reduced, factor].map(|word| code.unary(FLOAT, Unary::IntToFloat, word));
        code.binary(FLOAT, Binary::FMul, reduced, factor)
    }

    /// Rust's `as` from a float: NaN gives zero, and anything out of range the nearest limit.
    fn saturate(&mut self, float: Reg, width: Width, signed: bool) -> Reg {
        let code = &mut self.code;
        let range = range_of(width);
        let (min, max, beyond) = match (width, signed) {
            (Width::Word, false) => (0, -1, 2.0 * TWO_TO_63),
            _ => (range.min, range.max, range.max as f64),
        };
        let mut word = code.unary(INTEGER, Unary::FloatToInt, float);
        if max == -1 {
            let half = code.float(TWO_TO_63);
            let excess = code.binary(FLOAT, Binary::FSub, float, half);
            let excess = code.unary(INTEGER, Unary::FloatToInt, excess);
            let high = code.with_integer(INTEGER, Binary::Xor, excess, i64::MIN);
            let is_high = code.binary(BOOLEAN, Binary::FLe, half, float);
            word = code.select(INTEGER, is_high, high, word);
        }
        let (low, high) = (code.float(min as f64), code.float(beyond));
        let cases = [
            (Binary::FLe, float, low, min),
            (Binary::FLe, high, float, max),
            (Binary::FNe, float, float, 0),
        ];
        for (comparison, left, right, result) in cases {
            let (applies, result) = (
                code.binary(BOOLEAN, comparison, left, right),
                code.integer(result),
            );
            word = code.select(INTEGER, applies, result, word);
        }
        word
    }
}
