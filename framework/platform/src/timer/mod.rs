//! Interrupting a thread as it uses processor time, for a profiler.
//!
//! Linux has a timer for that, whose signal the thread handles itself. Elsewhere a helper thread wakes
//! at each interval, and holds the thread still if it has run.

use std::io;
use std::time::Duration;

#[cfg(target_os = "linux")]
use crate::system::timer as implementation;
#[cfg(not(target_os = "linux"))]
use watcher as implementation;

#[cfg(not(target_os = "linux"))]
mod watcher;

/// Where a thread was when it was interrupted.
#[derive(Clone, Copy, Debug)]
pub struct Interruption {
    /// The processor time that it has used since the last interruption, or since the timer started.
    pub elapsed: Duration,
    /// The address of its next instruction.
    pub instruction: usize,
    /// Its stack pointer.
    pub stack_pointer: usize,
}

/// Hears of each interruption, while the thread stands still.
///
/// # Safety
/// `interrupted` does only what a signal handler may, and uses no thread-local value: it may run on
/// another thread. It takes no lock and allocates nothing.
pub unsafe trait Handler: Sync {
    /// Notes an interruption.
    fn interrupted(&self, interruption: Interruption);
}

/// Interrupts the thread that has started it, until it is dropped there. Its handler is not called
/// after that.
pub struct ThreadTimer {
    _timer: implementation::Timer,
}

impl ThreadTimer {
    /// The system may round `interval` up to its own tick.
    pub fn start(interval: Duration, handler: &'static dyn Handler) -> io::Result<ThreadTimer> {
        implementation::Timer::start(interval, handler).map(|_timer| ThreadTimer { _timer })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::processor::stack_pointer;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    struct Latest(AtomicUsize);

    // SAFETY: it only stores to an atomic.
    unsafe impl Handler for Latest {
        fn interrupted(&self, interruption: Interruption) {
            if interruption.instruction != 0 && !interruption.elapsed.is_zero() {
                self.0.store(interruption.stack_pointer, SeqCst);
            }
        }
    }

    #[test]
    fn a_busy_thread_is_interrupted_on_its_own_stack() {
        static LATEST: Latest = Latest(AtomicUsize::new(0));
        let timer = ThreadTimer::start(Duration::from_millis(1), &LATEST).unwrap();
        while LATEST.0.load(SeqCst) == 0 {}
        drop(timer);
        assert!(LATEST.0.load(SeqCst).abs_diff(stack_pointer()) < 64 << 10);
    }
}
