//! The Perigord command line as a library, for any language.
//!
//! A language that implements [`Launch`] gets `run`, `explain`, `repl`, `dap` and every option, with the
//! JIT turned on, from a `main` like this one:
//!
//! ```no_run
//! fn main_of<MyLanguage: perigord::Launch>() -> std::process::ExitCode {
//!     perigord_runner::Runner::new("mylang", "1.0")
//!         .language::<MyLanguage>()
//!         .main()
//! }
//! ```
//!
//! With [`Runner::without_subcommands`] it is the language's own command, as in `mylang FILE`.
//! [`Launch::format_error`] and [`Launch::EXIT_STATUSES`] say how it reports a failure.

mod arguments;
mod coverage;
mod dap;
mod diagnostics;
mod environment;
mod explain;
mod files;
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

use arguments::{Arguments, Command, DirectArguments, Options, Program};
use clap::{CommandFactory, FromArgMatches};
use dap::Debuggable;
use diagnostics::{CommandError, Status};
use explain::Explanation;
use perigord::{ExitStatuses, Launch, Source};
use session::Session;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

/// A command, and the languages that it runs.
#[derive(Clone)]
#[must_use]
pub struct Runner {
    name: &'static str,
    version: &'static str,
    has_subcommands: bool,
    languages: Vec<Entry>,
}

/// A language, without its types.
#[derive(Clone)]
struct Entry {
    name: &'static str,
    extensions: &'static [&'static str],
    statuses: ExitStatuses,
    takes_arguments: bool,
    run: fn(Session, &Source, &[OsString]) -> Status,
    repl: fn(Session) -> Status,
    debuggable: Debuggable,
}

impl Runner {
    /// A command with no language yet. The name and the version appear in help and messages.
    pub fn new(name: &'static str, version: &'static str) -> Runner {
        Runner {
            name,
            version,
            has_subcommands: true,
            languages: Vec::new(),
        }
    }

    /// Adds a language. If it stays the only one, `--lang` is never needed, and its
    /// [exit statuses](Launch::EXIT_STATUSES) also hold for wrong usage and unreadable files.
    pub fn language<L: Launch>(mut self) -> Runner {
        self.languages.push(Entry {
            name: L::NAME,
            extensions: L::EXTENSIONS,
            statuses: L::EXIT_STATUSES,
            takes_arguments: L::TAKES_ARGUMENTS,
            run: Session::run_program::<L>,
            repl: repl::run::<L>,
            debuggable: Debuggable::of::<L>(),
        });
        self
    }

    /// Makes it a language's own command: `NAME FILE [ARGS]` runs a program, whatever the file is
    /// called, and `NAME` alone starts the REPL. The options go before `FILE`, or in the variable
    /// [`EnvironmentOptions::VARIABLE`]. `--explain` and `--dap` take the place of those subcommands.
    pub fn without_subcommands(mut self) -> Runner {
        self.has_subcommands = false;
        self
    }

    /// Does what the arguments of the process say.
    pub fn main(self) -> ExitCode {
        let report = |error: CommandError| error.report(self.name, self.statuses());
        let mut words: Vec<_> = std::env::args_os().collect();
        let command = match self.has_subcommands {
            true => self.parse::<Arguments>(Arguments::command(), words),
            false => match environment::words() {
                Ok(options) => {
                    let after_name = words.len().min(1);
                    words.splice(after_name..after_name, options);
                    self.parse::<DirectArguments>(self.direct_syntax(), words)
                }
                Err(problem) => Err(report(CommandError::Usage(problem))),
            },
        };
        let (Ok(status) | Err(status)) =
            command.and_then(|command| self.dispatch(command).map_err(report));
        ExitCode::from(status.0)
    }

    /// Leaves out of the help what means nothing to the only language.
    fn direct_syntax(&self) -> clap::Command {
        let syntax = DirectArguments::command();
        let [only] = &self.languages[..] else {
            return syntax;
        };
        let syntax = syntax.mut_arg("lang", |lang| lang.hide(true));
        match only.takes_arguments {
            true => syntax,
            false => syntax
                .mut_arg("words", |words| {
                    let help = "The program (\"-\" for standard input)";
                    words.value_name("FILE").help(help)
                })
                .override_usage(format!("{} [OPTIONS] [FILE]", self.name)),
        }
    }

    /// What `words` ask for, or else the status after help or a complaint has been printed.
    fn parse<A: FromArgMatches + Into<Command>>(
        &self,
        syntax: clap::Command,
        words: Vec<OsString>,
    ) -> Result<Command, Status> {
        let matches = (syntax.name(self.name).version(self.version))
            .after_help(format!("Languages: {}", self.known_languages()))
            .try_get_matches_from(words);
        let arguments = matches.and_then(|matches| A::from_arg_matches(&matches));
        arguments.map(A::into).map_err(|error| {
            _ = error.print();
            match error.use_stderr() {
                true => Status(self.statuses().usage),
                false => Status::SUCCESS,
            }
        })
    }

    /// Those for a failure that comes before the program starts.
    fn statuses(&self) -> ExitStatuses {
        match &self.languages[..] {
            [only] => only.statuses,
            _ => ExitStatuses::DEFAULT,
        }
    }

    fn dispatch(&self, command: Command) -> Result<Status, CommandError> {
        match command {
            Command::Run(program) => self.run(&program, None),
            Command::Explain {
                details,
                html,
                program,
            } => self.run(&program, Some(Explanation::new(details, html))),
            Command::Dap(options) => dap::serve(self.clone(), options),
            Command::Repl(options) => {
                let language = self.choose_language(&options, None)?;
                Ok((language.repl)(Session::new(
                    self.name, options, None, None,
                )?))
            }
        }
    }

    fn run(&self, program: &Program, explain: Option<Explanation>) -> Result<Status, CommandError> {
        let (file, arguments) = program.file_and_arguments();
        let (language, source, session) =
            self.prepare(&program.options, file, arguments, explain)?;
        Ok((language.run)(session, &source, arguments))
    }

    /// All that can fail before a program starts. Without a file it is on standard input.
    fn prepare(
        &self,
        options: &Options,
        file: Option<&Path>,
        arguments: &[OsString],
        explain: Option<Explanation>,
    ) -> Result<(&Entry, Source, Session), CommandError> {
        let language = self.choose_language(options, file);
        if let (Ok(language), [first, ..]) = (&language, arguments)
            && !language.takes_arguments
        {
            return Err(CommandError::Usage(format!(
                "unexpected '{}': a {} program takes no arguments, and options go before the file",
                first.display(),
                language.name
            )));
        }
        // A missing file is a likelier mistake than a missing `--lang`, so it is reported first.
        // Standard input is read last, because it may never end.
        let source = file.map(input::read_file).transpose()?;
        let language = language?;
        let source = source.map_or_else(input::read_standard_input, Ok)?;
        let session = Session::new(self.name, options.clone(), explain, file)?;
        Ok((language, source, session))
    }

    fn choose_language(
        &self,
        options: &Options,
        file: Option<&Path>,
    ) -> Result<&Entry, CommandError> {
        let known = || self.known_languages();
        if let Some(name) = &options.lang {
            let mut languages = self.languages.iter();
            let found = languages.find(|entry| name.eq_ignore_ascii_case(entry.name));
            return found.ok_or_else(|| {
                CommandError::Usage(format!("unknown language '{name}'; known: {}", known()))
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
            CommandError::Usage(format!("{problem}; choose one with --lang: {}", known()))
        })
    }

    fn known_languages(&self) -> String {
        let describe =
            |entry: &Entry| format!("{} (.{})", entry.name, entry.extensions.join(", ."));
        let described: Vec<_> = self.languages.iter().map(describe).collect();
        described.join(", ")
    }
}
