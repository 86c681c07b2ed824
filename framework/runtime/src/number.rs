//! Numbers as text, in the notations of C's `printf`, and floats that are integers.
//!
//! [`write_significant`] takes any float. The writers of `%f`, `%e`, `%g` and `%a` take a finite one
//! without its sign, so that a language's `format` can put flags and padding around them.
//!
//! Invariant: digits are those of the exact binary value, rounded half to even. Everyday
//! magnitudes take a short cut in 128-bit integers, and the tests compare it with `std`.

use perigord::lift;
use std::io::Write;

const FRACTION_BITS: u32 = 52;
const LEAST_EXPONENT: i64 = -1074;

/// 2^63, the first float above every integer.
const INTEGER_END: f64 = 9_223_372_036_854_775_808.0;

/// The integer that a float equals.
#[lift]
#[inline(always)]
pub fn exact_integer(float: f64) -> Option<i64> {
    let int = float as i64;
    if int as f64 == float && float < INTEGER_END {
        Some(int)
    } else {
        None
    }
}

/// The digits of `value` in `base`, in lower case, at the end of `buffer`. The base is from 8 to 16.
#[inline]
pub fn digits(buffer: &mut [u8; 24], mut value: u64, base: u64) -> &mut [u8] {
    let mut start = buffer.len();
    loop {
        start -= 1;
        buffer[start] = b"0123456789abcdef"[(value % base) as usize];
        value /= base;
        if value == 0 {
            return &mut buffer[start..];
        }
    }
}

/// Appends an integer in decimal.
#[inline]
pub fn write_integer(output: &mut Vec<u8>, value: i64) {
    if value < 0 {
        output.push(b'-');
    }
    output.extend_from_slice(digits(&mut [0; 24], value.unsigned_abs(), 10));
}

/// Appends a float with at most `precision` significant digits, as `%.*g` does.
///
/// ```
/// let mut text = Vec::new();
/// for number in [-0.0, 2.5, 999999.0, 1234567.0, f64::INFINITY] {
///     perigord_runtime::number::write_significant(&mut text, number, 6);
///     text.push(b' ');
/// }
/// assert_eq!(text, b"-0 2.5 999999 1.23457e+06 inf ");
/// ```
#[inline]
pub fn write_significant(output: &mut Vec<u8>, value: f64, precision: usize) {
    if value.is_sign_negative() {
        output.push(b'-');
    }
    let (magnitude, whole) = (value.abs(), value.abs() as i64);
    let is_short = |limit| whole < limit && whole as f64 == magnitude;
    match special_name(value) {
        Some(name) => output.extend_from_slice(name),
        None if (10_i64.checked_pow(precision as u32)).is_some_and(is_short) => {
            write_integer(output, whole)
        }
        None => write_general(output, magnitude, precision, false),
    }
}

/// `inf` or `nan`, unless `value` is finite.
pub fn special_name(value: f64) -> Option<&'static [u8]> {
    match value.classify() {
        std::num::FpCategory::Infinite => Some(b"inf"),
        std::num::FpCategory::Nan => Some(b"nan"),
        _ => None,
    }
}

/// `value` as `mantissa * 2^exponent`.
fn decompose(value: f64) -> (u64, i64) {
    let fraction = value.to_bits() & ((1 << FRACTION_BITS) - 1);
    match (value.to_bits() >> FRACTION_BITS) as i64 {
        0 => (fraction, LEAST_EXPONENT),
        biased => (fraction | 1 << FRACTION_BITS, LEAST_EXPONENT + biased - 1),
    }
}

/// `value / 2^shift`, rounded half to even. `shift` is from 1 to 127.
fn shift_rounding(value: u128, shift: u32) -> u128 {
    let (quotient, remainder) = (value >> shift, value & ((1 << shift) - 1));
    quotient + u128::from(remainder + (quotient & 1) > 1 << (shift - 1))
}

/// The float nearest to `mantissa * 2^exponent`.
pub fn scale(mantissa: u64, exponent: i64) -> f64 {
    let Some(top_bit) = mantissa.checked_ilog2() else {
        return 0.0;
    };
    let unit = (exponent + i64::from(top_bit) - i64::from(FRACTION_BITS)).max(LEAST_EXPONENT);
    let rounded = match unit - exponent {
        shift @ ..=0 => mantissa << -shift,
        shift => shift_rounding(mantissa.into(), shift.min(127) as u32) as u64,
    };
    // The implicit bit, and any carry out of rounding, add themselves to the exponent field.
    let field = (unit - LEAST_EXPONENT).min(2047) as u64;
    f64::from_bits(((field << FRACTION_BITS) + rounded).min(f64::INFINITY.to_bits()))
}

/// The least `n` for which the magnitude of `value` is under `2^n`; 0 if there is none.
pub fn binary_magnitude(value: f64) -> i64 {
    let (mantissa, exponent) = decompose(value.abs());
    match mantissa.checked_ilog2() {
        Some(top_bit) if value.is_finite() => exponent + i64::from(top_bit) + 1,
        _ => 0,
    }
}

/// `value * 2^power`, rounded once.
pub fn times_power_of_two(value: f64, power: i64) -> f64 {
    let (mantissa, exponent) = decompose(value.abs());
    if value.is_finite() {
        scale(mantissa, exponent + power).copysign(value)
    } else {
        value
    }
}

/// `value * 10^decimals`, rounded, where that can be had from small integers.
fn scaled_by_ten(value: f64, decimals: usize) -> Option<u64> {
    let (mantissa, exponent) = decompose(value);
    if decimals > 22 || !(-127..0).contains(&exponent) {
        return None;
    }
    let product = u128::from(mantissa) * 10_u128.pow(decimals as u32);
    shift_rounding(product, -exponent as u32).try_into().ok()
}

/// Appends `scaled / 10^decimals`, with all its decimals.
fn write_scaled(output: &mut Vec<u8>, scaled: u64, decimals: usize) {
    let mut buffer = [b'0'; 24];
    let length = digits(&mut buffer, scaled, 10).len().max(decimals + 1);
    let (whole, fraction) = buffer[24 - length..].split_at(length - decimals);
    output.extend_from_slice(whole);
    if decimals > 0 {
        output.push(b'.');
        output.extend_from_slice(fraction);
    }
}

/// `%f`. With `keep_point`, the flag `#`, there is a point even if no digit follows.
pub fn write_fixed(output: &mut Vec<u8>, value: f64, decimals: usize, keep_point: bool) {
    match scaled_by_ten(value, decimals) {
        Some(scaled) => write_scaled(output, scaled, decimals),
        None => write!(output, "{value:.decimals$}").expect("a vector takes any bytes"),
    }
    if keep_point && decimals == 0 {
        output.push(b'.');
    }
}

/// Appends the part of `%e` before the `e`, and gives the exponent.
fn write_significand(output: &mut Vec<u8>, value: f64, decimals: usize, keep_point: bool) -> i64 {
    write!(output, "{value:.decimals$e}").expect("a vector takes any bytes");
    let mark = output.iter().rposition(|byte| *byte == b'e');
    let mark = mark.expect("an exponent was written");
    let exponent = str::from_utf8(&output[mark + 1..])
        .ok()
        .and_then(|it| it.parse().ok());
    output.truncate(mark);
    if keep_point && decimals == 0 {
        output.push(b'.');
    }
    exponent.expect("the exponent is decimal")
}

fn write_exponent(output: &mut Vec<u8>, mark: u8, exponent: i64) {
    output.extend([mark, if exponent < 0 { b'-' } else { b'+' }]);
    if mark == b'e' && exponent.abs() < 10 {
        output.push(b'0');
    }
    write_integer(output, exponent.abs());
}

/// `%e`.
pub fn write_scientific(output: &mut Vec<u8>, value: f64, decimals: usize, keep_point: bool) {
    let exponent = write_significand(output, value, decimals, keep_point);
    write_exponent(output, b'e', exponent);
}

/// Drops the zeros that end the fraction written from `start`, and then a bare point.
fn trim_fraction(output: &mut Vec<u8>, start: usize) {
    if output[start..].contains(&b'.') {
        while output.pop_if(|byte| *byte == b'0').is_some() {}
        output.pop_if(|byte| *byte == b'.');
    }
}

/// `value` rounded to `precision` digits, scaled, and its number of decimals, where `%g` would
/// use no exponent and small integers suffice.
fn plain_digits(value: f64, precision: usize) -> Option<(u64, usize)> {
    let limit = 10_u64.checked_pow(precision as u32)?;
    // 1233 / 4096 is just under log10(2). The estimate is the decimal exponent or one less.
    let estimate = ((decompose(value).1 + i64::from(FRACTION_BITS)) * 1233) >> 12;
    (estimate..=estimate + 1).find_map(|exponent| {
        let decimals = usize::try_from(precision as i64 - 1 - exponent).ok()?;
        let scaled = scaled_by_ten(value, decimals)?;
        (exponent >= -4 && (limit / 10..limit).contains(&scaled)).then_some((scaled, decimals))
    })
}

/// `%g`. With `keep_zeros`, the flag `#`, the fraction keeps its point and trailing zeros.
pub fn write_general(output: &mut Vec<u8>, value: f64, precision: usize, keep_zeros: bool) {
    let (start, precision) = (output.len(), precision.max(1));
    if !keep_zeros
        && value >= 1e-4
        && let Some((scaled, decimals)) = plain_digits(value, precision)
    {
        write_scaled(output, scaled, decimals);
        return trim_fraction(output, start);
    }
    let exponent = write_significand(output, value, precision - 1, keep_zeros);
    let is_plain = (-4..precision as i64).contains(&exponent);
    if is_plain {
        output.truncate(start);
        write_fixed(
            output,
            value,
            (precision as i64 - 1 - exponent) as usize,
            keep_zeros,
        );
    }
    if !keep_zeros {
        trim_fraction(output, start);
    }
    if !is_plain {
        write_exponent(output, b'e', exponent);
    }
}

/// `%a`, without the `0x`. It is exact unless `decimals` is given.
pub fn write_hexadecimal(
    output: &mut Vec<u8>,
    value: f64,
    decimals: Option<usize>,
    keep_point: bool,
) {
    const ALL_DECIMALS: usize = FRACTION_BITS as usize / 4;
    let (mut mantissa, exponent) = decompose(value);
    let needed = ALL_DECIMALS.saturating_sub(mantissa.trailing_zeros() as usize / 4);
    let decimals = decimals.unwrap_or(needed);
    if decimals < ALL_DECIMALS {
        let dropped = 4 * (ALL_DECIMALS - decimals) as u32;
        mantissa = (shift_rounding(mantissa.into(), dropped) as u64) << dropped;
    }
    let mut buffer = [b'0'; 24];
    digits(&mut buffer, mantissa, 16);
    let (whole, fraction) = buffer.split_at(24 - ALL_DECIMALS);
    output.extend(whole.last());
    if decimals > 0 || keep_point {
        output.push(b'.');
    }
    output.extend(
        fraction
            .iter()
            .chain(std::iter::repeat(&b'0'))
            .take(decimals),
    );
    let exponent = if value == 0.0 {
        0
    } else {
        exponent + i64::from(FRACTION_BITS)
    };
    write_exponent(output, b'p', exponent);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut output = Vec::new();
        write(&mut output);
        String::from_utf8(output).unwrap()
    }

    /// Floats of everyday magnitudes: arbitrary ones, ties, and neighbours of powers of ten.
    fn samples() -> impl Iterator<Item = f64> {
        let arbitrary = (1..3000_u64).map(|seed| {
            scale(
                seed.wrapping_mul(0x9E37_79B9_7F4A_7C15),
                (seed % 90) as i64 - 90,
            )
        });
        let powers = (-6..18).map(|exponent| 10_f64.powi(exponent));
        arbitrary
            .chain((0..200).map(|eighths| f64::from(eighths) / 8.0))
            .chain(
                powers
                    .flat_map(|power| [power * 0.9996, power.next_down(), power, power.next_up()]),
            )
    }

    #[test]
    fn short_cuts_agree_with_the_standard_library() {
        for value in samples() {
            for precision in [0, 1, 2, 3, 6, 14, 17, 19, 22] {
                let fixed = written(|output| write_fixed(output, value, precision, false));
                assert_eq!(fixed, format!("{value:.precision$}"));
                let long = written(|output| write_general(output, value, precision, true));
                let (digits, exponent) = long.split_at(long.find('e').unwrap_or(long.len()));
                let trimmed = digits.trim_end_matches('0').trim_end_matches('.');
                let general = written(|output| write_general(output, value, precision, false));
                assert_eq!(
                    general,
                    format!("{trimmed}{exponent}"),
                    "{value:e} {precision}"
                );
            }
        }
    }

    #[test]
    fn hexadecimal_is_exact_or_rounded() {
        for (value, decimals, expected) in [
            (0.0, None, "0p+0"),
            (1.0, None, "1p+0"),
            (0.1, None, "1.999999999999ap-4"),
            (0.1, Some(2), "1.9ap-4"),
            (1.5, Some(0), "2p+0"),
            (1.5, Some(15), "1.800000000000000p+0"),
            (5e-324, None, "0.0000000000001p-1022"),
        ] {
            assert_eq!(
                written(|output| write_hexadecimal(output, value, decimals, false)),
                expected
            );
        }
    }

    #[test]
    fn only_exact_floats_are_integers() {
        assert_eq!(exact_integer(-(2f64.powi(63))), Some(i64::MIN));
        for value in [2f64.powi(63), 0.5, f64::NAN, f64::NEG_INFINITY] {
            assert_eq!(exact_integer(value), None);
        }
    }
}
