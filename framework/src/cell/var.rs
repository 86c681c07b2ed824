//! The ordinary mutable field.
#![allow(unsafe_code)]

use super::{Stored, cell, write};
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
}
