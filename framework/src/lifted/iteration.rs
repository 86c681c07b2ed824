//! What `#[lift]` writes loops with. It turns each `for`, and each chain of iterator methods, into a
//! `loop` over integers or over the indices of a slice.
//!
//! The free functions here are primitives: the native half calls them, and the twin knows them.
#![allow(unsafe_code, missing_docs)]

use super::library::instructions::convert;
use super::operators::{Arithmetic, Bits};
use super::types::Lift;
use crate::heap::{Gc, Tailed};
use perigord_macros::lift;

/// A slice, or something that leads to one.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot iterate over a `{Self}`",
    note = "it iterates over slices, arrays, `Array`s, `Vec`s and ranges that are written in place"
)]
pub trait Elements {
    type Element;
    /// This type itself, for [`Iterable::Checked`].
    type Checked: ?Sized;

    fn checked(&self) -> &Self::Checked;
    fn slice(&self) -> &[Self::Element];
}

macro_rules! elements {
    ($([$($generics:tt)*] $type:ty: $element:ty, |$this:ident| $slice:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Elements for $type {
            type Element = $element;
            type Checked = Self;

            #[inline(always)]
            fn checked(&self) -> &Self {
                self
            }

            #[inline(always)]
            fn slice(&self) -> &[$element] {
                let $this = self;
                $slice
            }
        }
    )*};
}

elements! {
    [T] [T]: T, |this| this;
    [T, const N: usize] [T; N]: T, |this| this;
    [T] Vec<T>: T, |this| this;
    [H, T] Tailed<H, T>: T, |this| this;
    [S: ?Sized + Elements] &S: S::Element, |this| S::slice(this);
    [S: ?Sized + Elements] Box<S>: S::Element, |this| S::slice(this);
    [S: ?Sized + Elements] Gc<S>: S::Element, |this| S::slice(this);
}

/// What `iter` becomes. As a method, it borrows from the same place as `iter` would.
pub trait Iterate<T> {
    fn iter_in_lifted_code(&self) -> &[T];
}

/// Only a slice has the method, so that rustc follows every pointer to it.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot iterate over this",
    label = "this is no slice",
    note = "it iterates over slices, arrays, `Array`s, `Vec`s and ranges that are written in place"
)]
pub trait Slice<T> {
    fn itself(&self) -> &[T];
}

impl<T> Slice<T> for [T] {
    #[inline(always)]
    fn itself(&self) -> &[T] {
        self
    }
}

impl<T, S: ?Sized + Slice<T>> Iterate<T> for S {
    #[inline(always)]
    fn iter_in_lifted_code(&self) -> &[T] {
        self.itself()
    }
}

/// What a `for` can take by value: a borrow, whose items are borrows, or an array.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot iterate over a `{Self}`",
    note = "it iterates over arrays, borrows of slices, `Array`s and `Vec`s, and ranges that are written in place"
)]
pub trait Iterable {
    type Item;
    /// This type itself. Where the trait is not implemented, rustc then reports no further errors.
    type Checked;
    /// What the twin holds: the address and the length of the elements.
    type View<'v>
    where
        Self: 'v;

    fn checked(self) -> Self::Checked;
    fn length(&self) -> usize;

    /// # Safety
    /// `index` is below the length, and is not used twice.
    unsafe fn item(&self, index: usize) -> Self::Item;
}

#[diagnostic::do_not_recommend]
impl<'a, S: ?Sized + Elements> Iterable for &'a S {
    type Item = &'a S::Element;
    type Checked = &'a S::Checked;
    type View<'v>
        = &'a [S::Element]
    where
        Self: 'v;

    #[inline(always)]
    fn checked(self) -> Self::Checked {
        S::checked(self)
    }

    #[inline(always)]
    fn length(&self) -> usize {
        S::slice(self).len()
    }

    #[inline(always)]
    unsafe fn item(&self, index: usize) -> &'a S::Element {
        // SAFETY: the caller's promise.
        unsafe { &*S::slice(*self).as_ptr().add(index) }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Lift, const N: usize> Iterable for [T; N] {
    type Item = T;
    type Checked = Self;
    type View<'v>
        = (&'v [T],)
    where
        Self: 'v;

    #[inline(always)]
    fn checked(self) -> Self {
        self
    }

    #[inline(always)]
    fn length(&self) -> usize {
        N
    }

    #[inline(always)]
    unsafe fn item(&self, index: usize) -> T {
        // SAFETY: the caller's promise. A `Lift` type has no destructor, so the array may stay.
        unsafe { self.as_ptr().add(index).read() }
    }
}

#[inline(always)]
pub fn sequence<S: Iterable>(source: S) -> S::Checked {
    source.checked()
}

#[inline(always)]
pub fn length<S: Iterable>(source: &S) -> usize {
    source.length()
}

/// # Safety
/// As for [`Iterable::item`].
#[inline(always)]
pub unsafe fn item<S: Iterable>(source: &S, index: usize) -> S::Item {
    // SAFETY: the caller's promise.
    unsafe { source.item(index) }
}

/// The start of a range. This tells the native half that it holds no reference.
#[inline(always)]
pub fn bound<T>(start: T) -> T {
    start
}

/// The end of a range, which has the type of its start.
#[inline(always)]
pub fn like<T>(_start: &T, end: T) -> T {
    end
}

/// A type that `sum` and `product` can give.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot add up or multiply items into a `{Self}`",
    note = "it does that for integers and `f64`: write a loop"
)]
pub trait Total: Lift + Arithmetic {
    const EMPTY_SUM: Self;
    const EMPTY_PRODUCT: Self;
}

macro_rules! totals {
    ($($type:ty),*) => {$(
        impl Total for $type {
            // For floats, only minus zero leaves every other number as it is.
            const EMPTY_SUM: Self = -0.0 as Self;
            const EMPTY_PRODUCT: Self = 1 as Self;
        }
    )*};
}

totals!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f64);

/// Holds the functions that loops call like any other in the library.
pub struct Steps;

impl Steps {
    /// How many integers a range has, or `usize::MAX` if it has all of a 64-bit type.
    #[inline(always)]
    fn count<T: Bits + PartialOrd>(low: T, high: T, is_inclusive: bool) -> usize {
        let distance = high.to_word().wrapping_sub(low.to_word()) as usize;
        match low <= high {
            true => distance.saturating_add(is_inclusive.into()),
            false => 0,
        }
    }

    /// The integer that lies `steps` after `start`. Both wrap.
    #[inline(always)]
    fn forward<T: Bits>(start: T, steps: usize) -> T {
        start.plus(T::from_word(steps as u64))
    }
}

#[lift(library = StepTwins)]
impl Steps {
    fn count<T: Lift + Bits + PartialOrd>(low: T, high: T, is_inclusive: bool) -> usize {
        let distance = convert::<T, usize>(high) - convert::<T, usize>(low);
        if low <= high {
            distance.saturating_add(is_inclusive as usize)
        } else {
            0
        }
    }

    fn forward<T: Lift + Bits>(start: T, steps: usize) -> T {
        start + convert::<usize, T>(steps)
    }

    #[native]
    fn empty_sum<T: Total>() -> T {
        T::EMPTY_SUM
    }

    #[native]
    fn empty_product<T: Total>() -> T {
        T::EMPTY_PRODUCT
    }

    fn apply<A: Lift, R: Lift>(argument: A, function: impl FnOnce(A) -> R) -> R {
        function(argument)
    }

    fn apply_to_two<A: Lift, B: Lift, R: Lift>(
        first: A,
        second: B,
        function: impl FnOnce(A, B) -> R,
    ) -> R {
        function(first, second)
    }
}
