//! `/bin/sh`, and the signals that its commands take from the keyboard.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, PoisonError};

pub fn command(text: &OsStr) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg0("sh").arg("-c").arg(text);
    command
}

/// C's `system` would not do, because its child would inherit Rust's ignoring of `SIGPIPE`.
pub fn run_in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    let _muted = MutedKeys::new();
    command.status()
}

pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

const KEY_SIGNALS: [libc::c_int; 2] = [libc::SIGINT, libc::SIGQUIT];

/// While one exists, on any thread, the keyboard's signals do nothing to this process.
struct MutedKeys;

/// How many [`MutedKeys`] exist, and the actions that the first of them replaced.
static MUTED: Mutex<(usize, Vec<libc::sigaction>)> = Mutex::new((0, Vec::new()));

impl MutedKeys {
    fn new() -> MutedKeys {
        let (count, replaced) = &mut *MUTED.lock().unwrap_or_else(PoisonError::into_inner);
        if *count == 0 {
            *replaced = KEY_SIGNALS.map(mute).into();
        }
        *count += 1;
        MutedKeys
    }
}

impl Drop for MutedKeys {
    fn drop(&mut self) {
        let (count, replaced) = &mut *MUTED.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        if *count == 0 {
            for (signal, action) in KEY_SIGNALS.into_iter().zip(replaced) {
                // SAFETY: this is the action that the system gave for this signal.
                unsafe { libc::sigaction(signal, action, std::ptr::null_mut()) };
            }
        }
    }
}

/// Gives `signal` a handler that does nothing, and returns its action until then. A child would
/// inherit `SIG_IGN`, but not a handler.
fn mute(signal: libc::c_int) -> libc::sigaction {
    extern "C" fn do_nothing(_signal: libc::c_int) {}
    // SAFETY: zeros are a valid action, each pointer is null or to a live local, and an empty
    // handler is safe at any moment.
    unsafe {
        let (mut old, mut new): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        new.sa_sigaction = do_nothing as *const () as usize;
        new.sa_flags = libc::SA_RESTART;
        libc::sigaction(signal, std::ptr::null(), &mut old);
        if old.sa_sigaction != libc::SIG_IGN {
            libc::sigaction(signal, &new, std::ptr::null_mut());
        }
        old
    }
}
