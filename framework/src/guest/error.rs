//! How a run fails, as a host sees it. Nothing here refers to an engine's heap.

use super::language::Language;
use super::source::{Location, Span};
use crate::execution::walk::traceback;
use crate::heap::Trace;

/// Why [`Engine::enter`](crate::Engine::enter) did not finish.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A syntax error, or a guest error that nothing caught.
    #[error(transparent)]
    Guest(#[from] GuestError),
    /// The run was ended from outside, or asked to end.
    #[error(transparent)]
    Terminated(#[from] Termination),
}

/// Why [`EngineBuilder::try_build`](crate::EngineBuilder::try_build) made no engine.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The system refused to map the engine's heap or its stack.
    #[error("no address space for an engine: {0}")]
    NoAddressSpace(std::io::Error),
}

/// A guest error, described for people. It displays as the messages of [`GuestError::all`], one a
/// line.
#[derive(Clone, Debug, Trace)]
#[non_exhaustive]
pub struct GuestError {
    /// Whether the program was refused, or failed while it ran.
    pub kind: GuestErrorKind,
    /// The language's own wording, complete in itself.
    pub message: String,
    /// The source text at fault.
    pub location: Option<Location>,
    /// The calls in progress, innermost first. See [`traceback`](crate::traceback).
    pub traceback: Vec<TracebackEntry>,
    /// The errors that were found after this one. None of them has further errors of its own.
    further: Vec<GuestError>,
}

/// When a [`GuestError`] was found. A command can give each kind its own
/// [exit status](crate::ExitStatuses).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Trace)]
#[non_exhaustive]
pub enum GuestErrorKind {
    /// In the text of a program, before it ran.
    Syntax,
    /// While the program ran.
    Runtime,
}

impl GuestError {
    /// A runtime error without a place or a traceback.
    pub fn new(message: impl Into<String>) -> GuestError {
        GuestError {
            kind: GuestErrorKind::Runtime,
            message: message.into(),
            location: None,
            traceback: Vec::new(),
            further: Vec::new(),
        }
    }

    /// An error in the text of a program.
    pub fn syntax(message: impl Into<String>, location: Location) -> GuestError {
        GuestError {
            kind: GuestErrorKind::Syntax,
            ..GuestError::new(message).at(location)
        }
    }

    /// One error that stands for all of `errors`, as from a parser that recovers, or `None` if there
    /// are none. Its fields are those of the first.
    ///
    /// ```
    /// use perigord::{GuestError, Source};
    ///
    /// let source = Source::new("a.calc", "1 +\n* 2");
    /// let error = |message, range: std::ops::Range<_>| GuestError::syntax(message, source.at(range.into()));
    /// let both = GuestError::several([error("no operand", 2..3), error("stray '*'", 4..5)]).unwrap();
    /// assert_eq!(both.all().count(), 2);
    /// assert_eq!(both.to_string(), "no operand\nstray '*'");
    /// ```
    pub fn several(errors: impl IntoIterator<Item = GuestError>) -> Option<GuestError> {
        let mut errors = errors.into_iter().flat_map(|mut error| {
            let further = std::mem::take(&mut error.further);
            std::iter::once(error).chain(further)
        });
        let mut first = errors.next()?;
        first.further = errors.collect();
        Some(first)
    }

    /// This error, and those that were reported [together with it](GuestError::several).
    pub fn all(&self) -> impl Iterator<Item = &GuestError> {
        std::iter::once(self).chain(&self.further)
    }

    /// An error with the calls in progress. Its place is in the innermost function that has a
    /// source: at `span`, or else at that call's last [site](crate::Frame::set_site).
    pub fn traced<L: Language>(message: impl Into<String>, span: Option<Span>) -> GuestError {
        GuestError::with_traceback(message.into(), traceback::<L>(), span)
    }

    /// Like [`GuestError::traced`], for an error that is the caller's fault: the innermost call is
    /// left out. In [`Language::stack_overflow`] that is the call which found no room to start.
    pub fn traced_from_caller<L: Language>(message: impl Into<String>) -> GuestError {
        let callers = traceback::<L>().into_iter().skip(1).collect();
        GuestError::with_traceback(message.into(), callers, None)
    }

    fn with_traceback(
        message: String,
        mut traceback: Vec<TracebackEntry>,
        span: Option<Span>,
    ) -> GuestError {
        let innermost = traceback.iter_mut().find_map(|entry| match entry {
            TracebackEntry::Call { location, .. } => location.as_mut(),
            TracebackEntry::Omitted(_) => None,
        });
        let location = innermost.map(|location| {
            location.span = span.unwrap_or(location.span);
            location.clone()
        });
        GuestError {
            location,
            traceback,
            ..GuestError::new(message)
        }
    }

    /// The same error, at `location`.
    #[must_use]
    pub fn at(mut self, location: Location) -> GuestError {
        self.location = Some(location);
        self
    }
}

impl std::fmt::Display for GuestError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)?;
        (self.further.iter()).try_for_each(|error| write!(formatter, "\n{}", error.message))
    }
}

impl std::error::Error for GuestError {}

/// One line of a traceback.
#[derive(Clone, Debug, Trace)]
#[non_exhaustive]
pub enum TracebackEntry {
    /// A call in progress.
    #[non_exhaustive]
    Call {
        /// The name of the function.
        function: String,
        /// How far it had come.
        location: Option<Location>,
    },
    /// This many calls, left out of a deep stack.
    Omitted(usize),
}

impl TracebackEntry {
    /// The function's name and how far it had come, if this is a call of one that has a source.
    pub fn located(&self) -> Option<(&str, &Location)> {
        match self {
            TracebackEntry::Call { function, location } => Some((function, location.as_ref()?)),
            TracebackEntry::Omitted(_) => None,
        }
    }
}

impl std::fmt::Display for TracebackEntry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            TracebackEntry::Call { function, location } => match location {
                Some(location) => write!(formatter, "in {function} ({location})"),
                None => write!(formatter, "in {function}"),
            },
            TracebackEntry::Omitted(count) => write!(formatter, "... {count} more calls"),
        }
    }
}

/// An end to a run that guest code cannot catch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Termination {
    /// The live objects outgrew [`EngineBuilder::max_heap`](crate::EngineBuilder::max_heap).
    #[error("the heap limit was exceeded")]
    HeapLimit,
    /// Memory ran out, and the language has no [error for that](crate::Language::out_of_memory), or
    /// the program kept catching that error and taking more.
    #[error("not enough memory")]
    OutOfMemory,
    /// The run outlasted [`EngineBuilder::max_time`](crate::EngineBuilder::max_time).
    #[error("the time limit was exceeded")]
    TimeLimit,
    /// An [`InterruptHandle`](crate::InterruptHandle) was used.
    #[error("interrupted")]
    Interrupted,
    /// The reader of the guest's output has gone away. Not worth a message.
    #[error("the output was closed")]
    OutputClosed,
    /// The guest's output could not be written.
    #[error("cannot write the output: {0}")]
    OutputFailed(std::io::ErrorKind),
    /// The guest asked to end, with this exit status.
    #[error("the program exited with status {0}")]
    Exit(i32),
}

/// Why a run ends whose output failed in this way.
impl From<std::io::Error> for Termination {
    fn from(failure: std::io::Error) -> Termination {
        match failure.kind() {
            std::io::ErrorKind::BrokenPipe => Termination::OutputClosed,
            kind => Termination::OutputFailed(kind),
        }
    }
}
