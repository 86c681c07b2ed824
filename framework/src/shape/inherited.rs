//! What a cache remembers of a property that an object lacks.
//!
//! An inherited value lies in a `Stable` cell, and what was assumed on the way there is a list of
//! conditions. Compiled code folds both, so it finds an inherited method by the receiver's shape alone.

use crate::cell::Stable;
use crate::guest::value::{GuestValue, is_identical};
use crate::heap::{Array, Gc, Trace};
use crate::{Assumption, Lift, is_constant, lift};

/// What reading gives where the object has no value of its own.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(u8)]
pub enum Fallback<V: GuestValue> {
    /// That has not happened yet.
    Unseen,
    /// Nothing.
    Absent,
    /// The value in this cell.
    Binding(Gc<Stable<V>>),
    /// The result of the function in this cell. The value is the language's to choose.
    Handler(Gc<Stable<V>>, V),
    /// The member of the object's class that has this number.
    Member(usize),
    /// It must be searched for.
    Unknown,
}

/// Something that must stay true for a [`Fallback`] to be right.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(u8)]
pub enum Condition<V: GuestValue> {
    /// The cell holds this very value.
    Holds(Gc<Stable<V>>, V),
    /// The assumption is valid.
    Valid(Assumption),
}

impl<V: GuestValue> Condition<V> {
    /// That a cell keeps its present value.
    pub fn unchanged(cell: Gc<Stable<V>>) -> Condition<V> {
        Condition::Holds(cell, cell.get())
    }
}

/// A [`Fallback`] and its conditions.
#[derive(Clone, Copy, Trace)]
pub struct Inherited<V: GuestValue> {
    /// Right while [`Inherited::holds`].
    pub fallback: Fallback<V>,
    conditions: Option<Gc<Array<Condition<V>>>>,
}

impl<V: GuestValue> Inherited<V> {
    /// A fallback that is right for as long as all these conditions hold.
    pub fn new(fallback: Fallback<V>, conditions: &[Condition<V>]) -> Inherited<V> {
        let conditions = (!conditions.is_empty()).then(|| Array::from_slice((), conditions));
        Inherited {
            fallback,
            conditions,
        }
    }

    /// Whether nothing is inherited, whatever happens.
    pub(super) fn is_always_absent(&self) -> bool {
        matches!(self.fallback, Fallback::Absent) && self.conditions.is_none()
    }
}

#[lift]
impl<V: GuestValue> Inherited<V> {
    /// Whether the fallback is still right.
    #[inline(always)]
    pub fn holds(&self) -> bool {
        let Some(conditions) = self.conditions else {
            return true;
        };
        if is_constant(conditions) {
            #[explode]
            for condition in conditions.as_slice() {
                if !condition.is_met() {
                    return false;
                }
            }
            return true;
        }
        conditions.iter().all(|condition| condition.is_met())
    }
}

#[lift]
impl<V: GuestValue> Condition<V> {
    #[inline(always)]
    fn is_met(&self) -> bool {
        match *self {
            Condition::Holds(cell, expected) => is_identical(cell.get(), expected),
            Condition::Valid(assumption) => assumption.is_valid(),
        }
    }
}
