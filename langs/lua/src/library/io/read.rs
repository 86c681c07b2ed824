//! The formats of `read`.

use super::handle::File;
use super::reported;
use crate::library::Results;
use crate::library::buffer::Buffer;
use crate::runtime::Arguments;
use crate::text::{is_space, number};
use crate::value::{Res, Value};
use perigord::Unwind;
use std::io;

/// The longest numeral that the format `n` reads.
const MAX_NUMERAL_BYTES: usize = 200;

enum Failure {
    Reported(io::Error),
    Thrown(Unwind),
}

impl From<Unwind> for Failure {
    fn from(unwind: Unwind) -> Failure {
        Failure::Thrown(unwind)
    }
}

/// Reads by the formats from argument `first` on, and reports a failure in its results.
pub(super) fn read(file: File, arguments: Arguments, first: usize) -> Res {
    Ok(reported(read_formats(file, arguments, first)?, None))
}

/// Reads by each format until one finds nothing.
pub(super) fn read_formats(
    file: File,
    arguments: Arguments,
    first: usize,
) -> Res<io::Result<Value>> {
    let mut results = Results::default();
    for position in first..=arguments.count().max(first) {
        match read_format(file, arguments, position) {
            Ok(value) => {
                results.push(value);
                if value.is_nil() {
                    break;
                }
            }
            Err(Failure::Reported(failure)) => return Ok(Err(failure)),
            Err(Failure::Thrown(unwind)) => return Err(unwind),
        }
    }
    results.finish().map(Ok)
}

fn read_format(file: File, arguments: Arguments, position: usize) -> Result<Value, Failure> {
    if position > arguments.count() {
        return read_line(file, false);
    }
    if matches!(arguments.get(position), Value::Int(_) | Value::Float(_)) {
        return read_bytes(file, arguments.check_integer(position)? as usize);
    }
    let format = arguments.check_string(position)?;
    match format.strip_prefix(b"*").unwrap_or(&format).first() {
        Some(b'n') => read_number(file),
        Some(b'l') => read_line(file, false),
        Some(b'L') => read_line(file, true),
        Some(b'a') => {
            let rest = read_bytes(file, usize::MAX)?;
            Ok(if rest.is_nil() { "".into() } else { rest })
        }
        _ => Err(arguments.error(position, "invalid format").into()),
    }
}

/// Shows the next bytes to `take`, as [`File::read`] does. A wait that a signal cuts short is
/// taken up again after a poll.
fn next<T>(file: File, mut take: impl FnMut(&[u8]) -> (usize, T)) -> Result<T, Failure> {
    loop {
        match file.read(&mut take)? {
            Err(failure) if failure.kind() == io::ErrorKind::Interrupted => perigord::poll()?,
            outcome => return outcome.map_err(Failure::Reported),
        }
    }
}

/// Gathers bytes into a string, or gives `nil` at the end of the file. `cut` sees each run of bytes
/// and how many are gathered. To stop, it gives how many of the run to keep and how many to use.
fn gather(
    file: File,
    cut: impl Fn(&[u8], usize) -> Option<(usize, usize)>,
) -> Result<Value, Failure> {
    let mut output = Buffer::new();
    loop {
        let (is_at_end, is_cut) = next(file, |bytes| {
            let end = cut(bytes, output.len());
            let (kept, used) = end.unwrap_or((bytes.len(), bytes.len()));
            (
                used,
                output
                    .push(&bytes[..kept])
                    .map(|()| (bytes.is_empty(), end.is_some())),
            )
        })??;
        if is_at_end && output.is_empty() {
            return Ok(Value::Nil);
        }
        if is_at_end || is_cut {
            return Ok(output.finish()?);
        }
        perigord::poll()?;
    }
}

fn read_line(file: File, keeps_ending: bool) -> Result<Value, Failure> {
    gather(file, |bytes, _| {
        memchr::memchr(b'\n', bytes).map(|end| (end + usize::from(keeps_ending), end + 1))
    })
}

fn read_bytes(file: File, count: usize) -> Result<Value, Failure> {
    gather(file, |bytes, gathered| {
        let missing = count - gathered;
        (missing <= bytes.len()).then_some((missing, missing))
    })
}

/// The longest prefix of the input that could start a numeral.
struct Numeral {
    file: File,
    text: Vec<u8>,
}

impl Numeral {
    /// Takes the next byte if it is one of `wanted`.
    fn accept(&mut self, wanted: &[u8]) -> Result<bool, Failure> {
        if self.text.len() > MAX_NUMERAL_BYTES {
            return Ok(false);
        }
        let found = next(self.file, |bytes| {
            let found = bytes.first().copied().filter(|byte| wanted.contains(byte));
            (usize::from(found.is_some()), found)
        })?;
        self.text.extend(found);
        Ok(found.is_some())
    }

    /// Takes a run of `digits`, and tells whether there was any.
    fn accept_run(&mut self, digits: &[u8]) -> Result<bool, Failure> {
        let start = self.text.len();
        while self.accept(digits)? {}
        Ok(self.text.len() > start)
    }
}

fn read_number(file: File) -> Result<Value, Failure> {
    const DECIMAL: &[u8] = b"0123456789";
    const HEXADECIMAL: &[u8] = b"0123456789abcdefABCDEF";
    while next(file, |bytes| {
        let spaces = bytes.iter().take_while(|&&byte| is_space(byte)).count();
        (spaces, spaces > 0 && spaces == bytes.len())
    })? {
        perigord::poll()?;
    }
    let mut numeral = Numeral {
        file,
        text: Vec::new(),
    };
    numeral.accept(b"+-")?;
    let has_zero = numeral.accept(b"0")?;
    let is_hexadecimal = has_zero && numeral.accept(b"xX")?;
    let (digits, exponent_marks) = if is_hexadecimal {
        (HEXADECIMAL, b"pP")
    } else {
        (DECIMAL, b"eE")
    };
    let has_whole = numeral.accept_run(digits)? || has_zero && !is_hexadecimal;
    let has_fraction = numeral.accept(b".")? && numeral.accept_run(digits)?;
    if (has_whole || has_fraction) && numeral.accept(exponent_marks)? {
        numeral.accept(b"+-")?;
        numeral.accept_run(DECIMAL)?;
    }
    Ok(number::parse(&numeral.text)
        .filter(|_| numeral.text.len() <= MAX_NUMERAL_BYTES)
        .into())
}
