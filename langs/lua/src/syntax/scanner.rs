//! Splits source bytes into tokens.
//!
//! Invariant: each of `\n`, `\r`, `\r\n` and `\n\r` is one line break, and reads as `\n` inside
//! a string, so a file means the same however its lines end.

use super::error::{Parsed, SyntaxError};
use super::token::{Symbols, Token};
use super::tree::Line;
use crate::text::number::{self, Number};
use crate::text::{is_space, utf8};

/// A token and where it lies.
#[derive(Clone, Copy)]
pub(super) struct Lexeme {
    pub token: Token,
    pub start: usize,
    pub end: usize,
    /// The line on which it ends.
    pub line: Line,
}

/// Reads one token. If the outcome could have been another with more text, it leaves `offset` at
/// the end of `source`.
pub(super) struct Scanner<'a> {
    pub source: &'a [u8],
    pub offset: usize,
    pub line: Line,
    /// The string being read, after its opening quote.
    pub buffer: &'a mut Vec<u8>,
    pub symbols: &'a mut Symbols,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Scanner<'a> {
    pub fn next(&mut self) -> Parsed<Lexeme> {
        self.skip_blanks()?;
        let start = self.offset;
        let token = self.token()?;
        Ok(Lexeme {
            token,
            start,
            end: self.offset,
            line: self.line,
        })
    }

    fn peek(&self) -> Option<u8> {
        self.source.get(self.offset).copied()
    }

    fn rest(&self) -> &'a [u8] {
        &self.source[self.offset..]
    }

    fn accept(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.offset += usize::from(found);
        found
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !wanted(byte));
        let taken = &rest[..length.unwrap_or(rest.len())];
        self.offset += taken.len();
        taken
    }

    fn line_break(&mut self) {
        let is_pair = matches!(self.rest(), [b'\r', b'\n', ..] | [b'\n', b'\r', ..]);
        self.offset += 1 + usize::from(is_pair);
        self.line = self.line.saturating_add(1);
    }

    fn skip_spaces(&mut self) {
        loop {
            match self.peek() {
                Some(b'\n' | b'\r') => self.line_break(),
                Some(byte) if is_space(byte) => self.offset += 1,
                _ => return,
            }
        }
    }

    fn skip_blanks(&mut self) -> Parsed<()> {
        loop {
            self.skip_spaces();
            if !self.rest().starts_with(b"--") {
                return Ok(());
            }
            self.offset += 2;
            if let Some(level) = self.bracket_level(b'[') {
                self.long_bracket(level, "comment")?;
            } else {
                let rest = self.rest();
                self.offset += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
            }
        }
    }

    fn token(&mut self) -> Parsed<Token> {
        match *self.rest() {
            [] => Ok(Token::EndOfFile),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let word = self.take_while(is_name_byte);
                Ok(Token::keyword(word).unwrap_or_else(|| Token::Name(self.symbols.intern(word))))
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.numeral(),
            [quote @ (b'"' | b'\''), ..] => self.quoted_string(quote),
            [b'[', b'[' | b'=', ..] => self.long_string(),
            [byte, ..] => {
                self.offset += 1;
                Ok(self.punctuation(byte))
            }
        }
    }

    fn punctuation(&mut self, first: u8) -> Token {
        match first {
            b'+' => Token::Plus,
            b'-' => Token::Minus,
            b'*' => Token::Star,
            b'/' if self.accept(b'/') => Token::SlashSlash,
            b'/' => Token::Slash,
            b'%' => Token::Percent,
            b'^' => Token::Caret,
            b'#' => Token::Hash,
            b'&' => Token::Ampersand,
            b'~' if self.accept(b'=') => Token::NotEqual,
            b'~' => Token::Tilde,
            b'|' => Token::Bar,
            b'<' if self.accept(b'<') => Token::ShiftLeft,
            b'<' if self.accept(b'=') => Token::LessEqual,
            b'<' => Token::Less,
            b'>' if self.accept(b'>') => Token::ShiftRight,
            b'>' if self.accept(b'=') => Token::GreaterEqual,
            b'>' => Token::Greater,
            b'=' if self.accept(b'=') => Token::Equal,
            b'=' => Token::Assign,
            b'(' => Token::OpenParen,
            b')' => Token::CloseParen,
            b'{' => Token::OpenBrace,
            b'}' => Token::CloseBrace,
            b'[' => Token::OpenBracket,
            b']' => Token::CloseBracket,
            b':' if self.accept(b':') => Token::ColonColon,
            b':' => Token::Colon,
            b';' => Token::Semicolon,
            b',' => Token::Comma,
            b'.' if !self.accept(b'.') => Token::Dot,
            b'.' if self.accept(b'.') => Token::Ellipsis,
            b'.' => Token::Concat,
            other => Token::Stray(other),
        }
    }

    /// Takes all that could belong to a numeral, so that `3..2` and `1x` are refused whole.
    fn numeral(&mut self) -> Parsed<Token> {
        let start = self.offset;
        let is_hexadecimal = matches!(self.rest(), [b'0', b'x' | b'X', ..]);
        let exponent_mark = if is_hexadecimal { b'p' } else { b'e' };
        self.offset += if is_hexadecimal { 2 } else { 1 };
        while let Some(byte) = self.peek() {
            if byte.to_ascii_lowercase() == exponent_mark {
                self.offset += 1;
                let _ = self.accept(b'+') || self.accept(b'-');
            } else if byte.is_ascii_hexdigit() || byte == b'.' {
                self.offset += 1;
            } else {
                self.offset += usize::from(is_name_byte(byte));
                break;
            }
        }
        let written = &self.source[start..self.offset];
        match number::parse(written) {
            Some(Number::Integer(value)) => Ok(Token::Integer(value)),
            Some(Number::Float(value)) => Ok(Token::Float(value)),
            None => Err(SyntaxError::new(self.line, "malformed number").near(written)),
        }
    }

    /// The number of `=` in the long bracket that starts here, if one does.
    fn bracket_level(&self, bracket: u8) -> Option<usize> {
        let rest = self.rest().strip_prefix(&[bracket])?;
        let level = rest.iter().position(|&byte| byte != b'=')?;
        (rest[level] == bracket).then_some(level)
    }

    fn long_string(&mut self) -> Parsed<Token> {
        let Some(level) = self.bracket_level(b'[') else {
            self.offset += 1;
            let written = [b"[", self.take_while(|byte| byte == b'=')].concat();
            return Err(SyntaxError::new(self.line, "invalid long string delimiter").near(&written));
        };
        self.long_bracket(level, "string")?;
        Ok(Token::String(self.symbols.intern(self.buffer)))
    }

    fn long_bracket(&mut self, level: usize, what: &str) -> Parsed<()> {
        let first_line = self.line;
        self.offset += level + 2;
        self.buffer.clear();
        if matches!(self.peek(), Some(b'\n' | b'\r')) {
            self.line_break();
        }
        while let Some(length) = memchr::memchr3(b']', b'\n', b'\r', self.rest()) {
            self.buffer.extend(&self.rest()[..length]);
            self.offset += length;
            if self.bracket_level(b']') == Some(level) {
                self.offset += level + 2;
                return Ok(());
            } else if self.accept(b']') {
                self.buffer.push(b']');
            } else {
                self.line_break();
                self.buffer.push(b'\n');
            }
        }
        self.offset = self.source.len();
        let message = format!("unfinished long {what} (starting at line {first_line})");
        Err(SyntaxError::new(self.line, &message).near_end())
    }

    fn quoted_string(&mut self, quote: u8) -> Parsed<Token> {
        self.offset += 1;
        self.buffer.clear();
        self.buffer.push(quote);
        loop {
            let plain =
                self.take_while(|byte| !matches!(byte, b'\\' | b'\n' | b'\r') && byte != quote);
            self.buffer.extend(plain);
            match self.peek() {
                None => return Err(SyntaxError::new(self.line, "unfinished string").near_end()),
                Some(b'\n' | b'\r') => {
                    return Err(SyntaxError::new(self.line, "unfinished string").near(self.buffer));
                }
                Some(b'\\') => {
                    let start = self.offset;
                    self.offset += 1;
                    self.escape()
                        .map_err(|message| self.escape_error(start, message))?;
                }
                Some(_) => {
                    self.offset += 1;
                    return Ok(Token::String(self.symbols.intern(&self.buffer[1..])));
                }
            }
        }
    }

    /// Quotes the string so far, and the escape up to the byte at fault.
    fn escape_error(&self, start: usize, message: &str) -> SyntaxError {
        let escape = &self.source[start..self.source.len().min(self.offset + 1)];
        SyntaxError::new(self.line, message).near(&[self.buffer, escape].concat())
    }

    fn escape(&mut self) -> Result<(), &'static str> {
        let Some(letter) = self.peek() else {
            return Ok(());
        };
        let byte = match letter {
            b'a' => 7,
            b'b' => 8,
            b'f' => 12,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 11,
            b'\\' | b'"' | b'\'' => letter,
            _ => return self.long_escape(letter),
        };
        self.offset += 1;
        self.buffer.push(byte);
        Ok(())
    }

    fn long_escape(&mut self, letter: u8) -> Result<(), &'static str> {
        match letter {
            b'\n' | b'\r' => {
                self.line_break();
                self.buffer.push(b'\n');
            }
            b'z' => {
                self.offset += 1;
                self.skip_spaces();
            }
            b'x' => {
                self.offset += 1;
                let value = self.hexadecimal_digit()? * 16 + self.hexadecimal_digit()?;
                self.buffer.push(value as u8);
            }
            b'u' => {
                self.offset += 1;
                let code = self.braced_code_point()?;
                utf8::encode(self.buffer, code);
            }
            b'0'..=b'9' => {
                let mut value = 0;
                for digit in self
                    .rest()
                    .iter()
                    .take(3)
                    .take_while(|byte| byte.is_ascii_digit())
                {
                    value = value * 10 + u32::from(digit - b'0');
                    self.offset += 1;
                }
                self.buffer
                    .push(u8::try_from(value).or(Err("decimal escape too large"))?);
            }
            _ => return Err("invalid escape sequence"),
        }
        Ok(())
    }

    fn peek_hexadecimal_digit(&self) -> Option<u32> {
        char::from(self.peek()?).to_digit(16)
    }

    fn hexadecimal_digit(&mut self) -> Result<u32, &'static str> {
        let digit = self
            .peek_hexadecimal_digit()
            .ok_or("hexadecimal digit expected")?;
        self.offset += 1;
        Ok(digit)
    }

    fn braced_code_point(&mut self) -> Result<u32, &'static str> {
        if !self.accept(b'{') {
            return Err("missing '{'");
        }
        let mut code = self.hexadecimal_digit()?;
        while let Some(digit) = self.peek_hexadecimal_digit() {
            if code > utf8::MAX_CODE >> 4 {
                return Err("UTF-8 value too large");
            }
            code = code * 16 + digit;
            self.offset += 1;
        }
        if self.accept(b'}') {
            Ok(code)
        } else {
            Err("missing '}'")
        }
    }
}
