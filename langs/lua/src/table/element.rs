//! The elements of a table's array.
#![allow(unsafe_code)]

use crate::value::Value;
use perigord::heap::Zeroable;
use perigord::{Lift, Trace, Var, lift};

/// Cells of different types never overlap, so compiled code keeps what it knows of fields across a
/// store to an element.
#[derive(Clone, Copy, Lift, Trace)]
struct Content(Value);

/// A place in an array.
#[derive(Lift, Trace)]
#[repr(transparent)]
pub struct Element(Var<Content>);

// SAFETY: it is laid out as a `Value`, whose zero is `nil`.
unsafe impl Zeroable for Element {}

#[lift]
impl Element {
    /// One that holds `value`.
    #[inline(always)]
    pub fn new(value: Value) -> Element {
        Element(Var::new(Content(value)))
    }

    /// Reads it.
    #[inline(always)]
    pub fn get(&self) -> Value {
        self.0.get().0
    }

    /// Writes it.
    #[inline(always)]
    pub fn set(&self, value: Value) {
        self.0.set(Content(value));
    }
}

impl Element {
    /// See [`Var::copy_all`].
    #[inline]
    pub fn copy_all(target: &[Element], source: &[Element]) {
        // SAFETY: an element is transparently a `Var`.
        let cells = |all: *const [Element]| unsafe { &*(all as *const [Var<Content>]) };
        Var::copy_all(cells(target), cells(source));
    }
}
