//! Syntax errors, in stock Lua's words.

use super::tree::Line;

pub(super) type Parsed<T> = Result<T, SyntaxError>;

/// Why a chunk does not compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError(Box<Details>);

/// Boxed, to keep the parser's recursive frames small.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    line: Line,
    message: Vec<u8>,
}

impl SyntaxError {
    #[cold]
    pub(super) fn new(line: Line, message: &str) -> Self {
        let message = message.into();
        SyntaxError(Box::new(Details { line, message }))
    }

    /// Adds the offending text, quoted.
    pub(super) fn near(mut self, text: &[u8]) -> Self {
        self.0.message.extend([b" near '", text, b"'"].concat());
        self
    }

    pub(super) fn near_end(mut self) -> Self {
        self.0.message.extend(b" near <eof>");
        self
    }

    /// The line at which the error was noticed.
    pub fn line(&self) -> Line {
        self.0.line
    }

    /// Whether the source ended too early, so that more input could complete it.
    pub fn is_incomplete(&self) -> bool {
        self.0.message.ends_with(b"<eof>")
    }

    /// The whole message, for the chunk shown as `chunk_id`.
    pub fn describe(&self, chunk_id: &[u8]) -> Vec<u8> {
        let line = format!(":{}: ", self.0.line);
        [chunk_id, line.as_bytes(), &self.0.message].concat()
    }
}
