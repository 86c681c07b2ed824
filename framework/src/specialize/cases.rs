//! What the code that `#[specialize]` generates calls. No part of the API.

use crate::call::report_polymorphism;
use crate::cell::State;
use crate::heap::{Gc, Trace};
use std::fmt;

/// Room for one entry of a cached case.
pub type Slot<E> = State<Option<Gc<E>>>;

/// Turns on the case `bit`, and off the cases that it replaces.
pub fn activate(state: &State<u32>, bit: u32, replaced: u32) {
    let active = state.get();
    if active & bit == 0 {
        if active != 0 {
            report_polymorphism();
        }
        state.set(active & !replaced | bit);
    }
}

/// Puts the entry that `make` gives in a slot that is empty or whose assumptions have ended.
/// Returns whether it did.
pub fn add_entry<E: Trace + 'static>(
    slots: &[Slot<E>],
    is_valid: impl Fn(&E) -> bool,
    make: impl FnOnce() -> Option<E>,
) -> bool {
    let in_use = |slot: &Slot<E>| slot.get().is_some_and(|entry| is_valid(&entry));
    let Some(free) = slots.iter().find(|slot| !in_use(slot)) else {
        return false;
    };
    let Some(entry) = make().filter(&is_valid) else {
        return false;
    };
    if slots.iter().any(in_use) {
        report_polymorphism();
    }
    free.set(Some(Gc::new(entry)));
    true
}

/// Lets go of the entries of a case that has been replaced.
pub fn clear_entries<E: Trace + 'static>(slots: &[Slot<E>]) {
    for slot in slots.iter().filter(|slot| slot.get().is_some()) {
        slot.set(None);
    }
}

/// How many slots hold an entry.
pub fn count_entries<E: Trace + 'static>(slots: &[Slot<E>]) -> usize {
    slots.iter().filter(|slot| slot.get().is_some()).count()
}

/// Lists the active cases, given the name and entry count of each, as `[small, cached(2)]`.
pub fn describe(
    formatter: &mut fmt::Formatter<'_>,
    active: u32,
    cases: &[(&str, usize)],
) -> fmt::Result {
    let mut list = formatter.debug_list();
    for (index, (name, entries)) in cases.iter().enumerate() {
        match (active >> index & 1, entries) {
            (0, _) => &mut list,
            (_, 0) => list.entry(&format_args!("{name}")),
            (_, _) => list.entry(&format_args!("{name}({entries})")),
        };
    }
    list.finish()
}
