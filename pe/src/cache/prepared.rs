//! Graphs that another thread has built before an engine's evaluator needs them.
//!
//! Invariant: each assumes only what its arguments' types say. So it is just the graph that a
//! lookup with those stamps would build, and the first engine to make that lookup takes it away.

use super::{Analyses, CachedGraph, translate};
use crate::stamp::Stamp;
use hashbrown::HashMap;
use perigord::lifted::{Method, Tier};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// By the address of each method.
fn prepared() -> MutexGuard<'static, HashMap<usize, CachedGraph>> {
    static PREPARED: LazyLock<Mutex<HashMap<usize, CachedGraph>>> = LazyLock::new(Mutex::default);
    PREPARED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The stamps that the types of a method's parameters give.
pub(crate) fn declared_stamps(method: &Method) -> impl Iterator<Item = Stamp> {
    let declared = method.registers[..method.parameters as usize].iter();
    declared.map(|&scalar| Stamp::from_scalar(scalar))
}

/// Builds the graph of `method`, and with it the twins of the callees that it inlines.
pub(crate) fn prepare(method: &'static Method, analyses: &mut Analyses) {
    let stamps: Vec<_> = declared_stamps(method).collect();
    let graph = translate(method, &stamps, Tier::Optimizing, analyses);
    prepared().insert(std::ptr::from_ref(method).addr(), graph);
}

/// The graph of `method` for arguments with these stamps, if it has been prepared.
pub(super) fn take(method: &'static Method, stamps: &[Stamp]) -> Option<CachedGraph> {
    let is_general = declared_stamps(method).eq(stamps.iter().copied());
    is_general.then(|| prepared().remove(&std::ptr::from_ref(method).addr()))?
}
