//! Plans, built on a compiler thread while the guest goes on interpreting.
//!
//! Twins and plans read no heap. The first tier asks for the plans that it has found missing, and
//! tries again when they are there. The thread then goes on to the plans of their likely callees.

use super::queue::Pool;
use perigord::hook::{Process, without_fork};
use perigord::lifted::Function;
use perigord_pe::plan::{Plan, Planner};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// One engine's requests.
pub(crate) struct Requests {
    process: Process,
    unanswered: AtomicUsize,
    nanoseconds: AtomicU64,
}

/// A plan for a compiler thread to build.
pub(super) struct Preparation {
    function: Function,
    /// Whether an engine waits for it. If not, it is a callee of such a function. Going further than
    /// those would build far more than programs reach.
    pub(super) is_awaited: bool,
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

    /// How long compiler threads have worked on its plans.
    pub(crate) fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed))
    }

    /// Asks for the plans of `functions`. The pool must have a thread.
    pub(super) fn add(self: &Arc<Self>, functions: Vec<Function>) {
        self.unanswered
            .fetch_add(functions.len(), Ordering::Relaxed);
        let awaited = functions.into_iter().map(|it| self.preparation(it, true));
        Pool::of_process().prepare(awaited);
    }

    fn preparation(self: &Arc<Self>, function: Function, is_awaited: bool) -> Preparation {
        Preparation {
            function,
            is_awaited,
            requests: Arc::clone(self),
        }
    }
}

impl Preparation {
    /// Builds the plan, and gives those that are worth building after it.
    pub(super) fn run(self, planner: &mut Planner) -> Vec<Preparation> {
        let (start, requests) = (Instant::now(), &self.requests);
        let work = || {
            let is_new = Planner::known(self.function).is_none();
            planner.plan(self.function).filter(|_| is_new)
        };
        // A twin that panics here panics again on the engine's thread, which reports it.
        let built = without_fork(|| super::catch_panic(work)).ok().flatten();
        let nanoseconds = start.elapsed().as_nanos() as u64;
        (requests.nanoseconds).fetch_add(nanoseconds, Ordering::Relaxed);
        if !self.is_awaited {
            return Vec::new();
        }
        requests.unanswered.fetch_sub(1, Ordering::Release);
        let callees = built.into_iter().flat_map(Plan::likely_callees);
        callees.map(|it| requests.preparation(it, false)).collect()
    }
}
