//! Engine options from an environment variable, for a command whose own flags are not Perigord's.

use crate::arguments::Options;
use crate::diagnostics::{self, UsageError};
use crate::session::Session;
use clap::{Args, Command, FromArgMatches};
use perigord::{EngineBuilder, Language};

/// The options of `run` that the variable [`EnvironmentOptions::VARIABLE`] holds, as words with
/// white space between them.
pub struct EnvironmentOptions(Session);

impl EnvironmentOptions {
    /// The name of the environment variable.
    pub const VARIABLE: &str = "PERIGORD_OPTIONS";

    /// Reads the variable, if it is set. `command` is the name that starts a message.
    ///
    /// # Errors
    /// With a message, if it holds anything but options or names a file that cannot be written.
    pub fn read(command: &'static str) -> Result<Option<EnvironmentOptions>, String> {
        let Some(text) = std::env::var_os(Self::VARIABLE) else {
            return Ok(None);
        };
        let session = (text.to_str().ok_or_else(|| "it is not UTF-8".to_owned()))
            .and_then(parse)
            .and_then(|options| {
                Session::new(command, options, None, None).map_err(|UsageError(it)| it)
            });
        let session = session.map_err(|problem| format!("{}: {problem}", Self::VARIABLE))?;
        Ok(Some(EnvironmentOptions(session)))
    }

    /// A builder with the compiler and the limits that the options ask for.
    pub fn engine_builder<L: Language>(&self) -> EngineBuilder<L> {
        self.0.engine_builder()
    }

    /// Writes the reports that the options ask for, given the engine's counters. Returns whether it
    /// could, and otherwise says why not on standard error.
    pub fn write_reports(&self, counters: Vec<(&'static str, f64)>) -> bool {
        let failures = self.0.write_reports(|| counters);
        for failure in &failures {
            diagnostics::report_usage(self.0.command, failure);
        }
        failures.is_empty()
    }
}

fn parse(text: &str) -> Result<Options, String> {
    let command = Command::new(EnvironmentOptions::VARIABLE).no_binary_name(true);
    let command = Options::augment_args(command.disable_help_flag(true));
    let options = (command.try_get_matches_from(text.split_whitespace()))
        .and_then(|matches| Options::from_arg_matches(&matches));
    match options {
        Ok(Options { lang: Some(_), .. }) => Err("--lang has no meaning here".into()),
        Ok(options) => Ok(options),
        Err(error) => {
            // What follows the first paragraph is the usage of a command that does not exist.
            let text = error.to_string();
            let problem = text.split("\n\n").next().unwrap_or_default();
            Err(problem.trim_start_matches("error: ").to_owned())
        }
    }
}
