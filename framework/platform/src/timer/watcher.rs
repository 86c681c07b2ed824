//! A timer for systems that have none for a thread's processor time.

use super::{Handler, Interruption};
use crate::system::timer::Thread;
use crate::threads::start_helper;
use std::io;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

pub struct Timer {
    /// `None` once the timer is dropped. The helper holds the lock during each interruption.
    watched: Arc<Mutex<Option<Thread>>>,
    /// It is dropped on its thread, which is therefore alive for as long as it is watched.
    _thread: PhantomData<*const ()>,
}

impl Timer {
    pub fn start(interval: Duration, handler: &'static dyn Handler) -> io::Result<Timer> {
        let thread = Thread::current()?;
        let mut clock = thread.processor_time();
        let watched = Arc::new(Mutex::new(Some(thread)));
        let shared = watched.clone();
        start_helper("perigord-timer", 64 << 10, move || {
            loop {
                std::thread::sleep(interval);
                let watched = shared.lock().unwrap_or_else(PoisonError::into_inner);
                let Some(thread) = &*watched else { break };
                let elapsed = thread.processor_time().saturating_sub(clock);
                if elapsed.is_zero() {
                    continue;
                }
                let interrupt = |instruction, stack_pointer| {
                    clock += elapsed;
                    handler.interrupted(Interruption {
                        elapsed,
                        instruction,
                        stack_pointer,
                    });
                };
                // SAFETY: this is another thread, and a handler needs nothing that the watched one holds.
                unsafe { thread.while_still(interrupt) };
            }
        })?;
        let _thread = PhantomData;
        Ok(Timer { watched, _thread })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        *self.watched.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
