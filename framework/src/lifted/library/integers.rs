//! The methods of integers.
//!
//! Those whose overflow in `std` depends on the build profile, such as `pow` and `abs`, wrap here as
//! the operators do. Their models therefore run natively too.

use super::instructions::*;
use super::integer_types::{Integer, Signed, Unsigned};
use perigord_macros::{boundary, lift};

#[lift(library = IntegerTwins)]
impl<T: Integer> T {
    fn min(self, other: T) -> T {
        select(self < other, self, other)
    }

    fn max(self, other: T) -> T {
        select(self < other, other, self)
    }

    fn clamp(self, least: T, greatest: T) -> T {
        assert!(least <= greatest);
        self.max(least).min(greatest)
    }

    fn wrapping_add(self, other: T) -> T {
        self + other
    }

    fn wrapping_sub(self, other: T) -> T {
        self - other
    }

    fn wrapping_mul(self, other: T) -> T {
        self * other
    }

    fn wrapping_div(self, other: T) -> T {
        if T::IS_SIGNED && other == T::ALL_ONES {
            -self
        } else {
            self / other
        }
    }

    fn wrapping_rem(self, other: T) -> T {
        if T::IS_SIGNED && other == T::ALL_ONES {
            T::ZERO
        } else {
            self % other
        }
    }

    fn wrapping_neg(self) -> T {
        -self
    }

    fn wrapping_shl(self, count: u32) -> T {
        self << count
    }

    fn wrapping_shr(self, count: u32) -> T {
        self >> count
    }

    fn overflowing_add(self, other: T) -> (T, bool) {
        let (sum, left, right): (T, i64, i64) =
            (self + other, reinterpret(self), reinterpret(other));
        if T::IS_NARROW {
            (sum, left + right != convert::<T, i64>(sum))
        } else if T::IS_SIGNED {
            (sum, add_overflows(left, right))
        } else {
            (sum, sum < self)
        }
    }

    fn overflowing_sub(self, other: T) -> (T, bool) {
        let (difference, left, right): (T, i64, i64) =
            (self - other, reinterpret(self), reinterpret(other));
        if !T::IS_SIGNED {
            (difference, self < other)
        } else if T::IS_NARROW {
            (difference, left - right != convert::<T, i64>(difference))
        } else {
            (difference, subtract_overflows(left, right))
        }
    }

    fn overflowing_mul(self, other: T) -> (T, bool) {
        let (product, left, right): (T, i64, i64) =
            (self * other, reinterpret(self), reinterpret(other));
        if T::IS_NARROW {
            (product, left * right != convert::<T, i64>(product))
        } else if T::IS_SIGNED {
            (product, multiply_overflows(left, right))
        } else {
            (product, multiply_high(left as u64, right as u64) != 0)
        }
    }

    fn checked_add(self, other: T) -> Option<T> {
        let (sum, overflows) = self.overflowing_add(other);
        if overflows { None } else { Some(sum) }
    }

    fn checked_sub(self, other: T) -> Option<T> {
        let (difference, overflows) = self.overflowing_sub(other);
        if overflows { None } else { Some(difference) }
    }

    fn checked_mul(self, other: T) -> Option<T> {
        let (product, overflows) = self.overflowing_mul(other);
        if overflows { None } else { Some(product) }
    }

    fn checked_div(self, other: T) -> Option<T> {
        if other == T::ZERO || T::IS_SIGNED && other == T::ALL_ONES && self == T::LEAST {
            None
        } else {
            Some(self / other)
        }
    }

    fn checked_rem(self, other: T) -> Option<T> {
        if other == T::ZERO || T::IS_SIGNED && other == T::ALL_ONES && self == T::LEAST {
            None
        } else {
            Some(self % other)
        }
    }

    fn checked_neg(self) -> Option<T> {
        T::ZERO.checked_sub(self)
    }

    fn checked_shl(self, count: u32) -> Option<T> {
        if count < T::WIDTH {
            Some(self << count)
        } else {
            None
        }
    }

    fn checked_shr(self, count: u32) -> Option<T> {
        if count < T::WIDTH {
            Some(self >> count)
        } else {
            None
        }
    }

    fn saturating_add(self, other: T) -> T {
        let (sum, overflows) = self.overflowing_add(other);
        select(
            overflows,
            select(other < T::ZERO, T::LEAST, T::GREATEST),
            sum,
        )
    }

    fn saturating_sub(self, other: T) -> T {
        let (difference, overflows) = self.overflowing_sub(other);
        select(
            overflows,
            select(other < T::ZERO, T::GREATEST, T::LEAST),
            difference,
        )
    }

    fn saturating_mul(self, other: T) -> T {
        let (product, overflows) = self.overflowing_mul(other);
        select(
            overflows,
            select(self ^ other < T::ZERO, T::LEAST, T::GREATEST),
            product,
        )
    }

    fn rem_euclid(self, other: T) -> T {
        let remainder = self % other;
        select(
            remainder < T::ZERO,
            remainder + select(other < T::ZERO, -other, other),
            remainder,
        )
    }

    fn div_euclid(self, other: T) -> T {
        let quotient = self / other;
        let step = select(other < T::ZERO, T::ONE, T::ALL_ONES);
        select(self % other < T::ZERO, quotient + step, quotient)
    }

    fn rotate_left(self, count: u32) -> T {
        // A signed shift to the right brings in copies of the sign, which the mask removes.
        self << count | self >> (T::WIDTH - count) & !(T::ALL_ONES << count)
    }

    fn rotate_right(self, count: u32) -> T {
        self.rotate_left(T::WIDTH - count)
    }

    #[boundary(pure)]
    fn count_ones(self) -> u32;

    #[boundary(pure)]
    fn leading_zeros(self) -> u32;

    #[boundary(pure)]
    fn trailing_zeros(self) -> u32;

    fn count_zeros(self) -> u32 {
        T::WIDTH - self.count_ones()
    }

    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    #[boundary(pure)]
    fn swap_bytes(self) -> T;

    #[boundary(pure)]
    fn reverse_bits(self) -> T;

    #[boundary(pure)]
    fn to_le_bytes(self) -> T::Bytes;

    #[boundary(pure)]
    fn to_be_bytes(self) -> T::Bytes;

    #[boundary(pure)]
    fn from_le_bytes(bytes: T::Bytes) -> T;

    #[boundary(pure)]
    fn from_be_bytes(bytes: T::Bytes) -> T;

    fn overflowing_neg(self) -> (T, bool) {
        T::ZERO.overflowing_sub(self)
    }

    fn overflowing_div(self, other: T) -> (T, bool) {
        (self.wrapping_div(other), self.checked_div(other).is_none())
    }

    fn overflowing_rem(self, other: T) -> (T, bool) {
        (self.wrapping_rem(other), self.checked_rem(other).is_none())
    }

    fn overflowing_shl(self, count: u32) -> (T, bool) {
        (self << count, count >= T::WIDTH)
    }

    fn overflowing_shr(self, count: u32) -> (T, bool) {
        (self >> count, count >= T::WIDTH)
    }

    fn saturating_div(self, other: T) -> T {
        let (quotient, overflows) = self.overflowing_div(other);
        select(overflows, T::GREATEST, quotient)
    }

    fn checked_div_euclid(self, other: T) -> Option<T> {
        self.checked_div(other)?;
        Some(self.div_euclid(other))
    }

    fn checked_rem_euclid(self, other: T) -> Option<T> {
        self.checked_rem(other)?;
        Some(self.rem_euclid(other))
    }

    fn wrapping_div_euclid(self, other: T) -> T {
        if T::IS_SIGNED && other == T::ALL_ONES {
            -self
        } else {
            self.div_euclid(other)
        }
    }

    fn wrapping_rem_euclid(self, other: T) -> T {
        if T::IS_SIGNED && other == T::ALL_ONES {
            T::ZERO
        } else {
            self.rem_euclid(other)
        }
    }

    fn unbounded_shl(self, count: u32) -> T {
        select(count < T::WIDTH, self << count, T::ZERO)
    }

    fn unbounded_shr(self, count: u32) -> T {
        select(
            count < T::WIDTH,
            self >> count,
            select(self < T::ZERO, T::ALL_ONES, T::ZERO),
        )
    }

    #[native]
    fn pow(self, exponent: u32) -> T {
        self.wrapping_pow(exponent)
    }

    fn wrapping_pow(self, exponent: u32) -> T {
        self.overflowing_pow(exponent).0
    }

    fn overflowing_pow(self, exponent: u32) -> (T, bool) {
        let (mut power, mut square, mut bits) = ((T::ONE, false), (self, false), exponent);
        #[explode]
        while bits != 0 {
            if bits & 1 != 0 {
                let (product, overflows) = power.0.overflowing_mul(square.0);
                power = (product, overflows | power.1 | square.1);
            }
            let (product, overflows) = square.0.overflowing_mul(square.0);
            square = (product, overflows | square.1);
            bits >>= 1;
        }
        power
    }

    fn checked_pow(self, exponent: u32) -> Option<T> {
        let (power, overflows) = self.overflowing_pow(exponent);
        if overflows { None } else { Some(power) }
    }

    fn saturating_pow(self, exponent: u32) -> T {
        let (power, overflows) = self.overflowing_pow(exponent);
        let is_negative = (self < T::ZERO) & (exponent & 1 != 0);
        select(overflows, select(is_negative, T::LEAST, T::GREATEST), power)
    }

    fn abs_diff(self, other: T) -> T::Unsigned {
        convert(self.max(other) - self.min(other))
    }

    #[boundary(pure)]
    fn midpoint(self, other: T) -> T;

    fn isqrt(self) -> T {
        assert!(
            self >= T::ZERO,
            "argument of integer square root cannot be negative"
        );
        convert(integer_square_root(convert(self)))
    }

    fn checked_ilog2(self) -> Option<u32> {
        if self > T::ZERO {
            Some(T::WIDTH - 1 - self.leading_zeros())
        } else {
            None
        }
    }

    #[boundary(pure)]
    fn checked_ilog10(self) -> Option<u32>;

    #[boundary(pure)]
    fn checked_ilog(self, base: T) -> Option<u32>;

    fn ilog(self, base: T) -> u32 {
        self.checked_ilog(base).unwrap()
    }

    fn ilog2(self) -> u32 {
        self.checked_ilog2().unwrap()
    }

    fn ilog10(self) -> u32 {
        self.checked_ilog10().unwrap()
    }
}

/// A pure function must not panic, so this takes only what has a root.
#[boundary(pure)]
fn integer_square_root(number: u64) -> u64 {
    number.isqrt()
}

#[lift(library = SignedTwins)]
impl<T: Signed> T {
    #[native]
    fn abs(self) -> T {
        self.wrapping_abs()
    }

    fn wrapping_abs(self) -> T {
        select(self < T::ZERO, -self, self)
    }

    fn overflowing_abs(self) -> (T, bool) {
        (self.wrapping_abs(), self == T::LEAST)
    }

    fn checked_abs(self) -> Option<T> {
        if self == T::LEAST {
            None
        } else {
            Some(self.wrapping_abs())
        }
    }

    fn saturating_abs(self) -> T {
        select(self == T::LEAST, T::GREATEST, self.wrapping_abs())
    }

    fn saturating_neg(self) -> T {
        select(self == T::LEAST, T::GREATEST, -self)
    }

    fn is_positive(self) -> bool {
        self > T::ZERO
    }

    fn is_negative(self) -> bool {
        self < T::ZERO
    }

    fn cast_unsigned(self) -> T::Unsigned {
        convert(self)
    }

    fn wrapping_add_unsigned(self, other: T::Unsigned) -> T {
        self + convert::<_, T>(other)
    }

    fn checked_add_unsigned(self, other: T::Unsigned) -> Option<T> {
        let sum = self.wrapping_add_unsigned(other);
        if sum < self { None } else { Some(sum) }
    }

    fn unsigned_abs(self) -> T::Unsigned {
        let word: i64 = reinterpret(self);
        reinterpret(word.abs())
    }

    fn signum(self) -> T {
        select(
            self > T::ZERO,
            T::ONE,
            select(self < T::ZERO, T::ALL_ONES, T::ZERO),
        )
    }
}

#[lift(library = UnsignedTwins)]
impl<T: Unsigned> T {
    fn is_power_of_two(self) -> bool {
        (self != T::ZERO) & (self & (self - T::ONE) == T::ZERO)
    }

    #[boundary(pure)]
    fn checked_next_power_of_two(self) -> Option<T>;

    #[native]
    fn next_power_of_two(self) -> T {
        self.checked_next_power_of_two().unwrap_or(T::ZERO)
    }

    fn div_ceil(self, other: T) -> T {
        self / other + convert::<bool, T>(self % other != T::ZERO)
    }

    #[native]
    fn next_multiple_of(self, other: T) -> T {
        self.div_ceil(other) * other
    }

    fn checked_next_multiple_of(self, other: T) -> Option<T> {
        self.checked_rem(other)?;
        self.div_ceil(other).checked_mul(other)
    }

    fn is_multiple_of(self, other: T) -> bool {
        if other == T::ZERO {
            self == T::ZERO
        } else {
            self % other == T::ZERO
        }
    }

    fn cast_signed(self) -> T::Signed {
        convert(self)
    }

    fn wrapping_add_signed(self, other: T::Signed) -> T {
        self + convert::<_, T>(other)
    }

    fn checked_add_signed(self, other: T::Signed) -> Option<T> {
        let sum = self.wrapping_add_signed(other);
        if (sum < self) == (convert::<_, i64>(other) < 0) {
            Some(sum)
        } else {
            None
        }
    }

    fn saturating_add_signed(self, other: T::Signed) -> T {
        let limit = select(convert::<_, i64>(other) < 0, T::LEAST, T::GREATEST);
        self.checked_add_signed(other).unwrap_or(limit)
    }
}
