//! What rustc inferred about a function body, as a table.
//!
//! A twin's [`shadow`](super::shadow) fixes the type of each [`Slot`]. The only code that a twin runs
//! is one call to this module for each slot, so the table's order is the script's numbering.
#![allow(unsafe_code, clippy::type_complexity)]

use super::route::{Dereference, EndsAt, Exactly, Reaches, Route, Step};
use super::target::conjure;
use super::{EnumLayout, Lift, Never, Shape, Target, Type};
use crate::boundary;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// Carries a type from a twin's shadow to its table.
pub type Slot<T> = PhantomData<T>;

/// One entry of the table.
#[derive(Clone)]
pub(super) enum Fact {
    Type(&'static Type),
    Constant(&'static Type, Vec<u64>),
    Text(&'static str),
    Step(Step),
    Route(&'static Route),
    /// An offset or a stride.
    Size(usize),
    Target(fn() -> Target),
}

/// The table of one twin.
#[derive(Default)]
pub struct Facts(pub(super) Vec<Fact>);

/// Names a function, for receivers of type `S`.
pub trait Static<S: ?Sized> {
    /// The function.
    fn target() -> Target;
}

/// Names a call through the vtable of an `S`.
pub trait Dynamic<S: ?Sized> {
    /// The call.
    fn target() -> Target;
}

/// A function of `S` whose target the function item `F` gives.
pub struct Item<S: ?Sized, F>(PhantomData<F>, PhantomData<S>);

impl<S: ?Sized, F: Copy + Fn() -> Target> Static<S> for Item<S, F> {
    #[inline(always)]
    fn target() -> Target {
        conjure::<F>()()
    }
}

/// The goal of reaching a receiver for which `M` is [`Static`].
pub struct Statically<M>(PhantomData<M>);

/// The goal of reaching a receiver for which `M` is [`Dynamic`].
pub struct Dynamically<M>(PhantomData<M>);

impl<S: ?Sized, M: Static<S>> EndsAt<S> for Statically<M> {}
impl<S: ?Sized, M: Dynamic<S>> EndsAt<S> for Dynamically<M> {}

/// A way to call a method on an `S`.
pub trait Dispatch<S: ?Sized> {
    /// What to call.
    const TARGET: fn() -> Target;
}

impl<S: ?Sized, M: Static<S>> Dispatch<S> for Statically<M> {
    const TARGET: fn() -> Target = M::target;
}

impl<S: ?Sized, M: Dynamic<S>> Dispatch<S> for Dynamically<M> {
    const TARGET: fn() -> Target = M::target;
}

/// A route from `From` to `Goal`, in a slot.
pub type Path<From, Goal, Depth> = (*const From, Goal, Depth);

/// Holds a struct so that no reference to it can be made, which rules out its `Deref`.
#[repr(C, packed)]
pub struct Unaligned<T>(pub T);

/// Looks inside an option whose layout only rustc knows. On a constant node, this folds.
#[boundary(pure)]
fn content<T>(option: &Option<T>) -> Option<&T> {
    option.as_ref()
}

/// `==` for types that the builder cannot compare by itself.
#[boundary(writes)]
fn equal<A: Lift + PartialEq<B>, B: Lift>(left: A, right: B) -> bool {
    left == right
}

#[boundary(writes)]
fn unequal<A: Lift + PartialEq<B>, B: Lift>(left: A, right: B) -> bool {
    left != right
}

/// A type of constant that is the same each time it is named.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot borrow a constant of type `{Self}`, which is not `Copy`",
    note = "each use of such a constant may be a new cell: make it a `static`, or bind it with `let`"
)]
pub trait WithoutCells {}

#[diagnostic::do_not_recommend]
impl<T: Copy> WithoutCells for T {}

/// What a twin holds while it loops over a sequence.
pub trait View {
    /// What the sequence is made of.
    type Element;
    /// What the loop gets of each element.
    type Item;
}

impl<'a, T> View for &'a [T] {
    type Element = T;
    type Item = &'a T;
}

impl<T> View for (&[T],) {
    type Element = T;
    type Item = T;
}

/// Whether a pattern calls a type by its own name, as it does a struct and not a variant.
fn is_named(type_name: &str, written: &str) -> bool {
    let path = type_name.split('<').next().unwrap_or(type_name);
    written == "Self" || path.rsplit("::").next() == Some(written)
}

impl Facts {
    #[inline(never)]
    fn push(&mut self, fact: Fact) {
        self.0.push(fact);
    }

    #[inline(never)]
    fn push_type(&mut self, of: &'static Type) {
        self.push(Fact::Type(of));
    }

    #[inline(never)]
    fn push_route(&mut self, route: &'static Route) {
        self.push(Fact::Route(route));
    }

    #[inline(never)]
    fn push_target(&mut self, target: fn() -> Target) {
        self.push(Fact::Target(target));
    }

    /// Adds a constant, and returns where its words go.
    #[inline(never)]
    fn push_constant(&mut self, of: &'static Type) -> *mut u64 {
        let mut words = vec![0; of.words];
        let room = words.as_mut_ptr();
        self.push(Fact::Constant(of, words));
        room
    }

    /// Adds an offset.
    #[inline(never)]
    pub fn size(&mut self, size: usize) {
        self.push(Fact::Size(size));
    }

    /// Adds a message.
    #[inline(never)]
    pub fn text(&mut self, text: &'static str) {
        self.push(Fact::Text(text));
    }

    /// Adds a type.
    pub fn of<T: Lift>(&mut self, _: Slot<T>) {
        self.push_type(T::TYPE);
    }

    /// Adds a constant.
    pub fn constant<T: Lift>(&mut self, _: Slot<T>, value: T) {
        // SAFETY: the room is that of a `T`, and does not move with its vector.
        unsafe { value.flatten(self.push_constant(T::TYPE)) }
    }

    /// Adds the address of a static or of a promoted constant.
    pub fn address<T: ?Sized>(&mut self, slot: Slot<&'static T>, value: &'static T) {
        self.constant(slot, value);
    }

    /// Adds the address of a copy of a constant, which lasts for ever.
    pub fn promoted<'a, T: 'a>(&mut self, slot: Slot<&'a T>, value: T) {
        self.constant(slot, &*Box::leak(Box::new(value)));
    }

    /// As [`Facts::promoted`], for a type that holds no cell.
    pub fn promoted_copy<'a, T: WithoutCells + 'a>(&mut self, slot: Slot<&'a T>, value: T) {
        self.promoted(slot, value);
    }

    /// Adds the step that `*` takes.
    pub fn step<P: ?Sized + Dereference>(&mut self, _: Slot<*const P>) {
        self.push(Fact::Step(P::STEP));
    }

    /// Adds the route along which a borrow may be coerced, and its type.
    pub fn borrow<F, T: ?Sized, D>(&mut self, _: Slot<Path<F, Exactly<T>, D>>)
    where
        F: ?Sized + Reaches<Exactly<T>, D>,
    {
        self.push_route(F::ROUTE);
        self.push_type(<&F>::TYPE);
    }

    /// Adds the route to what a pattern matches, and its type.
    pub fn matched<F, T: Lift, D>(&mut self, _: Slot<Path<F, Exactly<T>, D>>)
    where
        F: ?Sized + Reaches<Exactly<T>, D>,
    {
        self.push_route(F::ROUTE);
        self.push_type(T::TYPE);
    }

    /// Adds the route to an `Option`, its type if that has a description and otherwise `()`, and a
    /// function that looks inside it.
    pub fn optional<F, T, D, Described: Lift>(
        &mut self,
        _: Slot<(Path<F, Exactly<Option<T>>, D>, Described)>,
    ) where
        F: ?Sized + Reaches<Exactly<Option<T>>, D>,
    {
        self.push_route(F::ROUTE);
        self.push_type(Described::TYPE);
        self.push_target(content::target::<T>);
    }

    /// Adds the route to a slice, and its stride.
    pub fn elements<F, T, D>(&mut self, _: Slot<Path<F, Exactly<[T]>, D>>)
    where
        F: ?Sized + Reaches<Exactly<[T]>, D>,
    {
        self.push_route(F::ROUTE);
        self.size(size_of::<T>());
    }

    /// Adds the stride of a sequence, and the type of its items.
    pub fn item<V: View<Item: Lift>>(&mut self, _: Slot<V>) {
        self.size(size_of::<V::Element>());
        self.push_type(V::Item::TYPE);
    }

    /// Adds the function that compares an `A` with a `B`, and the type that both refer to or `()`.
    pub fn equality<A: Lift + PartialEq<B>, B: Lift, Behind: Lift>(
        &mut self,
        _: Slot<(A, B, Behind)>,
    ) {
        self.push_target(equal::target::<A, B>);
        self.push_type(Behind::TYPE);
    }

    /// As [`Facts::equality`], for `!=`.
    pub fn inequality<A: Lift + PartialEq<B>, B: Lift, Behind: Lift>(
        &mut self,
        _: Slot<(A, B, Behind)>,
    ) {
        self.push_target(unequal::target::<A, B>);
        self.push_type(Behind::TYPE);
    }

    /// Adds the name of the variant whose pattern `P` tests for. For a struct, the name is empty.
    pub fn variant<T: Lift, P: Copy + Fn(*const T) -> bool>(&mut self, _: Slot<(T, P)>) {
        let mut room = MaybeUninit::<T>::zeroed();
        self.push_variant(T::TYPE, room.as_mut_ptr().cast(), &|value| {
            conjure::<P>()(value.cast())
        });
    }

    /// For a pattern with this `name`: adds the route to what it matches, the type of that or else
    /// [`Never`], the name of the variant, and an offset for each field.
    ///
    /// The offsets are for a struct without a description. Its variant is `_`, or empty if the names
    /// do not show it to be a struct: the pattern of an enum would read a tag that is not there.
    pub fn record<F, T, D, Described: Lift, P, const N: usize>(
        &mut self,
        _: Slot<(Path<F, Exactly<T>, D>, Described, P)>,
        name: &str,
    ) where
        F: ?Sized + Reaches<Exactly<T>, D>,
        P: Copy + Fn(*const T) -> Option<[usize; N]>,
    {
        let mut room = MaybeUninit::<T>::zeroed();
        let (room, fields) = (room.as_mut_ptr().cast::<u8>(), |at: *const u8| {
            conjure::<P>()(at.cast())
        });
        self.push_route(F::ROUTE);
        self.push_type(Described::TYPE);
        let mut addresses = None;
        if Described::TYPE.identity != Never::TYPE.identity {
            self.push_variant(Described::TYPE, room, &|at| fields(at).is_some());
        } else {
            addresses = is_named(std::any::type_name::<T>(), name)
                .then(|| fields(room))
                .flatten();
            self.text(if addresses.is_some() { "_" } else { "" });
        }
        for address in addresses.unwrap_or([room.addr(); N]) {
            self.size(address - room.addr());
        }
    }

    /// Writes each tag to `room`, which suits the type, until the test holds. That reads only the tag.
    #[inline(never)]
    fn push_variant(&mut self, of: &Type, room: *mut u8, is_meant: &dyn Fn(*const u8) -> bool) {
        let Shape::Enum {
            variants,
            layout: EnumLayout::Tagged(bytes),
        } = of.shape
        else {
            return self.text("");
        };
        let found = variants.iter().find(|variant| {
            // SAFETY: such an enum starts with a tag of this many bytes.
            unsafe { room.copy_from(variant.tag.to_le_bytes().as_ptr(), bytes) };
            is_meant(room)
        });
        self.text(found.map_or("", |variant| variant.name));
    }

    /// Adds the route to a struct, and the offset of the field that `P` projects.
    pub fn field<F, T, D, P, U>(&mut self, _: Slot<(Path<F, Exactly<T>, D>, P, *const U)>)
    where
        F: ?Sized + Reaches<Exactly<T>, D>,
        P: Copy + Fn(*const Unaligned<T>) -> *const U,
    {
        let room = MaybeUninit::<Unaligned<T>>::uninit();
        self.push_route(F::ROUTE);
        self.size(conjure::<P>()(room.as_ptr()) as usize - room.as_ptr() as usize);
    }

    /// Adds the route to a method's receiver, and the method.
    pub fn method<F, G, D>(&mut self, _: Slot<Path<F, G, D>>)
    where
        F: ?Sized + Reaches<G, D>,
        G: Dispatch<F::End>,
    {
        self.push_route(F::ROUTE);
        self.push_target(G::TARGET);
    }

    /// Adds a function that is called by its path.
    pub fn function<S: ?Sized, M: Static<S>>(&mut self, _: Slot<(*const S, M)>) {
        self.push_target(M::target);
    }
}
