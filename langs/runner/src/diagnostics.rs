//! Messages and exit statuses. Standard output is the guest's alone, so all go to standard error.

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::{self, Files};
use codespan_reporting::term::{self, Chars, Config};
use perigord::{Error, ExitStatuses, GuestError, GuestErrorKind, Launch, Location, Termination};
use std::fmt::{Display, Write as _};
use std::io::Write as _;
use std::ops::Range;

/// How many characters of a long line are shown on either side of where an error starts.
const EXCERPT_REACH: usize = 100;

/// An exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status(pub(crate) u8);

impl Status {
    pub(crate) const SUCCESS: Status = Status(0);
    /// What a shell reports for a process that SIGINT ended.
    pub(crate) const INTERRUPTED: Status = Status(130);
}

/// A failure that is not the guest's, with its message.
pub(crate) enum CommandError {
    /// Wrong options or arguments.
    Usage(String),
    /// A file cannot be read or written.
    File(String),
}

impl CommandError {
    pub(crate) fn message(&self) -> &str {
        let (CommandError::Usage(message) | CommandError::File(message)) = self;
        message
    }

    pub(crate) fn print(&self, command: &str) {
        print(format_args!("{command}: {}\n", self.message()));
    }

    pub(crate) fn report(&self, command: &str, statuses: ExitStatuses) -> Status {
        self.print(command);
        Status(match self {
            CommandError::Usage(_) => statuses.usage,
            CommandError::File(_) => statuses.file_error,
        })
    }
}

/// Like `eprint!`, except that a closed standard error is no reason to panic.
pub(crate) fn print(text: impl Display) {
    _ = std::io::stderr().write_all(text.to_string().as_bytes());
}

/// Says how a run has failed, in the language's own format and with its own status.
pub(crate) fn report<L: Launch>(command: &str, error: &Error) -> Status {
    let statuses = L::EXIT_STATUSES;
    let termination = match error {
        Error::Guest(error) => {
            let format = |error| L::format_error(error).unwrap_or_else(|| describe(error));
            print(error.all().map(format).collect::<String>());
            return Status(match error.kind {
                GuestErrorKind::Syntax => statuses.syntax_error,
                _ => statuses.runtime_error,
            });
        }
        Error::Terminated(termination) => termination,
    };
    let (status, option) = match termination {
        Termination::Exit(status) => return Status(*status as u8),
        Termination::OutputClosed => return Status::SUCCESS,
        Termination::HeapLimit => (statuses.limit, " (--max-heap)"),
        Termination::OutOfMemory => (statuses.limit, ""),
        Termination::TimeLimit => (statuses.limit, " (--max-time)"),
        Termination::Interrupted => (Status::INTERRUPTED.0, ""),
        Termination::OutputFailed(_) => (statuses.output_error, ""),
        _ => (statuses.runtime_error, ""),
    };
    print(format_args!("{command}: {termination}{option}\n"));
    Status(status)
}

/// The language's own message, then the source at fault, then the calls in progress.
fn describe(error: &GuestError) -> String {
    let mut text = format!("{}\n", error.message);
    text.extend(error.location.as_ref().and_then(excerpt));
    for entry in &error.traceback {
        _ = writeln!(text, "    {entry}");
    }
    text
}

fn excerpt(location: &Location) -> Option<String> {
    let line = Line::of(location);
    let label = Label::primary((), line.marked.clone());
    let config = Config {
        chars: Chars::ascii(),
        ..Config::default()
    };
    let diagnostic = Diagnostic::error().with_label(label);
    let rendered = term::emit_into_string(&config, &line, &diagnostic).ok()?;
    let (_heading, body) = rendered.split_once('\n')?;
    Some(format!("{}\n", body.trim_end()))
}

/// The line where an error starts, as printable text of a bounded length.
struct Line<'a> {
    location: &'a Location,
    text: String,
    marked: Range<usize>,
}

impl Line<'_> {
    fn of(location: &Location) -> Line<'_> {
        let source = &location.source;
        let line = source.line_span(location.line() as u32).range();
        let start = (location.span.start as usize).clamp(line.start, line.end);
        let shown = line.start.max(start.saturating_sub(EXCERPT_REACH))
            ..line.end.min(start + EXCERPT_REACH);
        let end = (location.span.end as usize).clamp(start, shown.end);
        let [before, marked, after] =
            [shown.start..start, start..end, end..shown.end].map(|part| {
                let is_unprintable = |character: char| character.is_control() && character != '\t';
                String::from_utf8_lossy(&source.bytes()[part]).replace(is_unprintable, "\u{fffd}")
            });
        Line {
            location,
            text: format!("{before}{marked}{after}"),
            marked: before.len()..before.len() + marked.len(),
        }
    }
}

impl<'a> Files<'a> for Line<'_> {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(self.location.source.name())
    }

    fn source(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(&self.text)
    }

    fn line_index(&'a self, (): (), _byte: usize) -> Result<usize, files::Error> {
        Ok(0)
    }

    fn line_number(&'a self, (): (), _index: usize) -> Result<usize, files::Error> {
        Ok(self.location.line())
    }

    fn column_number(&'a self, (): (), _: usize, _: usize) -> Result<usize, files::Error> {
        Ok(self.location.column())
    }

    fn line_range(&'a self, (): (), index: usize) -> Result<Range<usize>, files::Error> {
        match index {
            0 => Ok(0..self.text.len()),
            given => Err(files::Error::LineTooLarge { given, max: 0 }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use perigord::Source;

    fn excerpt_of(text: impl Into<Vec<u8>>, span: Range<usize>) -> String {
        excerpt(&Source::new("test", text).at(span.into())).unwrap()
    }

    #[test]
    fn an_excerpt_marks_the_first_line_of_the_span() {
        let expected = "  --> test:2:5\n  |\n2 | x = 1 +\n  |     ^^^\n";
        assert_eq!(excerpt_of("a\r\nx = 1 +\r\n2", 7..13), expected);
    }

    #[test]
    fn long_lines_odd_bytes_and_the_end_of_the_file_are_shown() {
        assert!(excerpt_of("x".repeat(100_000), 50_000..90_000).len() < 600);
        assert!(excerpt_of(*b"\xe9\x1b[2J", 1..2).contains("\u{fffd}\u{fffd}[2J"));
        assert!(excerpt_of("ab\n", 3..3).contains("test:2:1"));
    }
}
