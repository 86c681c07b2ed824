//! The field that is constant until it is overwritten.
//!
//! Invariant: code has folded the content only while the first byte says `Watched`.
#![allow(unsafe_code)]

use super::{Stored, cell, invalidate_initialized, invalidate_overwritten, write};
use crate::guest::value::GuestValue;
use crate::lifted::Stability;
use perigord_macros::lift;
use std::cell::Cell;

/// A field that most programs never change, such as a global function or a captured variable.
///
/// It folds like a [`State`](crate::State) until the first [`Stable::set`], which discards the code
/// that folded it. From then on it is a [`Var`](crate::Var).
#[repr(C)]
pub struct Stable<T> {
    stability: Cell<Stability>,
    content: Cell<T>,
}

cell!(Stable, content);

impl<T: Stored> Stable<T> {
    /// A field that holds `value`.
    #[inline(always)]
    pub const fn new(value: T) -> Stable<T> {
        Stable {
            stability: Cell::new(Stability::Fresh),
            content: Cell::new(value),
        }
    }

    /// Reads it.
    #[inline(always)]
    pub fn get(&self) -> T {
        crate::compilation::declared::note_read();
        self.content.get()
    }

    /// Writes it. It never folds again.
    #[inline(always)]
    pub fn set(&self, value: T) {
        write(&self.content, value);
        if self.stability.replace(Stability::Overwritten) == Stability::Watched {
            invalidate_overwritten(std::ptr::from_ref(self).cast());
        }
    }

    /// Writes it without counting as an overwrite: for a variable that is declared first and given
    /// its value later. Code that folded the old value is discarded.
    #[inline(always)]
    pub fn initialize(&self, value: T) {
        write(&self.content, value);
        if self.stability.get() == Stability::Watched {
            self.stability.set(Stability::Fresh);
            invalidate_initialized(std::ptr::from_ref(self).cast());
        }
    }
}

#[lift]
impl<V: GuestValue> Stable<V> {
    /// Writes a variable that starts as the value type's first variant, such as `nil`. Its first
    /// other value is written as by [`Stable::initialize`], and any later one as by [`Stable::set`].
    #[inline]
    pub fn define(&self, value: V) {
        if self.get().tag() == 0 && value.tag() != 0 {
            self.initialize(value);
        } else {
            self.set(value);
        }
    }
}
