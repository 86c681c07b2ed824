//! What can go wrong, as the host sees it. An error refers to no state, so it can be sent anywhere.

use super::LuaString;
use perigord::Termination;
use std::sync::Arc;

/// The result of anything that Lua is asked to do.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request failed. The state can be used again after any of these.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A chunk could not be read or compiled.
    #[error("{message}")]
    Syntax {
        /// Stock Lua's message.
        message: LuaString,
        /// Whether more text could complete the chunk.
        is_incomplete: bool,
    },
    /// Lua code raised an error, and did not catch it.
    #[error("{message}")]
    Runtime {
        /// The error value as text.
        message: LuaString,
        /// What `debug.traceback` gave where it was raised. An error value that describes itself
        /// through `__tostring` has none.
        traceback: Option<LuaString>,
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
    /// One of several arguments or results could not be converted.
    #[error("bad value #{position} ({cause})")]
    BadValue {
        /// Which, counted from 1.
        position: usize,
        /// Why.
        cause: Arc<Error>,
    },
    /// A limit, an interrupt or `os.exit` ended the run. Lua code cannot catch this.
    #[error(transparent)]
    Terminated(#[from] Termination),
    /// A userdata or a `FnMut` callback is in use further up the stack.
    #[error("the {0} is already in use")]
    InUse(&'static str),
    /// A handle was given to another state than its own.
    #[error("the value belongs to another Lua state")]
    ForeignValue,
    /// A handle has outlived its state.
    #[error("the Lua state has been dropped")]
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

    /// The host's own error, if it is a `T` and is the cause of this one.
    pub fn downcast_ref<T: std::error::Error + 'static>(&self) -> Option<&T> {
        match self {
            Error::External(error) => error.downcast_ref(),
            Error::Runtime { cause, .. } => cause.as_ref()?.downcast_ref(),
            Error::BadValue { cause, .. } => cause.downcast_ref(),
            _ => None,
        }
    }

    pub(super) fn at_position(self, position: usize) -> Error {
        Error::BadValue {
            position,
            cause: Arc::new(self),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::external(error)
    }
}

impl From<perigord::Error> for Error {
    fn from(error: perigord::Error) -> Error {
        match error {
            perigord::Error::Terminated(termination) => termination.into(),
            perigord::Error::Guest(error) => Error::Runtime {
                message: error.message.into(),
                traceback: None,
                cause: None,
            },
        }
    }
}
