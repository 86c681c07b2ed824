//! References to collector cells.
//!
//! Invariant: a `Gc` points at the first byte of a cell's value, which never moves.
#![allow(unsafe_code)]

use super::record::{TypeRecord, header_of};
use super::{Contents, HeapState, Trace, Tracer};
use std::any::TypeId;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::ptr::NonNull;

/// A reference to a value in the running engine's heap.
///
/// The value lives for as long as the collector can find a reference to it: in a local, in another
/// live value, or in a [`Root`](super::Root) or a [rooted collection](super::Rooted). Collections
/// happen only at polls, so a `Gc` may be kept anywhere else, such as in a plain `Vec`, until guest
/// code next runs. In a debug build and under stress, using a freed one panics.
///
/// `==` and `Hash` go by identity.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{Engine, Gc, Trace, Var, heap::Heap};
///
/// #[derive(Trace)]
/// struct Link(i64, Var<Option<Gc<Link>>>);
///
/// let next = Engine::builder().build(|| Calc).enter(|_| {
///     let first = Gc::new(Link(1, Var::new(None)));
///     first.1.set(Some(Gc::new(Link(2, Var::new(Some(first))))));
///     Heap::current().collect();
///     Ok(first.1.get().map(|second| second.0))
/// });
/// assert_eq!(next.unwrap(), Some(2));
/// ```
#[repr(transparent)]
pub struct Gc<T: ?Sized>(NonNull<T>);

impl<T: Trace + 'static> Gc<T> {
    /// Moves `value` into the heap. This never collects.
    ///
    /// If `T` has a destructor, it runs during the collection that finds the value dead. It must not
    /// follow or make a `Gc`.
    ///
    /// # Panics
    /// If no engine is running on this thread.
    #[inline(always)]
    pub fn new(value: T) -> Gc<T> {
        let heap = HeapState::open();
        let address = heap.allocate(header_of::<T>(), size_of::<T>());
        crate::compilation::declared::note_allocation(address, size_of::<T>());
        if std::mem::needs_drop::<T>() {
            heap.drop_when_dead(address);
        }
        // SAFETY: the cell is fresh, aligned, large enough, and has the header of a `T`.
        unsafe {
            (address as *mut T).write(value);
            Gc::from_address(address)
        }
    }
}

impl<T> Gc<T> {
    /// The inverse of [`Gc::address`].
    ///
    /// # Safety
    /// `address` is that of a live cell's value, which starts with a `T`.
    #[inline(always)]
    pub unsafe fn from_address(address: usize) -> Gc<T> {
        // SAFETY: the caller's promise.
        unsafe { Gc::from_raw(address as *const T) }
    }
}

impl<T: ?Sized> Gc<T> {
    /// The inverse of [`Gc::as_ptr`].
    ///
    /// # Safety
    /// `pointer` is to the first byte of a live cell's value.
    #[inline(always)]
    pub unsafe fn from_raw(pointer: *const T) -> Gc<T> {
        // SAFETY: no cell lies at address zero.
        Gc(unsafe { NonNull::new_unchecked(pointer.cast_mut()) })
    }

    /// The cell whose value `reference` borrows, if it is one. It looks the address up in the heap.
    pub fn from_ref(reference: &T) -> Option<Gc<T>> {
        let candidate = Gc(NonNull::from(reference));
        let is_object = HeapState::open().is_object(Gc::address(candidate));
        is_object.then_some(candidate)
    }

    /// A pointer to the value.
    #[inline(always)]
    pub fn as_ptr(this: Gc<T>) -> *const T {
        this.0.as_ptr()
    }

    /// The address of the value, which stays the same for as long as it lives.
    #[inline(always)]
    pub fn address(this: Gc<T>) -> usize {
        this.0.as_ptr().cast::<u8>() as usize
    }

    /// Whether both refer to the same cell.
    #[inline(always)]
    pub fn ptr_eq(this: Gc<T>, other: Gc<T>) -> bool {
        Gc::address(this) == Gc::address(other)
    }

    /// Views the same cell as another type, usually a trait object:
    /// `Gc::coerce::<dyn Expr>(node, |node| node)`. [`coerce!`](crate::coerce) is shorter.
    ///
    /// # Panics
    /// If `view` returns a different address.
    #[inline]
    pub fn coerce<U: ?Sized>(this: Gc<T>, view: impl FnOnce(&T) -> &U) -> Gc<U> {
        let viewed = Gc(NonNull::from(view(&this)));
        assert!(Gc::address(viewed) == Gc::address(this), "not a coercion");
        viewed
    }

    /// Forgets the type. [`Gc::downcast`] recovers it.
    #[inline(always)]
    pub fn erase(this: Gc<T>) -> Gc<()> {
        Gc(this.0.cast())
    }

    /// The same cell, if it was allocated as a `U`.
    #[inline]
    pub fn downcast<U: 'static>(this: Gc<T>) -> Option<Gc<U>> {
        (Gc::record(this).id == TypeId::of::<U>()).then_some(Gc(this.0.cast()))
    }

    pub(crate) fn type_id(this: Gc<T>) -> TypeId {
        Gc::record(this).id
    }

    /// The name of the type that the cell was allocated as.
    pub fn type_name(this: Gc<T>) -> &'static str {
        (Gc::record(this).name)()
    }

    #[inline]
    fn record(this: Gc<T>) -> &'static TypeRecord {
        this.check_alive();
        // SAFETY: the module's invariant.
        unsafe { TypeRecord::of(Gc::address(this)) }
    }

    /// Catches a broken promise wherever freed cells are kept recognisable: in a debug build, under
    /// stress, and after an engine's end.
    #[inline(always)]
    pub(super) fn check_alive(self) {
        // SAFETY: a header precedes each value, and that of a freed one stays readable for a while.
        if unsafe { perigord_platform::processor::word_before(self.0.cast().as_ptr()) } == 0 {
            used_after_free(std::any::type_name::<T>());
        }
    }
}

/// Turns a `Gc<T>` into a `Gc<dyn Trait>`: `coerce!(node => dyn Expr)`, or `coerce!(node)` where the
/// type is known.
#[macro_export]
macro_rules! coerce {
    ($gc:expr => $target:ty) => {
        $crate::heap::Gc::coerce::<$target>($gc, |value| value)
    };
    ($gc:expr) => {
        $crate::heap::Gc::coerce($gc, |value| value as _)
    };
}

impl<T: ?Sized> Clone for Gc<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Gc<T> {}

impl<T: ?Sized> Deref for Gc<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.check_alive();
        // SAFETY: a language promises to keep each `Gc` where the collector finds it. A borrow on
        // a stack keeps the cell alive too.
        unsafe { self.0.as_ref() }
    }
}

#[cold]
#[inline(never)]
fn used_after_free(type_name: &str) -> ! {
    panic!(
        "a `Gc<{type_name}>` was used after it was freed. The collector does not see a plain `Vec`, \
         `HashMap`, `Box` or `static`: keep references in a `RootedVec`, a `RootedMap`, a `Root` or \
         a traced field, and use them only while their engine lives"
    )
}

impl<T: ?Sized> PartialEq for Gc<T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        Gc::ptr_eq(*self, *other)
    }
}

impl<T: ?Sized> Eq for Gc<T> {}

impl<T: ?Sized> Hash for Gc<T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(Gc::address(*self));
    }
}

impl<T: ?Sized> fmt::Debug for Gc<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Gc({:#x})", Gc::address(*self))
    }
}

// SAFETY: it reports its one reference.
unsafe impl<T: ?Sized> Trace for Gc<T> {
    #[inline(always)]
    fn trace(&self, tracer: &mut Tracer) {
        tracer.visit_gc(*self);
    }

    #[inline(always)]
    fn contents() -> Contents {
        Contents::Fixed
    }
}
