//! Slices and raw pointers.

use super::instructions::{index, reinterpret};
use crate::lift;

/// The forwarder of `iter`, which only the source of a `for` may call.
pub trait Iterate<T> {
    /// Calls `iter`.
    #[allow(non_snake_case)]
    fn iter__lift_or_boundary(&self) -> std::slice::Iter<'_, T>;
}

impl<T> Iterate<T> for [T] {
    #[inline(always)]
    fn iter__lift_or_boundary(&self) -> std::slice::Iter<'_, T> {
        self.iter()
    }
}

#[lift(library = SliceTwins)]
impl<T> [T] {
    fn len(&self) -> usize {
        reinterpret::<&[T], (&T, usize)>(self).1
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn as_ptr(&self) -> *const T {
        reinterpret(self)
    }

    unsafe fn get_unchecked(&self, position: usize) -> &T {
        &*self.as_ptr().add(position)
    }

    fn get(&self, position: usize) -> Option<&T> {
        if position < self.len() {
            Some(self.get_unchecked(position))
        } else {
            None
        }
    }

    fn first(&self) -> Option<&T> {
        if let [first, ..] = self {
            Some(first)
        } else {
            None
        }
    }

    fn last(&self) -> Option<&T> {
        if let [.., last] = self {
            Some(last)
        } else {
            None
        }
    }

    fn split_first(&self) -> Option<(&T, &[T])> {
        if let [first, rest @ ..] = self {
            Some((first, rest))
        } else {
            None
        }
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        if let [rest @ .., last] = self {
            Some((last, rest))
        } else {
            None
        }
    }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (&self[..middle], &self[middle..])
    }
}

#[lift(library = ConstPointerTwins)]
impl<T> *const T {
    fn is_null(self) -> bool {
        self as usize == 0
    }

    fn cast<U>(self) -> *const U {
        self as *const U
    }

    unsafe fn add(self, count: usize) -> *const T {
        index(self, count, const { size_of::<T>() })
    }

    unsafe fn byte_add(self, count: usize) -> *const T {
        index(self, count, 1)
    }
}

#[lift(library = MutPointerTwins)]
impl<T> *mut T {
    fn is_null(self) -> bool {
        self as usize == 0
    }

    fn cast<U>(self) -> *mut U {
        self as *mut U
    }
}
