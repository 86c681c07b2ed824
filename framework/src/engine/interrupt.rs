//! Stopping an engine from another thread: interrupts and the time limit.
//!
//! Invariant: `Shared::stack_limit` is that of a live machine, or `None`. A request is recorded
//! before the limit is raised, and a poll lowers the limit before it reads the requests, so none is
//! missed.
#![allow(unsafe_code)]

use crate::hook::Machine;
use parking_lot::{Condvar, Mutex};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

#[derive(Default)]
struct Shared {
    interrupted: AtomicBool,
    timed_out: AtomicBool,
    connection: Mutex<Connection>,
    /// Wakes the clock's thread.
    changed: Condvar,
}

#[derive(Default)]
struct Connection {
    stack_limit: Option<&'static AtomicUsize>,
    deadline: Option<Instant>,
}

impl Connection {
    fn request(&self, flag: &AtomicBool) {
        flag.store(true, SeqCst);
        if let Some(limit) = self.stack_limit {
            limit.store(usize::MAX, SeqCst);
        }
    }
}

/// Interrupts an engine from any thread. It may outlive the engine.
#[derive(Clone)]
pub struct InterruptHandle(Arc<Shared>);

impl InterruptHandle {
    /// Has the engine call [`Language::interrupted`](crate::Language::interrupted) at its next poll,
    /// in this run or the next. This takes a lock, so it must not be called in a signal handler.
    pub fn interrupt(&self) {
        self.0.connection.lock().request(&self.0.interrupted);
    }

    /// Withdraws an interrupt that the engine has not answered yet.
    pub fn cancel(&self) {
        self.0.interrupted.store(false, SeqCst);
    }
}

/// The engine's end.
pub(super) struct Interrupts {
    shared: Arc<Shared>,
    max_time: Option<Duration>,
}

impl Interrupts {
    pub fn new(max_time: Option<Duration>) -> Interrupts {
        Interrupts {
            shared: Arc::default(),
            max_time,
        }
    }

    /// # Safety
    /// `machine` stays where it is until [`Interrupts::disconnect`] has been called.
    pub unsafe fn connect(&self, machine: &Machine) {
        // SAFETY: the caller's promise; the reference is used only under the lock.
        let stack_limit = unsafe { &*std::ptr::from_ref(&machine.stack_limit) };
        self.shared.connection.lock().stack_limit = Some(stack_limit);
        if self.max_time.is_some() {
            let shared = self.shared.clone();
            let thread = std::thread::Builder::new().name("perigord-clock".into());
            let started = thread.spawn(move || watch_clock(&shared));
            started.expect("no thread to enforce the time limit");
        }
    }

    pub fn disconnect(&self) {
        *self.shared.connection.lock() = Connection::default();
        self.shared.changed.notify_one();
    }

    pub fn handle(&self) -> InterruptHandle {
        InterruptHandle(self.shared.clone())
    }

    pub fn start_clock(&self) {
        if let Some(limit) = self.max_time {
            self.shared.connection.lock().deadline = Instant::now().checked_add(limit);
            self.shared.changed.notify_one();
        }
    }

    pub fn stop_clock(&self) {
        if self.max_time.is_some() {
            self.shared.connection.lock().deadline = None;
            self.shared.timed_out.store(false, SeqCst);
        }
    }

    pub fn timed_out(&self) -> bool {
        self.shared.timed_out.load(SeqCst)
    }

    pub fn is_interrupted(&self) -> bool {
        self.shared.interrupted.load(SeqCst)
    }

    pub fn take_interrupt(&self) -> bool {
        self.shared.interrupted.swap(false, SeqCst)
    }
}

fn watch_clock(shared: &Shared) {
    let mut connection = shared.connection.lock();
    while connection.stack_limit.is_some() {
        match connection.deadline {
            Some(deadline) if deadline <= Instant::now() => {
                connection.deadline = None;
                connection.request(&shared.timed_out);
            }
            Some(deadline) => _ = shared.changed.wait_until(&mut connection, deadline),
            None => shared.changed.wait(&mut connection),
        }
    }
}
