//! What the collector does with the entries of a weak map.
//!
//! Each entry knows its weakness, and is a weak container of its own. So the collector can trace a large
//! map a part at a time, and a minor collection looks only at the entries that have been written.

use super::entries::{Entries, Entry};
use super::key::MapKey;
use perigord::Trace;
use perigord::heap::{Tracer, WeakContainer};

/// Which halves of its entries a map lets be collected. An entry goes when either half does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Trace)]
pub struct Weakness {
    /// Keys. A strong value then lives as long as its key, even if it refers to that key.
    pub keys: bool,
    /// Values.
    pub values: bool,
}

impl<V: MapKey> Entries<V> {
    /// Says how weakly they hold their keys and values. New ones hold both strongly. Returns
    /// whether that is a change.
    pub fn set_weakness(self, weakness: Weakness) -> bool {
        let is_change = self.first().is_some_and(|it| it.weakness.get() != weakness);
        if is_change {
            self.iter().for_each(|entry| entry.weakness.set(weakness));
        }
        is_change
    }

    /// For the `Trace` of a weak map that owns them. If its weakness has changed, they take that on.
    pub fn trace_weakly(self, weakness: Weakness, tracer: &mut Tracer) {
        tracer.expect_weak_references();
        tracer.visit_last(self.0);
        if self.set_weakness(weakness) {
            // This collection may have traced some of them as they were.
            self[..].trace(tracer);
        }
    }
}

impl<V: MapKey> Entry<V> {
    /// Traces a weak entry that has a value.
    #[inline(never)]
    pub(super) fn trace_weakly(&self, key: V, tracer: &mut Tracer) {
        let (weakness, value) = (self.weakness.get(), self.value());
        let has_weak_key = weakness.keys && key.can_vanish();
        let has_weak_value = weakness.values && value.can_vanish();
        if has_weak_value && !key.can_vanish() {
            // The key goes with its entry, and not a collection later.
            tracer.visit_ephemeron(&value, &key);
        } else if !has_weak_key {
            key.trace(tracer);
        }
        match (has_weak_key, weakness.values) {
            _ if has_weak_value => {}
            (true, false) => tracer.visit_ephemeron(&key, &value),
            _ => value.trace(tracer),
        }
        let held = (has_weak_key.then_some(key), has_weak_value.then_some(value));
        tracer.visit_weak_holding(self, &held);
    }
}

impl<V: MapKey> WeakContainer for Entry<V> {
    fn clear_values(&self, tracer: &mut Tracer) {
        if self.weakness.get().values && !tracer.is_live(&self.value()) {
            self.clear();
        }
    }

    fn clear_keys(&self, tracer: &mut Tracer) {
        if self.pair().is_some_and(|pair| !tracer.is_live(&pair)) {
            self.clear();
        }
    }

    fn is_observable(&self) -> bool {
        self.is_live()
    }
}
