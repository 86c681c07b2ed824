//! Integers, `f64` and `bool`.

use super::instructions::*;
use crate::lifted::operators::{Arithmetic, Equal, Shift};
use crate::lifted::shadow::Primitive;
use crate::{Lift, lift};

/// Declares or defines trait methods that stand for inherent ones, so that one model serves all types.
macro_rules! inherent {
    (@declare $(fn $method:ident($($argument:ident: $of:ty),*) -> $result:ty;)*) => {
        $(fn $method(self, $($argument: $of),*) -> $result;)*
    };
    (@define $(fn $method:ident($($argument:ident: $of:ty),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $method(self, $($argument: $of),*) -> $result {
            Self::$method(self, $($argument),*)
        }
    )*};
}

macro_rules! integer_methods {
    ($form:ident) => {
        inherent! {
            @$form
            fn wrapping_add(other: Self) -> Self;
            fn wrapping_sub(other: Self) -> Self;
            fn wrapping_mul(other: Self) -> Self;
            fn wrapping_div(other: Self) -> Self;
            fn wrapping_rem(other: Self) -> Self;
            fn wrapping_neg() -> Self;
            fn wrapping_shl(count: u32) -> Self;
            fn wrapping_shr(count: u32) -> Self;
            fn overflowing_add(other: Self) -> (Self, bool);
            fn overflowing_sub(other: Self) -> (Self, bool);
            fn overflowing_mul(other: Self) -> (Self, bool);
            fn checked_add(other: Self) -> Option<Self>;
            fn checked_sub(other: Self) -> Option<Self>;
            fn checked_mul(other: Self) -> Option<Self>;
            fn checked_div(other: Self) -> Option<Self>;
            fn checked_rem(other: Self) -> Option<Self>;
            fn checked_neg() -> Option<Self>;
            fn checked_shl(count: u32) -> Option<Self>;
            fn checked_shr(count: u32) -> Option<Self>;
            fn saturating_add(other: Self) -> Self;
            fn saturating_sub(other: Self) -> Self;
            fn saturating_mul(other: Self) -> Self;
            fn rem_euclid(other: Self) -> Self;
            fn div_euclid(other: Self) -> Self;
            fn rotate_left(count: u32) -> Self;
            fn rotate_right(count: u32) -> Self;
            fn count_ones() -> u32;
            fn leading_zeros() -> u32;
            fn trailing_zeros() -> u32;
        }
    };
}

/// A primitive integer type.
#[allow(missing_docs)]
pub trait Integer: Lift + Ord + Arithmetic + Shift + Equal + Primitive {
    const ZERO: Self;
    const ONE: Self;
    const ALL_ONES: Self;
    const LEAST: Self;
    const GREATEST: Self;
    const WIDTH: u32;
    const IS_SIGNED: bool;
    const IS_NARROW: bool = Self::WIDTH < 64;

    integer_methods!(declare);
}

/// A signed primitive integer type.
#[allow(missing_docs)]
pub trait Signed: Integer {
    type Unsigned: Integer;

    /// Wraps in every profile, like the operators of lifted code.
    fn abs(self) -> Self;
    fn wrapping_abs(self) -> Self;
    fn unsigned_abs(self) -> Self::Unsigned;
    fn signum(self) -> Self;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Integer for $type {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const ALL_ONES: Self = !0;
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
            const WIDTH: u32 = Self::BITS;
            const IS_SIGNED: bool = Self::MIN != 0;

            integer_methods!(define);
        }
    )*};
}

macro_rules! signed {
    ($($type:ty: $unsigned:ty),*) => {$(
        impl Signed for $type {
            type Unsigned = $unsigned;

            #[inline(always)]
            fn abs(self) -> Self {
                self.wrapping_abs()
            }

            inherent! {
                @define
                fn wrapping_abs() -> Self;
                fn unsigned_abs() -> $unsigned;
                fn signum() -> Self;
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
signed!(i8: u8, i16: u16, i32: u32, i64: u64, isize: usize);

#[lift(library = IntegerTwins)]
impl<T: Integer> T {
    fn from<U: Lift + Primitive>(value: U) -> T
    where
        T: From<U>,
    {
        reinterpret(value)
    }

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
            (sum, left + right != reinterpret(sum))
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
            (difference, left - right != reinterpret(difference))
        } else {
            (difference, subtract_overflows(left, right))
        }
    }

    fn overflowing_mul(self, other: T) -> (T, bool) {
        let (product, left, right): (T, i64, i64) =
            (self * other, reinterpret(self), reinterpret(other));
        if T::IS_NARROW {
            (product, left * right != reinterpret(product))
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
}

#[lift(library = SignedTwins)]
impl<T: Signed> T {
    fn abs(self) -> T {
        select(self < T::ZERO, -self, self)
    }

    fn wrapping_abs(self) -> T {
        self.abs()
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

#[lift(library = FloatTwins)]
impl f64 {
    fn from<U: Integer>(value: U) -> f64
    where
        f64: From<U>,
    {
        reinterpret::<U, i64>(value) as f64
    }

    fn from_bits(bits: u64) -> f64 {
        reinterpret(bits)
    }

    fn to_bits(self) -> u64 {
        reinterpret(self)
    }

    fn abs(self) -> f64 {
        absolute(self)
    }

    fn sqrt(self) -> f64 {
        square_root(self)
    }

    fn floor(self) -> f64 {
        round_down(self)
    }

    fn ceil(self) -> f64 {
        round_up(self)
    }

    fn trunc(self) -> f64 {
        truncate(self)
    }

    fn fract(self) -> f64 {
        self - truncate(self)
    }

    fn is_nan(self) -> bool {
        self != self
    }

    fn is_finite(self) -> bool {
        absolute(self) < f64::INFINITY
    }

    fn is_infinite(self) -> bool {
        absolute(self) == f64::INFINITY
    }

    fn is_sign_negative(self) -> bool {
        (self.to_bits() as i64) < 0
    }

    fn copysign(self, sign: f64) -> f64 {
        f64::from_bits(absolute(self).to_bits() | sign.to_bits() & 1 << 63)
    }

    // Rust leaves open which zero these two choose, so only the real ones agree with it.
    #[boundary(pure)]
    fn min(self, other: f64) -> f64;

    #[boundary(pure)]
    fn max(self, other: f64) -> f64;

    #[boundary(pure)]
    fn round(self) -> f64;

    #[boundary(pure)]
    fn powf(self, exponent: f64) -> f64;

    #[boundary(pure)]
    fn exp(self) -> f64;

    #[boundary(pure)]
    fn ln(self) -> f64;

    #[boundary(pure)]
    fn sin(self) -> f64;

    #[boundary(pure)]
    fn cos(self) -> f64;

    #[boundary(pure)]
    fn tan(self) -> f64;
}

#[lift(library = BoolTwins)]
impl bool {
    fn then<T: Lift>(self, make: impl FnOnce() -> T) -> Option<T> {
        if self { Some(make()) } else { None }
    }

    fn then_some<T: Lift>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}
