//! Runs the commands from a line of `sh`.

use crate::child::{Child, LUA, PERIGORD};
use perigord_test_support::command_words;
use std::process::Command;

/// A line for the shell, in which `$code` is set, and `$lua` and `$perigord` stand for the commands.
pub fn shell(line: &str, code: &str) -> Command {
    // Under an emulator a command is several words, which a variable could not keep apart.
    let line = line.replace("$lua", &quoted_words(LUA));
    let line = line.replace("$perigord", &quoted_words(PERIGORD));
    let mut command = Command::new("sh");
    command.args(["-c", &line]).env("code", code);
    command.env_remove("LUA_INIT").env_remove("LUA_INIT_5_4");
    command
}

fn quoted_words(program: &str) -> String {
    let words = command_words(program);
    shlex::try_join(words.iter().map(|word| word.to_str().unwrap())).unwrap()
}

/// Runs a [`shell`] line in a new folder, and checks all that it prints, with status 0.
#[track_caller]
pub fn assert_shell_prints(line: &str, code: &str, expected: &str) {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), shell(line, code));
    command.current_dir(folder.path());
    Child::on_pipes(command).ends(0, expected);
}
