//! Lua's patterns, compiled once into byte sets and then matched by backtracking.
//!
//! Invariant: a malformed pattern fails only when matching reaches the fault, as in stock Lua.
//! Matching recurses to a bounded depth and asks at intervals whether to go on.

mod compile;
mod matcher;
mod set;
#[cfg(test)]
mod tests;

pub use compile::Pattern;
pub use matcher::{Capture, Matcher};

/// Why a match was given up. `Stop` is the error of the poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError<Stop = std::convert::Infallible> {
    /// The pattern's text is wrong.
    #[error("{0}")]
    Malformed(&'static &'static str),
    /// `%n` names no finished capture.
    #[error("invalid capture index %{0}")]
    CaptureIndex(u8),
    /// Too many choices are open at once.
    #[error("pattern too complex")]
    TooComplex,
    /// The poll said to stop.
    #[error("interrupted")]
    Interrupted(Stop),
}

impl PatternError {
    fn widen<Stop>(self) -> PatternError<Stop> {
        match self {
            PatternError::Malformed(message) => PatternError::Malformed(message),
            PatternError::CaptureIndex(number) => PatternError::CaptureIndex(number),
            PatternError::TooComplex => PatternError::TooComplex,
        }
    }
}
