//! The formats of `read`.

use super::handle::File;
use super::reported;
use crate::library::Results;
use crate::library::buffer::Buffer;
use crate::runtime::Arguments;
use crate::state::out_of_memory;
use crate::text::{is_space, number};
use crate::value::{Res, Value};
use perigord::Unwind;
use smallvec::SmallVec;
use std::io::{self, BufRead};

/// The longest numeral that the format `n` reads.
const MAX_NUMERAL_BYTES: usize = 200;

/// The most that is read between two polls.
const PIECE_BYTES: usize = 16 * 1024;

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
        return match usize::try_from(arguments.check_integer(position)?) {
            Ok(0) => next(file, |bytes| (0, (!bytes.is_empty()).then_some("").into())),
            Ok(count) => read_bytes(file, count),
            // Stock Lua takes the count for a vast one, and tries to make room for it.
            Err(_) => Err(out_of_memory().into()),
        };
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

/// Makes one call of `read`. A wait that a signal cuts short is taken up again after a poll.
fn patiently<T>(
    file: File,
    mut read: impl FnMut(&mut dyn BufRead) -> io::Result<T>,
) -> Result<T, Failure> {
    loop {
        match file.read(&mut read)? {
            Err(failure) if failure.kind() == io::ErrorKind::Interrupted => perigord::poll()?,
            outcome => return outcome.map_err(Failure::Reported),
        }
    }
}

/// Shows the next bytes, which are none only at the end, to `take`. That gives how many it has
/// used, and a result.
fn next<T>(file: File, mut take: impl FnMut(&[u8]) -> (usize, T)) -> Result<T, Failure> {
    patiently(file, |reader| {
        let bytes = reader.fill_buf()?;
        let (used, result) = take(&bytes[..bytes.len().min(PIECE_BYTES)]);
        reader.consume(used);
        Ok(result)
    })
}

fn read_line(file: File, keeps_ending: bool) -> Result<Value, Failure> {
    let mut output = Buffer::new();
    loop {
        let line = output.with_room(PIECE_BYTES)?;
        let (is_at_end, is_whole) = next(file, |bytes| {
            let end = memchr::memchr(b'\n', bytes);
            let kept = end.map_or(bytes.len(), |end| end + usize::from(keeps_ending));
            line.extend_from_slice(&bytes[..kept]);
            let used = end.map_or(kept, |end| end + 1);
            (used, (bytes.is_empty(), end.is_some()))
        })?;
        if is_at_end && output.is_empty() {
            return Ok(Value::Nil);
        } else if is_at_end || is_whole {
            return Ok(output.finish()?);
        }
        perigord::poll()?;
    }
}

/// Reads up to `count` bytes, or gives `nil` at the end of the file.
fn read_bytes(file: File, count: usize) -> Result<Value, Failure> {
    let mut output = Buffer::new();
    while output.len() < count {
        let (start, wanted) = (output.len(), (count - output.len()).min(PIECE_BYTES));
        let bytes = output.with_room(wanted)?;
        bytes.resize(start + wanted, 0);
        let arrived = patiently(file, |reader| reader.read(&mut bytes[start..]))?;
        bytes.truncate(start + arrived);
        if arrived == 0 {
            break;
        }
        perigord::poll()?;
    }
    Ok(if output.is_empty() {
        Value::Nil
    } else {
        output.finish()?
    })
}

/// The longest prefix of the input that could start a numeral.
struct Numeral {
    file: File,
    text: SmallVec<[u8; 32]>,
    /// The next byte of the input, if that has been seen.
    next: Option<u8>,
}

impl Numeral {
    /// Takes up to `most` of the next bytes while they are among `wanted`, and tells whether it took any.
    fn take(&mut self, wanted: &[u8], most: usize) -> Result<bool, Failure> {
        let start = self.text.len();
        let end = start.saturating_add(most).min(MAX_NUMERAL_BYTES + 1);
        let is_wanted = |byte: &u8| wanted.iter().any(|it| it == byte);
        let mut has_ended = false;
        while !has_ended && self.text.len() < end && self.next.as_ref().is_none_or(is_wanted) {
            has_ended = next(self.file, |bytes| {
                let taken = bytes.iter().take(end - self.text.len());
                let count = taken.take_while(|byte| is_wanted(byte)).count();
                self.text.extend_from_slice(&bytes[..count]);
                self.next = bytes.get(count).copied();
                (count, bytes.is_empty())
            })?;
        }
        Ok(self.text.len() > start)
    }

    /// Takes the next byte if it is one of `wanted`.
    fn accept(&mut self, wanted: &[u8]) -> Result<bool, Failure> {
        self.take(wanted, 1)
    }

    /// Takes a run of `digits`, and tells whether there was any.
    fn accept_run(&mut self, digits: &[u8]) -> Result<bool, Failure> {
        self.take(digits, usize::MAX)
    }
}

fn read_number(file: File) -> Result<Value, Failure> {
    const DECIMAL: &[u8] = b"0123456789";
    const HEXADECIMAL: &[u8] = b"0123456789abcdefABCDEF";
    let mut numeral = Numeral {
        file,
        text: SmallVec::new(),
        next: None,
    };
    while next(file, |bytes| {
        let spaces = bytes.iter().take_while(|&&byte| is_space(byte)).count();
        numeral.next = bytes.get(spaces).copied();
        (spaces, spaces > 0 && spaces == bytes.len())
    })? {
        perigord::poll()?;
    }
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
