//! The entries of a `#[case(cache(..))]`, which are constants in compiled code.

use crate::cell::State;
use crate::heap::{Gc, Trace};
use std::fmt;

/// The cached values and the assumptions of one entry. `#[specialize]` generates such a type for
/// each cached case.
pub trait CaseEntry: Trace + 'static {
    /// Whether all its assumptions still hold.
    fn is_valid(&self) -> bool;
}

/// Up to `LIMIT` entries, which keep their values alive.
#[derive(Trace)]
pub struct InlineCache<E: CaseEntry, const LIMIT: usize> {
    /// The generated code tries each in turn.
    pub slots: [State<Option<Gc<E>>>; LIMIT],
}

impl<E: CaseEntry, const LIMIT: usize> InlineCache<E, LIMIT> {
    /// Adds the entry that `make` gives, if a slot is empty or its assumptions have ended.
    pub fn add(&self, make: impl FnOnce() -> Option<E>) -> Option<Gc<E>> {
        let free = self.slots.iter().find(|slot| !is_usable(slot.get()))?;
        let entry = Gc::new(make().filter(E::is_valid)?);
        free.set(Some(entry));
        Some(entry)
    }

    /// Whether it serves more than one kind of operand.
    pub fn is_polymorphic(&self) -> bool {
        self.slots.iter().filter(|it| is_usable(it.get())).count() > 1
    }

    /// Lets go of the entries, once the case has been replaced.
    pub fn clear(&self) {
        self.slots.iter().for_each(|slot| slot.set(None));
    }
}

/// Whether a slot holds an entry whose assumptions hold.
pub(super) fn is_usable<E: CaseEntry>(entry: Option<Gc<E>>) -> bool {
    entry.is_some_and(|entry| entry.is_valid())
}

impl<E: CaseEntry, const LIMIT: usize> Default for InlineCache<E, LIMIT> {
    fn default() -> Self {
        InlineCache {
            slots: std::array::from_fn(|_| State::new(None)),
        }
    }
}

impl<E: CaseEntry, const LIMIT: usize> fmt::Debug for InlineCache<E, LIMIT> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.slots.iter().filter_map(State::get);
        write!(formatter, "{}", entries.count())
    }
}
