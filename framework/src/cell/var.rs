//! The ordinary mutable field.
#![allow(unsafe_code)]

use super::{Stored, cell, write};
use crate::heap::write_barrier_range;
use std::cell::Cell;

/// A mutable field of a node or a heap object. Compiled code loads and stores it.
#[repr(transparent)]
pub struct Var<T>(Cell<T>);

cell!(Var, 0);

impl<T: Stored> Var<T> {
    /// A field that holds `value`.
    #[inline(always)]
    pub const fn new(value: T) -> Var<T> {
        Var(Cell::new(value))
    }

    /// Reads it.
    #[inline(always)]
    pub fn get(&self) -> T {
        crate::compilation::declared::note_read();
        self.0.get()
    }

    /// Writes it.
    #[inline(always)]
    pub fn set(&self, value: T) {
        write(&self.0, value);
    }

    /// Writes it, and returns what it held.
    #[inline(always)]
    pub fn replace(&self, value: T) -> T {
        let old = self.get();
        self.set(value);
        old
    }

    /// Writes what each of `source` holds to the same place in `target`. The two may overlap.
    ///
    /// # Panics
    /// If their lengths differ.
    #[inline]
    pub fn copy_all(target: &[Var<T>], source: &[Var<T>]) {
        assert_eq!(target.len(), source.len());
        let first = target.as_ptr().cast_mut();
        // SAFETY: cells may be written through a shared reference, and their contents are `Copy`.
        unsafe { first.copy_from(source.as_ptr(), source.len()) };
        write_barrier_range(first as usize, size_of_val(target));
    }
}
