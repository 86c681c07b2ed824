//! Starting helper threads, and telling the child of a `fork` from its parent.
//!
//! A child has only the thread that forked. Perigord's helper threads are gone there, and the locks
//! that they held stay locked. So whatever is shared with a helper records its [`Process`], and a
//! child leaves its parent's untouched and makes its own.
//!
//! Helpers wait on the standard library's locks. Those of `parking_lot` list their waiters in a
//! global table, which in a child would point into threads that no longer exist.
#![allow(unsafe_code)]

use crate::heap::HeapState;
use std::io;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

/// How many forks lie between this process and the one that first ran an engine.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// A process, as distinct from those that it was forked from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// The one that is running.
    pub fn current() -> Process {
        static REGISTER: Once = Once::new();
        // SAFETY: the handler only writes atomics, which a child may do.
        REGISTER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(start_child)) });
        Process(FORKS.load(Ordering::Relaxed))
    }

    /// False in the children that it has forked.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

/// An engine that forks in the middle of a run sets its alarms again at its next poll.
extern "C" fn start_child() {
    FORKS.fetch_add(1, Ordering::Relaxed);
    if let Some(heap) = HeapState::try_current() {
        heap.request_poll();
    }
}

/// Runs `work` on a helper thread, and makes a `fork` wait until it is done. That is for short work
/// under locks which a child could not do without. It must not panic or fork.
pub fn without_fork<R>(work: impl FnOnce() -> R) -> R {
    static mut MUTEX: libc::pthread_mutex_t = libc::PTHREAD_MUTEX_INITIALIZER;
    static REGISTER: Once = Once::new();
    extern "C" fn lock() {
        // SAFETY: the mutex is used only through these two functions.
        unsafe { libc::pthread_mutex_lock(&raw mut MUTEX) };
    }
    extern "C" fn unlock() {
        // SAFETY: this thread has locked it, or in a child the thread that it is a copy of.
        unsafe { libc::pthread_mutex_unlock(&raw mut MUTEX) };
    }
    REGISTER.call_once(|| {
        // SAFETY: a child may unlock a mutex that the forking thread holds.
        unsafe { libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock)) };
    });
    lock();
    let result = work();
    unlock();
    result
}

/// Starts a helper thread, which takes no signal that is sent to the process.
///
/// Such a signal must reach a thread of the host's: Ctrl-C cuts a read short only on the thread that
/// handles it. A thread inherits its mask, so the signals are blocked around its creation. Those
/// that a fault raises stay open, since blocking one would bypass its handler.
pub fn start_helper(
    name: &str,
    stack_bytes: usize,
    run: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    crate::system::os::ration_malloc_arenas();
    // SAFETY: zeros are a valid set, and each pointer is to a live local.
    let own_mask = unsafe {
        let [mut blocked, mut own_mask] = std::mem::zeroed::<[libc::sigset_t; 2]>();
        libc::sigfillset(&mut blocked);
        for fault in [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
            libc::sigdelset(&mut blocked, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut own_mask);
        own_mask
    };
    let thread = std::thread::Builder::new().name(name.into());
    let started = thread.stack_size(stack_bytes).spawn(run);
    // SAFETY: the pointer is to a live set, and the old one is not asked for.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &own_mask, std::ptr::null_mut()) };
    started.map(drop)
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
