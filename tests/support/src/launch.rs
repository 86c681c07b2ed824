//! Starts a program that was built along with the tests, through the runner that Cargo started
//! them with, if there is one. The host may be unable to run it otherwise.

use std::ffi::{OsStr, OsString};
use std::process::Command;

/// The words that start `program`: those of `CARGO_TARGET_<TRIPLE>_RUNNER`, and then its path.
pub fn command_words(program: impl AsRef<OsStr>) -> Vec<OsString> {
    let runner = std::env::var(env!("RUNNER_VARIABLE")).unwrap_or_default();
    let runner = runner.split_whitespace().map(OsString::from);
    runner.chain([program.as_ref().into()]).collect()
}

/// A command of the [`command_words`] of `program`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let words = command_words(program);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}
