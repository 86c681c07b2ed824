//! Stands in for `timers.rs` where there are no such timers, and so no workers.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

/// Fails where a worker cannot run.
pub fn check_platform() -> io::Result<()> {
    let message = "the fuzzer needs Unix, whose timers end a program that hangs";
    Err(io::Error::new(io::ErrorKind::Unsupported, message))
}

pub fn watch<R>(run: impl FnOnce() -> R) -> io::Result<(R, Duration)> {
    check_platform().map(|()| (run(), Duration::ZERO))
}

pub fn has_hung(_: ExitStatus) -> bool {
    false
}
