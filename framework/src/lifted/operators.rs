//! The operators of lifted code, as both halves call them.
//!
//! Invariant: they mean the same in every build profile. Arithmetic wraps and shift counts are
//! masked. They exist only for types whose operators the builder knows, never a user's overloads.

use crate::Gc;

/// An operand of `+`, `-`, `*`, `/`, `%` and the comparisons.
#[diagnostic::on_unimplemented(
    message = "lifted code has no arithmetic on `{Self}`",
    note = "operators work on integers and `f64`: dereference with `*`, or call a method"
)]
#[allow(missing_docs)]
pub trait Arithmetic: Copy {
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn neg(self) -> Self;
}

/// An operand of `<<` and `>>`.
#[diagnostic::on_unimplemented(
    message = "lifted code needs an integer here, and `{Self}` is none",
    note = "shifts and ranges work on integers: convert with `as`"
)]
#[allow(missing_docs)]
pub trait Shift: Copy {
    fn count(self) -> u32;
    fn shl(self, count: impl Shift) -> Self;
    fn shr(self, count: impl Shift) -> Self;
}

/// An operand of `==` and `!=`.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot compare `{Self}` with `==`",
    note = "`==` works on primitives, `Gc`, raw pointers, field-less enums that derive `Lift`, and \
            options of these: dereference with `*`, or use `matches!`"
)]
#[allow(missing_docs)]
pub trait Equal: Sized {
    fn eq(self, other: Self) -> bool;

    #[inline(always)]
    fn ne(self, other: Self) -> bool {
        !self.eq(other)
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Arithmetic for $type {
            #[inline(always)]
            fn add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn mul(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }

            #[inline(always)]
            fn neg(self) -> Self {
                self.wrapping_neg()
            }
        }

        impl Shift for $type {
            #[inline(always)]
            fn count(self) -> u32 {
                self as u32
            }

            #[inline(always)]
            fn shl(self, count: impl Shift) -> Self {
                self.wrapping_shl(count.count())
            }

            #[inline(always)]
            fn shr(self, count: impl Shift) -> Self {
                self.wrapping_shr(count.count())
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl Arithmetic for f64 {
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self - other
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn neg(self) -> Self {
        -self
    }
}

macro_rules! equal {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Equal for $type {
            #[inline(always)]
            fn eq(self, other: Self) -> bool {
                self == other
            }
        }
    )*};
}

equal!([] u8, [] u16, [] u32, [] u64, [] usize, [] i8, [] i16, [] i32, [] i64, [] isize);
equal!([] f64, [] bool, [] char, [T] *const T, [T] *mut T, [T: ?Sized] Gc<T>);

impl<T: Equal> Equal for Option<T> {
    #[inline(always)]
    fn eq(self, other: Self) -> bool {
        match (self, other) {
            (Some(first), Some(second)) => first.eq(second),
            (None, None) => true,
            _ => false,
        }
    }
}
