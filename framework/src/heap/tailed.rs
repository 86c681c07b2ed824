//! Cells that end in a run of elements: arrays, byte strings, and objects with inline slots.
//!
//! Invariant: a `Tailed` exists only inside a cell, where `len` initialised elements follow it.
//! Nothing outside this module can make one or get it by value.
#![allow(unsafe_code)]

use super::class::usable_bytes;
use super::record::header_of;
use super::{Contents, Gc, HeapState, OutOfMemory, Trace, Tracer};
use crate::stack::held::{Held, Keep, OWNED, again, keep};
use std::hash::{Hash, Hasher};
use std::mem::{needs_drop, offset_of};
use std::ops::{Deref, Range};
use std::ptr::slice_from_raw_parts_mut;

/// Set in the length while `from_fn` runs, and only the collector can see the cell. It then traces the
/// cell again at the next collection, so that filling it needs no barrier.
const BUILDING: usize = 1 << (usize::BITS - 1);

/// What a constructor does about the heap limit.
#[derive(Clone, Copy)]
enum Limit {
    Respect,
    Exceed,
}

/// A type for which all-zero bytes are a valid value.
///
/// # Safety
/// They must be.
pub unsafe trait Zeroable {}

macro_rules! zeroable {
    ($($type:ty),*) => {$(
        // SAFETY: zero is a value of each primitive type.
        unsafe impl Zeroable for $type {}
    )*};
}
zeroable!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
zeroable!(f32, f64, bool, char, ());
// SAFETY: `None` is the null pointer.
unsafe impl<T> Zeroable for Option<Gc<T>> {}
// SAFETY: it is laid out as a `T`.
unsafe impl<T: Zeroable> Zeroable for std::cell::Cell<T> {}
// SAFETY: it holds only `T`s.
unsafe impl<T: Zeroable, const N: usize> Zeroable for [T; N] {}

/// A head followed by a fixed number of elements, in one cell behind a thin pointer. It dereferences
/// to the slice of its elements.
///
/// Constructors whose names start with `try_` are for lengths that a guest program chooses. The
/// others go past the heap limit if they must, which the next poll notices, and panic if the
/// machine has no room.
#[repr(C)]
pub struct Tailed<H, T> {
    len: usize,
    /// What precedes the elements.
    pub head: H,
    elements: [T; 0],
}

/// A fixed number of elements in one cell. Make one with `Array::zeroed((), len)`, with another
/// constructor of [`Tailed`], or with [`Array::of`].
pub type Array<T> = Tailed<(), T>;

impl<H, T> Tailed<H, T> {
    /// Where the length lies, as a `usize`.
    #[doc(hidden)]
    pub const LEN_OFFSET: usize = offset_of!(Self, len);
    /// Where the head lies.
    #[doc(hidden)]
    pub const HEAD_OFFSET: usize = offset_of!(Self, head);
    /// Where the first element lies. A value takes this plus `len * size_of::<T>()` bytes.
    #[doc(hidden)]
    pub const ELEMENTS_OFFSET: usize = offset_of!(Self, elements);

    /// The most elements that fit in the cell which `len` of them would take. A growing array that
    /// asks for this many wastes nothing.
    pub fn filling_len(len: usize) -> usize {
        let size = size_of::<T>().max(1);
        let Some(bytes) = len
            .checked_mul(size)
            .filter(|bytes| *bytes < usize::MAX / 2)
        else {
            return len;
        };
        (usable_bytes(Self::ELEMENTS_OFFSET + bytes) - Self::ELEMENTS_OFFSET) / size
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements.
    #[inline(always)]
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: the module's invariant.
        unsafe { &*slice_from_raw_parts_mut(Self::first(self), self.len) }
    }

    /// The elements, even of a cell that is being built.
    #[inline(always)]
    fn written(&self) -> *mut [T] {
        slice_from_raw_parts_mut(Self::first(self), self.len & !BUILDING)
    }

    /// The elements lie beyond the `Tailed`, so their pointer takes the heap's exposed provenance.
    #[inline(always)]
    fn first(this: *const Self) -> *mut T {
        (this as usize + Self::ELEMENTS_OFFSET) as *mut T
    }
}

impl<H: Trace + 'static, T: Trace + 'static> Tailed<H, T> {
    /// A cell with zeroed room for `capacity` elements, and a length of zero.
    #[inline(always)]
    fn reserve(head: H, capacity: usize, limit: Limit) -> Result<*mut Self, OutOfMemory> {
        let heap = HeapState::open();
        let bytes = capacity.saturating_mul(size_of::<T>());
        let bytes = bytes.saturating_add(Self::ELEMENTS_OFFSET);
        let address = match limit {
            Limit::Respect => heap.try_allocate(header_of::<Self>(), bytes)?,
            Limit::Exceed => heap.allocate(header_of::<Self>(), bytes),
        };
        crate::compilation::declared::note_allocation(address, bytes);
        if needs_drop::<H>() || needs_drop::<T>() {
            heap.drop_when_dead(address);
        }
        let this = address as *mut Self;
        // SAFETY: the cell is fresh and large enough.
        unsafe { (&raw mut (*this).head).write(head) };
        Ok(this)
    }

    /// # Safety
    /// `this` comes from `reserve`, and its first `len` elements are initialised.
    #[inline(always)]
    unsafe fn finish(this: *mut Self, len: usize) -> Gc<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            (*this).len = len;
            Gc::from_raw(this)
        }
    }

    /// `len` zeroed elements of any type, for compiled code to fill.
    ///
    /// # Safety
    /// Until they are written, the elements may only be traced, and `T` must allow that.
    #[inline(always)]
    pub(crate) unsafe fn blank(head: H, len: usize) -> Gc<Self> {
        // SAFETY: the caller's promise.
        OutOfMemory::or_panic(
            Self::reserve(head, len, Limit::Exceed).map(|this| unsafe { Self::finish(this, len) }),
        )
    }

    /// `len` elements whose bytes are all zero.
    #[inline(always)]
    pub fn try_zeroed(head: H, len: usize) -> Result<Gc<Self>, OutOfMemory>
    where
        T: Zeroable,
    {
        // SAFETY: cells come zeroed, and that is a valid `T`.
        Self::reserve(head, len, Limit::Respect).map(|this| unsafe { Self::finish(this, len) })
    }

    /// `len` elements whose bytes are all zero.
    #[inline(always)]
    pub fn zeroed(head: H, len: usize) -> Gc<Self>
    where
        T: Zeroable,
    {
        // SAFETY: zeroes are a valid `T`.
        unsafe { Self::blank(head, len) }
    }

    /// `len` elements, each made from its index. `element` may run guest code.
    #[inline]
    pub fn try_from_fn(
        head: H,
        len: usize,
        mut element: impl FnMut(usize) -> T,
    ) -> Result<Gc<Self>, OutOfMemory> {
        Self::generate(head, len, Limit::Respect, |index, _| element(index))
    }

    #[inline(always)]
    fn generate(
        head: H,
        len: usize,
        limit: Limit,
        mut element: impl FnMut(usize, *const Self) -> T,
    ) -> Result<Gc<Self>, OutOfMemory> {
        let this = Self::reserve(head, len, limit)?;
        // SAFETY: the cell is fresh.
        unsafe { (*this).len = BUILDING };
        for index in 0..len {
            let value = element(index, this);
            // SAFETY: there is room for `len` elements. The length covers just those written, so a
            // collection inside `element` sees a whole value.
            unsafe {
                Self::first(this).add(index).write(value);
                (*this).len = (index + 1) | BUILDING;
            }
        }
        // SAFETY: the loop wrote every element.
        Ok(unsafe { Self::finish(this, len) })
    }

    /// `len` elements, each made from its index. `element` may run guest code.
    #[inline]
    pub fn from_fn(head: H, len: usize, mut element: impl FnMut(usize) -> T) -> Gc<Self> {
        let element = |index, _| element(index);
        OutOfMemory::or_panic(Self::generate(head, len, Limit::Exceed, element))
    }

    /// [`Tailed::from_fn`] as lifted code calls it, which holds the cell while it is filled.
    #[inline]
    pub(crate) fn from_lifted_fn(
        head: H,
        len: usize,
        captures: impl Keep,
        mut element: impl FnMut(usize, Held) -> T,
        held: Held,
    ) -> Gc<Self> {
        OutOfMemory::or_panic(Self::generate(head, len, Limit::Exceed, |index, cell| {
            let kept = (keep::<OWNED, _>(&cell), again(&captures));
            element(index, held.and(kept).list())
        }))
    }

    /// `len` clones of `value`.
    #[inline]
    pub fn try_filled(head: H, len: usize, value: T) -> Result<Gc<Self>, OutOfMemory>
    where
        T: Clone,
    {
        Self::try_from_fn(head, len, |_| value.clone())
    }

    /// `len` clones of `value`.
    #[inline]
    pub fn filled(head: H, len: usize, value: T) -> Gc<Self>
    where
        T: Clone,
    {
        Self::from_fn(head, len, |_| value.clone())
    }

    /// A copy of `elements`.
    #[inline]
    pub fn try_from_slice(head: H, elements: &[T]) -> Result<Gc<Self>, OutOfMemory>
    where
        T: Copy,
    {
        Self::copy(head, elements, Limit::Respect)
    }

    #[inline(always)]
    fn copy(head: H, elements: &[T], limit: Limit) -> Result<Gc<Self>, OutOfMemory>
    where
        T: Copy,
    {
        let this = Self::reserve(head, elements.len(), limit)?;
        // SAFETY: the fresh cell has room for the copy, which initialises every element.
        unsafe {
            Self::first(this).copy_from_nonoverlapping(elements.as_ptr(), elements.len());
            Ok(Self::finish(this, elements.len()))
        }
    }

    /// A copy of `elements`.
    #[inline]
    pub fn from_slice(head: H, elements: &[T]) -> Gc<Self>
    where
        T: Copy,
    {
        OutOfMemory::or_panic(Self::copy(head, elements, Limit::Exceed))
    }

    /// The items of an iterator that knows its length.
    pub fn collect(
        head: H,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> Gc<Self> {
        let mut items = items.into_iter();
        Self::from_fn(head, items.len(), |_| {
            items.next().expect("the iterator overstated its length")
        })
    }

    /// `len` zeroed elements, which `build` fills in place along with the head, as when strings are
    /// joined and hashed. `build` may poll only if it writes no references.
    #[inline]
    pub fn try_build(
        head: H,
        len: usize,
        build: impl FnOnce(&mut H, &mut [T]),
    ) -> Result<Gc<Self>, OutOfMemory>
    where
        T: Zeroable,
    {
        let this = Self::reserve(head, len, Limit::Respect)?;
        // SAFETY: zeroed elements are valid, and nothing else refers to the cell yet.
        unsafe {
            let elements = slice_from_raw_parts_mut(Self::first(this), len);
            build(&mut (*this).head, &mut *elements);
            Ok(Self::finish(this, len))
        }
    }
}

impl<T: Trace + 'static> Array<T> {
    /// An array of the items of a `Vec`, or of any iterator that knows its length.
    pub fn of(items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> Gc<Self> {
        Self::collect((), items)
    }
}

impl<H, T> Deref for Tailed<H, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<H: PartialEq, T: PartialEq> PartialEq for Tailed<H, T> {
    fn eq(&self, other: &Self) -> bool {
        self.head == other.head && self.as_slice() == other.as_slice()
    }
}

impl<H: Eq, T: Eq> Eq for Tailed<H, T> {}

impl<H: Hash, T: Hash> Hash for Tailed<H, T> {
    fn hash<S: Hasher>(&self, state: &mut S) {
        self.head.hash(state);
        self.as_slice().hash(state);
    }
}

impl<H, T> Drop for Tailed<H, T> {
    fn drop(&mut self) {
        // SAFETY: the module's invariant; nothing else drops the elements.
        unsafe { self.written().drop_in_place() }
    }
}

// SAFETY: it traces the head and every element, or all of them that overlap the part.
unsafe impl<H: Trace, T: Trace> Trace for Tailed<H, T> {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        self.head.trace(tracer);
        if T::contents() == Contents::Plain {
            return;
        }
        if self.len & BUILDING != 0 {
            tracer.trace_every_time();
        }
        // SAFETY: the module's invariant.
        let elements = unsafe { &*self.written() };
        let part = Self::ELEMENTS_OFFSET..Self::ELEMENTS_OFFSET + size_of_val(elements);
        if !tracer.postpones(std::ptr::from_ref(self) as usize, part) {
            elements.trace(tracer);
        }
    }

    fn trace_part(&self, part: Range<usize>, tracer: &mut Tracer) {
        if part.start < Self::ELEMENTS_OFFSET {
            self.head.trace(tracer);
        }
        // SAFETY: the module's invariant.
        let elements = unsafe { &*self.written() };
        let size = size_of::<T>().max(1);
        let start = part.start.saturating_sub(Self::ELEMENTS_OFFSET) / size;
        let end = part
            .end
            .saturating_sub(Self::ELEMENTS_OFFSET)
            .div_ceil(size);
        if let Some(elements) = elements.get(start..end.min(elements.len())) {
            elements.trace(tracer);
        }
    }
}
