//! The compiler thread, which always takes the hottest waiting graph.
//!
//! Invariant: the two threads share only plain data. An engine that ends does not wait for its
//! compiler thread, which finishes the graph in hand and stops.

use super::generation::{Generated, Task};
use super::{STACK_BYTES, catch_panic};
use parking_lot::{Condvar, Mutex};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

type Outcome = Result<Generated, String>;

/// The generation of one graph's code.
#[derive(Default)]
pub(crate) struct Job {
    /// How often the engine has asked for the outcome. It asks after a fixed number of calls or
    /// iterations, so this is the work done in the interpreter for want of the code.
    hotness: AtomicU64,
    is_cancelled: AtomicBool,
    outcome: Mutex<Option<Outcome>>,
}

impl Job {
    pub(super) fn finished(outcome: Outcome) -> Arc<Job> {
        let job = Job::default();
        *job.outcome.lock() = Some(outcome);
        Arc::new(job)
    }

    /// Takes the outcome, if there is one yet.
    pub(super) fn poll(&self) -> Option<Outcome> {
        self.hotness.fetch_add(1, Relaxed);
        self.outcome.lock().take()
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
        let job = Arc::<Job>::default();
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
        let mut waiting = self.waiting.lock();
        while !waiting.is_closed {
            if let Some(hottest) = waiting.take_hottest() {
                return Some(hottest);
            }
            self.changed.wait(&mut waiting);
        }
        None
    }

    fn serve(&self) {
        while let Some((job, task)) = self.next() {
            let outcome = catch_panic(|| task.run(&|| job.is_cancelled())).flatten();
            *job.outcome.lock() = Some(outcome);
        }
    }
}

/// The engine's end of the queue.
pub(super) struct Queue(Arc<Shared>);

impl Queue {
    /// `None` if the system has no thread to give.
    pub(super) fn start() -> Option<Queue> {
        let shared = Arc::new(Shared {
            waiting: Mutex::new(Waiting::new()),
            changed: Condvar::new(),
        });
        let queue = Queue(Arc::clone(&shared));
        let thread = std::thread::Builder::new()
            .name("perigord-jit".into())
            .stack_size(STACK_BYTES);
        thread.spawn(move || shared.serve()).ok()?;
        Some(queue)
    }

    pub(super) fn push(&self, task: Task) -> Arc<Job> {
        let job = self.0.waiting.lock().push(task);
        self.0.changed.notify_one();
        job
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.0.waiting.lock().is_closed = true;
        self.0.changed.notify_one();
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
