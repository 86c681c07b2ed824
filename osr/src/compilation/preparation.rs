//! What a process builds once, built on a compiler thread while the guest goes on interpreting.
//!
//! Twins, plans and cached graphs read no heap. The first tier asks for the plans that it has found
//! missing, and tries again when they are there. The thread then goes on to what is likely to be
//! needed next: the plans of their callees, and the optimising tier's graphs of them all.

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
    /// Whether the engine optimises.
    wants_graphs: bool,
    unanswered: AtomicUsize,
    nanoseconds: AtomicU64,
}

/// A piece of work for a compiler thread.
pub(super) struct Preparation {
    chore: Chore,
    requests: Arc<Requests>,
}

#[derive(Clone, Copy)]
enum Chore {
    AwaitedPlan(Function),
    /// That of a callee of an awaited one. Going further would build far more than programs reach.
    LikelyPlan(Function),
    /// The optimising tier's graph of a method that has a plan.
    Graph(&'static Plan),
}

impl Requests {
    pub(crate) fn new(wants_graphs: bool) -> Arc<Requests> {
        Arc::new(Requests {
            process: Process::current(),
            wants_graphs,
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
        let chores = functions.into_iter().map(Chore::AwaitedPlan);
        Pool::of_process().prepare(self.preparations(chores));
    }

    fn preparations(self: &Arc<Self>, chores: impl Iterator<Item = Chore>) -> Vec<Preparation> {
        let requests = || Arc::clone(self);
        chores
            .map(|chore| Preparation {
                chore,
                requests: requests(),
            })
            .collect()
    }
}

impl Preparation {
    pub(super) fn is_awaited(&self) -> bool {
        matches!(self.chore, Chore::AwaitedPlan(_))
    }

    /// Does the work, and gives what is worth doing after it.
    pub(super) fn run(self, planner: &mut Planner) -> Vec<Preparation> {
        let (start, requests) = (Instant::now(), &self.requests);
        let work = || match self.chore {
            Chore::AwaitedPlan(function) | Chore::LikelyPlan(function) => {
                let is_new = Planner::known(function).is_none();
                planner.plan(function).filter(|_| is_new)
            }
            Chore::Graph(plan) => {
                planner.prepare_graph(plan);
                None
            }
        };
        // A twin that panics here panics again on the engine's thread, which reports it.
        let built = without_fork(|| super::catch_panic(work)).ok().flatten();
        if !matches!(self.chore, Chore::Graph(_)) {
            let nanoseconds = start.elapsed().as_nanos() as u64;
            requests
                .nanoseconds
                .fetch_add(nanoseconds, Ordering::Relaxed);
        }
        if self.is_awaited() {
            requests.unanswered.fetch_sub(1, Ordering::Release);
        }
        let callees = built.filter(|_| self.is_awaited()).into_iter();
        let callees = callees
            .flat_map(Plan::likely_callees)
            .map(Chore::LikelyPlan);
        let graph = built.filter(|_| requests.wants_graphs).map(Chore::Graph);
        requests.preparations(callees.chain(graph))
    }

    /// The less, the sooner it is done.
    pub(super) fn rank(&self) -> usize {
        match self.chore {
            Chore::AwaitedPlan(_) => 0,
            Chore::LikelyPlan(_) => 1,
            Chore::Graph(_) => 2,
        }
    }
}
