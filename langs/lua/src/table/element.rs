//! The elements of a table's array.

use crate::value::Value;
use perigord::{Lift, Trace, Var, lift};

/// Cells of different types never overlap, so compiled code keeps what it knows of fields across a
/// store to an element.
#[derive(Clone, Copy, Lift, Trace)]
struct Content(Value);

/// A place in an array.
#[derive(Lift, Trace)]
pub struct Element(Var<Content>);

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
