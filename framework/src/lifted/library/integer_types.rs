//! Traits for the integer types, through which one model serves them all.

use crate::lifted::Lift;
use crate::lifted::operators::Bits;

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
            fn count_zeros() -> u32;
            fn leading_ones() -> u32;
            fn trailing_ones() -> u32;
            fn swap_bytes() -> Self;
            fn reverse_bits() -> Self;
            fn to_le_bytes() -> Self::Bytes;
            fn to_be_bytes() -> Self::Bytes;
            fn overflowing_neg() -> (Self, bool);
            fn overflowing_div(other: Self) -> (Self, bool);
            fn overflowing_rem(other: Self) -> (Self, bool);
            fn overflowing_shl(count: u32) -> (Self, bool);
            fn overflowing_shr(count: u32) -> (Self, bool);
            fn saturating_div(other: Self) -> Self;
            fn checked_div_euclid(other: Self) -> Option<Self>;
            fn checked_rem_euclid(other: Self) -> Option<Self>;
            fn wrapping_div_euclid(other: Self) -> Self;
            fn wrapping_rem_euclid(other: Self) -> Self;
            fn unbounded_shl(count: u32) -> Self;
            fn unbounded_shr(count: u32) -> Self;
            fn wrapping_pow(exponent: u32) -> Self;
            fn overflowing_pow(exponent: u32) -> (Self, bool);
            fn checked_pow(exponent: u32) -> Option<Self>;
            fn saturating_pow(exponent: u32) -> Self;
            fn abs_diff(other: Self) -> Self::Unsigned;
            fn midpoint(other: Self) -> Self;
            fn isqrt() -> Self;
            fn ilog(base: Self) -> u32;
            fn checked_ilog(base: Self) -> Option<u32>;
            fn ilog2() -> u32;
            fn ilog10() -> u32;
            fn checked_ilog2() -> Option<u32>;
            fn checked_ilog10() -> Option<u32>;
        }
    };
}

/// A primitive integer type.
#[allow(missing_docs)]
pub trait Integer: Lift + Ord + Bits {
    type Signed: Integer;
    type Unsigned: Integer;
    type Bytes: Lift;

    const ZERO: Self;
    const ONE: Self;
    const ALL_ONES: Self;
    const LEAST: Self;
    const GREATEST: Self;
    const WIDTH: u32;
    const IS_SIGNED: bool;
    const IS_NARROW: bool = Self::WIDTH < 64;

    integer_methods!(declare);

    fn from_le_bytes(bytes: Self::Bytes) -> Self;
    fn from_be_bytes(bytes: Self::Bytes) -> Self;
}

macro_rules! signed_methods {
    ($form:ident) => {
        inherent! {
            @$form
            fn wrapping_abs() -> Self;
            fn overflowing_abs() -> (Self, bool);
            fn checked_abs() -> Option<Self>;
            fn saturating_abs() -> Self;
            fn saturating_neg() -> Self;
            fn unsigned_abs() -> Self::Unsigned;
            fn signum() -> Self;
            fn is_positive() -> bool;
            fn is_negative() -> bool;
            fn cast_unsigned() -> Self::Unsigned;
            fn wrapping_add_unsigned(other: Self::Unsigned) -> Self;
            fn checked_add_unsigned(other: Self::Unsigned) -> Option<Self>;
        }
    };
}

macro_rules! unsigned_methods {
    ($form:ident) => {
        inherent! {
            @$form
            fn is_power_of_two() -> bool;
            fn checked_next_power_of_two() -> Option<Self>;
            fn div_ceil(other: Self) -> Self;
            fn checked_next_multiple_of(other: Self) -> Option<Self>;
            fn is_multiple_of(other: Self) -> bool;
            fn cast_signed() -> Self::Signed;
            fn wrapping_add_signed(other: Self::Signed) -> Self;
            fn checked_add_signed(other: Self::Signed) -> Option<Self>;
            fn saturating_add_signed(other: Self::Signed) -> Self;
        }
    };
}

/// A signed primitive integer type.
#[allow(missing_docs)]
pub trait Signed: Integer {
    signed_methods!(declare);
}

/// An unsigned primitive integer type.
#[allow(missing_docs)]
pub trait Unsigned: Integer {
    unsigned_methods!(declare);
}

macro_rules! integer {
    ($type:ty, $signed:ty, $unsigned:ty) => {
        impl Integer for $type {
            type Signed = $signed;
            type Unsigned = $unsigned;
            type Bytes = [u8; size_of::<$type>()];

            const ZERO: Self = 0;
            const ONE: Self = 1;
            const ALL_ONES: Self = !0;
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
            const WIDTH: u32 = Self::BITS;
            const IS_SIGNED: bool = Self::MIN != 0;

            integer_methods!(define);

            #[inline(always)]
            fn from_le_bytes(bytes: Self::Bytes) -> Self {
                Self::from_le_bytes(bytes)
            }

            #[inline(always)]
            fn from_be_bytes(bytes: Self::Bytes) -> Self {
                Self::from_be_bytes(bytes)
            }
        }
    };
}

macro_rules! pairs {
    ($($signed:ty: $unsigned:ty),*) => {$(
        integer!($signed, $signed, $unsigned);
        integer!($unsigned, $signed, $unsigned);

        impl Signed for $signed {
            signed_methods!(define);
        }

        impl Unsigned for $unsigned {
            unsigned_methods!(define);
        }
    )*};
}

pairs!(i8: u8, i16: u16, i32: u32, i64: u64, isize: usize);
