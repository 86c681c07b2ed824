//! Handlers for `fork`, and the signal mask of a new thread.

pub fn in_each_child(handler: extern "C" fn()) {
    // SAFETY: the one handler does only what a child may do.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

pub fn without_fork<R>(work: impl FnOnce() -> R) -> R {
    static mut MUTEX: libc::pthread_mutex_t = libc::PTHREAD_MUTEX_INITIALIZER;
    static REGISTER: std::sync::Once = std::sync::Once::new();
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

/// A thread inherits its mask, so signals are blocked around its creation. Those that a fault raises
/// stay open, since blocking one would bypass its handler.
pub fn starting_helper<R>(start: impl FnOnce() -> R) -> R {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    ration_malloc_arenas();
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
    let started = start();
    // SAFETY: the pointer is to a live set, and the old one is not asked for.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &own_mask, std::ptr::null_mut()) };
    started
}

/// Has new threads share the arenas that `malloc` has already, if their own would take more than a
/// quarter of the address space that the process may map.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn ration_malloc_arenas() {
    use crate::memory::{MALLOC_ARENA_BYTES, address_space_limit};
    if address_space_limit().is_some_and(|limit| limit / 4 < MALLOC_ARENA_BYTES) {
        // SAFETY: glibc sets the parameter under its own lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}
