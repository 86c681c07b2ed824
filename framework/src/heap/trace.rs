//! How values show the collector their references, and the implementations for `std`'s types.
//!
//! Invariant: a reference stored into an old cell is found by the next minor collection. Either the
//! store dirtied a card of that cell, or the cell asked to be traced at every collection. The second
//! covers `std`'s cells, which have no barrier, and barriers that lie outside the heap, in a `Vec`.
#![allow(unsafe_code)]

use super::Tracer;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// What the bytes of a type may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contents {
    /// No heap references.
    Plain,
    /// References, but none that relies on a write barrier at its own address.
    Fixed,
    /// References that change behind a write barrier.
    Barriered,
}

impl Contents {
    /// The contents of a type with parts of both sorts.
    #[inline(always)]
    pub const fn and(self, other: Contents) -> Contents {
        if self as u8 >= other as u8 {
            self
        } else {
            other
        }
    }
}

/// A type that can live in the heap. Derive it; `#[trace(skip)]` leaves out a field that holds no
/// [`Gc`](super::Gc).
///
/// `Cell`, `RefCell` and `OnceCell` may hold references, but their owner is then traced at every
/// collection. For values that are many or large, use `Var` or [`Mutable`](super::Mutable).
///
/// # Safety
/// `trace` must report every reference that the value will follow later. It must not panic,
/// allocate, run guest code or change a reference. What it passes to [`Tracer::visit_weak`] must be
/// part of the value, and no temporary.
pub unsafe trait Trace {
    /// Reports each reference to `tracer`.
    fn trace(&self, tracer: &mut Tracer);

    /// What values of this type may hold. The default is always right, if not always fastest.
    #[inline(always)]
    fn contents() -> Contents
    where
        Self: Sized,
    {
        Contents::Barriered
    }

    /// Reports at least the references within these bytes of the value.
    #[doc(hidden)]
    #[inline]
    fn trace_part(&self, _part: Range<usize>, tracer: &mut Tracer) {
        self.trace(tracer);
    }
}

/// Implements [`Trace`] for types that hold no `Gc`.
macro_rules! plain {
    ($([$($generics:tt)*] $type:ty),* $(,)?) => {$(
        // SAFETY: it holds no reference into the heap.
        unsafe impl<$($generics)*> Trace for $type {
            #[inline(always)]
            fn trace(&self, _: &mut Tracer) {}

            #[inline(always)]
            fn contents() -> Contents {
                Contents::Plain
            }
        }
    )*};
}

plain!([] u8, [] u16, [] u32, [] u64, [] usize, [] i8, [] i16, [] i32, [] i64, [] isize);
plain!([] f32, [] f64, [] bool, [] char, [] (), [] String, [] Box<str>, [] Rc<str>, [] Arc<str>);
plain!([] std::path::PathBuf, [] std::fs::File, [] std::time::Duration, [] std::time::Instant);
plain!([] std::num::NonZeroU32, [] std::num::NonZeroUsize, [] Range<u32>, [] Range<usize>);
plain!([T: ?Sized] &'static T, [T: ?Sized] std::marker::PhantomData<T>);
plain!([] super::ExternalBytes);
plain!([R] fn() -> R, [A, R] fn(A) -> R, [A, B, R] fn(A, B) -> R);

/// Implements [`Trace`] for a type whose parts lie within its own bytes.
macro_rules! inline {
    ([$($generics:tt)*] $type:ty, [$($part:ident),*], |$this:ident, $tracer:ident| $body:expr) => {
        // SAFETY: the body traces every part.
        unsafe impl<$($generics)*> Trace for $type {
            #[inline(always)]
            fn trace(&self, $tracer: &mut Tracer) {
                let $this = self;
                $body
            }

            #[inline(always)]
            fn contents() -> Contents {
                Contents::Plain$(.and($part::contents()))*
            }
        }
    };
}

inline!([T: Trace] Option<T>, [T], |this, tracer| if let Some(value) = this {
    value.trace(tracer);
});
inline!([T: Trace, E: Trace] Result<T, E>, [T, E], |this, tracer| match this {
    Ok(value) => value.trace(tracer),
    Err(error) => error.trace(tracer),
});
inline!([T: Trace, const N: usize] [T; N], [T], |this, tracer| this.as_slice().trace(tracer));

macro_rules! tuple {
    ($($part:ident $index:tt),*) => {
        inline!([$($part: Trace),*] ($($part,)*), [$($part),*], |this, tracer| {
            $(this.$index.trace(tracer);)*
        });
    };
}
tuple!(A 0);
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);

// SAFETY: it traces every element that can hold a reference.
unsafe impl<T: Trace> Trace for [T] {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        if T::contents() != Contents::Plain {
            tracer.charge(size_of_val(self));
            for element in self {
                element.trace(tracer);
            }
        }
    }
}

/// Implements [`Trace`] for a container whose parts lie outside the heap, where a barrier on one of
/// them would dirty no card of the owner.
macro_rules! container {
    ([$($generics:tt)*] $type:ty, [$($part:ident),*], |$this:ident| $items:expr, $($item:ident),*) => {
        // SAFETY: it traces every item, and keeps the module's invariant.
        unsafe impl<$($generics)*> Trace for $type {
            fn trace(&self, tracer: &mut Tracer) {
                match Contents::Plain$(.and($part::contents()))* {
                    Contents::Plain => return,
                    Contents::Fixed => {}
                    Contents::Barriered => tracer.trace_every_time(),
                }
                let $this = self;
                tracer.charge($items.size_hint().0 * size_of::<($($part,)*)>());
                $items.for_each(|($($item,)*)| { $($item.trace(tracer);)* });
            }

            #[inline(always)]
            fn contents() -> Contents {
                Contents::Fixed
            }
        }
    };
}

macro_rules! sequence {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        container!([T: Trace, $($generics)*] $type, [T], |this| this.iter().map(|item| (item,)), item);
    )*};
}
sequence!([] Vec<T>, [] VecDeque<T>, [] Box<[T]>, [] Rc<[T]>, [] Arc<[T]>, [] BTreeSet<T>);
sequence!([S] HashSet<T, S>, [S] hashbrown::HashSet<T, S>, [] hashbrown::HashTable<T>);
container!([T: Trace] Box<T>, [T], |this| std::iter::once((&**this,)), item);
container!([T: Trace] Rc<T>, [T], |this| std::iter::once((&**this,)), item);
container!([T: Trace] Arc<T>, [T], |this| std::iter::once((&**this,)), item);
container!([K: Trace, V: Trace] BTreeMap<K, V>, [K, V], |this| this.iter(), key, value);
container!([K: Trace, V: Trace, S] HashMap<K, V, S>, [K, V], |this| this.iter(), key, value);
container!([K: Trace, V: Trace, S] hashbrown::HashMap<K, V, S>, [K, V], |this| this.iter(), key, value);

/// Implements [`Trace`] for a cell that has no write barrier.
macro_rules! unbarriered {
    ($type:ty, |$this:ident| $value:expr) => {
        // SAFETY: it traces the value, and keeps the module's invariant.
        unsafe impl<T: Trace> Trace for $type {
            #[inline]
            fn trace(&self, tracer: &mut Tracer) {
                if T::contents() != Contents::Plain {
                    tracer.trace_every_time();
                    let $this = self;
                    if let Some(value) = $value {
                        value.trace(tracer);
                    }
                }
            }

            #[inline(always)]
            fn contents() -> Contents {
                T::contents().min(Contents::Fixed)
            }
        }
    };
}

unbarriered!(Cell<T>, |this| {
    // SAFETY: whoever may be changing the value is stopped at a poll while the collector reads it.
    unsafe { this.as_ptr().as_ref() }
});
unbarriered!(RefCell<T>, |this| {
    // SAFETY: as for `Cell`.
    unsafe { this.as_ptr().as_ref() }
});
unbarriered!(OnceCell<T>, |this| this.get());
