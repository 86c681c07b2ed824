//! Arithmetic and ordering. The lifted functions are the one definition, for nodes and for the
//! general case alike. A unary operator takes its operand twice.

use super::error::{operand_note, type_error};
use super::{call_yieldable, metamethod, operation_error, type_name_of};
use crate::state::Event;
use crate::value::{HasResults, Res, Value};
use perigord::{Unwind, boundary, lift};

/// 2^53. Every whole number below it is a float.
const EXACT_END: f64 = 9_007_199_254_740_992.0;

/// Whether an operator works on integers alone.
#[lift]
#[inline(always)]
pub fn is_bitwise(operator: Event) -> bool {
    operator as u8 >= Event::BitAnd as u8
}

/// An operator on two integers. `None` for a division by zero.
#[lift]
#[inline(always)]
pub fn on_integers(operator: Event, left: i64, right: i64) -> Option<Value> {
    Some(Value::Int(match operator {
        Event::Add => left + right,
        Event::Subtract => left - right,
        Event::Multiply => left * right,
        Event::Negate => 0 - left,
        Event::Modulo | Event::FloorDivide if right == 0 => return None,
        Event::Modulo => modulo(left, right),
        Event::FloorDivide => floor_divide(left, right),
        Event::BitAnd => left & right,
        Event::BitOr => left | right,
        Event::BitXor => left ^ right,
        Event::BitNot => !left,
        Event::ShiftLeft => shift_left(left, right),
        Event::ShiftRight => shift_left(left, 0 - right),
        _ => return on_floats(operator, left as f64, right as f64),
    }))
}

/// An operator on two floats. `None` for a bitwise one.
#[lift]
#[inline(always)]
pub fn on_floats(operator: Event, left: f64, right: f64) -> Option<Value> {
    Some(Value::float(match operator {
        Event::Add => left + right,
        Event::Subtract => left - right,
        Event::Multiply => left * right,
        Event::Divide => left / right,
        Event::Negate => -left,
        Event::FloorDivide => (left / right).floor(),
        Event::Modulo => float_modulo(left, right),
        Event::Power if right == 2.0 => left * left,
        Event::Power => power(left, right),
        _ => return None,
    }))
}

#[lift]
#[inline(always)]
fn is_power_of_two(positive: i64) -> bool {
    positive & (positive - 1) == 0
}

#[lift]
#[inline(always)]
fn modulo(left: i64, right: i64) -> i64 {
    if right > 0 {
        if perigord::is_constant(right) && is_power_of_two(right) {
            return left & (right - 1);
        }
        let rest = left % right;
        return rest + (right & (rest >> 63));
    }
    let rest = if right == -1 { 0 } else { left % right };
    if rest > 0 { rest + right } else { rest }
}

#[lift]
#[inline(always)]
fn floor_divide(left: i64, right: i64) -> i64 {
    if right > 0 {
        // For a negative dividend, floor(a / b) is !(!a / b).
        let sign = left >> 63;
        return ((left ^ sign) as u64 / right as u64) as i64 ^ sign;
    }
    if right == -1 {
        return 0 - left;
    }
    let quotient = left / right;
    if left % right > 0 {
        quotient - 1
    } else {
        quotient
    }
}

#[lift]
#[inline(always)]
fn shift_left(bits: i64, count: i64) -> i64 {
    if (count as u64) < 64 {
        bits << count
    } else if ((0 - count) as u64) < 64 {
        (bits as u64 >> (0 - count)) as i64
    } else {
        0
    }
}

/// C's `fmod`, which itself takes a step for each bit of the quotient.
#[boundary(pure)]
pub fn float_remainder(dividend: f64, divisor: f64) -> f64 {
    let (whole, part) = (dividend.abs(), divisor.abs());
    let quotient = whole / part;
    if quotient < EXACT_END && part.is_finite() {
        // Rounding makes the quotient one too large at most, and either remainder is exact.
        let rest = (-(quotient as i64 as f64)).mul_add(part, whole);
        return (if rest < 0.0 { rest + part } else { rest }).copysign(dividend);
    }
    dividend % divisor
}

/// Most divisors are positive whole numbers. A multiple of one is exact while it is small enough,
/// and then only the subtraction rounds, as the definition does.
#[lift]
#[inline]
fn float_modulo(left: f64, right: f64) -> f64 {
    let multiple = (left / right).floor() * right;
    if right > 0.0 && right.floor() == right && multiple.abs() < EXACT_END {
        // It is negative if the quotient was rounded up to a whole number.
        let rest = left - multiple;
        if rest > 0.0 {
            return rest;
        } else if rest == 0.0 {
            return rest.copysign(left);
        }
    }
    modulo_by_remainder(left, right)
}

#[boundary(pure)]
fn modulo_by_remainder(left: f64, right: f64) -> f64 {
    let rest = float_remainder(left, right);
    let has_wrong_sign = if rest > 0.0 {
        right < 0.0
    } else {
        rest < 0.0 && right > 0.0
    };
    if has_wrong_sign { rest + right } else { rest }
}

#[boundary(pure)]
fn power(base: f64, exponent: f64) -> f64 {
    base.powf(exponent)
}

/// An operator on two numbers. `None` for other operands, and for an error.
#[boundary(pure)]
pub fn on_numbers(operator: Event, left: Value, right: Value) -> Option<Value> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => on_integers(operator, left, right),
        _ if !left.is_number() || !right.is_number() => None,
        _ if is_bitwise(operator) => on_integers(operator, left.to_integer()?, right.to_integer()?),
        _ => on_floats(operator, left.to_float()?, right.to_float()?),
    }
}

/// The metamethod of either operand.
#[lift]
#[inline]
pub fn binary_metamethod(event: Event, left: Value, right: Value) -> Value {
    let handler = metamethod(left, event);
    if handler.is_nil() {
        metamethod(right, event)
    } else {
        handler
    }
}

/// An operator on any values.
#[boundary]
pub fn apply_arithmetic(operator: Event, left: Value, right: Value) -> Res {
    if let Some(result) = on_numbers(operator, left, right) {
        return Ok(result);
    }
    let are_numbers = left.is_number() && right.is_number();
    match (operator, binary_metamethod(operator, left, right)) {
        (Event::Modulo, _) if are_numbers => Err(operation_error("attempt to perform 'n%0'")),
        (Event::FloorDivide, _) if are_numbers => Err(operation_error("attempt to divide by zero")),
        (_, Value::Nil) => Err(arithmetic_error(operator, [left, right])),
        (_, handler) => Ok(call_yieldable(&[handler, left, right])?.first()),
    }
}

#[cold]
fn arithmetic_error(operator: Event, operands: [Value; 2]) -> Unwind {
    let Some(culprit) = operands.iter().position(|operand| !operand.is_number()) else {
        let note = operand_note(operands.iter().position(|it| it.to_integer().is_none()));
        return operation_error(format!("number{note} has no integer representation"));
    };
    let action = match is_bitwise(operator) {
        true => "perform bitwise operation on",
        false => "perform arithmetic on",
    };
    type_error(operands[culprit], action, Some(culprit))
}

/// Whether an integer converts to a float without loss.
#[lift]
#[inline(always)]
pub fn fits_float(int: i64) -> bool {
    ((int + (1 << 53)) as u64) <= 1 << 54
}

/// `<` or `<=` on two numbers or two strings.
#[boundary(pure)]
pub fn order_primitives(operator: Event, left: Value, right: Value) -> Option<bool> {
    // Every integer and every whole float in the range of integers is exact as an `i128`.
    let mixed = |int: i64, float: f64| {
        let by_floor = i128::from(int).cmp(&(float.floor() as i128));
        float
            .floor()
            .partial_cmp(&float)
            .map(|by_fraction| by_floor.then(by_fraction))
    };
    let ordering = match (left, right) {
        (Value::Int(left), Value::Int(right)) => left.partial_cmp(&right),
        (Value::Float(left), Value::Float(right)) => left.get().partial_cmp(&right.get()),
        (Value::Int(int), Value::Float(float)) => mixed(int, float.get()),
        (Value::Float(float), Value::Int(int)) => mixed(int, float.get()).map(|it| it.reverse()),
        (Value::Str(left), Value::Str(right)) => left[..].partial_cmp(&right[..]),
        _ => return None,
    };
    Some(ordering.is_some_and(|it| it.is_lt() || it.is_eq() && operator == Event::LessEqual))
}

/// `<` or `<=` on any values.
#[boundary]
pub fn order(operator: Event, left: Value, right: Value) -> Res<bool> {
    if let Some(result) = order_primitives(operator, left, right) {
        return Ok(result);
    }
    let handler = binary_metamethod(operator, left, right);
    if !handler.is_nil() {
        return Ok(call_yieldable(&[handler, left, right])?.first().is_truthy());
    }
    // Stock builds keep the rule of Lua 5.3 that `a <= b` is otherwise `not (b < a)`.
    let less = binary_metamethod(Event::Less, right, left);
    if operator == Event::LessEqual && !less.is_nil() {
        return Ok(!call_yieldable(&[less, right, left])?.first().is_truthy());
    }
    Err(operation_error(
        match (type_name_of(left), type_name_of(right)) {
            (left, right) if left == right => format!("attempt to compare two {left} values"),
            (left, right) => format!("attempt to compare {left} with {right}"),
        },
    ))
}

/// A number as a float. It does not take a string.
#[lift]
#[inline(always)]
pub fn as_float(value: Value) -> Option<f64> {
    match value {
        Value::Float(float) => Some(float.get()),
        Value::Int(int) => Some(int as f64),
        _ => None,
    }
}

/// `left < right`.
#[inline]
pub fn less_than(left: Value, right: Value) -> Res<bool> {
    order(Event::Less, left, right)
}

#[cfg(test)]
mod tests {
    use super::{float_modulo, float_remainder};

    #[test]
    fn the_quick_remainders_are_exact() {
        let edges = [
            0.0,
            5e-324,
            0.1,
            1.0,
            3.0,
            139_968.0,
            68_719_476_736.0,
            4_503_599_627_370_497.0,
            9e15,
            1e16,
            f64::MAX,
            f64::INFINITY,
        ];
        let arbitrary = (1..120_u64).map(|seed| {
            let fraction = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 12;
            f64::from_bits((1000 + seed % 70) << 52 | fraction)
        });
        let numbers: Vec<f64> = (edges.into_iter().chain(arbitrary))
            .flat_map(|it| [it, -it, it.next_down(), it * 7.0, (it * 7.0).next_down()])
            .collect();
        for &dividend in &numbers {
            for &divisor in &numbers {
                let rest = dividend % divisor;
                let has_wrong_sign = rest != 0.0 && (rest < 0.0) != (divisor < 0.0);
                let floored = if has_wrong_sign { rest + divisor } else { rest };
                for (actual, expected) in [
                    (float_remainder(dividend, divisor), rest),
                    (float_modulo(dividend, divisor), floored),
                ] {
                    let agree = actual.to_bits() == expected.to_bits()
                        || expected.is_nan() && actual.is_nan();
                    assert!(agree, "{dividend:e} % {divisor:e}");
                }
            }
        }
    }
}
