//! How rustc gets from a value to the field, method or elements behind it.
//!
//! Invariant: the steps here are the only ones that lifted code takes, so a `Deref` that the builder
//! does not know is a compile error. Routes are found by type inference and exist only as constants.

use super::{Identity, Lift, Target, Type};
use crate::{Gc, Tailed};
use perigord_macros::boundary;
use std::marker::PhantomData;
use std::ops::Deref;

/// One dereference or unsizing.
#[derive(Clone, Copy)]
pub enum Step {
    /// Follows a pointer that has the layout of this type.
    Pointer(&'static Type),
    /// Passes a borrow to this pure function, and follows the reference that it returns.
    Call(fn() -> Target),
    /// Views an array of this length as a slice.
    Array(usize),
    /// Views a `Tailed` as a slice.
    Tailed {
        /// The offset of its length.
        length: usize,
        /// The offset of its elements.
        elements: usize,
    },
}

/// The steps from one type to another.
pub struct Route {
    /// The type here.
    pub here: Identity,
    /// The next step and what follows it.
    pub next: Option<(Step, &'static Route)>,
}

impl Route {
    /// The type that it leads to.
    pub fn end(&self) -> Identity {
        self.next.map_or(self.here, |(_, rest)| rest.end())
    }
}

/// A type that `*` applies to.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot dereference a `{Self}`",
    note = "it follows only `&`, `Gc`, `Box` and raw pointers: call a `#[lift]` method instead"
)]
#[allow(missing_docs)]
pub trait Dereference {
    type Target: ?Sized;
    const STEP: Step;
}

/// A type that rustc looks through by itself.
pub trait Transparent: Dereference {}

/// A type that has no fields of its own.
pub trait Pointer: Transparent {}

macro_rules! pointers {
    ($($type:ty as $layout:ty $(: $($marker:ident)*)?;)*) => {$(
        impl<T: ?Sized> Dereference for $type {
            type Target = T;
            const STEP: Step = Step::Pointer(<$layout>::TYPE);
        }

        $($(impl<T: ?Sized> $marker for $type {})*)?
    )*};
}

pointers! {
    &T as &T: Transparent Pointer;
    Box<T> as &T: Transparent Pointer;
    Gc<T> as Gc<T>: Transparent Pointer;
    *const T as *const T;
    *mut T as *mut T;
}

impl<T, const N: usize> Dereference for [T; N] {
    type Target = [T];
    const STEP: Step = Step::Array(N);
}

impl<T, const N: usize> Transparent for [T; N] {}

impl<H, T> Dereference for Tailed<H, T> {
    type Target = [T];
    const STEP: Step = Step::Tailed {
        length: Self::LEN_OFFSET,
        elements: Self::ELEMENTS_OFFSET,
    };
}

impl<H, T> Transparent for Tailed<H, T> {}

/// Where a `Vec` or a `String` keeps its elements is private to `std`. On a constant, this folds.
#[boundary(pure)]
fn contents<T: Deref>(owner: &T) -> &T::Target {
    owner
}

macro_rules! owners {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Dereference for $type {
            type Target = <Self as Deref>::Target;
            const STEP: Step = Step::Call(contents::target::<Self>);
        }

        impl<$($generics)*> Transparent for $type {}
    )*};
}

owners!([T] Vec<T>, [] String);

/// The depth of a goal that the type itself meets.
pub struct Here;

/// The depth of a goal that lies one step further than `Depth`.
pub struct Beyond<Depth>(PhantomData<Depth>);

/// Says that a route may end at `T`.
pub trait EndsAt<T: ?Sized> {}

/// The goal of reaching just this type.
pub struct Exactly<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> EndsAt<T> for Exactly<T> {}

/// Finds the route to a goal. Inference supplies `Depth`.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot reach this through a `{Self}`",
    note = "it looks through only `&`, `Gc`, `Box`, `Vec` and arrays: call a `#[lift]` method instead"
)]
#[allow(missing_docs)]
pub trait Reaches<Goal, Depth> {
    type End: ?Sized;
    const ROUTE: &'static Route;
}

impl<T: ?Sized, Goal: EndsAt<T>> Reaches<Goal, Here> for T {
    type End = T;
    const ROUTE: &'static Route = &Route {
        here: Identity::of::<T>(),
        next: None,
    };
}

impl<T: ?Sized + Transparent<Target: Reaches<Goal, Depth>>, Goal, Depth>
    Reaches<Goal, Beyond<Depth>> for T
{
    type End = <T::Target as Reaches<Goal, Depth>>::End;
    const ROUTE: &'static Route = &Route {
        here: Identity::of::<T>(),
        next: Some((T::STEP, <T::Target as Reaches<Goal, Depth>>::ROUTE)),
    };
}
