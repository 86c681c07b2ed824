//! The operators, as builtins use them. A metamethod that a builtin has called cannot yield.

use super::{arithmetic, nested, operations};
use crate::state::Event;
use crate::value::{Res, Value};
use perigord::boundary;

/// `object[key]`.
#[inline]
#[boundary]
pub fn index(object: Value, key: Value) -> Res {
    match operations::look_up(object, key) {
        Value::Nothing => nested(|| operations::index(object, key)),
        found => Ok(found),
    }
}

/// `object[key] = value`.
pub fn set_index(object: Value, key: Value, value: Value) -> Res<()> {
    nested(|| operations::set_index(object, key, value))
}

/// `#value`.
pub fn length(value: Value) -> Res {
    match value {
        Value::Table(table) if table.metamethod(Event::Length).is_nil() => {
            Ok(table.length().into())
        }
        _ => nested(|| operations::length(value)),
    }
}

/// `left == right`.
pub fn equals(left: Value, right: Value) -> Res<bool> {
    nested(|| operations::equals(left, right))
}

/// `left < right`.
#[inline]
pub fn less_than(left: Value, right: Value) -> Res<bool> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Ok(left < right),
        (Value::Float(left), Value::Float(right)) => Ok(left.get() < right.get()),
        _ => nested(|| arithmetic::less_than(left, right)),
    }
}
