//! Unchecked memory access, from which the framework writes frames and objects in lifted code.
//!
//! Lifted code also has casts between pointers, `&*pointer`, and a pointer's `add`, `byte_add`,
//! `cast` and `is_null`. What it reads through `*pointer` or a reference must never change, unless it
//! lies in a cell: `std`'s `Cell` is a mutable field without a barrier.
#![allow(unsafe_code)]

use crate::hook::Machine;
use crate::lift;

/// The running engine's machine: a constant in compiled code.
#[lift(intrinsic = Machine)]
#[inline(always)]
pub fn machine() -> *const Machine {
    crate::hook::current_machine()
}

/// Views the same address as another type.
///
/// # Safety
/// A `B` lies there, for as long as the `A` does.
#[lift]
#[inline(always)]
pub unsafe fn cast<A, B>(reference: &A) -> &B {
    // SAFETY: the caller's promise.
    unsafe { &*(reference as *const A as *const B) }
}

/// The `length` elements from `first`.
///
/// # Safety
/// As for [`std::slice::from_raw_parts`].
#[lift(intrinsic = Reinterpret)]
#[inline(always)]
pub unsafe fn slice<'a, T>(first: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(first, length) }
}
