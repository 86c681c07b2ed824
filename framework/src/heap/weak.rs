//! Weak references and ephemerons, and the protocol for a language's own weak containers.
//!
//! Invariant: when marking ends, no container that it traced refers to a dead cell.
#![allow(unsafe_code)]

use super::{Contents, Gc, HeapState, Trace, Tracer};
use std::cell::Cell;

/// A value that holds references without keeping them alive.
///
/// Its [`Trace`] calls [`Tracer::visit_weak`] on itself, and [`Tracer::visit_ephemeron`] for entries
/// with weak keys. These methods then remove every reference for which [`Tracer::is_live`] says no.
/// They may run more than once in a collection, and must not allocate.
///
/// A container is cleared within one pause. So in a table that may be large, make each entry a
/// container that calls [`Tracer::visit_weak_holding`], and report the array of entries with
/// [`Tracer::visit_last`]. A small table may instead be one container, and report its array with
/// [`Tracer::visit_shallowly`]. A collection that finds such an array written to traces it as the strong
/// array that it seems to be, so those entries last longer.
pub trait WeakContainer {
    /// Runs before values with finalisers are resurrected, which therefore count as dead.
    fn clear_values(&self, _tracer: &mut Tracer) {}

    /// Runs after they are, so a finaliser can still look its value up.
    fn clear_keys(&self, _tracer: &mut Tracer) {}

    /// Whether a program can tell when an entry goes, and so might wait for that.
    fn is_observable(&self) -> bool {
        true
    }
}

/// A reference that does not keep its target alive. It is cleared before the target's finaliser runs.
/// Keep it where it is traced: in a heap value or in a [`Root`](super::Root).
pub struct Weak<T: ?Sized>(Cell<Option<Gc<T>>>);

impl<T: ?Sized> Weak<T> {
    /// Refers to `target`.
    pub fn new(target: Gc<T>) -> Weak<T> {
        HeapState::current().expect_weak_references();
        Weak(Cell::new(Some(target)))
    }

    /// The target, unless it has been collected.
    #[inline]
    pub fn get(&self) -> Option<Gc<T>> {
        self.0.get()
    }
}

impl<T: ?Sized> WeakContainer for Weak<T> {
    fn clear_values(&self, tracer: &mut Tracer) {
        if !tracer.is_live(&self.get()) {
            self.0.set(None);
        }
    }

    fn is_observable(&self) -> bool {
        self.get().is_some()
    }
}

// SAFETY: its one reference is cleared if the target dies, and never set anew.
unsafe impl<T: ?Sized + 'static> Trace for Weak<T> {
    fn trace(&self, tracer: &mut Tracer) {
        if let Some(target) = self.get() {
            tracer.visit_weak_holding(self, &target);
        }
    }

    fn contents() -> Contents {
        Contents::Fixed
    }
}

/// A value that lives for as long as a key does, even if it refers to that key. The pair is cleared
/// once the key is dead and has been finalised. Keep it where it is traced.
pub struct Ephemeron<K: ?Sized, V>(Cell<Option<(Gc<K>, V)>>);

impl<K: ?Sized, V: Copy> Ephemeron<K, V> {
    /// Ties `value` to `key`.
    pub fn new(key: Gc<K>, value: V) -> Self {
        HeapState::current().expect_weak_references();
        Ephemeron(Cell::new(Some((key, value))))
    }

    /// The key and the value, unless the key has been collected.
    pub fn get(&self) -> Option<(Gc<K>, V)> {
        self.0.get()
    }
}

impl<K: ?Sized, V: Copy> WeakContainer for Ephemeron<K, V> {
    fn clear_keys(&self, tracer: &mut Tracer) {
        if self.get().is_some_and(|(key, _)| !tracer.is_live(&key)) {
            self.0.set(None);
        }
    }
}

// SAFETY: the value is traced if the key lives, and otherwise both are cleared. A `Copy` value holds
// no weak container, so tracing a copy of it registers no temporary.
unsafe impl<K: ?Sized + 'static, V: Trace + Copy + 'static> Trace for Ephemeron<K, V> {
    fn trace(&self, tracer: &mut Tracer) {
        if let Some((key, value)) = self.get() {
            tracer.visit_ephemeron(&key, &value);
            tracer.visit_weak_holding(self, &key);
        }
    }

    fn contents() -> Contents {
        Contents::Fixed
    }
}
