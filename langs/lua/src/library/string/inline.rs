//! The string functions that compile into their callers. Each takes the calls that need no
//! coercion and cannot fail, and declines the rest.

use crate::nodes::Inline;
use crate::state::Lua;
use crate::value::{Res, Str, Value};
use perigord::{Node, Trace, lift};

/// The longest substring that is made without asking the heap for room.
const MAX_UNCHECKED_BYTES: usize = 4096;

/// The offset, from 0, of a range's first position, which counts from the end if it is negative.
/// It may be beyond `length`.
#[lift]
#[inline(always)]
pub(super) fn start_offset(position: i64, length: usize) -> usize {
    if position > 0 {
        (position - 1) as usize
    } else if position == 0 || position < -(length as i64) {
        0
    } else {
        (length as i64 + position) as usize
    }
}

/// The offset just after a range's last position. It is at most `length`.
#[lift]
#[inline(always)]
pub(super) fn end_offset(position: i64, length: usize) -> usize {
    if position > length as i64 {
        length
    } else if position >= 0 {
        position as usize
    } else if position < -(length as i64) {
        0
    } else {
        (length as i64 + position + 1) as usize
    }
}

/// The argument at `position` if it is an integer, or `default` if there is none.
#[lift]
#[inline(always)]
pub(in crate::library) fn integer_or(call: &[Value], position: usize, default: i64) -> Option<i64> {
    if position >= call.len() {
        return Some(default);
    }
    match call[position] {
        Value::Int(int) => Some(int),
        _ => None,
    }
}

#[derive(Default, Node, Trace)]
pub(super) struct Len;

#[lift]
impl Inline<Lua> for Len {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() == 2
            && let Value::Str(text) = call[1]
        {
            return Ok(Some(Value::Int(text.length() as i64)));
        }
        Ok(None)
    }
}

#[derive(Default, Node, Trace)]
pub(super) struct Byte;

#[lift]
impl Inline<Lua> for Byte {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() >= 2
            && let Value::Str(text) = call[1]
            && let Some(first) = integer_or(call, 2, 1)
            && let Some(last) = integer_or(call, 3, first)
            && first == last
        {
            let offset = if first < 0 {
                text.length() as i64 + first
            } else {
                first - 1
            } as usize;
            if offset < text.length() {
                return Ok(Some(Value::Int(text.byte(offset) as i64)));
            }
            return Ok(Some(Value::Nothing));
        }
        Ok(None)
    }
}

#[derive(Default, Node, Trace)]
pub(super) struct Char;

#[lift]
impl Inline<Lua> for Char {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() == 2
            && let Value::Int(code) = call[1]
            && (code as u64) < 256
        {
            return Ok(Some(Value::Str(Str::of_byte(code as u8))));
        }
        Ok(None)
    }
}

#[derive(Default, Node, Trace)]
pub(super) struct Sub;

#[lift]
impl Inline<Lua> for Sub {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() >= 3
            && let Value::Str(text) = call[1]
            && let Value::Int(first) = call[2]
            && let Some(last) = integer_or(call, 3, -1)
        {
            if first == last && ((first - 1) as usize) < text.length() {
                return Ok(Some(Value::Str(Str::of_byte(
                    text.byte((first - 1) as usize),
                ))));
            }
            let (start, end) = (
                start_offset(first, text.length()),
                end_offset(last, text.length()),
            );
            let start = if start < end { start } else { end };
            if end - start <= MAX_UNCHECKED_BYTES {
                return Ok(Some(Value::Str(text.slice(start, end))));
            }
        }
        Ok(None)
    }
}
