//! The graph cache: for each lifted method, one SSA graph simplified under its arguments' stamps.
//!
//! Invariant: a graph is handed out only for arguments that the stamps in its entry frame state
//! cover. Keys hold no object identity and graphs fold no memory, so an entry never goes stale.

mod bits;
mod liveness;
mod schedule;
mod steps;
#[cfg(test)]
mod tests;
mod translate;

pub use liveness::{Liveness, writes};
pub(crate) use schedule::{CachedGraph, Home, Rank, Segment, Slot};
pub(crate) use steps::{End, Step};
pub(crate) use translate::{Analyses, translate};

use crate::stamp::Stamp;
use hashbrown::HashMap;
use perigord::lifted::{Kind, Method, Scalar, Tier, Variables};
use smallvec::SmallVec;
use std::rc::Rc;

/// After this many rebuilds, an argument that still differs gets all that its type allows.
const GRADUAL_WIDENINGS: u32 = 2;

/// How lookups have ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The entry fitted.
    pub hits: u64,
    /// There was no entry.
    pub misses: u64,
    /// The entry was too specific, and was rebuilt.
    pub widenings: u64,
}

/// The graphs of one engine.
pub struct GraphCache {
    is_enabled: bool,
    variables: Variables,
    entries: HashMap<*const Method, Entry>,
    analyses: Analyses,
    statistics: Statistics,
}

struct Entry {
    graph: Rc<CachedGraph>,
    widenings: u32,
    /// The arguments of which the graph assumes more than their types say.
    narrowed: SmallVec<[(usize, Stamp); 2]>,
}

type Stamps = SmallVec<[Stamp; 8]>;

impl GraphCache {
    /// An empty cache. One that is not enabled builds a graph for every lookup.
    pub fn new(is_enabled: bool) -> GraphCache {
        GraphCache {
            is_enabled,
            variables: Variables::Unnamed,
            entries: HashMap::new(),
            analyses: Analyses::new(),
            statistics: Statistics::default(),
        }
    }

    /// An empty cache for methods that name their variables.
    pub(crate) fn with_names() -> GraphCache {
        GraphCache {
            variables: Variables::Named,
            ..GraphCache::new(true)
        }
    }

    /// The sort of methods that it is for.
    pub(crate) fn variables(&self) -> Variables {
        self.variables
    }

    /// How its lookups have ended so far.
    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    /// Counts lookups from zero again.
    pub fn reset_statistics(&mut self) {
        self.statistics = Statistics::default();
    }

    /// A graph of `method` that is right for arguments with these stamps.
    pub(crate) fn lookup(
        &mut self,
        method: &'static Method,
        actual: impl Fn(usize) -> Stamp,
    ) -> Rc<CachedGraph> {
        let key = |position: usize| key_stamp(method.registers[position], || actual(position));
        let (stamps, widenings) = match self.entries.get(&std::ptr::from_ref(method)) {
            Some(entry) if (entry.narrowed.iter()).all(|&(at, it)| it.covers(key(at))) => {
                self.statistics.hits += 1;
                return entry.graph.clone();
            }
            Some(entry) => {
                self.statistics.widenings += 1;
                (entry.widened(key), entry.widenings + 1)
            }
            None => {
                self.statistics.misses += 1;
                log::debug!(target: "cache", "miss: {}", method.name);
                ((0..method.parameters as usize).map(key).collect(), 0)
            }
        };
        let graph = Rc::new(translate(
            method,
            &stamps,
            Tier::Optimizing,
            self.variables,
            &mut self.analyses,
        ));
        if self.is_enabled {
            self.entries
                .insert(method, Entry::new(graph.clone(), widenings));
        }
        graph
    }
}

impl Entry {
    fn new(graph: Rc<CachedGraph>, widenings: u32) -> Entry {
        let declared = &graph.method.registers;
        let mut entry = Entry {
            graph,
            widenings,
            narrowed: SmallVec::new(),
        };
        let is_narrowed =
            |&(at, stamp): &(usize, Stamp)| !stamp.covers(Stamp::from_scalar(declared[at]));
        entry.narrowed = entry.assumed().filter(is_narrowed).collect();
        entry
    }

    /// The stamp that the graph assumes of each live argument. A parameter that was folded away
    /// stands in the entry frame state as its constant.
    fn assumed(&self) -> impl Iterator<Item = (usize, Stamp)> + '_ {
        let graph = &self.graph.graph;
        let arguments = graph.frame_states[self.graph.entry_state].registers.iter();
        arguments.map(|&(register, value)| (register as usize, graph.values[value].stamp))
    }

    fn widened(&self, key: impl Fn(usize) -> Stamp) -> Stamps {
        let method = self.graph.method;
        let declared = method.registers[..method.parameters as usize].iter();
        let mut stamps: Stamps = declared.map(|&it| Stamp::from_scalar(it)).collect();
        for (position, previous) in self.assumed() {
            let actual = key(position);
            if previous.covers(actual) {
                stamps[position] = previous;
                continue;
            }
            stamps[position] = if self.widenings < GRADUAL_WIDENINGS {
                previous.meet(actual)
            } else {
                stamps[position].meet(actual)
            };
            log::info!(
                target: "cache",
                "too specific: {}, argument {position}, was {previous}, now {}",
                method.name,
                stamps[position]
            );
        }
        stamps
    }
}

/// What a key keeps of an argument's stamp. Only an integer's value is no object's identity.
fn key_stamp(declared: Scalar, actual: impl FnOnce() -> Stamp) -> Stamp {
    let typed = Stamp::from_scalar(declared);
    if declared.kind != Kind::Int {
        return typed;
    }
    let actual = actual();
    match actual.kind {
        Kind::Int => typed.join(actual).unwrap_or(typed),
        _ => typed,
    }
}
