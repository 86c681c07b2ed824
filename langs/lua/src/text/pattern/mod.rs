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

/// Why a match was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// The pattern's text is wrong.
    #[error("{0}")]
    Malformed(&'static &'static str),
    /// `%n` names no finished capture.
    #[error("invalid capture index %{0} in pattern")]
    CaptureIndex(u8),
    /// Too many choices are open at once.
    #[error("pattern too complex")]
    TooComplex,
    /// The poll said to stop.
    #[error("interrupted")]
    Interrupted,
}
