//! `print`, which flushes each line as stock Lua's does.

use crate::library::library_state;
use crate::runtime::use_output_unchecked;
use crate::runtime::{Arguments, metamethod, plain_string, to_string};
use crate::state::Event;
use crate::stream::Buffering;
use crate::text::number::{LONGEST_TEXT, write_float};
use crate::value::{Res, Value};
use std::io::Write;

pub fn print(arguments: Arguments) -> Res {
    let (values, mut written) = (arguments.from(1), 0);
    for (index, &value) in values.iter().enumerate() {
        if !metamethod(value, Event::ToString).is_nil() {
            write_up_to_object(&values[written..index], written, value)?;
            written = index + 1;
        }
    }
    write(&values[written..], written, true)?;
    Ok(Value::Nothing)
}

/// The object's `__tostring` may print too, or fail, so the values before it are written first.
#[inline(never)]
fn write_up_to_object(values: &[Value], first: usize, object: Value) -> Res<()> {
    write(values, first, false)?;
    write(&[to_string(object)?.into()], first + values.len(), false)
}

/// Writes values without asking for a `__tostring`. `first` is how many precede them on the line.
#[inline(always)]
fn write(values: &[Value], first: usize, ends_line: bool) -> Res<()> {
    let flushes = ends_line || library_state().output_buffering.get() != Buffering::Full;
    use_output_unchecked(|output| {
        for (&value, index) in values.iter().zip(first..) {
            if index > 0 {
                output.write_all(b"\t")?;
            }
            match value {
                Value::Str(text) => output.write_all(&text)?,
                Value::Int(int) => write!(output, "{int}")?,
                Value::Float(float) => {
                    let mut text = Vec::with_capacity(LONGEST_TEXT);
                    write_float(&mut text, float.get());
                    output.write_all(&text)?;
                }
                _ => output.write_all(&plain_string(value))?,
            }
        }
        if ends_line {
            output.write_all(b"\n")?;
        }
        if flushes { output.flush() } else { Ok(()) }
    })
}
