//! Numbers to text and back, as `tostring`, `tonumber` and the lexer do it.

use super::is_space;
pub use perigord_runtime::number::{digits, write_integer};
use perigord_runtime::number::{scale, write_significant};

/// A Lua number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer.
    Integer(i64),
    /// A float.
    Float(f64),
}

/// Room for all that [`write_integer`] or [`write_float`] appends.
pub const LONGEST_TEXT: usize = 24;

/// Appends a float with 14 significant digits, and `.0` if it would read back as an integer.
pub fn write_float(output: &mut Vec<u8>, value: f64) {
    let start = output.len();
    write_bare_float(output, value);
    if output[start..]
        .iter()
        .all(|byte| matches!(byte, b'-' | b'0'..=b'9'))
    {
        output.extend_from_slice(b".0");
    }
}

/// Appends a float as `%.14g` does.
pub fn write_bare_float(output: &mut Vec<u8>, value: f64) {
    write_significant(output, value, 14);
}

fn trim(mut text: &[u8]) -> &[u8] {
    while let [first, rest @ ..] = text
        && is_space(*first)
    {
        text = rest;
    }
    while let [rest @ .., last] = text
        && is_space(*last)
    {
        text = rest;
    }
    text
}

/// Whether the sign is `-`, and what follows the sign.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// Reads a numeral, with an optional sign and surrounding spaces.
pub fn parse(text: &[u8]) -> Option<Number> {
    let (is_negative, numeral) = split_sign(trim(text));
    let magnitude = match numeral {
        [b'0', b'x' | b'X', rest @ ..] => match wrapping_digits(rest, 16) {
            Some(value) => return Some(Number::Integer(with_sign(value, is_negative))),
            None => hexadecimal_float(rest)?,
        },
        [b'0'..=b'9' | b'.', ..] => match decimal_integer(numeral, is_negative) {
            Some(value) => return Some(Number::Integer(value)),
            None => str::from_utf8(numeral).ok()?.parse().ok()?,
        },
        _ => return None,
    };
    Some(Number::Float(if is_negative {
        -magnitude
    } else {
        magnitude
    }))
}

/// Reads an integer in `base`, from 2 to 36. It wraps around.
pub fn parse_in_base(text: &[u8], base: u32) -> Option<i64> {
    let (is_negative, numeral) = split_sign(trim(text));
    Some(with_sign(wrapping_digits(numeral, base)?, is_negative))
}

fn with_sign(magnitude: u64, is_negative: bool) -> i64 {
    (if is_negative {
        magnitude.wrapping_neg()
    } else {
        magnitude
    }) as i64
}

fn wrapping_digits(digits: &[u8], base: u32) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0_u64, |value, &byte| {
        let digit = char::from(byte).to_digit(base)?;
        Some(value.wrapping_mul(base.into()).wrapping_add(digit.into()))
    })
}

/// Declines on overflow, since such a numeral is a float.
fn decimal_integer(digits: &[u8], is_negative: bool) -> Option<i64> {
    let magnitude = digits.iter().try_fold(0_u64, |value, &byte| {
        value
            .checked_mul(10)?
            .checked_add(char::from(byte).to_digit(10)?.into())
    })?;
    let largest = i64::MAX as u64 + u64::from(is_negative);
    (magnitude <= largest).then(|| with_sign(magnitude, is_negative))
}

fn hexadecimal_float(text: &[u8]) -> Option<f64> {
    let (mantissa_text, mut exponent) = match memchr::memchr2(b'p', b'P', text) {
        Some(mark) => (&text[..mark], saturating_exponent(&text[mark + 1..])?),
        None => (text, 0),
    };
    let (whole, fraction) = match memchr::memchr(b'.', mantissa_text) {
        Some(point) => (&mantissa_text[..point], &mantissa_text[point + 1..]),
        None => (mantissa_text, &[][..]),
    };
    whole.first().or(fraction.first())?;
    exponent -= 4 * fraction.len() as i64;
    let mut mantissa = 0_u64;
    for &byte in whole.iter().chain(fraction) {
        let digit = u64::from(char::from(byte).to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Far below the rounding position, all that matters is whether any bit is set.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    Some(scale(mantissa, exponent))
}

fn saturating_exponent(text: &[u8]) -> Option<i64> {
    let (is_negative, digits) = split_sign(text);
    digits.first()?;
    let magnitude = digits.iter().try_fold(0_u64, |value, &byte| {
        Some((value * 10 + u64::from(char::from(byte).to_digit(10)?)).min(1 << 48))
    })?;
    Some(with_sign(magnitude, is_negative))
}

#[cfg(test)]
mod tests {
    use super::Number::{Float, Integer};
    use super::*;

    #[test]
    fn numerals_are_read() {
        for (text, expected) in [
            (" \x0b-12\n", Integer(-12)),
            ("+0x1F", Integer(31)),
            ("0x1ffffffffffffffff", Integer(-1)),
            ("-9223372036854775808", Integer(i64::MIN)),
            ("9223372036854775808", Float(2f64.powi(63))),
            ("1.", Float(1.0)),
            ("-.5e+1", Float(-5.0)),
            ("1e999", Float(f64::INFINITY)),
            ("0x.8p1", Float(1.0)),
            ("0xA.", Float(10.0)),
            ("0x1p-1074", Float(5e-324)),
            ("0x1p-1075", Float(0.0)),
            ("0x1.00000000000000001p-1075", Float(5e-324)),
            ("0x1.00000000000008p0", Float(1.0)),
            ("0x1.000000000000080000001p0", Float(1.0 + f64::EPSILON)),
            ("0x1.fffffffffffff8p1023", Float(f64::INFINITY)),
            ("0x0p99999999999999999999", Float(0.0)),
        ] {
            assert_eq!(parse(text.as_bytes()), Some(expected), "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in [
            "", " ", "-", ".", "0x", "0x.", "0x1p", "1e", "inf", "nan", "1 2", "--1", "1\0", "1f",
        ] {
            assert_eq!(parse(text.as_bytes()), None, "{text}");
        }
        assert_eq!(parse_in_base(b" -zz ", 36), Some(-1295));
        assert_eq!(parse_in_base(b"2", 2), None);
    }

    #[test]
    fn floats_are_written_with_fourteen_digits() {
        for (value, expected) in [
            (-0.0, "-0.0"),
            (100.0, "100.0"),
            (0.1, "0.1"),
            (1.0 / 3.0, "0.33333333333333"),
            (1e14, "1e+14"),
            (99999999999999.0, "99999999999999.0"),
            (99999999999999.9, "1e+14"),
            (0.0001, "0.0001"),
            (0.00001234, "1.234e-05"),
            (5e-324, "4.9406564584125e-324"),
            (f64::NEG_INFINITY, "-inf"),
        ] {
            let mut text = Vec::new();
            write_float(&mut text, value);
            assert_eq!(text, expected.as_bytes(), "{expected}");
        }
    }
}
