//! From source text to a syntax tree, with every error that the book finds before a program runs.
//! As in clox, the parser resolves each name where it meets it.

mod expressions;
mod parser;
mod statements;
mod token;
pub mod tree;

use parser::{Parser, UNTERMINATED_STRING};
use perigord::{GuestError, Location, Source, Unwind, heap::ExternalBytes, poll};
use std::cell::Cell;
use tree::{Function, Statement};

/// About the most that a token takes: in the tree and then as nodes, or as an error.
const TOKEN_BYTES: usize = 256;

/// What a text is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Program,
    /// An entry of the REPL, in which a last expression without a semicolon is printed.
    Entry,
}

/// A program's tree, or an error that stands for [all](GuestError::all) that were found.
type Parsed<'a> = Result<Function<'a>, GuestError>;

/// Parses a text as a function called [`tree::SCRIPT`]. It polls, so the running engine's limits on
/// time and memory hold for a huge program too.
pub fn parse(source: &Source, input: Input) -> Result<Parsed<'_>, Unwind> {
    let (used, polled) = (ExternalBytes::new(0), Cell::new(Ok(())));
    let may_go_on = |tokens| {
        used.set(tokens * TOKEN_BYTES);
        polled.set(poll());
        polled.get().is_ok()
    };
    let parsed = Parser::new(source, input == Input::Entry, &may_go_on).program(&[]);
    polled.get().map(|()| parsed)
}

/// Parses what the user of a debugger has typed, as a function with parameters of these names, which
/// gives the value of its last expression.
pub fn parse_with<'a>(source: &'a Source, names: &[&'a str]) -> Parsed<'a> {
    let mut parser = Parser::new(source, true, &|_| true);
    parser.locates = false;
    let mut function = parser.program(names)?;
    if let Statement::Block(body, _) = &mut function.body
        && let Some(Statement::Print(last)) = body.pop_if(|it| matches!(it, Statement::Print(_)))
    {
        body.push(Statement::Return(last));
    }
    Ok(function)
}

/// Whether the first error in an entry of the REPL is that it ends too soon.
pub fn is_incomplete(entry: &str) -> bool {
    let error = (Parser::new(&Source::new("", entry), true, &|_| true).program(&[])).err();
    error.is_some_and(|error| {
        let is_at_end = |location: Location| location.span.range().start == entry.len();
        error.message.ends_with(UNTERMINATED_STRING) || error.location.is_some_and(is_at_end)
    })
}
