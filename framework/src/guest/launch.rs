//! What a command line needs of a language.

use super::error::GuestError;
use super::language::Language;
use super::source::Source;
use super::value::Unwind;
use std::ffi::OsString;

/// A language that can run files and a REPL. `perigord-runner` needs nothing else of it.
///
/// Every method but [`Launch::is_incomplete`] and [`Launch::format_error`] is called inside the
/// engine.
pub trait Launch: Language {
    /// The name that `--lang` takes, in lower case.
    const NAME: &'static str;
    /// The extensions of its files, in lower case and without the dot.
    const EXTENSIONS: &'static [&'static str];
    /// How a command says what went wrong.
    const EXIT_STATUSES: ExitStatuses = ExitStatuses::DEFAULT;
    /// Whether a program can see the words after its file. If not, any such word is wrong usage.
    const TAKES_ARGUMENTS: bool = true;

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

    /// The text for standard error, with its line end, of an error that nothing caught. Each of
    /// [several](GuestError::several) errors is passed by itself. `None`, the default, asks for the
    /// message, the source line at fault and the calls in progress.
    fn format_error(error: &GuestError) -> Option<String> {
        let _ = error;
        None
    }
}

/// The exit status for each way in which a command can fail. To change some, write
/// `ExitStatuses { syntax_error: 2, ..ExitStatuses::DEFAULT }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExitStatuses {
    /// An error of the kind [`Syntax`](crate::GuestErrorKind::Syntax).
    pub syntax_error: u8,
    /// Any other guest error that nothing caught.
    pub runtime_error: u8,
    /// The program's output could not be written.
    pub output_error: u8,
    /// Wrong options or arguments.
    pub usage: u8,
    /// The program could not be read, or a report could not be written.
    pub file_error: u8,
    /// A limit on the heap or the time ended the run, or there was no memory to go on with.
    pub limit: u8,
}

impl ExitStatuses {
    /// Those of the `perigord` command.
    pub const DEFAULT: ExitStatuses = ExitStatuses {
        syntax_error: 1,
        runtime_error: 1,
        output_error: 1,
        usage: 2,
        file_error: 2,
        limit: 3,
    };

    /// Those of BSD's `sysexits.h`, which has none for a limit.
    pub const SYSEXITS: ExitStatuses = ExitStatuses {
        syntax_error: 65,
        runtime_error: 70,
        output_error: 74,
        usage: 64,
        file_error: 74,
        ..ExitStatuses::DEFAULT
    };
}
