//! Stopping an engine from another thread, or from a signal handler.
//!
//! Invariant: `Shared::stack_limit` is that of a live machine, or `None`. A request is recorded
//! before the limit is raised, and a poll lowers the limit before it reads the requests, so none is
//! missed.
#![allow(unsafe_code)]

use crate::compilation::hook::Machine;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, PoisonError, RwLock};

#[derive(Default)]
struct Shared {
    interrupted: AtomicBool,
    summoned: AtomicBool,
    /// The standard library's lock, whose `try_read` and release use only atomics and a futex.
    stack_limit: RwLock<Option<&'static AtomicUsize>>,
}

/// Interrupts an engine from any thread. It may outlive the engine.
#[derive(Clone)]
pub struct InterruptHandle(Arc<Shared>);

impl InterruptHandle {
    /// Has the engine call [`Language::interrupted`](crate::Language::interrupted) at its next poll,
    /// in this run or the next. This never waits, so a signal handler may call it.
    pub fn interrupt(&self) {
        self.0.interrupted.store(true, SeqCst);
        self.request_poll();
    }

    /// Has the engine call [`Instrument::summoned`](crate::instrument::Instrument::summoned) on each
    /// of its instruments, at its next poll. The program does not notice.
    pub fn summon(&self) {
        self.0.summoned.store(true, SeqCst);
        self.request_poll();
    }

    fn request_poll(&self) {
        // The lock is refused only while the engine is being dropped.
        if let Ok(Some(limit)) = self.0.stack_limit.try_read().as_deref() {
            limit.store(usize::MAX, SeqCst);
        }
    }

    /// Withdraws an interrupt that the engine has not answered yet.
    pub fn cancel(&self) {
        self.0.interrupted.store(false, SeqCst);
    }
}

/// The engine's side of its [`InterruptHandle`]s.
#[derive(Default)]
pub(super) struct Interrupts(Arc<Shared>);

impl Interrupts {
    /// # Safety
    /// `machine` stays where it is until [`Interrupts::disconnect`] has been called.
    pub unsafe fn connect(&self, machine: &Machine) {
        // SAFETY: the caller's promise; the reference is used only under the lock.
        self.point_at(Some(unsafe { &*std::ptr::from_ref(&machine.stack_limit) }));
    }

    pub fn disconnect(&self) {
        self.point_at(None);
    }

    fn point_at(&self, stack_limit: Option<&'static AtomicUsize>) {
        *(self.0.stack_limit.write()).unwrap_or_else(PoisonError::into_inner) = stack_limit;
    }

    pub fn handle(&self) -> InterruptHandle {
        InterruptHandle(self.0.clone())
    }

    pub fn is_interrupted(&self) -> bool {
        self.0.interrupted.load(SeqCst)
    }

    pub fn is_summoned(&self) -> bool {
        self.0.summoned.load(SeqCst)
    }

    pub fn take_summons(&self) -> bool {
        self.is_summoned() && self.0.summoned.swap(false, SeqCst)
    }

    pub fn take_interrupt(&self) -> bool {
        self.is_interrupted() && self.0.interrupted.swap(false, SeqCst)
    }
}
