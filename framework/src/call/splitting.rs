//! Splitting: a small function that several callers use in different ways is copied for each call
//! site, so that each copy specialises to one use.
//!
//! Splitting ends: a copy is never made for a recursive call, copies nest to a bounded depth, and
//! an engine's copies are limited to a share of all its nodes.

use super::TargetHeader;
use crate::engine::context;
use crate::execution::walk::running_function;

/// The largest tree that is copied, in nodes.
const MAX_SIZE: u32 = 150;

/// How long a chain of copies may be, each called from the one before.
const MAX_DEPTH: u8 = 4;

/// How many nodes an engine may copy, besides one for each node of its own functions.
const FREE_NODES: u64 = 20_000;

pub(super) enum Decision {
    Split { depth: u8 },
    NotYet,
    Never,
}

/// Says that a node of the running function has just had to cover a second kind of operand, shape
/// or callee. Call it from a slow path. The function's callers may then each get a copy of it.
#[crate::boundary]
pub fn report_polymorphism() {
    if crate::engine::compiler().is_some() {
        running_function(|function| function.polymorphic.set(true));
    }
}

/// Whether a site of the running function, which has called the polymorphic `callee` so many times,
/// should get a copy of it.
pub(super) fn decide(callee: &TargetHeader, calls: u32) -> Decision {
    let threshold =
        crate::engine::compiler().map_or(u32::MAX, |it| it.splitting_threshold(&callee.unit));
    let is_shared = callee.call_sites.get() >= 2;
    if threshold == u32::MAX {
        return Decision::Never;
    } else if is_shared && calls < threshold {
        return Decision::NotYet;
    }
    let decision = running_function(|caller| {
        if caller.is_same_function(callee) || caller.split_depth >= MAX_DEPTH {
            return Decision::Never;
        }
        if !is_shared {
            // The variety comes from further up, so that is where copies can part it.
            caller.polymorphic.set(true);
            return Decision::NotYet;
        }
        if !take_budget(callee.size()) {
            return Decision::Never;
        }
        Decision::Split {
            depth: caller.split_depth + 1,
        }
    });
    decision.unwrap_or(Decision::Never)
}

fn take_budget(size: u32) -> bool {
    let counters = &context().counters;
    let spent = counters.split_nodes.get() + u64::from(size);
    let allowed = size <= MAX_SIZE && spent <= FREE_NODES + counters.built_nodes.get();
    if allowed {
        counters.split_nodes.set(spent);
        counters.splits.set(counters.splits.get() + 1);
    }
    allowed
}
