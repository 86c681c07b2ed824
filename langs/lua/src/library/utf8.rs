//! The `utf8` library.

use super::buffer::Buffer;
use super::{pace, plain_results, register_attempted};
use crate::runtime::{Arguments, attempted, error};
use crate::table::Table;
use crate::text::utf8::{MAX_CODE, decode, encode, is_continuation};
use crate::value::{Function, HasResults, Res, Value};

const INVALID: &str = "invalid UTF-8 code";
const TOO_LONG: &str = "stack overflow (string slice too long)";

pub(super) fn open() -> Table {
    let library = Table::new();
    register_attempted! { library,
        "char" => char,
        "codepoint" => codepoint,
        "len" => len,
        "offset" => offset,
    }
    let iterators = [
        attempted!(|arguments| next_code(arguments, true)),
        attempted!(|arguments| next_code(arguments, false)),
    ];
    let iterators = iterators.map(|target| Function::with_values(target, &[]).into());
    library.set_field("codes", Function::closure(codes, &iterators));
    library.set_field(
        "charpattern",
        Value::string(b"[\0-\x7F\xC2-\xFD][\x80-\xBF]*"),
    );
    library
}

/// A position argument, counted from 1 at the start. One before the start gives 0.
fn position(arguments: Arguments, argument: usize, default: i64, length: usize) -> Res<usize> {
    let position = arguments.optional_integer(argument, default)?;
    Ok(if position >= 0 {
        position
    } else {
        (length as i64 + position + 1).max(0)
    } as usize)
}

fn continues_at(text: &[u8], offset: usize) -> bool {
    text.get(offset).is_some_and(|&byte| is_continuation(byte))
}

fn char(arguments: Arguments) -> Res {
    let mut output = Buffer::new();
    for position in 1..=arguments.count() {
        let code = arguments.check_integer(position)? as u64;
        arguments.ensure(code <= MAX_CODE.into(), position, "value out of range")?;
        encode(output.with_room_for_number()?, code as u32);
    }
    output.finish()
}

fn codepoint(arguments: Arguments) -> Res {
    let text = arguments.check_string(1)?;
    let first = position(arguments, 2, 1, text.len())?;
    let end = position(arguments, 3, first as i64, text.len())?;
    arguments.ensure(first >= 1, 2, "out of bounds")?;
    arguments.ensure(end <= text.len(), 3, "out of bounds")?;
    if end.saturating_sub(first) as u64 >= super::MAX_RESULTS {
        return Err(error(TOO_LONG));
    }
    let (mut offset, is_strict, mut count) = (first - 1, !arguments.get(4).is_truthy(), 0);
    while offset < end {
        let (_, length) = decode(&text[offset..], is_strict).ok_or_else(|| error(INVALID))?;
        (offset, count) = (offset + length, count + 1);
    }
    offset = first - 1;
    plain_results(count, TOO_LONG, |_| {
        let (code, length) = decode(&text[offset..], is_strict).expect("it was decoded before");
        offset += length;
        Value::Int(code.into())
    })
}

fn len(arguments: Arguments) -> Res {
    let text = arguments.check_string(1)?;
    let (first, end) = (
        position(arguments, 2, 1, text.len())?,
        position(arguments, 3, -1, text.len())?,
    );
    arguments.ensure(
        (1..=text.len() + 1).contains(&first),
        2,
        "initial position out of bounds",
    )?;
    arguments.ensure(end <= text.len(), 3, "final position out of bounds")?;
    let (mut offset, is_strict, mut count) = (first - 1, !arguments.get(4).is_truthy(), 0);
    while offset < end {
        let Some((_, length)) = decode(&text[offset..], is_strict) else {
            return Ok(Value::pair(Value::Nil, Value::Int(offset as i64 + 1)));
        };
        (offset, count) = (offset + length, count + 1);
        pace(count)?;
    }
    Ok(Value::Int(count))
}

fn offset(arguments: Arguments) -> Res {
    let (text, count) = (arguments.check_string(1)?, arguments.check_integer(2)?);
    let default = if count >= 0 { 1 } else { text.len() as i64 + 1 };
    let start = position(arguments, 3, default, text.len())?.wrapping_sub(1);
    arguments.ensure(start <= text.len(), 3, "position out of bounds")?;
    if count != 0 && continues_at(&text, start) {
        return Err(error("initial position is a continuation byte"));
    }
    let starts_character = |&offset: &usize| offset == 0 || !continues_at(&text, offset);
    let found = match count {
        0 => (0..=start).rfind(starts_character),
        1.. => nth_start(&text[start..], count as usize - 1).map(|offset| start + offset),
        _ => (0..start)
            .filter(starts_character)
            .nth_back(!count as usize),
    };
    Ok(found.map(|offset| offset as i64 + 1).into())
}

/// The offset of the character with this index in `text`, whose first byte counts as the start of one,
/// and so does its end.
fn nth_start(text: &[u8], mut index: usize) -> Option<usize> {
    const BLOCK: usize = 64;
    let mut offset = 0;
    // Counting the starts in a whole block takes no branch.
    while index > BLOCK
        && let Some(block) = text.get(offset + 1..=offset + BLOCK)
    {
        let starts: u8 = block.iter().map(|&it| u8::from(!is_continuation(it))).sum();
        (offset, index) = (offset + BLOCK, index - usize::from(starts));
    }
    match index.checked_sub(1) {
        None => Some(offset),
        Some(skipped) => (offset + 1..=text.len())
            .filter(|&it| !continues_at(text, it))
            .nth(skipped),
    }
}

fn codes(arguments: Arguments) -> Res {
    let text = arguments.check_string(1)?;
    arguments.ensure(!continues_at(&text, 0), 1, INVALID)?;
    let iterator = arguments
        .upvalue(usize::from(arguments.get(2).is_truthy()))
        .get();
    Ok(Value::many(&[iterator, text.into(), Value::Int(0)]))
}

fn next_code(arguments: Arguments, is_strict: bool) -> Res {
    let text = arguments.check_string(1)?;
    let mut offset = arguments.get(2).to_integer().unwrap_or(0) as usize;
    while continues_at(&text, offset) {
        offset += 1;
    }
    if offset >= text.len() {
        return Ok(Value::Nothing);
    }
    match decode(&text[offset..], is_strict) {
        Some((code, length)) if !continues_at(&text, offset + length) => Ok(Value::pair(
            Value::Int(offset as i64 + 1),
            Value::Int(code.into()),
        )),
        _ => Err(error(INVALID)),
    }
}
