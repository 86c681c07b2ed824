//! The operators of lifted code that Rust's own would not do for, as both halves call them.
//!
//! Invariant: they mean the same in every build profile. Arithmetic wraps and shift counts are
//! masked. They exist only for types whose operators the builder knows, never a user's overloads.
#![allow(missing_docs)]

/// A number, a `bool` or a `char`.
pub trait Primitive: Copy {}

/// A primitive `T`, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "lifted code has no such operator on `{Self}`",
    note = "operators work on primitives and references to them: call a method instead"
)]
pub trait Operand<T> {
    fn value(self) -> T;
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Operand<T> for T {
    #[inline(always)]
    fn value(self) -> T {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Operand<T> for &T {
    #[inline(always)]
    fn value(self) -> T {
        *self
    }
}

/// Two operands of one primitive type `T`. A wrong pair is one error, and not one for each side.
#[diagnostic::on_unimplemented(
    message = "lifted code has no such operator on the operands `{Self}`",
    note = "operators work on two primitives of one type, and references to them: convert with `as`, or call a method"
)]
pub trait Operands<T> {}

#[diagnostic::do_not_recommend]
impl<T, L: Operand<T>, R: Operand<T>> Operands<T> for (L, R) {}

#[diagnostic::on_unimplemented(
    message = "lifted code has no arithmetic on `{Self}`",
    note = "it works on integers and `f64`: convert with `as`"
)]
pub trait Arithmetic: Primitive {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn negated(self) -> Self;
}

#[diagnostic::on_unimplemented(
    message = "lifted code needs an integer here, and `{Self}` is none",
    note = "shifts work on integers: convert with `as`"
)]
pub trait Bits: Arithmetic {
    /// Extended as its type says.
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
    fn shifted_left(self, count: u32) -> Self;
    fn shifted_right(self, count: u32) -> Self;
}

/// The operands of `+`, `-` or `*`, which give a `T`.
#[diagnostic::on_unimplemented(
    message = "lifted code has no arithmetic on the operands `{Self}`",
    note = "it works on two numbers of one type, and references to them: convert with `as`, or call a method"
)]
pub trait Terms<T> {
    fn add(self) -> T;
    fn sub(self) -> T;
    fn mul(self) -> T;
}

macro_rules! arithmetic {
    ($($name:ident: $method:ident),*) => {
        #[diagnostic::do_not_recommend]
        impl<T: Arithmetic, L: Operand<T>, R: Operand<T>> Terms<T> for (L, R) {$(
            #[inline(always)]
            fn $name(self) -> T {
                self.0.value().$method(self.1.value())
            }
        )*}

        $(#[inline(always)]
        pub fn $name<T, L, R>(left: L, right: R) -> T
        where
            (L, R): Terms<T>,
        {
            (left, right).$name()
        })*
    };
}

arithmetic!(add: plus, sub: minus, mul: times);

#[inline(always)]
pub fn neg<T: Arithmetic>(operand: impl Operand<T>) -> T {
    operand.value().negated()
}

#[inline(always)]
pub fn shl<T: Bits, C: Bits>(operand: impl Operand<T>, count: impl Operand<C>) -> T {
    operand.value().shifted_left(count.value().to_word() as u32)
}

#[inline(always)]
pub fn shr<T: Bits, C: Bits>(operand: impl Operand<T>, count: impl Operand<C>) -> T {
    (operand.value()).shifted_right(count.value().to_word() as u32)
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Primitive for $type {}

        impl Arithmetic for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }

            #[inline(always)]
            fn negated(self) -> Self {
                self.wrapping_neg()
            }
        }

        impl Bits for $type {
            #[inline(always)]
            fn to_word(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                word as Self
            }

            #[inline(always)]
            fn shifted_left(self, count: u32) -> Self {
                self.wrapping_shl(count)
            }

            #[inline(always)]
            fn shifted_right(self, count: u32) -> Self {
                self.wrapping_shr(count)
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl Primitive for f64 {}
impl Primitive for bool {}
impl Primitive for char {}

impl Arithmetic for f64 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self - other
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn negated(self) -> Self {
        -self
    }
}
