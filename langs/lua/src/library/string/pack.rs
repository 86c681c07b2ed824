//! `string.pack`, `packsize` and `unpack`.

use super::inline::start_offset;
use super::substring;
use crate::library::buffer::Buffer;
use crate::library::{Results, pace};
use crate::runtime::{Arguments, error};
use crate::text::pack::{Field, Format, FormatError, Kind, MAX_SIZE};
use crate::value::{Res, Str, Value};

/// Calls `visit` with each field of the format in argument 1 and the offset of its padding, which
/// for the first is `offset`. `visit` gives the offset after the field; so does this, for the last.
fn for_each_field(
    arguments: Arguments,
    mut offset: usize,
    mut visit: impl FnMut(Field, usize) -> Res<usize>,
) -> Res<usize> {
    let text = arguments.check_string(1)?;
    let mut format = Format::new(&text);
    for step in 0.. {
        pace(step)?;
        match format.next_field(offset) {
            Ok(Some(field)) => offset = visit(field, offset)?,
            Ok(None) => break,
            Err(FormatError::Plain(message)) => return Err(error(message)),
            Err(FormatError::Argument(message)) => return Err(arguments.error(1, message)),
        }
    }
    Ok(offset)
}

fn push_zeros(output: &mut Buffer, count: usize) -> Res<()> {
    output
        .with_room(count)?
        .extend(std::iter::repeat_n(0, count));
    Ok(())
}

pub(super) fn pack(arguments: Arguments) -> Res {
    let (mut output, mut position) = (Buffer::new(), 1);
    for_each_field(arguments, 0, |field, _| {
        push_zeros(&mut output, field.padding)?;
        position += usize::from(field.kind != Kind::Padding);
        write_field(&mut output, field, arguments, position)?;
        Ok(output.len())
    })?;
    output.finish()
}

fn write_field(
    output: &mut Buffer,
    field: Field,
    arguments: Arguments,
    position: usize,
) -> Res<()> {
    match field.kind {
        Kind::Signed | Kind::Unsigned => {
            let value = arguments.check_integer(position)?;
            let complaint = if field.kind == Kind::Signed {
                "integer overflow"
            } else {
                "unsigned overflow"
            };
            arguments.ensure(field.fits(value), position, complaint)?;
            field.write_integer(output.with_room_for_number()?, value);
        }
        Kind::Float => field.write_float(
            output.with_room_for_number()?,
            arguments.check_float(position)?,
        ),
        Kind::Fixed => {
            let text = arguments.check_string(position)?;
            arguments.ensure(
                text.len() <= field.size,
                position,
                "string longer than given size",
            )?;
            output.push(&text)?;
            push_zeros(output, field.size - text.len())?;
        }
        Kind::Counted => {
            let text = arguments.check_string(position)?;
            arguments.ensure(
                field.fits(text.len() as i64),
                position,
                "string length does not fit in given size",
            )?;
            field.write_integer(output.with_room_for_number()?, text.len() as i64);
            output.push(&text)?;
        }
        Kind::Terminated => {
            let text = arguments.check_string(position)?;
            arguments.ensure(!text.contains(&0), position, "string contains zeros")?;
            output.push(&text)?;
            push_zeros(output, 1)?;
        }
        Kind::Padding => push_zeros(output, field.size)?,
    }
    Ok(())
}

pub(super) fn packsize(arguments: Arguments) -> Res {
    let size = for_each_field(arguments, 0, |field, offset| {
        arguments.ensure(
            !matches!(field.kind, Kind::Counted | Kind::Terminated),
            1,
            "variable-length format",
        )?;
        let end = offset + field.padding + field.size;
        arguments.ensure(end <= MAX_SIZE, 1, "format result too large")?;
        Ok(end)
    })?;
    Ok(Value::Int(size as i64))
}

pub(super) fn unpack(arguments: Arguments) -> Res {
    arguments.check_string(1)?;
    let data = arguments.check_string(2)?;
    let start = start_offset(arguments.optional_integer(3, 1)?, data.len());
    arguments.ensure(start <= data.len(), 3, "initial position out of string")?;
    let mut results = Results::default();
    let end = for_each_field(arguments, start, |field, offset| {
        let (value, end) = read_field(arguments, field, data, offset + field.padding)?;
        if field.kind != Kind::Padding {
            results.push(value);
        }
        Ok(end)
    })?;
    results.push(Value::Int(end as i64 + 1));
    results.finish()
}

/// The value of the field at `start`, and the offset after it.
fn read_field(arguments: Arguments, field: Field, data: Str, start: usize) -> Res<(Value, usize)> {
    let end = start + field.size;
    arguments.ensure(end <= data.len(), 2, "data string too short")?;
    let too_wide = || {
        error(format!(
            "{}-byte integer does not fit into Lua Integer",
            field.size
        ))
    };
    let integer = || field.read_integer(&data[start..end]).ok_or_else(too_wide);
    Ok(match field.kind {
        Kind::Signed | Kind::Unsigned => (Value::Int(integer()?), end),
        Kind::Float => (Value::float(field.read_float(&data[start..end])), end),
        Kind::Fixed => (substring(data, start..end)?, end),
        Kind::Counted => {
            let length = integer()? as usize;
            arguments.ensure(length <= data.len() - end, 2, "data string too short")?;
            (substring(data, end..end + length)?, end + length)
        }
        Kind::Terminated => {
            let length = memchr::memchr(0, &data[start..]);
            let length =
                length.ok_or_else(|| arguments.error(2, "unfinished string for format 'z'"))?;
            (substring(data, start..start + length)?, start + length + 1)
        }
        Kind::Padding => (Value::Nil, end),
    })
}
