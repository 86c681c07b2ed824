//! Gives the parser its tokens, and reads only as much of the input as they need.
//!
//! A token that reaches the end of what has arrived may go on in the next piece. It is then
//! scanned again from its start.

use super::error::{Parsed, SyntaxError};
use super::input::Input;
use super::scanner::{Lexeme, Scanner};
use super::token::{Symbols, Token};
use super::tree::Line;

/// Keeps every count of lines, statements and symbols within 32 bits.
pub const MAX_SOURCE_BYTES: usize = 1 << 30;

/// A token is scanned again after each of this many pieces, and from then on each time that it has
/// grown by a quarter. So a long string that arrives byte by byte takes linear time.
const EXACT_ATTEMPTS: usize = 64;

pub(super) struct Lexer<'a> {
    pub input: &'a mut dyn Input,
    offset: usize,
    line: Line,
    buffer: Vec<u8>,
    pub symbols: Symbols,
}

impl<'a> Lexer<'a> {
    pub fn new(input: &'a mut dyn Input) -> Self {
        Lexer {
            input,
            offset: 0,
            line: 1,
            buffer: Vec::new(),
            symbols: Symbols::default(),
        }
    }

    pub fn next(&mut self) -> Parsed<Lexeme> {
        let mut attempts = 0;
        loop {
            let source = self.input.text();
            let length = source.len();
            if length > MAX_SOURCE_BYTES {
                return Err(SyntaxError::new(1, "chunk is too large (limit is 1 GiB)"));
            }
            let mut scanner = Scanner {
                source,
                offset: self.offset,
                line: self.line,
                buffer: &mut self.buffer,
                symbols: &mut self.symbols,
            };
            let lexeme = scanner.next();
            let Scanner { offset, line, .. } = scanner;
            if offset < length || !self.read_more(attempts) {
                (self.offset, self.line) = (offset, line);
                return lexeme;
            }
            attempts += 1;
        }
    }

    /// Returns whether the text has grown.
    #[cold]
    fn read_more(&mut self, attempts: usize) -> bool {
        let length = self.input.text().len();
        let wanted = match attempts {
            ..EXACT_ATTEMPTS => length,
            _ => length + (length - self.offset) / 4,
        };
        while self.input.text().len() <= wanted && self.input.read_more() {}
        self.input.text().len() > length
    }

    /// An error that quotes `lexeme`.
    #[cold]
    pub fn error_near(&self, lexeme: Lexeme, message: &str) -> SyntaxError {
        let error = SyntaxError::new(self.line, message);
        let written = &self.input.text()[lexeme.start..lexeme.end];
        match lexeme.token {
            Token::EndOfFile => error.near_end(),
            Token::Stray(byte) if !byte.is_ascii_graphic() => {
                error.near(format!("<\\{byte}>").as_bytes())
            }
            Token::String(symbol) if written[0] != b'[' => {
                let quote = &written[..1];
                error.near(&[quote, &self.symbols.text(symbol), quote].concat())
            }
            _ => error.near(written),
        }
    }
}
