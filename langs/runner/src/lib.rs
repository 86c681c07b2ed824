//! The Perigord command line as a library, for any language.
//!
//! A language that implements [`Launch`] gets `run`, `explain`, `repl` and every option, with the
//! JIT turned on, from a `main` like this one:
//!
//! ```no_run
//! fn main_of<MyLanguage: perigord::Launch>() -> std::process::ExitCode {
//!     perigord_runner::Runner::new("mylang", "1.0")
//!         .language::<MyLanguage>()
//!         .main()
//! }
//! ```

mod arguments;
mod diagnostics;
mod environment;
mod explain;
mod input;
mod interrupt;
mod lines;
mod output;
mod profile;
mod quantity;
mod repl;
mod session;
mod statistics;

pub use environment::EnvironmentOptions;
pub use interrupt::CtrlC;
pub use lines::{Line, LineReader};

use arguments::{Arguments, Command, Options, Program};
use clap::{CommandFactory, FromArgMatches};
use diagnostics::{Status, UsageError};
use explain::Explanation;
use perigord::{Launch, Source};
use session::Session;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

/// A command, and the languages that it runs.
#[must_use]
pub struct Runner {
    name: &'static str,
    version: &'static str,
    languages: Vec<Entry>,
}

/// A language, without its types.
struct Entry {
    name: &'static str,
    extensions: &'static [&'static str],
    run: fn(Session, &Source, &[OsString]) -> Status,
    repl: fn(Session) -> Status,
}

impl Runner {
    /// A command with no language yet. The name and the version appear in help and messages.
    pub fn new(name: &'static str, version: &'static str) -> Runner {
        Runner {
            name,
            version,
            languages: Vec::new(),
        }
    }

    /// Adds a language. If it stays the only one, `--lang` is never needed.
    pub fn language<L: Launch>(mut self) -> Runner {
        self.languages.push(Entry {
            name: L::NAME,
            extensions: L::EXTENSIONS,
            run: Session::run_program::<L>,
            repl: repl::run::<L>,
        });
        self
    }

    /// Does what the arguments of the process say.
    pub fn main(self) -> ExitCode {
        let command = Arguments::command()
            .name(self.name)
            .version(self.version)
            .after_help(format!("Languages: {}", self.known_languages()));
        let arguments = command
            .try_get_matches()
            .and_then(|matches| Arguments::from_arg_matches(&matches));
        let status = match arguments {
            Ok(arguments) => (self.dispatch(arguments.command))
                .unwrap_or_else(|error| diagnostics::report_usage(self.name, &error)),
            Err(error) => {
                _ = error.print();
                Status(error.exit_code() as u8)
            }
        };
        ExitCode::from(status.0)
    }

    fn dispatch(&self, command: Command) -> Result<Status, UsageError> {
        match command {
            Command::Run(program) => self.run(&program, None),
            Command::Explain { html, program } => self.run(&program, Some(Explanation::new(html))),
            Command::Repl(options) => {
                let language = self.choose_language(&options, None)?;
                Ok((language.repl)(Session::new(
                    self.name, options, None, None,
                )?))
            }
        }
    }

    fn run(&self, program: &Program, explain: Option<Explanation>) -> Result<Status, UsageError> {
        let (file, arguments) = program.file_and_arguments();
        // A file that is missing is the likelier mistake, but standard input may never end.
        let source = file.map(input::read_file).transpose()?;
        let language = self.choose_language(&program.options, file)?;
        let source = source.map_or_else(input::read_standard_input, Ok)?;
        let session = Session::new(self.name, program.options.clone(), explain, file)?;
        Ok((language.run)(session, &source, arguments))
    }

    fn choose_language(
        &self,
        options: &Options,
        file: Option<&Path>,
    ) -> Result<&Entry, UsageError> {
        let known = || self.known_languages();
        if let Some(name) = &options.lang {
            let mut languages = self.languages.iter();
            let found = languages.find(|entry| name.eq_ignore_ascii_case(entry.name));
            return found.ok_or_else(|| {
                UsageError(format!("unknown language '{name}'; known: {}", known()))
            });
        }
        if let [only] = &self.languages[..] {
            return Ok(only);
        }
        let extension = file.and_then(Path::extension).unwrap_or_default();
        let has_extension = |entry: &&Entry| {
            let mut extensions = entry.extensions.iter();
            extensions.any(|known| extension.eq_ignore_ascii_case(known))
        };
        self.languages.iter().find(has_extension).ok_or_else(|| {
            let problem = file.map_or("no language is given".into(), |file| {
                format!("cannot tell the language of {}", file.display())
            });
            UsageError(format!("{problem}; choose one with --lang: {}", known()))
        })
    }

    fn known_languages(&self) -> String {
        let describe =
            |entry: &Entry| format!("{} (.{})", entry.name, entry.extensions.join(", ."));
        let described: Vec<_> = self.languages.iter().map(describe).collect();
        described.join(", ")
    }
}
