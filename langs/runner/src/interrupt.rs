//! Ctrl-C. While guest code runs, the first one interrupts it, so that its output is not lost. Any
//! other ends the process as usual.
#![allow(unsafe_code)]

use perigord::InterruptHandle;
use perigord_platform::signals::on_ctrl_c;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Passes the process's Ctrl-C to one engine, for a `main` that does not use [`Runner`](crate::Runner).
pub struct CtrlC {
    is_fatal: Arc<AtomicBool>,
    engine: InterruptHandle,
}

impl CtrlC {
    /// Starts to listen. On Unix, Ctrl-C now also cuts a blocked system call short, with
    /// [`std::io::ErrorKind::Interrupted`]. If the system refuses, Ctrl-C just ends the process.
    pub fn new(engine: InterruptHandle) -> CtrlC {
        let is_fatal = Arc::new(AtomicBool::new(true));
        let ctrl_c = CtrlC {
            is_fatal: is_fatal.clone(),
            engine: engine.clone(),
        };
        let handler = move || {
            let is_handled = !is_fatal.swap(true, SeqCst);
            if is_handled {
                engine.interrupt();
            }
            is_handled
        };
        // SAFETY: an interrupt is documented as safe in a signal handler.
        _ = unsafe { on_ctrl_c(handler) };
        ctrl_c
    }

    /// Lets one Ctrl-C interrupt the guest code that `run` runs.
    pub fn during<R>(&self, run: impl FnOnce() -> R) -> R {
        self.is_fatal.store(false, SeqCst);
        let result = run();
        self.is_fatal.store(true, SeqCst);
        self.engine.cancel();
        result
    }
}
