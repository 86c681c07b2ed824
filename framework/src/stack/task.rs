//! Tasks: calls from a host that can be set aside at any depth, as an `async` call must be.

use super::fiber::Fiber;
use super::home::Pool;
use super::{Coroutine, CoroutineStatus, ResumeError};
use crate::heap::{Gc, HeapState, Trace};

/// A stack of its own for one call from a host. To a language it is the engine's own stack: no
/// [coroutine is running](Coroutine::current) there, and its activations are the outermost.
#[derive(Clone, Copy, Trace)]
pub struct Task(Gc<Coroutine>);

/// Why [`Task::park`] has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParkError {
    /// There is no [task that can be parked](Task::parkable).
    NoTask,
    /// The task has been cancelled, before or while it was parked.
    Cancelled,
}

impl Task {
    /// A task that calls `body(state)` when it is first resumed. It keeps `state` alive.
    pub fn new<T>(state: Gc<T>, body: fn(Gc<T>)) -> Task {
        let coroutine = Coroutine::new(state, body);
        coroutine.fiber.guest_coroutine.set(None);
        Task(coroutine)
    }

    /// The cell given to [`Task::new`], if it is a `T`.
    pub fn state<T: 'static>(self) -> Option<Gc<T>> {
        self.0.state()
    }

    /// Runs it until it parks or finishes, and returns whether it has finished.
    pub fn resume(self) -> Result<bool, ResumeError> {
        Ok(self.0.resume()? == CoroutineStatus::Finished)
    }

    /// Has every [`Task::park`] in it fail from now on, the one that it waits in too.
    pub fn cancel(self) {
        self.0.is_cancelled.set(true);
    }

    /// The task that is running, unless a host's call, a finaliser or the handler of a stack overflow
    /// has been started in it and is still in progress.
    pub fn parkable() -> Option<Task> {
        let stacks = HeapState::open().stacks.active();
        let mut free = stacks.take_while(|fiber| fiber.duties.get() == 0);
        let root = free.find(|fiber| fiber.guest_coroutine.get().is_none())?;
        root.coroutine.get().map(Task)
    }

    /// Leaves the running task for its resumer, and returns when it is next resumed. Guest coroutines
    /// that run in it are set aside with it, and count as [waiting](CoroutineStatus::Waiting).
    ///
    /// State that a language swaps around [`Coroutine::resume`] is not swapped back. Both the caller of
    /// this and that of [`Task::resume`] must save and restore it.
    pub fn park() -> Result<(), ParkError> {
        let task = Task::parkable().ok_or(ParkError::NoTask)?;
        if !task.0.is_cancelled.get() {
            let running = HeapState::current().stacks.running();
            running.coroutine.get().inspect(|it| it.park());
        }
        match task.0.is_cancelled.get() {
            true => Err(ParkError::Cancelled),
            false => Ok(()),
        }
    }
}

/// Stands for the locals that some Rust code can borrow. Those on the stack of a coroutine or a task
/// may be moved away while another coroutine runs, so a borrow that is passed on must be checked.
#[derive(Clone, Copy)]
pub struct MovableFrames(*const Fiber);

impl MovableFrames {
    /// Those of the caller.
    pub fn of_caller() -> MovableFrames {
        MovableFrames(Pool::of_this_thread().movable())
    }

    /// Whether they are sure to be in place whenever the caller's own frames are. The code that they
    /// stand for must not have returned.
    #[inline]
    pub fn are_in_reach(self) -> bool {
        self.0.is_null() || self.0 == MovableFrames::of_caller().0
    }
}
