//! What a twin's shadow is written with.
//!
//! The shadow is a copy of a function's body that rustc type-checks and then drops as unreachable.
//! Each function here ties a [`Slot`] to a type in it, or demands that a type is in the subset.
//!
//! Invariant: none of this ever runs, but for the wrapping and unwrapping of what a probe returns.
#![allow(missing_docs, clippy::type_complexity)]

pub use super::facts::{Dynamic, Facts, Item, Slot, Static};

use super::facts::{Dynamically, Path, Statically, Unaligned, View};
use super::iteration::Iterable;
use super::operators::{Operand, Operands};
use super::route::{Dereference, Exactly, Pointer, Reaches, Transparent};
use super::{Lift, Never, Target};
use std::marker::PhantomData;

/// The last argument of every call.
pub const HELD: crate::stack::Held = crate::stack::Held::NOTHING;

pub fn never() -> ! {
    unreachable!("a twin's shadow ran")
}

pub fn any<T>() -> T {
    never()
}

pub fn tie<T>(_: Slot<T>, _: T) -> T {
    never()
}

/// A type that the builder can turn into a `U` without knowing more than the two.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot coerce a `{Self}` to a `{U}` here",
    note = "write the borrow out, as in `&*value`; a `&dyn` comes from a constant or a field"
)]
pub trait Coerces<U> {}

impl<T> Coerces<T> for T {}
impl<T: ?Sized> Coerces<*const T> for &T {}
impl<T: ?Sized> Coerces<*const T> for *mut T {}

/// A value of type `T`, where rustc expects a `U`.
pub fn used<T: Coerces<U>, U>(_: Slot<T>, _: U) -> U {
    never()
}

/// A type whose borrow the builder can turn into a `P`.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot coerce a `&{Self}` to a `{P}`",
    note = "it looks through only `&`, `Gc`, `Box`, `Vec` and arrays; a `&dyn` comes from a constant or a field"
)]
pub trait Lends<P, Depth> {}

#[diagnostic::do_not_recommend]
impl<F: ?Sized + Reaches<Exactly<P::Target>, D>, P: Dereference, D> Lends<P, D> for F {}

/// A borrow of an `F`, where rustc expects a `P`.
pub fn lent<F: ?Sized + Lends<P, D>, P, D>(_: &F, _: P) -> P {
    never()
}

/// Proves that a name means the binding that the macro took it for, whatever its hygiene.
pub struct Binding<const NUMBER: usize>;

pub fn dereference<P: ?Sized + Dereference>(_: Slot<*const P>, _: &P) -> &P::Target {
    never()
}

pub fn index(_: usize) -> usize {
    never()
}

pub fn combine<T, L, R>(_: L, _: R) -> T
where
    (L, R): Operands<T>,
{
    never()
}

pub fn invert<T>(_: impl Operand<T>) -> T {
    never()
}

pub fn compare<T, L, R>(_: L, _: R) -> bool
where
    (L, R): Operands<T>,
{
    never()
}

/// The operands of `==`.
pub struct Equality<A, B>(PhantomData<(A, B)>);

pub fn equality<A: PartialEq<B>, B>(_: A, _: B) -> Equality<A, B> {
    never()
}

impl<'a, 'b, T: Lift> Equality<&'a T, &'b T> {
    pub fn inspect(self, _: Slot<(&'a T, &'b T, T)>) -> bool {
        never()
    }
}

/// What [`Equality::inspect`] falls back on, unless both operands refer to a type that has a description.
pub trait Uninspected<A, B> {
    fn inspect(self, _: Slot<(A, B, ())>) -> bool;
}

impl<A, B> Uninspected<A, B> for Equality<A, B> {
    fn inspect(self, _: Slot<(A, B, ())>) -> bool {
        never()
    }
}

/// Compiles only for one function, named twice. This one is evaluated, as a constant.
pub const fn same<F: Copy>(_: F, _: F) {}

/// Names `T`, but only once `Self` is known. Where rustc has reported an error about `Self`, it then
/// reports none about `T`.
pub trait Before<T> {
    type Then;
}

impl<S: ?Sized, T> Before<T> for S {
    type Then = T;
}

pub fn after<S: ?Sized + Before<T>, T>(_: &S, _: T) -> S::Then {
    never()
}

pub fn view<'a, S: Iterable + 'a>(_: S) -> S::View<'a> {
    never()
}

pub fn item<V: View>(_: Slot<V>, _: V, _: usize) -> V::Item {
    never()
}

#[diagnostic::on_unimplemented(
    message = "lifted code cannot use `?` on a `{Self}` where it returns a `{R}`",
    note = "`?` converts nothing here: use `map_err` first"
)]
pub trait Question<R, Output> {}

impl<T, U, E> Question<Result<U, E>, T> for Result<T, E> {}
impl<T, U> Question<Option<U>, T> for Option<T> {}

pub fn question<R, T: Question<R, Output>, Output>(_: Slot<R>, _: T) -> Output {
    never()
}

pub fn variant<T, P: Fn(*const T) -> bool>(_: Slot<(T, P)>, _: &T, _: P) {}

/// A walk from `F` that has come to `T`. A step that does not apply falls back on [`Rest`].
pub struct Walk<F: ?Sized, T: ?Sized>(PhantomData<F>, PhantomData<T>);

pub fn walk<F: ?Sized>(_: &F) -> Walk<F, F> {
    never()
}

impl<F: ?Sized, T: ?Sized> Walk<F, &T> {
    pub fn past_reference(self) -> Walk<F, T> {
        never()
    }
}

impl<F: ?Sized, T: ?Sized + Pointer> Walk<F, T> {
    pub fn past_pointer(self) -> Walk<F, T::Target> {
        never()
    }

    /// Hides [`Rest::owner`] while a pointer is left, which makes the field access an error.
    pub fn owner(self) -> TooManyPointers {
        never()
    }
}

impl<F: ?Sized, T: ?Sized + Transparent> Walk<F, T> {
    pub fn past_any(self) -> Walk<F, T::Target> {
        never()
    }
}

impl<F: ?Sized, T: Lift> Walk<F, Option<T>> {
    pub fn optional<'a, D>(self, _: Optional<F, T, D, Option<T>>) -> &'a Option<T> {
        never()
    }
}

type Optional<F, T, D, Described> = Slot<(Path<F, Exactly<Option<T>>, D>, Described)>;

/// What [`Walk::optional`] falls back on, for an option that cannot be held by value.
pub trait Undescribed<F: ?Sized, T>: Sized {
    fn optional<'a, D>(self, _: Optional<F, T, D, ()>) -> &'a Option<T> {
        never()
    }
}

impl<F: ?Sized, T> Undescribed<F, T> for Walk<F, Option<T>> {}

/// The slot of a pattern with a name, whose closure `P` gives the addresses of its fields.
type Record<F, T, D, Described, P> = Slot<(Path<F, Exactly<T>, D>, Described, P)>;

impl<F: ?Sized, T: Lift> Walk<F, T> {
    pub fn record<'a, D, P, const N: usize>(self, _: Record<F, T, D, T, P>, _: P) -> &'a T
    where
        P: Fn(*const T) -> Option<[usize; N]>,
    {
        never()
    }
}

/// What [`Walk::record`] falls back on, for a struct that cannot be held by value.
pub trait Unlifted<F: ?Sized, T>: Sized {
    fn record<'a, D, P, const N: usize>(self, _: Record<F, T, D, Never, P>, _: P) -> &'a T
    where
        P: Fn(*const T) -> Option<[usize; N]>,
    {
        never()
    }
}

impl<F: ?Sized, T> Unlifted<F, T> for Walk<F, T> {}

pub struct TooManyPointers;

pub trait Rest: Sized {
    fn past_reference(self) -> Self {
        self
    }

    fn past_pointer(self) -> Self {
        self
    }

    fn past_any(self) -> Self {
        self
    }

    fn owner(self) -> Self {
        self
    }
}

impl<F: ?Sized, T: ?Sized> Rest for Walk<F, T> {}

pub fn arrive<'a, F: ?Sized, T: ?Sized, D>(
    _: Slot<Path<F, Exactly<T>, D>>,
    _: Walk<F, T>,
) -> &'a T {
    never()
}

#[diagnostic::on_unimplemented(
    message = "lifted code cannot index a `{Self}`",
    note = "use a slice, an array, an `Array` or a `Vec`, or call a method"
)]
pub trait Sequence<F: ?Sized> {
    type Element;
    /// `F`. Where the trait is not implemented, rustc then reports no error about a route from `F`.
    type Start: ?Sized;
}

#[diagnostic::do_not_recommend]
impl<F: ?Sized, T> Sequence<F> for [T] {
    type Element = T;
    type Start = F;
}

pub fn elements<'a, F: ?Sized, T: ?Sized + Sequence<F>, D>(
    _: Slot<Path<T::Start, Exactly<[T::Element]>, D>>,
    _: Walk<F, T>,
) -> &'a [T::Element] {
    never()
}

pub fn field<'a, F: ?Sized, T, D, P: Fn(*const Unaligned<T>) -> *const U, U>(
    _: Slot<(Path<F, Exactly<T>, D>, P, *const U)>,
    _: Walk<F, T>,
    _: P,
) -> &'a U {
    never()
}

pub fn own_field<'a, T, U>(_: &T, _: impl Fn(*const Unaligned<T>) -> *const U) -> &'a mut U {
    never()
}

#[diagnostic::on_unimplemented(
    message = "lifted code cannot assign to an element of a `{Self}`",
    note = "only an array that a local holds by value can change: use a cell's `set`"
)]
pub trait OwnArray {
    type Element;
}

impl<T, const N: usize> OwnArray for [T; N] {
    type Element = T;
}

pub fn own_element<'a, A: OwnArray>(_: &A, _: usize) -> &'a mut A::Element {
    never()
}

/// What a probe returns: the result of a call to the function that `M` names.
pub struct Called<R, M>(R, PhantomData<M>);

/// Names the function `M` of a trait, which has no receiver, as `S` implements it.
pub struct On<S: ?Sized, M>(PhantomData<M>, PhantomData<S>);

#[inline(always)]
pub fn called<R, S: ?Sized, F: Copy + Fn() -> Target>(_: F, result: R) -> Called<R, Item<S, F>> {
    Called(result, PhantomData)
}

#[inline(always)]
pub fn called_on<R, S: ?Sized, M>(result: R) -> Called<R, On<S, M>> {
    Called(result, PhantomData)
}

impl<R, M> Called<R, M> {
    /// What the native half makes of a probe's result. As a method, it leaves rustc to coerce that.
    #[inline(always)]
    pub fn returned(self) -> R {
        self.0
    }
}

#[diagnostic::on_unimplemented(
    message = "lifted code cannot call a trait's method by its path",
    note = "write `receiver.method(..)`"
)]
pub trait ByPath {
    type Result;
    type Callee;
}

impl<R, S: ?Sized, F> ByPath for Called<R, Item<S, F>> {
    type Result = R;
    type Callee = (*const S, Item<S, F>);
}

impl<R, S: ?Sized, M> ByPath for Called<R, On<S, M>> {
    type Result = R;
    type Callee = (*const S, M);
}

pub fn function<C: ByPath>(_: Slot<C::Callee>, _: C) -> C::Result {
    never()
}

/// A method call that is static if it can be, and otherwise falls back on [`Virtual`].
pub struct Call<F: ?Sized, R, M, D>(PhantomData<(R, M, D)>, PhantomData<F>);

pub fn method<F: ?Sized, R, M, D>(_: &F, _: Called<R, M>) -> Call<F, R, M, D> {
    never()
}

impl<F: ?Sized + Reaches<Statically<M>, D>, R, M, D> Call<F, R, M, D> {
    pub fn dispatch(self, _: Slot<Path<F, Statically<M>, D>>) -> R {
        never()
    }
}

pub trait Virtual<S, R> {
    fn dispatch(self, _: Slot<S>) -> R;
}

impl<F: ?Sized, R, M, D> Virtual<Path<F, Dynamically<M>, D>, R> for Call<F, R, M, D> {
    fn dispatch(self, _: Slot<Path<F, Dynamically<M>, D>>) -> R {
        never()
    }
}
