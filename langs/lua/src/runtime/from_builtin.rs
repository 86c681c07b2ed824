//! The operators, as builtins use them. A metamethod that a builtin has called cannot yield.

use super::{arithmetic, nested, operations};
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
    nested(|| operations::length(value))
}

/// `left == right`.
pub fn equals(left: Value, right: Value) -> Res<bool> {
    nested(|| operations::equals(left, right))
}

/// `left < right`.
pub fn less_than(left: Value, right: Value) -> Res<bool> {
    nested(|| arithmetic::less_than(left, right))
}
