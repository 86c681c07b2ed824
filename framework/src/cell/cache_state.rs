//! The field that holds the entries of an inline cache, and keeps nothing else alive.
#![allow(unsafe_code)]

use super::State;
use crate::heap::{Array, Gc, Trace, Tracer, WeakContainer};
use perigord_macros::lift;

/// What a [`CacheState`] holds.
pub trait CacheEntry: Trace + 'static {
    /// Whether a cell that an entry refers to exists only for the cache, as the next entry of a list
    /// does. Tell by [`Gc::downcast`].
    fn is_part(_cell: Gc<()>) -> bool {
        false
    }
}

impl<T: CacheEntry> CacheEntry for Array<T> {
    fn is_part(cell: Gc<()>) -> bool {
        T::is_part(cell)
    }
}

/// A [`State`] for the entries of a cache, which mention guest data such as shapes and classes. A
/// full collection empties it if anything that they mention is otherwise dead, so what a node has
/// learnt does not change what is freed.
pub struct CacheState<T>(State<Option<Gc<T>>>);

#[lift]
impl<T: CacheEntry> CacheState<T> {
    /// The entries, if it has any.
    #[inline(always)]
    pub fn get(&self) -> Option<Gc<T>> {
        self.0.get()
    }

    /// See [`State::get_unfolded`].
    #[inline(always)]
    pub(crate) fn get_unfolded(&self) -> Option<Gc<T>> {
        self.0.get_unfolded()
    }

    /// Writes it, as [`State::set`] does.
    #[inline(always)]
    pub fn set(&self, entries: Option<Gc<T>>) {
        self.0.set(entries);
    }
}

impl<T> Default for CacheState<T> {
    fn default() -> Self {
        CacheState(State::new(None))
    }
}

impl<T: CacheEntry> WeakContainer for CacheState<T> {
    fn clear_values(&self, tracer: &mut Tracer) {
        if (self.get()).is_some_and(|entries| !tracer.keep_if_harmless(entries, T::is_part)) {
            self.0.set_without_invalidating(None);
        }
    }

    fn is_observable(&self) -> bool {
        false
    }
}

// SAFETY: its one reference is written behind a barrier, and is either traced or cleared.
unsafe impl<T: CacheEntry> Trace for CacheState<T> {
    fn trace(&self, tracer: &mut Tracer) {
        match self.get() {
            Some(entries) if tracer.is_full_collection() => {
                tracer.visit_weak_holding(self, &entries)
            }
            entries => entries.trace(tracer),
        }
    }
}
