//! The field that folds, and does not keep its target alive.
#![allow(unsafe_code)]

use super::State;
use crate::heap::{Gc, Trace, Tracer, WeakContainer};
use perigord_macros::lift;

/// A [`State`] for a cache of guest data. It becomes `None` when its target dies, so what a node
/// remembers does not change what a collection frees. Code that folded the target is then discarded.
pub struct WeakState<T: ?Sized>(State<Option<Gc<T>>>);

#[lift]
impl<T: ?Sized> WeakState<T> {
    /// The target, unless there is none or it has been collected.
    #[inline(always)]
    pub fn get(&self) -> Option<Gc<T>> {
        self.0.get()
    }

    /// Writes it, as [`State::set`] does.
    #[inline(always)]
    pub fn set(&self, target: Option<Gc<T>>) {
        self.0.set(target);
    }
}

impl<T: ?Sized> Default for WeakState<T> {
    fn default() -> Self {
        WeakState(State::new(None))
    }
}

impl<T: ?Sized> WeakContainer for WeakState<T> {
    fn clear_keys(&self, tracer: &mut Tracer) {
        if (self.get()).is_some_and(|target| !tracer.is_marked(Gc::address(target))) {
            self.0.set_without_invalidating(None);
        }
    }

    fn is_observable(&self) -> bool {
        false
    }
}

// SAFETY: its one reference is written behind a barrier, and cleared if the target dies.
unsafe impl<T: ?Sized + 'static> Trace for WeakState<T> {
    fn trace(&self, tracer: &mut Tracer) {
        if let Some(target) = self.get() {
            tracer.visit_weak_holding(self, &target);
        }
    }
}
