//! The conversions of `string.format`, which are those of C's `printf`.
//!
//! Invariant: width and precision are at most 99, so a number takes a few hundred bytes at most.

use super::float;
use super::number::{digits, write_integer};

/// The most flags and digits in one conversion.
const MAX_MODIFIERS: usize = 20;

/// What a conversion formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// `%d %i %u %o %x %X %c`
    Integer,
    /// `%a %A %e %E %f %g %G`
    Float,
    /// `%s`
    String,
    /// `%p`
    Pointer,
    /// `%q`
    Literal,
}

/// One conversion, such as `%-8.3f`.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    /// What it formats.
    pub operand: Operand,
    letter: u8,
    flags: u8,
    width: usize,
    precision: Option<usize>,
}

const LEFT: u8 = 1;
const ZEROS: u8 = 2;
const PLUS: u8 = 4;
const SPACE: u8 = 8;
const ALTERNATE: u8 = 16;
const PRECISION: u8 = 32;

fn flag(byte: u8) -> Option<u8> {
    match byte {
        b'-' => Some(LEFT),
        b'0' => Some(ZEROS),
        b'+' => Some(PLUS),
        b' ' => Some(SPACE),
        b'#' => Some(ALTERNATE),
        _ => None,
    }
}

/// The operand of a conversion letter, and the modifiers that it allows.
fn meaning(letter: u8) -> Option<(Operand, u8)> {
    const NUMERIC: u8 = LEFT | ZEROS | PRECISION;
    Some(match letter {
        b'c' => (Operand::Integer, LEFT),
        b'd' | b'i' => (Operand::Integer, NUMERIC | PLUS | SPACE),
        b'u' => (Operand::Integer, NUMERIC),
        b'o' | b'x' | b'X' => (Operand::Integer, NUMERIC | ALTERNATE),
        b'a' | b'A' | b'e' | b'E' | b'f' | b'g' | b'G' => {
            (Operand::Float, NUMERIC | PLUS | SPACE | ALTERNATE)
        }
        b'p' => (Operand::Pointer, LEFT),
        b's' => (Operand::String, LEFT | PRECISION),
        b'q' => (Operand::Literal, 0),
        _ => return None,
    })
}

fn take_two_digits(text: &mut &[u8]) -> usize {
    let mut value = 0;
    for _ in 0..2 {
        if let [digit @ b'0'..=b'9', rest @ ..] = *text {
            (value, *text) = (value * 10 + usize::from(digit - b'0'), rest);
        }
    }
    value
}

impl Conversion {
    /// Reads the conversion that `text` starts with, after its `%`, and gives what follows it.
    pub fn parse(text: &[u8]) -> Result<(Conversion, &[u8]), String> {
        let is_modifier = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.') || flag(**byte).is_some();
        let length = text.iter().take_while(is_modifier).count();
        if length > MAX_MODIFIERS {
            return Err("invalid format string to 'format' (too long)".into());
        }
        let written = || String::from_utf8_lossy(&text[..text.len().min(length + 1)]);
        let letter = text.get(length).copied().unwrap_or(0);
        let Some((operand, allowed)) = meaning(letter) else {
            return Err(format!("invalid conversion '%{}' to 'format'", written()));
        };
        if operand == Operand::Literal && length > 0 {
            return Err("specifier '%q' cannot have modifiers".into());
        }
        let (mut modifiers, mut flags) = (&text[..length], 0);
        while let Some(bit) = modifiers.first().and_then(|&byte| flag(byte)) {
            (flags, modifiers) = (flags | bit, &modifiers[1..]);
        }
        let width = take_two_digits(&mut modifiers);
        let precision = modifiers.strip_prefix(b".").map(|rest| {
            (flags, modifiers) = (flags | PRECISION, rest);
            take_two_digits(&mut modifiers)
        });
        if !modifiers.is_empty() || flags & !allowed != 0 {
            return Err(format!(
                "invalid conversion specification: '%{}'",
                written()
            ));
        }
        Ok((
            Conversion {
                operand,
                letter,
                flags,
                width,
                precision,
            },
            &text[length + 1..],
        ))
    }

    /// Whether it has any flag, width or precision.
    pub fn has_modifiers(&self) -> bool {
        self.flags != 0 || self.width != 0
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    fn write_sign(&self, output: &mut Vec<u8>, is_negative: bool) {
        if is_negative {
            output.push(b'-');
        } else if self.has(PLUS) {
            output.push(b'+');
        } else if self.has(SPACE) {
            output.push(b' ');
        }
    }

    /// Sets the case of what was written from `start` and pads it. Zeros may go at `digits_start`.
    fn finish(&self, output: &mut Vec<u8>, start: usize, digits_start: Option<usize>) {
        if self.letter.is_ascii_uppercase() {
            output[start..].make_ascii_uppercase();
        }
        let missing = self.width.saturating_sub(output.len() - start);
        if missing > 0 {
            let (place, filler) = match digits_start {
                _ if self.has(LEFT) => (output.len(), b' '),
                Some(place) if self.has(ZEROS) => (place, b'0'),
                _ => (start, b' '),
            };
            output.resize(output.len() + missing, filler);
            output[place..].rotate_right(missing);
        }
    }

    /// Appends a string, cut to the precision and padded.
    pub fn write_text(&self, output: &mut Vec<u8>, text: &[u8]) {
        let start = output.len();
        output.extend_from_slice(&text[..text.len().min(self.precision.unwrap_or(usize::MAX))]);
        self.finish(output, start, None);
    }

    /// Appends an integer.
    pub fn write_integer(&self, output: &mut Vec<u8>, value: i64) {
        let (start, mut buffer) = (output.len(), [0; 24]);
        let mut digits: &[u8] = match self.letter {
            b'c' => return self.write_text(output, &[value as u8]),
            b'u' => digits(&mut buffer, value as u64, 10),
            b'o' => digits(&mut buffer, value as u64, 8),
            b'x' | b'X' => {
                if self.has(ALTERNATE) && value != 0 {
                    output.extend_from_slice(b"0x");
                }
                digits(&mut buffer, value as u64, 16)
            }
            _ => {
                self.write_sign(output, value < 0);
                digits(&mut buffer, value.unsigned_abs(), 10)
            }
        };
        if value == 0 {
            digits = b"";
        }
        let least_zeros = usize::from(self.letter == b'o' && self.has(ALTERNATE));
        let zeros = self
            .precision
            .unwrap_or(1)
            .saturating_sub(digits.len())
            .max(least_zeros);
        let digits_start = output.len();
        output.resize(digits_start + zeros, b'0');
        output.extend_from_slice(digits);
        self.finish(
            output,
            start,
            self.precision.is_none().then_some(digits_start),
        );
    }

    /// Appends a float.
    pub fn write_float(&self, output: &mut Vec<u8>, value: f64) {
        let start = output.len();
        self.write_sign(output, value.is_sign_negative());
        if let Some(name) = float::special_name(value) {
            output.extend_from_slice(name);
            return self.finish(output, start, None);
        }
        let letter = self.letter.to_ascii_lowercase();
        if letter == b'a' {
            output.extend_from_slice(b"0x");
        }
        let digits_start = output.len();
        let (magnitude, precision, alternate) = (
            value.abs(),
            self.precision.unwrap_or(6),
            self.has(ALTERNATE),
        );
        match letter {
            b'a' => float::write_hexadecimal(output, magnitude, self.precision, alternate),
            b'e' => float::write_scientific(output, magnitude, precision, alternate),
            b'f' => float::write_fixed(output, magnitude, precision, alternate),
            _ => float::write_general(output, magnitude, precision, alternate),
        }
        self.finish(output, start, Some(digits_start));
    }
}

/// Appends a literal that reads back as the string `text`. It takes at most four bytes for each.
pub fn quote_string(output: &mut Vec<u8>, text: &[u8]) {
    output.push(b'"');
    for (index, &byte) in text.iter().enumerate() {
        if matches!(byte, b'"' | b'\\' | b'\n') {
            output.extend_from_slice(&[b'\\', byte]);
        } else if !byte.is_ascii_control() {
            output.push(byte);
        } else if text.get(index + 1).is_some_and(u8::is_ascii_digit) {
            output.extend_from_slice(&[
                b'\\',
                b'0' + byte / 100,
                b'0' + byte / 10 % 10,
                b'0' + byte % 10,
            ]);
        } else {
            output.push(b'\\');
            write_integer(output, byte.into());
        }
    }
    output.push(b'"');
}

/// Appends a literal that reads back as the integer `value`.
pub fn quote_integer(output: &mut Vec<u8>, value: i64) {
    match value {
        i64::MIN => output.extend_from_slice(b"0x8000000000000000"),
        _ => write_integer(output, value),
    }
}

/// Appends an expression that reads back as the float `value`.
pub fn quote_float(output: &mut Vec<u8>, value: f64) {
    if value.is_nan() {
        return output.extend_from_slice(b"(0/0)");
    }
    if value.is_sign_negative() {
        output.push(b'-');
    }
    if value.is_infinite() {
        return output.extend_from_slice(b"1e9999");
    }
    output.extend_from_slice(b"0x");
    float::write_hexadecimal(output, value.abs(), None, false);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn formatted(conversion: &str, write: impl FnOnce(Conversion, &mut Vec<u8>)) -> String {
        let mut output = b"<".to_vec();
        write(
            Conversion::parse(conversion.as_bytes()).unwrap().0,
            &mut output,
        );
        String::from_utf8(output).unwrap().split_off(1)
    }

    #[test]
    fn integers_follow_c() {
        for (conversion, value, expected) in [
            ("d", 0, "0"),
            (".0d", 0, ""),
            ("+06d", 42, "+00042"),
            ("06.3i", -42, "  -042"),
            ("-05d", 7, "7    "),
            ("#06X", 255, "0X00FF"),
            ("#x", 0, "0"),
            ("#o", 8, "010"),
            ("#o", 0, "0"),
            ("o", -1, "1777777777777777777777"),
            ("3c", 65, "  A"),
        ] {
            assert_eq!(
                formatted(conversion, |c, output| c.write_integer(output, value)),
                expected
            );
        }
    }

    #[test]
    fn floats_follow_c() {
        for (conversion, value, expected) in [
            ("f", -0.0, "-0.000000"),
            (".0f", 2.5, "2"),
            ("#.0f", 3.5, "4."),
            ("08.2f", -1.005, "-0001.00"),
            (" .2E", 12345.0, " 1.23E+04"),
            ("g", 1e-5, "1e-05"),
            ("#g", 1.5, "1.50000"),
            (".3g", 999.5, "1e+03"),
            ("010a", 1.0, "0x00001p+0"),
            ("06G", f64::NEG_INFINITY, "  -INF"),
        ] {
            assert_eq!(
                formatted(conversion, |c, output| c.write_float(output, value)),
                expected
            );
        }
    }

    #[test]
    fn bad_conversions_are_refused() {
        for text in [
            "",
            "y",
            "F",
            "100d",
            ".100f",
            "#d",
            "0s",
            ".1c",
            "1q",
            "5-d",
            &"0".repeat(30),
        ] {
            assert!(Conversion::parse(text.as_bytes()).is_err(), "{text}");
        }
    }

    #[test]
    fn strings_are_quoted() {
        let mut output = Vec::new();
        quote_string(&mut output, b"\"\n\r\x001\0");
        assert_eq!(output, b"\"\\\"\\\n\\13\\0001\\0\"");
    }
}
