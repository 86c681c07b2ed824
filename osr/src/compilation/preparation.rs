//! What a process builds once, built on a compiler thread while the guest goes on interpreting.
//!
//! Twins and plans read no heap. The first tier asks for those that it has found missing, and tries
//! again when they are there. The thread then goes on to what is likely to be asked for next.

use super::queue::Pool;
use perigord::hook::{Process, without_fork};
use perigord::lifted::Function;
use perigord_pe::plan::Planner;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// How many calls away from a plan that was asked for others are built unasked. Most methods call
/// far more than a program ever reaches.
const LOOKAHEAD: u32 = 1;

/// One engine's requests.
pub(crate) struct Requests {
    process: Process,
    unanswered: AtomicUsize,
    nanoseconds: AtomicU64,
}

/// A piece of work for a compiler thread.
pub(super) struct Preparation {
    function: Function,
    /// Zero if an engine waits for it.
    distance: u32,
    requests: Arc<Requests>,
}

impl Requests {
    pub(crate) fn new() -> Arc<Requests> {
        Arc::new(Requests {
            process: Process::current(),
            unanswered: AtomicUsize::new(0),
            nanoseconds: AtomicU64::new(0),
        })
    }

    /// Whether some are yet to be answered. After a `fork` they never would be.
    pub(crate) fn are_pending(&self) -> bool {
        self.unanswered.load(Ordering::Acquire) > 0 && self.process.is_current()
    }

    /// How long compiler threads have worked on them.
    pub(crate) fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed))
    }

    /// Asks for the plans of `functions`. The pool must have a thread.
    pub(super) fn add(self: &Arc<Self>, functions: Vec<Function>) {
        self.unanswered
            .fetch_add(functions.len(), Ordering::Relaxed);
        Pool::of_process().prepare(functions.into_iter().map(|function| Preparation {
            function,
            distance: 0,
            requests: Arc::clone(self),
        }));
    }
}

impl Preparation {
    pub(super) fn is_awaited(&self) -> bool {
        self.distance == 0
    }

    /// Does the work, and gives what is worth doing after it.
    pub(super) fn run(self, planner: &mut Planner) -> Vec<Preparation> {
        let start = Instant::now();
        // A twin that panics here panics again on the engine's thread, which reports it.
        let plan = without_fork(|| super::catch_panic(|| planner.plan(self.function)));
        let requests = &self.requests;
        (requests.nanoseconds).fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        if self.is_awaited() {
            requests.unanswered.fetch_sub(1, Ordering::Release);
        }
        let plan = plan.ok().flatten().filter(|_| self.distance < LOOKAHEAD);
        let next = plan.into_iter().flat_map(|plan| plan.likely_callees());
        let next = next.map(|function| Preparation {
            function,
            distance: self.distance + 1,
            requests: Arc::clone(requests),
        });
        next.collect()
    }
}
