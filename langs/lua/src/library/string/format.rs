//! `string.format`.

use crate::library::buffer::Buffer;
use crate::library::pace;
use crate::runtime::{Arguments, error, metamethod, to_string};
use crate::state::Event;
use crate::text::format::{Conversion, Operand, quote_float, quote_integer, quote_string};
use crate::value::{Res, Value};

pub(super) fn format(arguments: Arguments) -> Res {
    let template = arguments.check_string(1)?;
    let (mut rest, mut position, mut output) = (&template[..], 1, Buffer::new());
    while let Some(escape) = find_escape(rest) {
        output.push(&rest[..escape])?;
        rest = &rest[escape + 1..];
        if let [b'%', after @ ..] = rest {
            output.push(b"%")?;
            rest = after;
            continue;
        }
        position += 1;
        match (rest, arguments.get(position)) {
            ([b'd', after @ ..], value @ Value::Int(_)) => {
                output.push_value(value)?;
                rest = after;
                continue;
            }
            ([b's', after @ ..], Value::Str(text))
                if metamethod(text.into(), Event::ToString).is_nil() =>
            {
                output.push(&text)?;
                rest = after;
                continue;
            }
            _ => {}
        }
        arguments.ensure(position <= arguments.count(), position, "no value")?;
        let (conversion, after) = Conversion::parse(rest).map_err(error)?;
        convert(&mut output, conversion, arguments, position)?;
        rest = after;
        pace(position as i64)?;
    }
    output.push(rest)?;
    output.finish()
}

/// The offset of the first `%`. It is mostly so near that a call of `memchr` would not pay.
#[inline]
fn find_escape(template: &[u8]) -> Option<usize> {
    let (near, far) = template.split_at(template.len().min(16));
    let found = near.iter().position(|&byte| byte == b'%');
    if found.is_some() || far.is_empty() {
        return found;
    }
    Some(near.len() + memchr::memchr(b'%', far)?)
}

fn convert(
    output: &mut Buffer,
    conversion: Conversion,
    arguments: Arguments,
    position: usize,
) -> Res<()> {
    let value = arguments.get(position);
    match conversion.operand {
        Operand::Integer => conversion.write_integer(
            output.with_room_for_number()?,
            arguments.check_integer(position)?,
        ),
        Operand::Float => conversion.write_float(
            output.with_room_for_number()?,
            arguments.check_float(position)?,
        ),
        Operand::Pointer => {
            let address = value
                .address()
                .map_or("(null)".to_owned(), |address| format!("{address:#x}"));
            conversion.write_text(output.with_room_for_number()?, address.as_bytes());
        }
        Operand::String if conversion.has_modifiers() => {
            let text = to_string(value)?;
            arguments.ensure(!text.contains(&0), position, "string contains zeros")?;
            conversion.write_text(output.with_room(text.len() + 100)?, &text);
        }
        Operand::String => output.push(&to_string(value)?)?,
        Operand::Literal => match value {
            Value::Str(text) => {
                let escapes = text
                    .iter()
                    .filter(|byte| matches!(byte, 0..32 | 127 | b'"' | b'\\'))
                    .count();
                quote_string(output.with_room(text.len() + 3 * escapes + 2)?, &text);
            }
            Value::Int(int) => quote_integer(output.with_room_for_number()?, int),
            Value::Float(float) => quote_float(output.with_room_for_number()?, float.get()),
            Value::Nil | Value::False | Value::True => output.push(&to_string(value)?)?,
            _ => return Err(arguments.error(position, "value has no literal form")),
        },
    }
    Ok(())
}
