//! The compiler threads, which all engines of a process share. Each takes a preparation that an
//! engine waits for, or else the hottest waiting graph, or else any other preparation.
//!
//! Invariant: an engine and a compiler thread share only plain data. An engine that ends cancels its
//! jobs as it drops their code, and does not wait for one that has begun.
//!
//! The child of a `fork` has no compiler threads, so it makes its own pool, and takes no lock of a job
//! that it has inherited. `perigord::hook::Process` says why threads wait on the standard library's locks.

use super::generation::{Generated, Task};
use super::preparation::Preparation;
use super::{STACK_BYTES, catch_panic};
use perigord::hook::{PerProcess, Process, affordable_stack_bytes, start_helper};
use perigord_pe::plan::Planner;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// Each thread holds a stack and a `malloc` arena for good, and partial evaluation, which the
/// guests' threads do themselves, is much of the work.
const MOST_THREADS: usize = 4;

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
}

impl<T> Waiting<T> {
    fn new() -> Self {
        Waiting { tasks: Vec::new() }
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

struct Workload {
    waiting: Waiting<Task>,
    /// Those that an engine waits for, and then the others.
    preparations: [VecDeque<Preparation>; 2],
    threads: usize,
    /// How many of the threads are running a task.
    busy_threads: usize,
}

enum Work {
    Generate(Arc<Job>, Box<Task>),
    Prepare(Preparation),
}

/// Threads start when a task finds all others busy, and never end.
pub(crate) struct Pool {
    workload: Mutex<Workload>,
    has_task: Condvar,
    most_threads: usize,
    /// Whether the process may run on more than one core.
    pub(crate) has_spare_core: bool,
}

impl Default for Pool {
    fn default() -> Pool {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let is_rationed = affordable_stack_bytes(usize::MAX / 2) < usize::MAX / 2;
        Pool {
            workload: Mutex::new(Workload {
                waiting: Waiting::new(),
                preparations: Default::default(),
                threads: 0,
                busy_threads: 0,
            }),
            has_task: Condvar::new(),
            has_spare_core: cores > 1,
            // One core is left to the guest. The default heap limit leaves address space for one thread.
            most_threads: if is_rationed {
                1
            } else {
                (cores - 1).clamp(1, MOST_THREADS)
            },
        }
    }
}

impl Pool {
    pub(crate) fn of_process() -> &'static Pool {
        static POOL: PerProcess<Pool> = PerProcess::new();
        POOL.get()
    }

    /// Starts a thread if none is free for one more task. Returns whether the pool has any: the
    /// system may refuse them.
    pub(super) fn prepare_thread(&'static self) -> bool {
        let mut workload = lock(&self.workload);
        let is_needed = workload.busy_threads + workload.waiting.tasks.len() >= workload.threads;
        if is_needed && workload.threads < self.most_threads {
            let stack_bytes = affordable_stack_bytes(STACK_BYTES);
            let started = start_helper("perigord-jit", stack_bytes, || self.serve());
            workload.threads += usize::from(started.is_ok());
        }
        workload.threads > 0
    }

    pub(super) fn push(&self, task: Task) -> Arc<Job> {
        let job = lock(&self.workload).waiting.push(task);
        self.has_task.notify_one();
        job
    }

    /// Whether a preparation would start at once, beside the guest.
    pub(super) fn is_idle(&self) -> bool {
        self.has_spare_core && lock(&self.workload).busy_threads < self.most_threads
    }

    pub(super) fn prepare(&self, preparations: impl IntoIterator<Item = Preparation>) {
        let mut workload = lock(&self.workload);
        for preparation in preparations {
            workload.preparations[usize::from(!preparation.is_awaited)].push_back(preparation);
        }
        drop(workload);
        self.has_task.notify_one();
    }

    fn next(&self) -> Work {
        let mut workload = lock(&self.workload);
        loop {
            let is_awaited = !workload.preparations[0].is_empty();
            if !is_awaited && let Some((job, task)) = workload.waiting.take_hottest() {
                workload.busy_threads += 1;
                return Work::Generate(job, Box::new(task));
            } else if let Some(preparation) = workload
                .preparations
                .iter_mut()
                .find_map(VecDeque::pop_front)
            {
                return Work::Prepare(preparation);
            }
            workload = (self.has_task.wait(workload)).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn serve(&self) {
        let mut planner = Planner::default();
        loop {
            match self.next() {
                Work::Generate(job, task) => {
                    // Few plans are built from now on, so the planner's memory is better used here.
                    planner = Planner::default();
                    let outcome = catch_panic(|| task.run(&|| job.is_cancelled())).flatten();
                    lock(&self.workload).busy_threads -= 1;
                    *lock(&job.outcome) = Some(outcome);
                }
                Work::Prepare(preparation) => self.prepare(preparation.run(&mut planner)),
            }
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
