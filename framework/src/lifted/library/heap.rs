//! `Gc`, `Array` and `Tailed`. Allocation is spelt out, so that escape analysis can remove it.
#![allow(unsafe_code)]

use super::instructions::{allocate, initialize, offset, reinterpret, store};
use crate::heap::Zeroable;
use crate::hook::header_of;
use crate::{Gc, Lift, Tailed, Trace, boundary, is_constant, lift};

/// The most elements that compiled code allocates by itself, if it knows how many. Otherwise a plain
/// call finds the size class for less than the allocation stub would.
const LONGEST_INLINE: usize = 1 << 16;

/// The most elements whose initialisation is unrolled.
const LONGEST_UNROLLED: usize = 32;

#[lift(library = GcTwins)]
impl<T: ?Sized> Gc<T> {
    unsafe fn from_raw(pointer: *const T) -> Gc<T> {
        reinterpret(pointer)
    }

    fn as_ptr(this: Gc<T>) -> *const T {
        reinterpret(this)
    }

    fn address(this: Gc<T>) -> usize {
        reinterpret(this)
    }

    fn ptr_eq(this: Gc<T>, other: Gc<T>) -> bool {
        this == other
    }

    fn erase(this: Gc<T>) -> Gc<()> {
        reinterpret(this)
    }
}

#[lift(library = SizedGcTwins)]
impl<T> Gc<T> {
    unsafe fn from_address(address: usize) -> Gc<T> {
        reinterpret(address)
    }
}

#[lift(library = NewGcTwins)]
impl<T: Lift + Trace + 'static> Gc<T> {
    fn new(value: T) -> Gc<T> {
        let object = allocate::<T>(build_time!(header_of::<T>()), const { size_of::<T>() });
        initialize(&*object, value);
        object
    }
}

#[lift(library = TailedTwins)]
impl<H, T> Tailed<H, T> {
    fn as_slice(&self) -> &[T] {
        &self[..]
    }
}

#[boundary(allocates)]
fn allocate_long<H: Lift + Trace + 'static, T: Trace + 'static>(
    head: H,
    length: usize,
) -> Gc<Tailed<H, T>> {
    // SAFETY: the models that call this fill the cell.
    unsafe { Tailed::blank(head, length) }
}

#[lift(library = BlankTwins)]
impl<H: Lift + Trace + 'static, T: Trace + 'static> Tailed<H, T> {
    unsafe fn blank(head: H, length: usize) -> Gc<Tailed<H, T>> {
        if !is_constant(length) || length > LONGEST_INLINE {
            return allocate_long(head, length);
        }
        let bytes = Self::ELEMENTS_OFFSET + length * const { size_of::<T>() };
        let object = allocate::<Self>(build_time!(header_of::<Self>()), bytes);
        initialize(offset(&*object, Self::LEN_OFFSET), length);
        initialize(offset(&*object, Self::HEAD_OFFSET), head);
        object
    }
}

#[lift(library = NewTailedTwins)]
impl<H: Lift + Trace + 'static, T: Lift + Trace + 'static> Tailed<H, T> {
    fn zeroed(head: H, length: usize) -> Gc<Tailed<H, T>>
    where
        T: Zeroable,
    {
        Self::blank(head, length)
    }

    #[native(Self::from_lifted_fn)]
    fn from_fn(head: H, length: usize, element: impl FnMut(usize) -> T) -> Gc<Tailed<H, T>> {
        let object = Self::blank(head, length);
        if is_constant(length) && length <= LONGEST_UNROLLED {
            #[explode]
            for position in 0..length {
                store(object.as_ptr().add(position), element(position));
            }
        } else {
            for position in 0..length {
                store(object.as_ptr().add(position), element(position));
            }
        }
        object
    }

    fn filled(head: H, length: usize, value: T) -> Gc<Tailed<H, T>>
    where
        T: Copy,
    {
        Self::from_fn(head, length, |_| value)
    }

    fn from_slice(head: H, elements: &[T]) -> Gc<Tailed<H, T>>
    where
        T: Copy,
    {
        Self::from_fn(head, elements.len(), |position| {
            *elements.get_unchecked(position)
        })
    }
}
