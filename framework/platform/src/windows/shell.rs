//! The command interpreter.

use std::ffi::OsStr;
use std::io;
use std::os::windows::process::CommandExt;
use std::process::{Command, ExitStatus};

/// With `/S` it takes off the outer quotes, and leaves those of the text alone.
pub fn command(text: &OsStr) -> Command {
    let mut command = Command::new(std::env::var_os("COMSPEC").unwrap_or("cmd.exe".into()));
    let quote = OsStr::new("\"");
    command.args(["/S", "/C"]);
    command.raw_arg([quote, text, quote].join(OsStr::new("")));
    command
}

pub fn run_in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}

pub fn fatal_signal(_: ExitStatus) -> Option<i32> {
    None
}
