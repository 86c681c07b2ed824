//! From source text to a syntax tree, with every error that the book finds before a program runs.
//! As in clox, the parser resolves each name where it meets it. Nothing here needs an engine.

mod expressions;
mod parser;
mod statements;
mod token;
pub mod tree;

use parser::{Parser, UNTERMINATED_STRING};
use perigord::{GuestError, Location, Source};
use tree::Function;

/// What a text is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Program,
    /// An entry of the REPL, in which a last expression without a semicolon is printed.
    Entry,
}

/// Parses a text as a function called [`tree::SCRIPT`]. The error stands for [all](GuestError::all)
/// that were found.
pub fn parse(source: &Source, input: Input) -> Result<Function<'_>, GuestError> {
    Parser::new(source, input == Input::Entry).program()
}

/// Whether the first error in an entry of the REPL is that it ends too soon.
pub fn is_incomplete(entry: &str) -> bool {
    let error = parse(&Source::new("", entry), Input::Entry).err();
    error.is_some_and(|error| {
        let is_at_end = |location: Location| location.span.range().start == entry.len();
        error.message.ends_with(UNTERMINATED_STRING) || error.location.is_some_and(is_at_end)
    })
}
