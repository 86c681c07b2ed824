//! Integers beyond 64 bits.
//!
//! Invariant: a number that fits `i64` is never a [`Big`], so the two are never equal.

use super::Value;
use super::long_arithmetic::{divide, multiply, to_decimal};
use num_bigint::{BigInt, Sign};
use perigord::heap::ExternalBytes;
use perigord::{Gc, Lift, Trace, boundary};
use std::borrow::Cow;
use std::fmt;

/// The size of the largest number, about five million digits.
pub const MAX_BITS: u64 = 1 << 24;

/// Any operation on numbers up to this size takes too little time to check the limits for.
const QUICK_BITS: u64 = 1 << 14;

#[derive(Trace)]
pub struct Big {
    #[trace(skip)]
    number: BigInt,
    #[trace(skip)]
    _digits: ExternalBytes,
}

/// Shows nothing if the run is terminated meanwhile.
impl fmt::Display for Big {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.number.bits() <= QUICK_BITS {
            return self.number.fmt(formatter);
        }
        let digits = to_decimal(self.number.magnitude());
        digits.map_or(Ok(()), |digits| {
            formatter.pad_integral(self.number.sign() != Sign::Minus, "", &digits)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Lift)]
#[repr(u8)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// The value of a literal, which is all digits.
pub fn parse(digits: &str) -> Value {
    normalize(digits.parse().expect("the lexer passes only digits"))
}

fn normalize(number: BigInt) -> Value {
    match i64::try_from(&number) {
        Ok(small) => Value::Integer(small),
        Err(_) => Value::Big(Gc::new(Big {
            _digits: ExternalBytes::new(number.bits().div_ceil(8) as usize),
            number,
        })),
    }
}

fn widen(value: &Value) -> Cow<'_, BigInt> {
    match value {
        Value::Integer(small) => Cow::Owned(BigInt::from(*small)),
        Value::Big(big) => Cow::Borrowed(&big.number),
        _ => unreachable!("nodes pass only numbers"),
    }
}

/// The exact result for two numbers. `None` for a division by zero, a result that is too large, or a
/// run that is terminated meanwhile.
#[boundary(allocates)]
pub fn calculate(operation: Operation, left: Value, right: Value) -> Option<Value> {
    let (left, right) = (&*widen(&left), &*widen(&right));
    let is_quick = left.bits().max(right.bits()) <= QUICK_BITS;
    let signed = |magnitude| BigInt::from_biguint(left.sign() * right.sign(), magnitude);
    let result = match operation {
        Operation::Add => left + right,
        Operation::Subtract => left - right,
        Operation::Multiply if left.bits() + right.bits() > MAX_BITS + 1 => return None,
        Operation::Multiply if is_quick => left * right,
        Operation::Multiply => signed(multiply(left.magnitude(), right.magnitude()).ok()?),
        Operation::Divide if is_quick || right.sign() == Sign::NoSign => left.checked_div(right)?,
        Operation::Divide => signed(divide(left.magnitude(), right.magnitude()).ok()?),
    };
    (result.bits() <= MAX_BITS).then(|| normalize(result))
}

/// -1, 0 or 1 as the first of two numbers is less than, equal to or greater than the second.
#[boundary(pure)]
pub fn compare_numbers(left: Value, right: Value) -> i64 {
    widen(&left).cmp(&widen(&right)) as i64
}
