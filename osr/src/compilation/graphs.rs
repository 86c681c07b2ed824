//! An engine's graph cache, which it may take over from an earlier engine on its thread.
//!
//! That is sound because cached graphs hold nothing of any heap.

use crate::Jit;
use perigord_pe::cache::GraphCache;
use std::cell::Cell;

thread_local!(static LEFT_BEHIND: Cell<Option<GraphCache>> = const { Cell::new(None) });

pub(super) struct Graphs {
    pub(super) cache: GraphCache,
    is_shared: bool,
}

impl Graphs {
    pub(super) fn new(options: &Jit) -> Graphs {
        let is_enabled = !options.without_graph_cache;
        let is_shared = is_enabled && options.shares_graph_cache;
        let inherited = is_shared.then(|| LEFT_BEHIND.try_with(Cell::take).ok()?);
        let mut cache = (inherited.flatten()).unwrap_or_else(|| GraphCache::new(is_enabled));
        cache.reset_statistics();
        Graphs { cache, is_shared }
    }
}

impl Drop for Graphs {
    fn drop(&mut self) {
        if self.is_shared {
            let cache = std::mem::replace(&mut self.cache, GraphCache::new(false));
            _ = LEFT_BEHIND.try_with(|place| place.set(Some(cache)));
        }
    }
}
