//! What lifted code holds on to while it runs natively.
//!
//! `#[lift]` gives the native half of each function a hidden last parameter, a [`Held`]. Around a
//! call, it copies the variables that are needed afterwards into a [`Record`] that extends this
//! list, and passes that on. Nothing is linked or unlinked, so a record costs nothing if its types
//! hold no reference, or if the callee is inlined and never collects.
//!
//! Invariant: wherever a collection can happen, the list has reached an
//! anchor, and with its records it covers every reference that the lifted
//! functions on the way will use again. They share that work as follows.
//!
//! | A value | Is kept alive by |
//! |---|---|
//! | `Gc`, or a raw pointer | Whoever will use it again |
//! | A slice of guest values | The same, so arguments last only until the callee has taken them |
//! | Any other borrow | The function that made it, for as long as it is lent |
#![allow(unsafe_code)]

use super::StackTracer;
use crate::lifted::Lift;
use crate::lifted::{Member, PointerSort, Shape, Type};
use std::mem::{ManuallyDrop, MaybeUninit};

/// Selects the `Gc`s and raw pointers of a value.
pub const OWNED: u8 = 1;
/// Selects its slices.
pub const SLICES: u8 = 2;
/// Selects its borrows, except for slices of guest values.
pub const BORROWS: u8 = 4;
/// The value is a variable, which stays where it is.
pub const VARIABLE: u8 = 8;
/// The value is a variable that a closure assigns to.
pub const ASSIGNED: u8 = 16;
/// Selects its borrows as compiled code lends them: from a cell, or from an area of its own frame.
pub(super) const LENT: u8 = 32;

/// A list of records, newest first.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Held(*const Header);

struct Header {
    older: Held,
    trace: unsafe fn(*const Header, &mut StackTracer),
}

/// Some values, in front of a list.
#[repr(C)]
pub struct Record<K> {
    header: Header,
    kept: K,
}

/// The contents of a record.
pub trait Keep {
    /// Whether there may be anything to trace.
    const IS_NEEDED: bool;

    /// # Safety
    /// It is in a record of the tracer's stack.
    unsafe fn trace(&self, tracer: &mut StackTracer);
}

impl Held {
    /// The list with which plain Rust calls lifted code.
    pub const NOTHING: Held = Held(std::ptr::null());

    /// A record of `kept`, which must stay in place for as long as its [`Record::list`] is used.
    #[inline(always)]
    pub fn and<K: Keep>(self, kept: K) -> Record<K> {
        let trace = |header: *const Header, tracer: &mut StackTracer| {
            // SAFETY: this header starts a `Record<K>`, which the tracer has found on its stack.
            unsafe { (*header.cast::<Record<K>>()).kept.trace(tracer) }
        };
        Record {
            header: Header { older: self, trace },
            kept,
        }
    }

    /// # Safety
    /// The list lies on the tracer's stack.
    pub(super) unsafe fn trace(mut self, tracer: &mut StackTracer) {
        while !self.0.is_null() {
            let header = tracer.view().translate(self.0);
            // SAFETY: the caller's promise.
            unsafe {
                ((*header).trace)(header, tracer);
                self = (*header).older;
            }
        }
    }
}

impl<K> Record<K> {
    /// The list that starts with this record.
    #[inline(always)]
    pub fn list(&self) -> Held
    where
        K: Keep,
    {
        match K::IS_NEEDED {
            true => Held(std::ptr::from_ref(self).cast()),
            false => self.header.older,
        }
    }
}

impl Keep for () {
    const IS_NEEDED: bool = false;

    unsafe fn trace(&self, _: &mut StackTracer) {}
}

impl<A: Keep, B: Keep> Keep for (A, B) {
    const IS_NEEDED: bool = A::IS_NEEDED || B::IS_NEEDED;

    unsafe fn trace(&self, tracer: &mut StackTracer) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0.trace(tracer);
            self.1.trace(tracer);
        }
    }
}

/// Keeps the `PARTS` of one value alive. It is uninitialised if the type has no such parts.
#[repr(transparent)]
pub struct Kept<T, const PARTS: u8>(MaybeUninit<CopyOrPlace<T>>);

union CopyOrPlace<T> {
    copy: ManuallyDrop<T>,
    place: *const T,
}

impl<T: Lift, const PARTS: u8> Kept<T, PARTS> {
    /// A variable that can change during the call is read where it is.
    const IS_IN_PLACE: bool = PARTS & ASSIGNED != 0 || PARTS & VARIABLE != 0 && has_cell(T::TYPE);
}

impl<T: Lift, const PARTS: u8> Keep for Kept<T, PARTS> {
    const IS_NEEDED: bool = has_parts(T::TYPE, PARTS);

    unsafe fn trace(&self, tracer: &mut StackTracer) {
        if !Self::IS_NEEDED {
            return;
        }
        // SAFETY: `keep` has written the variant that the constant names. A `Lift` type has no
        // destructor, so a copy of it may be taken apart.
        unsafe {
            let kept = self.0.assume_init_ref();
            let value = match Self::IS_IN_PLACE {
                true => tracer.view().translate(kept.place).read(),
                false => std::ptr::read(&*kept.copy),
            };
            tracer.trace_lifted(T::TYPE, PARTS, &mut |words| {
                std::ptr::read(&value).flatten(words)
            });
        }
    }
}

/// Keeps the `PARTS` of `value` alive.
#[inline(always)]
pub fn keep<const PARTS: u8, T: Lift>(value: &T) -> Kept<T, PARTS> {
    Kept(if !Kept::<T, PARTS>::IS_NEEDED {
        MaybeUninit::uninit()
    } else if Kept::<T, PARTS>::IS_IN_PLACE {
        MaybeUninit::new(CopyOrPlace { place: value })
    } else {
        // SAFETY: a `Lift` type has no destructor, and the copy is only ever traced.
        let copy = ManuallyDrop::new(unsafe { std::ptr::read(value) });
        MaybeUninit::new(CopyOrPlace { copy })
    })
}

/// Keeps alive what compiled code has lent to a native call: its flattened arguments, which stay in
/// place until it returns.
pub struct Lent {
    /// The first word.
    pub words: *const u64,
    /// The type of each argument.
    pub types: &'static [&'static Type],
}

impl Keep for Lent {
    const IS_NEEDED: bool = true;

    unsafe fn trace(&self, tracer: &mut StackTracer) {
        let mut next = tracer.view().translate(self.words);
        for of in self.types {
            // SAFETY: the words are those of live values of these types.
            unsafe {
                if has_parts(of, LENT) {
                    tracer.trace_lifted(of, LENT, &mut |words| next.copy_to(words, of.words));
                }
                next = next.add(of.words);
            }
        }
    }
}

/// What a slot for [`keep_in`] starts as.
#[inline(always)]
pub fn empty<T, const PARTS: u8>() -> Kept<T, PARTS> {
    Kept(MaybeUninit::uninit())
}

/// Passes an operand on, and leaves in `slot` what keeps it alive.
#[inline(always)]
pub fn keep_in<const PARTS: u8, T: Lift>(slot: &mut Kept<T, PARTS>, value: T) -> T {
    *slot = keep(&value);
    value
}

/// Keeps just the `PARTS` of a value, which `kept` must cover.
#[inline(always)]
pub fn narrow<const PARTS: u8, const ALL: u8, T>(kept: &Kept<T, ALL>) -> Kept<T, PARTS> {
    // SAFETY: the bytes may be uninitialised, and nothing is dropped.
    Kept(unsafe { std::ptr::read(&kept.0) })
}

/// Keeps alive what `kept` does.
#[inline(always)]
pub fn again<K: Keep>(kept: &K) -> K {
    // SAFETY: the contents of records own nothing.
    unsafe { std::ptr::read(kept) }
}

/// Evaluates to `value`. Unlike a block, this does not end the life of temporaries.
#[inline(always)]
pub fn then<T>(_first: (), value: T) -> T {
    value
}

/// Stands for the promise of a `#[boundary(unsafe(unscanned))]`, so that lints see it as unsafe.
///
/// # Safety
/// As for [`unscanned`](super::unscanned), for the body of that boundary.
#[inline(always)]
pub unsafe fn promise() {}

/// Whether a value of this type may have any of the `parts`.
pub(crate) const fn has_parts(of: &Type, parts: u8) -> bool {
    const fn any(members: &[Member], parts: u8) -> bool {
        match members {
            [] => false,
            [first, rest @ ..] => has_parts(first.of, parts) || any(rest, parts),
        }
    }
    match of.shape {
        Shape::Integer { .. } | Shape::Bool | Shape::Char | Shape::Float => false,
        Shape::Pointer {
            sort: PointerSort::Reference,
            ..
        } => parts & (BORROWS | LENT) != 0 || parts & SLICES != 0 && of.words == 2,
        Shape::Pointer { .. } => parts & OWNED != 0,
        Shape::Record(members) => any(members, parts),
        Shape::Array { element, .. } => has_parts(element, parts),
        Shape::Cell { content, .. } => parts & CELLS != 0 || has_parts(content, parts),
        Shape::Enum { mut variants, .. } => {
            while let [first, rest @ ..] = variants {
                if any(first.members, parts) {
                    return true;
                }
                variants = rest;
            }
            false
        }
    }
}

/// Selects the cells of a value, for [`has_parts`] alone.
const CELLS: u8 = 64;

const fn has_cell(of: &Type) -> bool {
    has_parts(of, CELLS)
}
