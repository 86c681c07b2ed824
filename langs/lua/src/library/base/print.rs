//! `print`, which flushes each line as stock Lua's does.

use crate::library::buffer::Buffer;
use crate::runtime::use_output_unchecked;
use crate::runtime::{Arguments, Event, lua, metamethod, plain_string, to_string};
use crate::system::file::Buffering;
use crate::value::{Res, Value};
use std::io::Write;

pub fn print(arguments: Arguments) -> Res {
    let (values, mut written) = (arguments.from(1), 0);
    for (index, &value) in values.iter().enumerate() {
        if !metamethod(value, Event::ToString).is_nil() {
            // The metamethod may print too, or fail.
            write(&values[written..index], written, false)?;
            write(&[to_string(value)?.into()], index, false)?;
            written = index + 1;
        }
    }
    write(&values[written..], written, true)?;
    Ok(Value::Nothing)
}

/// Writes values without asking for a `__tostring`. `first` is how many precede them on the line.
#[inline]
fn write(values: &[Value], first: usize, ends_line: bool) -> Res<()> {
    let flushes = ends_line || lua().library.output_buffering.get() != Buffering::Full;
    let mut scratch = Buffer::new();
    let digits = scratch.with_room_for_number()?;
    use_output_unchecked(|output| {
        for (&value, index) in values.iter().zip(first..) {
            if index > 0 {
                output.write_all(b"\t")?;
            }
            if value.is_number() {
                digits.clear();
                value.write_text(digits);
                output.write_all(digits)?;
            } else {
                output.write_all(&plain_string(value))?;
            }
        }
        if ends_line {
            output.write_all(b"\n")?;
        }
        if flushes { output.flush() } else { Ok(()) }
    })
}
