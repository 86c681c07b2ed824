//! Integers beyond 64 bits.
//!
//! Invariant: a number that fits `i64` is never a [`Big`], so the two are never equal.

use super::Value;
use num_bigint::BigInt;
use perigord::heap::ExternalBytes;
use perigord::{Gc, Lift, Trace, boundary};
use std::borrow::Cow;

/// The size of the largest number, about five million digits. One operation cannot be interrupted,
/// and this keeps each to seconds.
pub const MAX_BITS: u64 = 1 << 24;

#[derive(Trace)]
pub struct Big {
    #[trace(skip)]
    number: BigInt,
    #[trace(skip)]
    _digits: ExternalBytes,
}

impl Big {
    pub fn number(&self) -> &BigInt {
        &self.number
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

/// The exact result for two numbers. `None` for a division by zero or a result that is too large.
#[boundary(allocates)]
pub fn calculate(operation: Operation, left: Value, right: Value) -> Option<Value> {
    let (left, right) = (&*widen(&left), &*widen(&right));
    let result = match operation {
        Operation::Add => left + right,
        Operation::Subtract => left - right,
        Operation::Multiply if left.bits() + right.bits() > MAX_BITS + 1 => return None,
        Operation::Multiply => left * right,
        Operation::Divide => left.checked_div(right)?,
    };
    (result.bits() <= MAX_BITS).then(|| normalize(result))
}

/// -1, 0 or 1 as the first of two numbers is less than, equal to or greater than the second.
#[boundary(pure)]
pub fn compare_numbers(left: Value, right: Value) -> i64 {
    widen(&left).cmp(&widen(&right)) as i64
}
