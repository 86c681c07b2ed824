//! Products, quotients and decimal digits of numbers so long that one operation takes seconds.
//!
//! Invariant: `num-bigint` is given only pieces that take it milliseconds, and the engine's limits are
//! checked before each. An `Err` means that the run is being terminated.

use num_bigint::BigUint;
use perigord::{Unwind, check_limits};

/// The longest factor or quotient of one piece. Tests reach every path with small numbers.
const PIECE_BITS: u64 = if cfg!(test) { 1 << 9 } else { 1 << 18 };

/// With a factor or divisor this short, an operation is linear and takes milliseconds at any length.
const SHORT_BITS: u64 = 1 << 7;

/// How many digits are converted at once.
const PIECE_DIGITS: usize = PIECE_BITS as usize / 16;

/// The bits from `at` upwards, and those below.
fn split(number: &BigUint, at: u64) -> (BigUint, BigUint) {
    let high = number >> at;
    let low = number - (&high << at);
    (high, low)
}

/// Karatsuba's method.
pub fn multiply(left: &BigUint, right: &BigUint) -> Result<BigUint, Unwind> {
    check_limits()?;
    let longest = left.bits().max(right.bits());
    if longest <= PIECE_BITS || left.bits().min(right.bits()) <= SHORT_BITS {
        return Ok(left * right);
    }
    let half = longest / 2;
    let ((a, b), (c, d)) = (split(left, half), split(right, half));
    let (high, low) = (multiply(&a, &c)?, multiply(&b, &d)?);
    let middle = multiply(&(a + b), &(c + d))? - &high - &low;
    Ok((((high << half) + middle) << half) + low)
}

/// The divisor is not zero.
pub fn divide(dividend: &BigUint, divisor: &BigUint) -> Result<BigUint, Unwind> {
    check_limits()?;
    if dividend.bits() <= 2 * PIECE_BITS || divisor.bits() <= SHORT_BITS || dividend < divisor {
        return Ok(dividend / divisor);
    }
    let quotient_bits = dividend.bits() - divisor.bits();
    if let Some(excess @ 1..) = divisor.bits().checked_sub(quotient_bits + 64) {
        // The leading bits decide the quotient, or give one too many.
        let estimate = divide(&(dividend >> excess), &(divisor >> excess))?;
        let is_too_large = multiply(&estimate, divisor)? > *dividend;
        return Ok(estimate - u32::from(is_too_large));
    }
    let half = quotient_bits / 2;
    let (high, low) = split(dividend, half);
    let (upper, remainder) = divide_with_remainder(&high, divisor)?;
    Ok((upper << half) + divide(&((remainder << half) + low), divisor)?)
}

fn divide_with_remainder(
    dividend: &BigUint,
    divisor: &BigUint,
) -> Result<(BigUint, BigUint), Unwind> {
    let quotient = divide(dividend, divisor)?;
    let remainder = dividend - multiply(&quotient, divisor)?;
    Ok((quotient, remainder))
}

/// Ten to the power of `PIECE_DIGITS`, its square and so on, enough to halve `digits` digits.
fn powers_of_ten(digits: usize) -> Result<Vec<BigUint>, Unwind> {
    let mut powers: Vec<BigUint> = Vec::new();
    while PIECE_DIGITS << powers.len() < digits {
        powers.push(match powers.last() {
            Some(last) => multiply(last, last)?,
            None => BigUint::from(10_u32).pow(PIECE_DIGITS as u32),
        });
    }
    Ok(powers)
}

pub fn to_decimal(number: &BigUint) -> Result<String, Unwind> {
    /// Appends `PIECE_DIGITS << powers.len()` digits, but no zeros to an empty text.
    fn append(number: &BigUint, powers: &[BigUint], text: &mut String) -> Result<(), Unwind> {
        let Some((power, smaller)) = powers.split_last() else {
            check_limits()?;
            let digits = number.to_string();
            let padding = if text.is_empty() {
                0
            } else {
                PIECE_DIGITS - digits.len()
            };
            text.extend(std::iter::repeat_n('0', padding));
            text.push_str(&digits);
            return Ok(());
        };
        let (high, low) = divide_with_remainder(number, power)?;
        if high != BigUint::ZERO || !text.is_empty() {
            append(&high, smaller, text)?;
        }
        append(&low, smaller, text)
    }
    // A digit holds more than 3.3 bits.
    let powers = powers_of_ten(number.bits() as usize * 10 / 33 + 1)?;
    let mut text = String::new();
    append(number, &powers, &mut text).map(|()| text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use perigord::{Engine, Launch};

    /// Of many lengths, with long runs of zeros and of ones, and the neighbours of powers of ten.
    fn numbers() -> Vec<BigUint> {
        let power = |base: u32, exponent| BigUint::from(base).pow(exponent);
        let exponents = [1, 32, 64, 130, 511, 512, 1024, 1100, 2500];
        let powers = exponents
            .into_iter()
            .flat_map(|exponent| [2, 7, 10].map(|base| power(base, exponent)));
        powers.flat_map(|power| [&power - 1_u32, power]).collect()
    }

    #[test]
    fn pieces_add_up_to_the_whole() {
        let engine = Engine::builder().build(crate::Sl::create);
        let numbers = numbers();
        let outcome = engine.enter(|_| {
            for left in &numbers {
                assert_eq!(to_decimal(left)?, left.to_string());
                for right in &numbers {
                    let product = multiply(left, right)?;
                    assert_eq!(product, left * right);
                    assert_eq!(divide(left, right)?, left / right);
                    assert_eq!(divide(&(product - 1_u32), right)?, left - 1_u32);
                }
            }
            Ok(())
        });
        outcome.unwrap();
    }
}
