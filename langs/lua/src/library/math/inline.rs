//! The math functions that compile into their callers. Each takes the calls that need no
//! coercion from a string and cannot fail, and declines the rest.

use crate::library::library_state;
use crate::nodes::Inline;
use crate::runtime::{as_float, fits_float, float_remainder};
use crate::state::Lua;
use crate::value::{Res, Value};
use perigord::{Node, Trace, boundary, lift};
use perigord_runtime::number::exact_integer;

/// The only argument, or else `nil`.
#[lift]
#[inline(always)]
fn operand(call: &[Value]) -> Value {
    if call.len() == 2 { call[1] } else { Value::Nil }
}

/// Defines a node whose result is an `Option<Value>` computed from the call.
macro_rules! fast_paths {
    ($($name:ident($call:ident) => $result:expr,)*) => {$(
        #[derive(Default, Node, Trace)]
        pub(super) struct $name;

        #[lift]
        impl Inline<Lua> for $name {
            fn call(&self, $call: &[Value]) -> Res<Option<Value>> {
                Ok($result)
            }
        }
    )*};
}

fast_paths! {
    Floor(call) => rounded(operand(call), |number| number.floor()),
    Ceil(call) => rounded(operand(call), |number| number.ceil()),
    ToInteger(call) => rounded(operand(call), |number| number),
    Sqrt(call) => float_operand(call).map(|number| Value::float(number.sqrt())),
    Sin(call) => float_operand(call).map(|number| Value::float(sine(number))),
    Cos(call) => float_operand(call).map(|number| Value::float(cosine(number))),
    Exp(call) => float_operand(call).map(|number| Value::float(exponential(number))),
    Log(call) => float_operand(call).map(|number| Value::float(logarithm(number))),
    Abs(call) => magnitude(operand(call)),
    Fmod(call) => if call.len() == 3 { remainder(call[1], call[2]) } else { None },
    Max(call) => extreme(call, true),
    Min(call) => extreme(call, false),
    Type(call) => if call.len() == 2 { Some(kind_of(call[1])) } else { None },
}

#[lift]
#[inline(always)]
fn rounded(value: Value, round: impl Fn(f64) -> f64) -> Option<Value> {
    match value {
        Value::Int(_) => Some(value),
        Value::Float(float) => Some(Value::Int(exact_integer(round(float.get()))?)),
        _ => None,
    }
}

#[lift]
#[inline(always)]
fn float_operand(call: &[Value]) -> Option<f64> {
    as_float(operand(call))
}

#[boundary(pure)]
fn sine(angle: f64) -> f64 {
    angle.sin()
}

#[boundary(pure)]
fn cosine(angle: f64) -> f64 {
    angle.cos()
}

#[boundary(pure)]
fn exponential(number: f64) -> f64 {
    number.exp()
}

#[boundary(pure)]
fn logarithm(number: f64) -> f64 {
    number.ln()
}

#[lift]
#[inline(always)]
fn magnitude(value: Value) -> Option<Value> {
    match value {
        Value::Int(int) => Some(Value::Int(int.wrapping_abs())),
        Value::Float(float) => Some(Value::float(float.get().abs())),
        _ => None,
    }
}

#[lift]
#[inline(always)]
fn remainder(dividend: Value, divisor: Value) -> Option<Value> {
    if let (Value::Int(dividend), Value::Int(divisor)) = (dividend, divisor) {
        return if divisor > 0 {
            Some(Value::Int(dividend % divisor))
        } else {
            None
        };
    }
    Some(Value::float(float_remainder(
        as_float(dividend)?,
        as_float(divisor)?,
    )))
}

/// Whether `left < right`, for numbers that floats can compare exactly.
#[lift]
#[inline(always)]
fn is_less(left: Value, right: Value) -> Option<bool> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left < right),
        (Value::Float(left), Value::Float(right)) => Some(left.get() < right.get()),
        (Value::Int(left), Value::Float(right)) if fits_float(left) => {
            Some((left as f64) < right.get())
        }
        (Value::Float(left), Value::Int(right)) if fits_float(right) => {
            Some(left.get() < right as f64)
        }
        _ => None,
    }
}

#[lift]
#[inline(always)]
fn better(best: Value, other: Value, wants_greatest: bool) -> Option<Value> {
    let is_beaten = if wants_greatest {
        is_less(best, other)?
    } else {
        is_less(other, best)?
    };
    Some(if is_beaten { other } else { best })
}

#[lift]
#[inline(always)]
fn extreme(call: &[Value], wants_greatest: bool) -> Option<Value> {
    match call.len() {
        3 => better(call[1], call[2], wants_greatest),
        4 => better(
            better(call[1], call[2], wants_greatest)?,
            call[3],
            wants_greatest,
        ),
        _ => None,
    }
}

/// What `math.type` says of `value`.
#[lift]
#[inline]
pub(super) fn kind_of(value: Value) -> Value {
    match value {
        Value::Int(_) => library_state().integer_name.get(),
        Value::Float(_) => library_state().float_name.get(),
        _ => Value::Nil,
    }
}
