//! Gives the parser its tokens, and reads only as much of the input as they need.
//!
//! A token that reaches the end of what has arrived may go on in the next piece. It is then
//! scanned again from its start.

use super::error::{Parsed, SyntaxError};
use super::input::Input;
use super::scanner::{Lexeme, Scanner};
use super::symbols::{Symbol, Symbols};
use super::token::Token;
use super::tree::Line;
use std::borrow::Cow;

/// Keeps every count of lines, statements and symbols within 32 bits.
pub const MAX_SOURCE_BYTES: usize = 1 << 30;

/// A token is scanned again after each of this many pieces, and from then on each time that it has
/// grown by a quarter. So a long string that arrives byte by byte takes linear time.
const EXACT_ATTEMPTS: usize = 64;

pub(super) struct Lexer<'a> {
    /// All that has arrived.
    pub text: Cow<'a, [u8]>,
    pub input: &'a mut dyn Input,
    offset: usize,
    line: Line,
    buffer: Vec<u8>,
    pub symbols: &'a mut Symbols,
}

impl<'a> Lexer<'a> {
    pub fn new(text: Cow<'a, [u8]>, input: &'a mut dyn Input, symbols: &'a mut Symbols) -> Self {
        Lexer {
            text,
            input,
            offset: 0,
            line: 1,
            buffer: Vec::new(),
            symbols,
        }
    }

    pub fn check_size(&self) -> Parsed<()> {
        match self.text.len() > MAX_SOURCE_BYTES {
            true => Err(SyntaxError::new(1, "chunk is too large (limit is 1 GiB)")),
            false => Ok(()),
        }
    }

    #[inline(always)]
    pub fn next(&mut self, lexeme: &mut Lexeme) -> Parsed<()> {
        let mut attempts = 0;
        loop {
            let mut scanner = Scanner {
                source: &self.text,
                offset: self.offset,
                line: self.line,
                buffer: &mut self.buffer,
                symbols: self.symbols,
            };
            let outcome = scanner.next(lexeme);
            let Scanner { offset, line, .. } = scanner;
            if offset < self.text.len() || !self.read_more(attempts)? {
                (self.offset, self.line) = (offset, line);
                return outcome;
            }
            attempts += 1;
        }
    }

    /// Returns whether the text has grown.
    #[cold]
    fn read_more(&mut self, attempts: usize) -> Parsed<bool> {
        let length = self.text.len();
        let wanted = match attempts {
            ..EXACT_ATTEMPTS => length,
            _ => length + (length - self.offset) / 4,
        };
        while self.text.len() <= wanted && self.input.read_more(&mut self.text) {}
        self.check_size()?;
        Ok(self.text.len() > length)
    }

    pub fn text_of(&self, symbol: Symbol) -> &[u8] {
        symbol.text(&self.symbols.spans, &self.text, &self.symbols.decoded)
    }

    /// A name, for a message. Names are ASCII.
    pub fn display(&self, name: Symbol) -> impl std::fmt::Display {
        self.text_of(name).escape_ascii()
    }

    /// An error that quotes `lexeme`.
    #[cold]
    pub fn error_near(&self, lexeme: Lexeme, message: &str) -> SyntaxError {
        let error = SyntaxError::new(self.line, message);
        let written = &self.text[lexeme.start as usize..lexeme.end as usize];
        match lexeme.token {
            Token::EndOfFile => error.near_end(),
            Token::Stray if !written[0].is_ascii_graphic() => {
                error.near(format!("<\\{}>", written[0]).as_bytes())
            }
            Token::String if written[0] != b'[' => {
                let quote = &written[..1];
                error.near(&[quote, self.text_of(lexeme.symbol()), quote].concat())
            }
            _ => error.near(written),
        }
    }
}
