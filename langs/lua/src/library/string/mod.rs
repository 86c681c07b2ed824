//! The `string` library, and the metatable of strings.

mod format;
mod inline;
mod pack;
mod search;
mod substitute;

pub(super) use inline::integer_or;
pub(super) use search::PatternCache;

use super::{plain_results, register_attempted, table_of};
use crate::nodes::inline;
use crate::runtime::{Arguments, apply_arithmetic, call, error, metamethod, set_metatable_of};
use crate::state::{Event, poll};
use crate::table::Table;
use crate::value::{BYTES_PER_POLL, Function, HasResults, Res, Str, Value, copy_polling};
use inline::{end_offset, start_offset};

/// The longest result of `string.rep`, as in stock Lua.
const MAX_REPETITION_BYTES: u128 = i32::MAX as u128;

pub(super) fn open() -> Table {
    let library = table_of(&[("dump", dump)]);
    register_attempted! { library,
        "find" => search::find,
        "format" => format::format,
        "gmatch" => search::gmatch,
        "gsub" => substitute::gsub,
        "lower" => |arguments| transformed(arguments, <[u8]>::make_ascii_lowercase, false),
        "match" => search::match_,
        "pack" => pack::pack,
        "packsize" => pack::packsize,
        "rep" => rep,
        "reverse" => |arguments| transformed(arguments, <[u8]>::reverse, true),
        "unpack" => pack::unpack,
        "upper" => |arguments| transformed(arguments, <[u8]>::make_ascii_uppercase, false),
    }
    library.set_field("byte", Function::with_inline(byte, inline!(inline::Byte)));
    library.set_field("char", Function::with_inline(char, inline!(inline::Char)));
    library.set_field("len", Function::with_inline(len, inline!(inline::Len)));
    library.set_field("sub", Function::with_inline(sub, inline!(inline::Sub)));
    let metatable = table_of(&[
        ("__add", |arguments| coerce(arguments, Event::Add)),
        ("__sub", |arguments| coerce(arguments, Event::Subtract)),
        ("__mul", |arguments| coerce(arguments, Event::Multiply)),
        ("__mod", |arguments| coerce(arguments, Event::Modulo)),
        ("__pow", |arguments| coerce(arguments, Event::Power)),
        ("__div", |arguments| coerce(arguments, Event::Divide)),
        ("__idiv", |arguments| coerce(arguments, Event::FloorDivide)),
        ("__unm", |arguments| coerce(arguments, Event::Negate)),
    ]);
    metatable.set_field("__index", library);
    set_metatable_of(Value::string(""), Some(metatable));
    library
}

/// Arithmetic on strings that spell numbers. Failing that, the right operand has its turn.
fn coerce(arguments: Arguments, event: Event) -> Res {
    let (left, right) = (arguments.get(1), arguments.get(2));
    if let (Some(left), Some(right)) = (left.to_number(), right.to_number()) {
        return apply_arithmetic(event, left.into(), right.into());
    }
    match metamethod(right, event) {
        handler if !handler.is_nil() && !matches!(right, Value::Str(_)) => {
            Ok(call(handler, &[left, right])?.first())
        }
        _ => {
            let (operation, left, right) =
                (event.short_name(), left.type_name(), right.type_name());
            Err(error(format!(
                "attempt to {operation} a '{left}' with a '{right}'"
            )))
        }
    }
}

/// The bytes of `text` in `range`, which may be all of them.
#[inline]
fn substring(text: Str, range: std::ops::Range<usize>) -> Res {
    if range.len() == text.len() {
        return Ok(text.into());
    }
    let part = &text[range];
    let copy = match part.len() {
        ..=BYTES_PER_POLL => Str::try_new(part),
        length => Str::try_build(length, |bytes| copy_polling(bytes, part)),
    };
    copy.map(Value::Str)
}

fn len(arguments: Arguments) -> Res {
    Ok(Value::Int(arguments.check_string(1)?.len() as i64))
}

fn sub(arguments: Arguments) -> Res {
    let text = arguments.check_string(1)?;
    let start = start_offset(arguments.check_integer(2)?, text.len());
    let end = end_offset(arguments.optional_integer(3, -1)?, text.len());
    substring(text, start.min(end)..end)
}

fn byte(arguments: Arguments) -> Res {
    let text = arguments.check_string(1)?;
    let first = arguments.optional_integer(2, 1)?;
    let end = end_offset(arguments.optional_integer(3, first)?, text.len());
    let bytes = &text[start_offset(first, text.len()).min(end)..end];
    plain_results(
        bytes.len() as u64,
        "stack overflow (string slice too long)",
        |index| Value::Int(bytes[index].into()),
    )
}

fn char(arguments: Arguments) -> Res {
    let mut buffer = super::buffer::Buffer::new();
    let bytes = buffer.with_room(arguments.count())?;
    for (argument, position) in arguments.from(1).iter().zip(1..) {
        let byte = u8::try_from(match *argument {
            Value::Int(code) => code,
            _ => arguments.check_integer(position)?,
        });
        bytes.push(byte.map_err(|_| arguments.error(position, "value out of range"))?);
    }
    buffer.finish()
}

/// `transform` works on one piece at a time, and `is_reversed` puts the pieces in reverse order.
fn transformed(arguments: Arguments, transform: impl Fn(&mut [u8]), is_reversed: bool) -> Res {
    let text = arguments.check_string(1)?;
    let result = Str::try_build(text.len(), |bytes| {
        for (index, piece) in bytes.chunks_mut(BYTES_PER_POLL).enumerate() {
            let start = match is_reversed {
                false => index * BYTES_PER_POLL,
                true => text.len() - index * BYTES_PER_POLL - piece.len(),
            };
            piece.copy_from_slice(&text[start..][..piece.len()]);
            transform(piece);
            if piece.len() == BYTES_PER_POLL {
                poll()?;
            }
        }
        Ok(())
    });
    result.map(Value::Str)
}

fn rep(arguments: Arguments) -> Res {
    let (text, count) = (arguments.check_string(1)?, arguments.check_integer(2)?);
    let separator = arguments.optional_string(3)?;
    let separator = separator.as_deref().unwrap_or_default();
    let period = text.len() + separator.len();
    let length = period as u128 * count.max(0) as u128;
    if length > MAX_REPETITION_BYTES {
        return Err(error("resulting string too large"));
    }
    let result = Str::try_build((length as usize).saturating_sub(separator.len()), |bytes| {
        if let ([byte], []) = (&text[..], separator)
            && bytes.len() <= BYTES_PER_POLL
        {
            bytes.fill(*byte);
            return Ok(());
        }
        if count > 0 {
            copy_polling(&mut bytes[..text.len()], &text)?;
        }
        if count > 1 {
            copy_polling(&mut bytes[text.len()..period], separator)?;
            repeat_prefix(bytes, period)?;
        }
        Ok(())
    });
    result.map(Value::Str)
}

/// Fills `bytes` with copies of its first `filled`.
fn repeat_prefix(bytes: &mut [u8], mut filled: usize) -> Res<()> {
    while filled < bytes.len() {
        let (done, rest) = bytes.split_at_mut(filled);
        let length = filled.min(rest.len());
        copy_polling(&mut rest[..length], &done[..length])?;
        filled += length;
    }
    Ok(())
}

fn dump(arguments: Arguments) -> Res {
    arguments.check_function(1)?;
    Err(error(
        "unable to dump given function (binary chunks are not supported)",
    ))
}
