//! The benchmark command: Perigord and its peers, side by side in one run.
//!
//! Peers take turns within each repetition, and every ratio is taken within one repetition, so a
//! machine that speeds up or slows down meanwhile affects both sides alike.

#[cfg(target_os = "linux")]
mod chart;
#[cfg(target_os = "linux")]
mod command;
#[cfg(target_os = "linux")]
mod cores;
#[cfg(target_os = "linux")]
mod measure;
#[cfg(target_os = "linux")]
mod peers;
#[cfg(target_os = "linux")]
mod real;
#[cfg(target_os = "linux")]
mod report;
#[cfg(target_os = "linux")]
mod suite;
#[cfg(target_os = "linux")]
mod sweep;

use std::process::ExitCode;

/// A message for the user.
#[cfg(target_os = "linux")]
type Result<T> = std::result::Result<T, String>;

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    command::main()
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    eprintln!("bench: it needs Linux, to confine a process to cores and to measure its memory");
    ExitCode::from(2)
}
