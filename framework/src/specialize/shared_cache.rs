//! The entries of a `#[case(cache(..), shared)]`: a few that are constants in compiled code, and a
//! hash table for all further operands.
//!
//! Invariant: no entry keeps anything else alive. A full collection drops each entry that mentions
//! a value which is otherwise dead.

use super::inline_cache::{CaseEntry, is_usable};
use super::table::Table;
use crate::cell::{CacheEntry, CacheState, State};
use crate::compilation::intrinsics::deoptimize;
use crate::heap::{Gc, Trace};
use perigord_macros::lift;
use std::cell::Cell;
use std::fmt;

/// How many attempts to fill a slot a case may make beyond its limit, as entries die or expire. Each
/// discards compiled code, so a case whose entries keep ending is better off in the table. Eight
/// allows for a program that redefines things while it starts.
const SPARE_ATTEMPTS: usize = 8;

/// Up to `LIMIT` entries in slots, and the others in a table.
#[derive(Trace)]
pub struct SharedCache<E: CaseEntry + CacheEntry, const LIMIT: usize> {
    /// The generated code tries each in turn.
    pub slots: [CacheState<E>; LIMIT],
    /// Made when the slots first fail to take an entry. From then on all new entries go there.
    table: State<Option<Gc<Table<E>>>>,
    attempts: Cell<usize>,
}

#[lift]
impl<E: CaseEntry + CacheEntry, const LIMIT: usize> SharedCache<E, LIMIT> {
    /// The table's entry for this hash, which the caller has yet to check. After `None` it calls
    /// [`SharedCache::add`]. Without a table that changes a `State`, so compiled code ends here.
    #[inline]
    pub fn find(&self, hash: u64) -> Option<Gc<E>> {
        let Some(table) = self.table.get() else {
            deoptimize();
            return None;
        };
        table.find(hash)
    }
}

impl<E: CaseEntry + CacheEntry, const LIMIT: usize> SharedCache<E, LIMIT> {
    /// Adds the entry that `make` gives, for operands with this hash.
    pub fn add(&self, hash: u64, make: impl FnOnce() -> Option<E>) -> Option<Gc<E>> {
        // This may run guest code that uses the cache, so it comes before the choice of a place.
        let entry = make().filter(E::is_valid).map(Gc::new);
        if let Some(free) = self.free_slot() {
            self.attempts.update(|attempts| attempts + 1);
            free.set(entry);
            return entry;
        }
        let table = self.table.get().unwrap_or_else(|| Gc::new(Table::new()));
        self.table.set(Some(table));
        table.insert(hash, entry?);
        entry
    }

    fn free_slot(&self) -> Option<&CacheState<E>> {
        let is_open = !self.is_past_limit() && self.attempts.get() < LIMIT + SPARE_ATTEMPTS;
        (self.slots.iter()).find(|slot| is_open && !is_usable(slot.get()))
    }

    /// Whether it has needed its table.
    pub fn is_past_limit(&self) -> bool {
        self.table.get().is_some()
    }

    /// Whether it serves more than one kind of operand.
    pub fn is_polymorphic(&self) -> bool {
        self.is_past_limit() || self.slots.iter().filter(|it| is_usable(it.get())).count() > 1
    }

    /// Lets go of the entries, once the case has been replaced.
    pub fn clear(&self) {
        self.slots.iter().for_each(|slot| slot.set(None));
        self.table.set(None);
    }
}

impl<E: CaseEntry + CacheEntry, const LIMIT: usize> Default for SharedCache<E, LIMIT> {
    fn default() -> Self {
        SharedCache {
            slots: std::array::from_fn(|_| CacheState::default()),
            table: State::new(None),
            attempts: Cell::new(0),
        }
    }
}

impl<E: CaseEntry + CacheEntry, const LIMIT: usize> fmt::Debug for SharedCache<E, LIMIT> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.slots.iter().filter_map(CacheState::get);
        write!(formatter, "{}", entries.count())?;
        match self.table.get() {
            Some(table) => write!(formatter, " and {} shared", table.entry_count()),
            None => Ok(()),
        }
    }
}
