//! Ctrl-C. While guest code runs, the first one interrupts it, so that its output is not lost. Any
//! other ends the process as usual.

use perigord::InterruptHandle;
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use signal_hook::iterator::Signals;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Passes the process's Ctrl-C to one engine, for a `main` that does not use [`Runner`](crate::Runner).
pub struct CtrlC {
    is_fatal: Arc<AtomicBool>,
    engine: InterruptHandle,
}

impl CtrlC {
    /// Starts to listen. If the system refuses, Ctrl-C just ends the process.
    pub fn new(engine: InterruptHandle) -> CtrlC {
        let is_fatal = Arc::new(AtomicBool::new(true));
        let ctrl_c = CtrlC { is_fatal, engine };
        _ = ctrl_c.listen();
        ctrl_c
    }

    /// Interrupting takes a lock, which a signal handler must not, so a thread does it.
    fn listen(&self) -> io::Result<()> {
        flag::register_conditional_default(SIGINT, self.is_fatal.clone())?;
        flag::register(SIGINT, self.is_fatal.clone())?;
        let (mut signals, engine) = (Signals::new([SIGINT])?, self.engine.clone());
        let forward = move || signals.forever().for_each(|_| engine.interrupt());
        std::thread::Builder::new().spawn(forward).map(drop)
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
