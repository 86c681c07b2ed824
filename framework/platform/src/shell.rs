//! Commands for the system's shell: `/bin/sh`, or `cmd` on Windows.

use crate::system::shell as system;
use std::ffi::OsStr;
use std::io;
use std::process::{Command, ExitStatus};

/// A process that gives `text` to the shell as it is.
pub fn command(text: &OsStr) -> Command {
    system::command(text)
}

/// Runs `text` as C's `system` does. On Unix, Ctrl-C and Ctrl-\ are for it alone meanwhile.
pub fn run_in_foreground(text: &OsStr) -> io::Result<ExitStatus> {
    system::run_in_foreground(&mut command(text))
}

/// The number of the signal that ended a process, if one did.
pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    system::fatal_signal(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_has_its_output_and_status() {
        let output = command("echo a&& exit 3".as_ref()).output().unwrap();
        assert_eq!(output.stdout.trim_ascii_end(), b"a");
        let status = output.status;
        assert_eq!((status.code(), fatal_signal(status)), (Some(3), None));
    }
}
