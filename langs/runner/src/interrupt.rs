//! Ctrl-C. While guest code runs, the first one interrupts it, so that its output is not lost. Any
//! other ends the process as usual.
#![allow(unsafe_code)]

use perigord::InterruptHandle;
use signal_hook::consts::SIGINT;
use signal_hook::low_level;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Passes the process's Ctrl-C to one engine, for a `main` that does not use [`Runner`](crate::Runner).
pub struct CtrlC {
    is_fatal: Arc<AtomicBool>,
    engine: InterruptHandle,
}

impl CtrlC {
    /// Starts to listen. From now on Ctrl-C also cuts a blocked system call short, with
    /// [`io::ErrorKind::Interrupted`]. If the system refuses, Ctrl-C just ends the process.
    pub fn new(engine: InterruptHandle) -> CtrlC {
        let is_fatal = Arc::new(AtomicBool::new(true));
        let ctrl_c = CtrlC { is_fatal, engine };
        _ = ctrl_c.listen();
        ctrl_c
    }

    fn listen(&self) -> io::Result<()> {
        let (is_fatal, engine) = (self.is_fatal.clone(), self.engine.clone());
        let handler = move || match is_fatal.swap(true, SeqCst) {
            true => _ = low_level::emulate_default_handler(SIGINT),
            false => engine.interrupt(),
        };
        // SAFETY: both of the handler's calls are documented as safe in one. The action is the one
        // just installed, read into a live local and put back with a flag less.
        unsafe {
            low_level::register(SIGINT, handler)?;
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(SIGINT, std::ptr::null(), &mut action);
            action.sa_flags &= !libc::SA_RESTART;
            libc::sigaction(SIGINT, &action, std::ptr::null_mut());
        }
        Ok(())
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
