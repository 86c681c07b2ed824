//! Turning values into strings, and joining them. Strings are the runtime's ropes, and hold UTF-8.

use super::Value;
use super::errors::granted;
use crate::Sl;
use perigord::heap::OutOfMemory;
use perigord::{boundary, is_terminating, language};
use perigord_runtime::string::{MAX_SHORT_LENGTH, Rope, Str};

/// The length of the longest string.
pub const MAX_BYTES: usize = 1 << 30;

/// Room for any `i64` in decimal.
type Digits = [u8; 20];

pub fn new_string(text: &str) -> Value {
    Value::String(language::<Sl>().strings.get(text).into())
}

fn decimal(number: i64, digits: &mut Digits) -> &[u8] {
    let (mut rest, mut start) = (number.unsigned_abs(), digits.len());
    loop {
        start -= 1;
        digits[start] = b'0' + (rest % 10) as u8;
        rest /= 10;
        if rest == 0 {
            break;
        }
    }
    if number < 0 {
        start -= 1;
        digits[start] = b'-';
    }
    &digits[start..]
}

/// Any value as `+` and property keys convert it.
#[boundary(allocates)]
pub fn to_text(value: Value) -> Str {
    let strings = &language::<Sl>().strings;
    match value {
        Value::String(rope) => strings.to_str(rope),
        Value::Integer(number) => strings.get(decimal(number, &mut Digits::default())),
        Value::Object(_) | Value::Type(_) => strings.get("[foreign object]"),
        other => strings.get(other.to_string()),
    }
}

/// Converts both values and joins them. `None` if the result would be too long, memory has run
/// out, or the run is terminated meanwhile.
#[boundary(allocates)]
pub fn join(left: Value, right: Value) -> Option<Value> {
    let joined = match (left, right) {
        (Value::String(first), Value::String(second))
            if first.length() + second.length() <= MAX_SHORT_LENGTH =>
        {
            granted(Rope::concatenate(&first.flat(), &second.flat()))
        }
        // The digits need no string of their own.
        (Value::String(text), Value::Integer(number)) if text.length() <= MAX_SHORT_LENGTH => {
            granted(Rope::concatenate(
                &text.flat(),
                decimal(number, &mut Digits::default()),
            ))
        }
        _ => {
            let [left, right] = [left, right].map(|part| match part {
                Value::String(rope) => rope,
                _ => Rope::new(to_text(part)),
            });
            // After a termination, the digits of a big number may be missing.
            if is_terminating() || left.length() + right.length() > MAX_BYTES {
                return None;
            }
            granted(
                language::<Sl>()
                    .strings
                    .try_join(left, right)
                    .ok_or(OutOfMemory),
            )
        }
    };
    joined.map(Value::String)
}
