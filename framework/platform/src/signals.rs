//! Ctrl-C.

use crate::system::signals as system;
use signal_hook::consts::SIGINT;
use signal_hook::low_level;
use std::io;

/// Calls `handler` at each Ctrl-C, and ends the process as usual if that returns false. Where the system
/// can, Ctrl-C also cuts a blocked call short from now on, with [`io::ErrorKind::Interrupted`].
///
/// # Safety
/// The handler does only what a signal handler may.
pub unsafe fn on_ctrl_c(handler: impl Fn() -> bool + Send + Sync + 'static) -> io::Result<()> {
    let handler = move || {
        if !handler() {
            _ = low_level::emulate_default_handler(SIGINT);
        }
    };
    // SAFETY: the caller's promise, and the other call is documented as safe in a handler.
    unsafe { low_level::register(SIGINT, handler)? };
    system::cut_calls_short(SIGINT);
    Ok(())
}
