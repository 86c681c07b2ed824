//! Starting helper threads, and telling the child of a `fork` from its parent.
//!
//! A child has only the thread that forked. Perigord's helper threads are gone there, and the locks
//! that they held stay locked. So whatever is shared with a helper records its [`Process`], and a
//! child leaves its parent's untouched and makes its own.
//!
//! Helpers wait on the standard library's locks. Those of `parking_lot` list their waiters in a
//! global table, which in a child would point into threads that no longer exist.

use crate::system::threads as system;
use std::io;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::{Once, OnceLock};

/// How many forks lie between this process and the one that first ran an engine.
static FORKS: AtomicU32 = AtomicU32::new(0);

static FORK_HANDLER: OnceLock<fn()> = OnceLock::new();

/// A process, as distinct from those that it was forked from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// The one that is running.
    pub fn current() -> Process {
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| system::in_each_child(start_child));
        Process(FORKS.load(Ordering::Relaxed))
    }

    /// False in the children that it has forked.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

/// Has the child of each `fork` call `handler` first of all. Only the first call has an effect.
/// The handler may do only what a signal handler may.
#[inline]
pub fn on_fork(handler: fn()) {
    FORK_HANDLER.get_or_init(|| handler);
}

extern "C" fn start_child() {
    FORKS.fetch_add(1, Ordering::Relaxed);
    if let Some(handler) = FORK_HANDLER.get() {
        handler();
    }
}

/// Runs `work` on a helper thread, and makes a `fork` wait until it is done. That is for short work
/// under locks which a child could not do without. It must not panic or fork.
pub fn without_fork<R>(work: impl FnOnce() -> R) -> R {
    system::without_fork(work)
}

/// Starts a helper thread, which takes no signal that is sent to the process.
///
/// Such a signal must reach a thread of the host's: Ctrl-C cuts a read short only on the thread that
/// handles it.
pub fn start_helper(
    name: &str,
    stack_bytes: usize,
    run: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    let thread = std::thread::Builder::new().name(name.into());
    system::starting_helper(|| thread.stack_size(stack_bytes).spawn(run)).map(drop)
}

/// A static of which each process has its own, made at its first use there.
pub struct PerProcess<T>(AtomicPtr<(Process, T)>);

impl<T: Default + Sync> PerProcess<T> {
    /// One that has no value yet.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        PerProcess(AtomicPtr::new(std::ptr::null_mut()))
    }

    /// This process's value.
    #[inline]
    pub fn get(&'static self) -> &'static T {
        let known = self.0.load(Ordering::Acquire);
        // SAFETY: the pointer is null, or comes from a box that `replace` has leaked.
        match unsafe { known.as_ref() } {
            Some((process, value)) if process.is_current() => value,
            _ => self.replace(known),
        }
    }

    /// If two threads come here at once, the value of one is never used.
    #[cold]
    fn replace(&'static self, known: *mut (Process, T)) -> &'static T {
        let fresh = Box::into_raw(Box::new((Process::current(), T::default())));
        _ = (self.0).compare_exchange(known, fresh, Ordering::AcqRel, Ordering::Acquire);
        self.get()
    }
}
