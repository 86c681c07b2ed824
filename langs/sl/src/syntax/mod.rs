//! From source text to a syntax tree. Nothing here needs an engine.

mod parser;
mod token;
mod tree;

pub use parser::{parse_entry, parse_program};
pub use tree::*;

use perigord::Span;

/// Why a text is not a program.
#[derive(Debug)]
pub struct SyntaxError {
    pub message: String,
    pub span: Span,
    /// More text could put it right.
    pub at_end: bool,
}

impl SyntaxError {
    pub fn new(message: impl Into<String>, span: Span) -> SyntaxError {
        SyntaxError {
            message: message.into(),
            span,
            at_end: false,
        }
    }
}
