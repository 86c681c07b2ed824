//! The field that compiled code takes to be constant.
#![allow(unsafe_code)]

use super::{Stored, cell, invalidate_state, write};
use crate::lifted::raw::cast;
use perigord_macros::lift;
use std::cell::Cell;

/// What a node has learnt: a field that folds to a constant in compiled code.
///
/// Changing it discards the code that folded it, running activations included, so it should change
/// only a few times. Compiled code that reaches [`State::set`] leaves for the interpreter first.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{Engine, Node, State, Trace, deoptimize, lift};
///
/// #[derive(Default, Node, Trace)]
/// struct Absolute {
///     #[state]
///     saw_negative: State<bool>,
/// }
///
/// #[lift]
/// impl Absolute {
///     /// Until a negative number comes, compiled code holds one guard and no negation.
///     fn apply(&self, number: i64) -> i64 {
///         if number >= 0 {
///             return number;
///         }
///         if !self.saw_negative.get() {
///             deoptimize();
///             self.saw_negative.set(true);
///         }
///         -number
///     }
/// }
///
/// let engine = Engine::builder().build(|| Calc);
/// assert_eq!(engine.enter(|_| Ok(Absolute::default().apply(-3))).unwrap(), 3);
/// ```
#[repr(transparent)]
pub struct State<T>(Cell<T>);

cell!(State, 0);

impl<T: Stored> State<T> {
    /// A field that holds `value`.
    #[inline(always)]
    pub const fn new(value: T) -> State<T> {
        State(Cell::new(value))
    }

    /// Reads it.
    #[inline(always)]
    pub fn get(&self) -> T {
        crate::compilation::declared::note_read();
        self.0.get()
    }

    /// For the collector, which discards the code that folded a dead value by itself.
    pub(super) fn set_without_invalidating(&self, value: T) {
        self.0.set(value);
    }

    /// Writes it. Nothing is invalidated if it already holds the same bits.
    #[inline]
    pub fn set(&self, value: T) {
        if !same_bits(self.get(), value) {
            write(&self.0, value);
            invalidate_state(std::ptr::from_ref(self).cast());
        }
    }
}

#[lift]
impl<T: Stored> State<T> {
    /// Reads it with a load, also where [`State::get`] would fold. Only the first tier may: the
    /// optimiser takes no write to a `State` into account.
    #[inline(always)]
    pub(crate) fn get_unfolded(&self) -> T {
        self.as_cell().get()
    }

    /// Its content, for reading alone.
    #[inline(always)]
    pub(crate) fn as_cell(&self) -> &Cell<T> {
        // SAFETY: a `State` is a `Cell` and nothing more.
        unsafe { cast::<State<T>, Cell<T>>(self) }
    }
}

/// May say no for a value too large to compare on the stack.
#[inline(always)]
fn same_bits<T: Stored>(first: T, second: T) -> bool {
    const ROOM: usize = 8;
    if T::WORDS > ROOM {
        return false;
    }
    let (mut left, mut right) = ([0; ROOM], [0; ROOM]);
    // SAFETY: both buffers have room, as just checked.
    unsafe {
        first.flatten(left.as_mut_ptr());
        second.flatten(right.as_mut_ptr());
    }
    // Comparing whole arrays would call `memcmp`.
    (0..T::WORDS).all(|index| left[index] == right[index])
}
