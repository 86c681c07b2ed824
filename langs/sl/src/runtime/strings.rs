//! Strings. Short joins copy their parts; long ones make a rope, which is copied once, when its
//! contents are first needed. So building a string piece by piece takes linear time.

use super::Value;
use super::errors::granted;
use perigord::heap::{Heap, Mutable};
use perigord::{Array, Gc, Trace, boundary, is_terminating};
use std::cell::Cell;

/// UTF-8.
pub type Text = Array<u8>;

/// The length of the longest string.
pub const MAX_BYTES: usize = 1 << 30;

/// Joins up to this length are copied at once.
const LONGEST_COPY: usize = 128;

/// Room for any `i64` in decimal.
type Digits = [u8; 20];

#[derive(Trace)]
pub struct Rope {
    length: usize,
    /// Two strings, or after flattening the whole text and `Null`.
    parts: Mutable<[Value; 2]>,
    is_flat: Cell<bool>,
}

impl Rope {
    /// If there is no room for it, the text is empty and the next poll fails.
    pub fn text(&self) -> Gc<Text> {
        if !self.is_flat.get() {
            let Some(text) = build(self.length, |bytes| self.copy_into(bytes)) else {
                return Text::from_slice((), b"");
            };
            *self.parts.borrow_mut() = [Value::String(text), Value::Null];
            self.is_flat.set(true);
        }
        to_text(self.parts.borrow()[0])
    }

    /// Fills `bytes` from the end, so that a rope built by appending needs no deep worklist.
    fn copy_into(&self, bytes: &mut [u8]) {
        let mut pending = self.parts.borrow().to_vec();
        let mut end = bytes.len();
        while let Some(part) = pending.pop() {
            match part {
                Value::Rope(rope) => pending.extend(*rope.parts.borrow()),
                Value::String(text) => {
                    bytes[end - text.len()..end].copy_from_slice(&text);
                    end -= text.len();
                }
                _ => {}
            }
        }
    }
}

/// If there is no room, the next poll fails.
fn build(length: usize, fill: impl FnOnce(&mut [u8])) -> Option<Gc<Text>> {
    granted(Text::try_build((), length, |(), bytes| fill(bytes)))
}

pub fn new_string(text: &str) -> Value {
    Value::String(Text::from_slice((), text.as_bytes()))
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

/// Any value as `+` and property keys convert it. Lifted code never reads a rope's parts, so to the
/// compiler this only allocates.
#[boundary(allocates)]
pub fn to_text(value: Value) -> Gc<Text> {
    match value {
        Value::String(text) => text,
        Value::Rope(rope) => rope.text(),
        Value::Integer(number) => Text::from_slice((), decimal(number, &mut Digits::default())),
        Value::Object(_) | Value::Type(_) => Text::from_slice((), b"[foreign object]"),
        other => Text::from_slice((), other.to_string().as_bytes()),
    }
}

/// The bytes of a string or an integer, without allocating.
#[inline(always)]
fn bytes_of<'a>(value: &'a Value, digits: &'a mut Digits) -> Option<&'a [u8]> {
    match value {
        Value::String(text) => Some(text),
        Value::Integer(number) => Some(decimal(*number, digits)),
        _ => None,
    }
}

/// Converts both values and joins them. `None` if the result would be too long, memory has run
/// out, or the run is terminated meanwhile.
#[boundary(allocates)]
pub fn join(left: Value, right: Value) -> Option<Value> {
    let [first_digits, second_digits] = &mut [Digits::default(); 2];
    if let Some(first) = bytes_of(&left, first_digits)
        && let Some(second) = bytes_of(&right, second_digits)
        && first.len() + second.len() <= LONGEST_COPY
    {
        let joined = build(first.len() + second.len(), |bytes| {
            let (front, back) = bytes.split_at_mut(first.len());
            front.copy_from_slice(first);
            back.copy_from_slice(second);
        });
        return joined.map(Value::String);
    }
    join_converted(left, right)
}

#[inline(never)]
fn join_converted(left: Value, right: Value) -> Option<Value> {
    let [(left, first), (right, second)] = [left, right].map(|part| match part {
        Value::Rope(rope) => (part, rope.length),
        _ => {
            let text = to_text(part);
            (Value::String(text), text.len())
        }
    });
    let length = first + second;
    if is_terminating() {
        // The digits of a number may be missing.
        return None;
    }
    if length <= LONGEST_COPY {
        return join(left, right);
    }
    let fits = granted(Heap::current().check_room(length)).is_some() && length <= MAX_BYTES;
    fits.then(|| {
        Value::Rope(Gc::new(Rope {
            length,
            parts: Mutable::new([left, right]),
            is_flat: Cell::new(false),
        }))
    })
}

/// Whether two strings have the same contents.
#[boundary(pure)]
pub fn same_text(first: Gc<Text>, second: Gc<Text>) -> bool {
    first.as_slice() == second.as_slice()
}
