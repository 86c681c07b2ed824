//! What a command line needs of a language.

use super::language::Language;
use super::source::Source;
use super::value::Unwind;
use std::ffi::OsString;

/// A language that can run files and a REPL. `perigord-runner` needs nothing else of it.
///
/// Every method but [`Launch::is_incomplete`] is called inside the engine.
pub trait Launch: Language {
    /// The name that `--lang` takes, in lower case.
    const NAME: &'static str;
    /// The extensions of its files, in lower case and without the dot.
    const EXTENSIONS: &'static [&'static str];

    /// A new instance with its whole standard library, for
    /// [`EngineBuilder::build`](crate::EngineBuilder::build).
    fn create() -> Self;

    /// Runs a program. `source` holds the file exactly as it was read.
    fn run_program(&self, source: &Source, arguments: &[OsString]) -> Result<(), Unwind>;

    /// Whether the REPL should read another line before it evaluates `input`. By default each line
    /// is an entry.
    fn is_incomplete(input: &str) -> bool {
        let _ = input;
        false
    }

    /// Evaluates one entry of the REPL, and writes its result to the guest's output. By default
    /// an entry is a program.
    fn run_interactive(&self, source: &Source) -> Result<(), Unwind> {
        self.run_program(source, &[])
    }

    /// Runs what the guest has put off until the end, after a program or a REPL session has
    /// finished or failed with a guest error. The only termination that it follows is
    /// [`OutputFailed`](crate::Termination::OutputFailed), since other files may still be saved.
    fn shut_down(&self) -> Result<(), Unwind> {
        Ok(())
    }
}
