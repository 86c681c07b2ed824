//! The compiler thread, which always takes the hottest waiting graph.
//!
//! Invariant: the two threads share only plain data. An engine that ends does not wait for its
//! compiler thread, which finishes the graph in hand and stops.
//!
//! The child of a `fork` has no compiler thread, so it takes no lock of a queue or a job that it has
//! inherited. `perigord::hook::Process` says why the thread waits on the standard library's locks.

use super::generation::{Generated, Task};
use super::{STACK_BYTES, catch_panic};
use perigord::hook::{Process, start_helper};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

type Outcome = Result<Generated, String>;

/// No code that can panic runs under these locks.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The generation of one graph's code.
pub(crate) struct Job {
    process: Process,
    /// How often the engine has asked for the outcome. It asks after a fixed number of calls or
    /// iterations, so this is the work done in the interpreter for want of the code.
    hotness: AtomicU64,
    is_cancelled: AtomicBool,
    outcome: Mutex<Option<Outcome>>,
}

impl Job {
    pub(super) fn new(outcome: Option<Outcome>) -> Arc<Job> {
        Arc::new(Job {
            process: Process::current(),
            hotness: AtomicU64::new(0),
            is_cancelled: AtomicBool::new(false),
            outcome: Mutex::new(outcome),
        })
    }

    /// Whether it was started before a `fork`, and so will never finish here.
    pub(super) fn is_inherited(&self) -> bool {
        !self.process.is_current()
    }

    /// Takes the outcome, if there is one yet.
    pub(super) fn poll(&self) -> Option<Outcome> {
        self.hotness.fetch_add(1, Relaxed);
        lock(&self.outcome).take()
    }

    pub(crate) fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}

struct Waiting<T> {
    /// Oldest first.
    tasks: Vec<(Arc<Job>, T)>,
    is_closed: bool,
}

impl<T> Waiting<T> {
    fn new() -> Self {
        Waiting {
            tasks: Vec::new(),
            is_closed: false,
        }
    }

    fn push(&mut self, task: T) -> Arc<Job> {
        let job = Job::new(None);
        self.tasks.retain(|(job, _)| !job.is_cancelled());
        self.tasks.push((Arc::clone(&job), task));
        job
    }

    /// Among equals, the oldest.
    fn take_hottest(&mut self) -> Option<(Arc<Job>, T)> {
        self.tasks.retain(|(job, _)| !job.is_cancelled());
        let hotness = |index: &usize| self.tasks[*index].0.hotness.load(Relaxed);
        let hottest = (0..self.tasks.len()).rev().max_by_key(hotness)?;
        Some(self.tasks.remove(hottest))
    }
}

struct Shared {
    waiting: Mutex<Waiting<Task>>,
    changed: Condvar,
}

impl Shared {
    fn next(&self) -> Option<(Arc<Job>, Task)> {
        let mut waiting = lock(&self.waiting);
        while !waiting.is_closed {
            if let Some(hottest) = waiting.take_hottest() {
                return Some(hottest);
            }
            waiting = (self.changed.wait(waiting)).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    fn serve(&self) {
        while let Some((job, task)) = self.next() {
            let outcome = catch_panic(|| task.run(&|| job.is_cancelled())).flatten();
            *lock(&job.outcome) = Some(outcome);
        }
    }
}

/// The engine's end of the queue.
pub(super) struct Queue {
    shared: Arc<Shared>,
    process: Process,
}

impl Queue {
    /// `None` if the system has no thread to give.
    pub(super) fn start() -> Option<Queue> {
        let shared = Arc::new(Shared {
            waiting: Mutex::new(Waiting::new()),
            changed: Condvar::new(),
        });
        let queue = Queue {
            shared: Arc::clone(&shared),
            process: Process::current(),
        };
        start_helper("perigord-jit", STACK_BYTES, move || shared.serve()).ok()?;
        Some(queue)
    }

    /// Whether its thread was started before a `fork`, and so does not run here.
    pub(super) fn is_inherited(&self) -> bool {
        !self.process.is_current()
    }

    pub(super) fn push(&self, task: Task) -> Arc<Job> {
        let job = lock(&self.shared.waiting).push(task);
        self.shared.changed.notify_one();
        job
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if !self.is_inherited() {
            lock(&self.shared.waiting).is_closed = true;
            self.shared.changed.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hottest_goes_first_and_the_cancelled_never() {
        let mut waiting = Waiting::new();
        let jobs = ["old", "new", "hot", "cancelled"].map(|name| waiting.push(name));
        for job in [&jobs[2], &jobs[3], &jobs[3]] {
            assert!(job.poll().is_none());
        }
        jobs[3].cancel();
        let order: Vec<_> = std::iter::from_fn(|| Some(waiting.take_hottest()?.1)).collect();
        assert_eq!(order, ["hot", "old", "new"]);
    }
}
