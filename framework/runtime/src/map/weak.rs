//! What the collector does with the entries of a weak map.

use super::entries::Entries;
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
    /// For the `Trace` of a [`WeakContainer`] that owns them, has [marked them](Entries::set_weak),
    /// and calls the next two methods from its own.
    pub fn trace_weakly(self, weakness: Weakness, tracer: &mut Tracer) {
        tracer.visit_shallowly(self.0);
        for (key, value) in self.pairs() {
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
        }
    }

    /// See [`WeakContainer::clear_values`].
    pub fn clear_values(self, weakness: Weakness, tracer: &mut Tracer) {
        for entry in self.iter().filter(|_| weakness.values) {
            if !tracer.is_live(&entry.value()) {
                entry.overwrite(V::ZERO);
            }
        }
    }

    /// See [`WeakContainer::clear_keys`].
    pub fn clear_keys(self, tracer: &mut Tracer) {
        self.iter().for_each(|entry| entry.clear_keys(tracer));
    }
}
