//! Engine options from an environment variable, for a command whose own flags are not Perigord's.

use crate::arguments::Options;
use crate::session::Session;
use clap::{Args, Command, FromArgMatches};
use perigord::{EngineBuilder, Language};
use std::ffi::OsString;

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
        let Some(text) = variable()? else {
            return Ok(None);
        };
        let session = Session::new(command, parse(&text)?, None, None);
        let session = session.map_err(|error| complaint(error.message()))?;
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
            failure.print(self.0.command);
        }
        failures.is_empty()
    }
}

/// The words of the variable, checked to be options, for a command to put before its own arguments.
pub(crate) fn words() -> Result<Vec<OsString>, String> {
    let text = variable()?.unwrap_or_default();
    let words: Vec<_> = text.split_whitespace().map(OsString::from).collect();
    if !words.is_empty() {
        parse(&text)?;
    }
    Ok(words)
}

fn variable() -> Result<Option<String>, String> {
    let text = std::env::var_os(EnvironmentOptions::VARIABLE).map(OsString::into_string);
    text.transpose().map_err(|_| complaint("it is not UTF-8"))
}

fn complaint(problem: &str) -> String {
    format!("{}: {problem}", EnvironmentOptions::VARIABLE)
}

fn parse(text: &str) -> Result<Options, String> {
    let command = Command::new(EnvironmentOptions::VARIABLE).no_binary_name(true);
    let command = Options::augment_args(command.disable_help_flag(true));
    let options = (command.try_get_matches_from(text.split_whitespace()))
        .and_then(|matches| Options::from_arg_matches(&matches));
    match options {
        Ok(Options { lang: Some(_), .. }) => Err(complaint("--lang has no meaning here")),
        Ok(options) => Ok(options),
        Err(error) => {
            // What follows the first paragraph is the usage of a command that does not exist.
            let text = error.to_string();
            let problem = text.split("\n\n").next().unwrap_or_default();
            Err(complaint(problem.trim_start_matches("error: ")))
        }
    }
}
