//! Transfer functions: the stamp of a result from the stamps of the operands.
//!
//! Invariant: the result contains whatever `evaluate` gives for any operands within their stamps.

use super::{Orderings, Stamp, members};
use perigord::lifted::{Binary, Kind, Unary};

const ANY: Stamp = Stamp::any(Kind::Int);

impl Stamp {
    /// The result of `op`.
    pub fn unary(op: Unary, operand: Stamp) -> Stamp {
        let kind = match op {
            Unary::Extend(_) | Unary::FloatToInt | Unary::FloatToBits => Kind::Int,
            _ => Kind::Float,
        };
        match (op, operand.as_constant()) {
            (_, Some(bits)) => Stamp::constant(op.evaluate(bits), kind),
            (Unary::Extend(width), _) => {
                let full = Stamp::of_width(width);
                let fits = full.min <= operand.min && operand.max <= full.max;
                if fits { operand.as_integer() } else { full }
            }
            _ => Stamp::any(kind),
        }
    }

    /// The result of `op`, if it does not fault.
    pub fn binary(op: Binary, left: Stamp, right: Stamp) -> Stamp {
        use Binary::*;
        let kind = if matches!(op, FAdd | FSub | FMul | FDiv) {
            Kind::Float
        } else {
            Kind::Int
        };
        if let (Some(left), Some(right)) = (left.as_constant(), right.as_constant()) {
            return op
                .evaluate(left, right)
                .map_or(ANY, |bits| Stamp::constant(bits, kind));
        }
        match op {
            FAdd | FSub | FMul | FDiv => Stamp::any(kind),
            FEq | FNe | FLt | FLe => Stamp::BOOL,
            Eq | Ne | Lt | Le | ULt | ULe => truth(
                Orderings::of(op).and_then(|test| Orderings::between(left, right).decide(test)),
            ),
            AddOverflows => overflows(exact_bounds(Add, left, right)),
            SubOverflows => overflows(exact_bounds(Sub, left, right)),
            MulOverflows => overflows(exact_bounds(Mul, left, right)),
            _ => enumerated(op, left, right)
                .or_else(|| arithmetic(op, left, right))
                .unwrap_or(ANY),
        }
    }

    /// The result of an `Add`, `Sub` or `Mul` that is known not to overflow.
    pub fn without_overflow(op: Binary, left: Stamp, right: Stamp) -> Stamp {
        let (min, max) = exact_bounds(op, left, right);
        let saturate = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        Stamp::range(saturate(min), saturate(max))
    }

    /// The integers with these bits clear and those set.
    pub fn of_bits(zeros: u64, ones: u64) -> Option<Stamp> {
        Stamp { zeros, ones, ..ANY }.normalize()
    }

    fn as_integer(self) -> Stamp {
        Stamp {
            kind: Kind::Int,
            header: 0,
            ..self
        }
    }

    fn greatest_magnitude(self) -> u64 {
        self.min.unsigned_abs().max(self.max.unsigned_abs())
    }
}

fn truth(outcome: Option<bool>) -> Stamp {
    outcome.map_or(Stamp::BOOL, |outcome| {
        Stamp::constant(outcome.into(), Kind::Int)
    })
}

/// The least and greatest result of `Add`, `Sub` or `Mul` on unbounded integers.
fn exact_bounds(op: Binary, left: Stamp, right: Stamp) -> (i128, i128) {
    let [a, b, c, d] = [left.min, left.max, right.min, right.max].map(i128::from);
    match op {
        Binary::Add => (a + c, b + d),
        Binary::Sub => (a - d, b - c),
        _ => (
            (a * c).min(a * d).min(b * c).min(b * d),
            (a * c).max(a * d).max(b * c).max(b * d),
        ),
    }
}

fn fitting((min, max): (i128, i128)) -> Option<(i64, i64)> {
    Some((min.try_into().ok()?, max.try_into().ok()?))
}

fn overflows(bounds: (i128, i128)) -> Stamp {
    truth(fitting(bounds).map(|_| false))
}

/// Evaluates an operation between a small set and a constant for each member.
fn enumerated(op: Binary, left: Stamp, right: Stamp) -> Option<Stamp> {
    let result = |member| match right.as_constant() {
        Some(constant) => op.evaluate(member, constant),
        None => op.evaluate(left.min as u64, member),
    };
    let set = match (left.as_constant(), right.as_constant()) {
        (None, Some(_)) => left.set,
        (Some(_), None) => right.set,
        _ => return None,
    };
    if set.count_ones() > 16 {
        return None;
    }
    members(set)
        .filter_map(result)
        .map(|bits| Stamp::constant(bits, Kind::Int))
        .reduce(Stamp::meet)
}

fn arithmetic(op: Binary, left: Stamp, right: Stamp) -> Option<Stamp> {
    let unsigned = left.min >= 0 && right.min >= 0;
    let mut result = ANY;
    match op {
        Binary::Add | Binary::Sub | Binary::Mul => {
            (result.min, result.max) = fitting(exact_bounds(op, left, right))?;
        }
        Binary::MulHigh => {
            let (min, max) = exact_bounds(Binary::Mul, left, right);
            (result.min, result.max) = fitting((min >> 64, max >> 64))?;
        }
        Binary::UMulHigh if left.min >= 0 => (result.min, result.max) = (0, left.max),
        Binary::Div => (result.min, result.max) = quotient(left, right)?,
        Binary::UDiv if unsigned => (result.min, result.max) = quotient(left, right)?,
        Binary::UDiv if left.min >= 0 => (result.min, result.max) = (0, left.max),
        Binary::UDiv if right.min >= 2 => {
            (result.min, result.max) = (0, (u64::MAX / right.min as u64) as i64);
        }
        Binary::Rem => {
            let limit = right.greatest_magnitude().checked_sub(1)? as i64;
            (result.min, result.max) = (left.min.clamp(-limit, 0), left.max.clamp(0, limit));
        }
        Binary::URem if right.min >= 0 => (result.min, result.max) = (0, right.max - 1),
        Binary::URem if left.min >= 0 => (result.min, result.max) = (0, left.max),
        Binary::And | Binary::Or | Binary::Xor => result = bitwise(op, left, right),
        Binary::Shl | Binary::Shr | Binary::Sar => result = shifted(op, left, right)?,
        _ => return None,
    }
    result.normalize()
}

fn quotient(left: Stamp, right: Stamp) -> Option<(i64, i64)> {
    if right.min < 0 {
        let limit = i64::try_from(left.greatest_magnitude()).ok()?;
        return Some((-limit, limit));
    }
    let (least, greatest) = (right.min.max(1), right.max.max(1));
    Some((
        (left.min / least).min(left.min / greatest),
        (left.max / least).max(left.max / greatest),
    ))
}

fn bitwise(op: Binary, left: Stamp, right: Stamp) -> Stamp {
    // Operands that are sign-extended from some width give a result that is too.
    let magnitude = [left.min, left.max, right.min, right.max]
        .into_iter()
        .fold(0, |all, bound| all | (bound ^ (bound >> 63)));
    let max = u64::MAX.checked_shr(magnitude.leading_zeros()).unwrap_or(0) as i64;
    let mut result = Stamp {
        min: !max,
        max,
        ..ANY
    };
    match op {
        Binary::And => {
            (result.zeros, result.ones) = (left.zeros | right.zeros, left.ones & right.ones);
            for operand in [left, right].into_iter().filter(|operand| operand.min >= 0) {
                result.max = result.max.min(operand.max);
            }
        }
        Binary::Or => {
            (result.zeros, result.ones) = (left.zeros & right.zeros, left.ones | right.ones);
            result.non_null = left.non_null || right.non_null;
        }
        _ => {
            result.zeros = (left.zeros & right.zeros) | (left.ones & right.ones);
            result.ones = (left.zeros & right.ones) | (left.ones & right.zeros);
        }
    }
    result
}

fn shifted(op: Binary, value: Stamp, count: Stamp) -> Option<Stamp> {
    let Some(count) = count.as_constant().map(|count| count % 64) else {
        let shrinks = op == Binary::Sar || (op == Binary::Shr && value.min >= 0);
        return shrinks.then(|| Stamp {
            min: value.min.min(0),
            max: value.max.max(0),
            ..ANY
        });
    };
    let mut result = ANY;
    if op == Binary::Shl {
        (result.zeros, result.ones) = (!(!value.zeros << count), value.ones << count);
        let bounds = (
            i128::from(value.min) << count,
            i128::from(value.max) << count,
        );
        (result.min, result.max) = fitting(bounds).unwrap_or((ANY.min, ANY.max));
    } else if op == Binary::Sar || value.min >= 0 {
        result.zeros = (value.zeros as i64 >> count) as u64;
        result.ones = (value.ones as i64 >> count) as u64;
        (result.min, result.max) = (value.min >> count, value.max >> count);
    } else {
        (result.zeros, result.ones) = (!(!value.zeros >> count), value.ones >> count);
    }
    Some(result)
}
