//! What can go wrong, as the host sees it. An error refers to no guest, so it can be sent anywhere.

use crate::string::GuestString;
use perigord::heap::OutOfMemory;
use perigord::{GuestError, GuestErrorKind, Termination};
use std::fmt::{Display, Write};
use std::sync::Arc;

/// The result of anything that a guest is asked to do.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request failed. The guest can be used again after any of these.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A program could not be read or compiled.
    #[error("{message}")]
    Syntax {
        /// The language's message.
        message: GuestString,
        /// Whether more text could complete the program.
        is_incomplete: bool,
    },
    /// Guest code raised an error, and did not catch it.
    #[error("{message}")]
    Runtime {
        /// The error as text.
        message: GuestString,
        /// The calls that were in progress where it was raised, one a line.
        traceback: Option<GuestString>,
        /// The error of the Rust function that raised it, if one did.
        cause: Option<Arc<Error>>,
    },
    /// A value is not of the type that was asked for.
    #[error("{expected} expected, got {found}")]
    Conversion {
        /// What was asked for.
        expected: &'static str,
        /// What there was.
        found: &'static str,
    },
    /// One of the results of a call could not be converted.
    #[error("bad value #{position} ({cause})")]
    BadValue {
        /// Which, counted from 1.
        position: usize,
        /// Why.
        cause: Arc<Error>,
    },
    /// An argument of a Rust function could not be converted.
    #[error("bad argument #{position} ({cause})")]
    BadArgument {
        /// Which, counted from 1.
        position: usize,
        /// Why.
        cause: Arc<Error>,
    },
    /// The value for a field could not be converted.
    #[error("bad value for field '{name}' ({cause})")]
    BadField {
        /// The field. For serde it is the path to the value, such as `servers[1].port`.
        name: String,
        /// Why.
        cause: Arc<Error>,
    },
    /// A limit, an interrupt or the guest's own request ended the run. Guest code cannot catch this.
    #[error(transparent)]
    Terminated(#[from] Termination),
    /// A host object, some application data or a `FnMut` callback is in use further up the stack.
    #[error("the {0} is already in use")]
    InUse(&'static str),
    /// Something that a [scope](crate::Guest::scope) has lent was used in a way that it does not allow.
    #[error("the scoped value {0}")]
    Scoped(&'static str),
    /// An `async` function was called where the guest cannot wait.
    #[error("attempt to await outside an async call, or under a function that cannot wait")]
    CannotAwait,
    /// The heap has no room for a value.
    #[error("not enough memory")]
    OutOfMemory,
    /// A handle was given to another guest than its own.
    #[error("the value belongs to another state")]
    ForeignValue,
    /// A handle has outlived its guest.
    #[error("the state has been dropped")]
    Dropped,
    /// The host's own error.
    #[error(transparent)]
    External(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps any error, or a message, for a callback to return.
    pub fn external(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::External(error.into().into())
    }

    /// An [`Error::Runtime`] with this message.
    pub fn runtime(message: impl Display) -> Error {
        Error::Runtime {
            message: message.to_string().into(),
            traceback: None,
            cause: None,
        }
    }

    /// An [`Error::Conversion`].
    #[cold]
    pub fn mismatch(expected: &'static str, found: &'static str) -> Error {
        Error::Conversion { expected, found }
    }

    /// The host's own error, if it is a `T` and is the cause of this one.
    pub fn downcast_ref<T: std::error::Error + 'static>(&self) -> Option<&T> {
        match self {
            Error::External(error) => error.downcast_ref(),
            Error::Runtime { cause, .. } => cause.as_ref()?.downcast_ref(),
            Error::BadValue { cause, .. }
            | Error::BadArgument { cause, .. }
            | Error::BadField { cause, .. } => cause.downcast_ref(),
            _ => None,
        }
    }

    /// Says more of a conversion's failure. A termination stays what it is, so that it cannot be caught.
    #[cold]
    pub(crate) fn wrapped(self, wrap: impl FnOnce(Arc<Error>) -> Error) -> Error {
        match self {
            Error::Terminated(_) => self,
            _ => wrap(Arc::new(self)),
        }
    }

    #[cold]
    pub(crate) fn at_position(self, position: usize) -> Error {
        self.wrapped(|cause| Error::BadValue { position, cause })
    }

    /// The same failure of a list of values, where `count` others come before those.
    #[cold]
    pub(crate) fn after(mut self, count: usize) -> Error {
        if let Error::BadValue { position, .. } = &mut self {
            *position += count;
        }
        self
    }

    /// The same failure of a list of values, where those are a function's arguments.
    #[cold]
    pub(crate) fn of_arguments(self) -> Error {
        match self {
            Error::BadValue { position, cause } => Error::BadArgument { position, cause },
            other => other,
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::external(error)
    }
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Error {
        Error::OutOfMemory
    }
}

impl From<GuestError> for Error {
    fn from(error: GuestError) -> Error {
        let message = error.to_string().into();
        if error.kind == GuestErrorKind::Syntax {
            let is_incomplete = false;
            return Error::Syntax {
                message,
                is_incomplete,
            };
        }
        let mut traceback = String::from("stack traceback:");
        for entry in &error.traceback {
            _ = write!(traceback, "\n\t{entry}");
        }
        Error::Runtime {
            message,
            traceback: (!error.traceback.is_empty()).then(|| traceback.into()),
            cause: None,
        }
    }
}

impl From<perigord::Error> for Error {
    fn from(error: perigord::Error) -> Error {
        match error {
            perigord::Error::Terminated(termination) => termination.into(),
            perigord::Error::Guest(error) => error.into(),
        }
    }
}
