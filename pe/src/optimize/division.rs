//! Division by a constant, as multiplication by its scaled reciprocal.
//!
//! With `l = ceil(log2 d)` and `m = floor(2^(n + l) / d) + 1`, the quotient of any `x` below `2^n`
//! is `x * m >> (n + l)`: `m` exceeds the exact ratio by too little to carry into the result.

use crate::builder::Builder;
use crate::graph::*;
use crate::stamp::Stamp;
use perigord::lifted::Binary::{self, *};
use perigord::lifted::Kind;

pub(super) fn is_division(op: Binary) -> bool {
    matches!(op, Div | Rem | UDiv | URem)
}

/// Whether `graph` divides by a constant.
pub(super) fn occurs_in(graph: &Graph) -> bool {
    graph.insts.values().any(|inst| matches!(inst.op, Op::Binary(op) if is_division(op) && graph.constant(inst.args[1]).is_some()))
}

/// The result of `op`, if it is a division that can be done without dividing.
pub(super) fn expand(
    builder: &mut Builder,
    op: Binary,
    dividend: Value,
    divisor: Value,
) -> Option<Value> {
    let constant = builder.as_constant(divisor).filter(|_| is_division(op))? as i64;
    let is_signed = matches!(op, Div | Rem);
    let magnitude = constant
        .checked_abs()
        .filter(|&magnitude| magnitude > 1 && (is_signed || constant > 0))?
        as u64;
    let known = builder.stamp(dividend);
    let is_small = known.min >= 0 && (known.max as u64) < magnitude;
    if is_small || (magnitude.is_power_of_two() && constant > 0 && (known.min >= 0 || !is_signed)) {
        return None;
    }
    let quotient = match known.min {
        0.. => natural_quotient(builder, dividend, known.max as u64, magnitude),
        _ if is_signed => signed_quotient(builder, dividend, magnitude),
        _ => unsigned_quotient(builder, dividend, magnitude),
    };
    let result = if matches!(op, Rem | URem) {
        let product = match magnitude.is_power_of_two() {
            true => builder.binary_with(Shl, quotient, magnitude.ilog2().into()),
            false => builder.binary_with(Mul, quotient, magnitude),
        };
        builder.binary(Sub, dividend, product)
    } else if constant < 0 {
        let zero = builder.constant(0, Kind::Int);
        builder.binary(Sub, zero, quotient)
    } else {
        quotient
    };
    builder.refine(result, Stamp::binary(op, known, builder.stamp(divisor)));
    Some(result)
}

fn ceil_log2(divisor: u64) -> u64 {
    u64::from((divisor - 1).ilog2()) + 1
}

/// `floor(2^scale / divisor) + 1`
fn reciprocal(scale: u64, divisor: u64) -> u128 {
    (1 << scale) / u128::from(divisor) + 1
}

/// How to divide any signed word by a constant: take the high word of its signed product with
/// `multiplier`, add the word itself if `adds_dividend`, shift right by `shift` with the sign, and
/// add one if the word is negative.
#[allow(missing_docs)]
pub struct SignedReciprocal {
    pub multiplier: u64,
    pub adds_dividend: bool,
    pub shift: u64,
}

impl SignedReciprocal {
    /// For a `divisor` from 2 to `i64::MAX`.
    pub fn of(divisor: u64) -> SignedReciprocal {
        let log = ceil_log2(divisor);
        let short = reciprocal(62 + log, divisor);
        let excess = short * u128::from(divisor) - (1 << (62 + log));
        let is_exact = excess <= 1 << (log - 1);
        // Read as signed, the longer multiplier is too small by 2^64.
        let scale = if is_exact { 62 + log } else { 63 + log };
        SignedReciprocal {
            multiplier: reciprocal(scale, divisor) as u64,
            adds_dividend: !is_exact,
            shift: scale - 64,
        }
    }
}

/// For a dividend from zero to `max`.
fn natural_quotient(builder: &mut Builder, dividend: Value, max: u64, divisor: u64) -> Value {
    let (log, bits) = (
        ceil_log2(divisor),
        u64::from(u64::BITS - max.leading_zeros()),
    );
    if divisor.is_power_of_two() {
        return builder.binary_with(Shr, dividend, log);
    }
    if bits < 32 {
        let product = builder.binary_with(Mul, dividend, reciprocal(bits + log, divisor) as u64);
        return builder.binary_with(Shr, product, bits + log);
    }
    let high = builder.binary_with(UMulHigh, dividend, reciprocal(63 + log, divisor) as u64);
    builder.binary_with(Shr, high, log - 1)
}

/// The multiplier has 65 bits, so its top bit is added by hand, halved so as not to overflow.
fn unsigned_quotient(builder: &mut Builder, dividend: Value, divisor: u64) -> Value {
    let log = ceil_log2(divisor);
    let high = builder.binary_with(UMulHigh, dividend, reciprocal(64 + log, divisor) as u64);
    let rest = builder.binary(Sub, dividend, high);
    let half = builder.binary_with(Shr, rest, 1);
    let sum = builder.binary(Add, half, high);
    builder.binary_with(Shr, sum, log - 1)
}

/// Shifting rounds down, so a negative dividend needs a correction to round towards zero.
fn signed_quotient(builder: &mut Builder, dividend: Value, divisor: u64) -> Value {
    let log = ceil_log2(divisor);
    if divisor.is_power_of_two() {
        let sign = if log == 1 {
            dividend
        } else {
            builder.binary_with(Sar, dividend, 63)
        };
        let bias = builder.binary_with(Shr, sign, 64 - log);
        let biased = builder.binary(Add, dividend, bias);
        return builder.binary_with(Sar, biased, log);
    }
    let reciprocal = SignedReciprocal::of(divisor);
    let mut high = builder.binary_with(MulHigh, dividend, reciprocal.multiplier);
    if reciprocal.adds_dividend {
        high = builder.binary(Add, high, dividend);
    }
    let floor = builder.binary_with(Sar, high, reciprocal.shift);
    let is_negative = builder.binary_with(Shr, dividend, 63);
    builder.binary(Add, floor, is_negative)
}
