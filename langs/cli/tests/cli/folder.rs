//! Runs the `perigord` command in a folder of its own.

use perigord_test_support::command;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// A folder to run the command in.
pub struct Folder(TempDir);

pub struct Outcome {
    pub status: i32,
    pub output: String,
    pub errors: String,
}

impl Folder {
    pub fn with(name: &str, text: &str) -> Folder {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        Folder(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, line: &str) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_perigord"), line)
    }

    pub fn command_of(&self, program: &str, line: &str) -> Command {
        let mut command = command(program);
        command
            .args(line.split_whitespace())
            .current_dir(self.path());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.run_on(line, "")
    }

    pub fn run_on(&self, line: &str, input: &str) -> Outcome {
        Outcome::of(self.command(line), input)
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&std::fs::read(self.path().join(name)).unwrap()).unwrap()
    }
}

impl Outcome {
    pub fn of(command: Command, input: &str) -> Outcome {
        let mut command = assert_cmd::Command::from_std(command);
        let finished = command.write_stdin(input).output().unwrap();
        Outcome {
            status: finished.status.code().expect("no signal ends the command"),
            output: String::from_utf8(finished.stdout).unwrap(),
            errors: String::from_utf8(finished.stderr).unwrap(),
        }
    }

    /// An empty `message` stands for no message at all.
    #[track_caller]
    pub fn is(&self, status: i32, output: &str, message: &str) -> &Outcome {
        assert_eq!(
            (self.status, &*self.output),
            (status, output),
            "{}",
            self.errors
        );
        assert_eq!(
            self.errors.is_empty(),
            message.is_empty(),
            "{}",
            self.errors
        );
        self.says(message)
    }

    #[track_caller]
    pub fn says(&self, message: &str) -> &Outcome {
        assert!(
            self.errors.contains(message),
            "no '{message}' in:\n{}",
            self.errors
        );
        self
    }
}
