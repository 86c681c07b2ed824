//! Splits source bytes into tokens.
//!
//! Invariant: each of `\n`, `\r`, `\r\n` and `\n\r` is one line break, and reads as `\n` inside
//! a string, so a file means the same however its lines end.

use super::error::{Parsed, SyntaxError};
use super::symbols::{Symbol, Symbols, word_at};
use super::token::{Reserved, Token};
use super::tree::Line;
use crate::text::number::{self, Number};
use crate::text::{is_space, utf8};
use std::ops::Range;

/// A token and where it lies.
#[derive(Clone, Copy)]
pub(super) struct Lexeme {
    pub token: Token,
    /// The number of its symbol, or the bits of its number.
    pub value: u64,
    pub start: u32,
    pub end: u32,
    /// The line on which it ends.
    pub line: Line,
}

impl Lexeme {
    /// That of a name or a string.
    pub fn symbol(&self) -> Symbol {
        Symbol(self.value as u32)
    }
}

/// A token and its [`Lexeme::value`].
type Scanned = (Token, u64);

fn string(symbol: Symbol) -> Scanned {
    (Token::String, symbol.0.into())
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

/// Whether a name may hold this byte.
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The length of the line break with which `text` starts.
#[inline(always)]
fn line_break_length(text: &[u8]) -> usize {
    1 + usize::from(matches!(text, [b'\r', b'\n', ..] | [b'\n', b'\r', ..]))
}

/// The parts of `text` between its line breaks.
fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = memchr::memchr2(b'\n', b'\r', text);
        rest = end.map(|end| &text[end + line_break_length(&text[end..])..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

fn line_breaks_in(text: &[u8]) -> usize {
    match memchr::memchr(b'\r', text) {
        None => memchr::memchr_iter(b'\n', text).count(),
        Some(_) => lines_of(text).count() - 1,
    }
}

/// A word with this in each byte.
const fn in_each_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// How many bytes of `word`, from the lowest on, belong to a name. A loop over them would end in a
/// branch that the processor cannot foresee.
#[inline(always)]
fn name_bytes_in(word: u64) -> usize {
    let top_bits = in_each_byte(0x80);
    // Sets the top bit of each byte in the range. With those bits clear at first, no sum carries.
    let within = |bytes: u64, first: u8, last: u8| {
        (bytes + in_each_byte(0x80 - first)) & !(bytes + in_each_byte(0x7F - last))
    };
    let ascii = word & !top_bits;
    let letters = within(ascii | in_each_byte(0x20), b'a', b'z');
    let wanted = (letters | within(ascii, b'0', b'9') | within(ascii, b'_', b'_')) & !word;
    (!wanted & top_bits).trailing_zeros() as usize / 8
}

/// How many digits cannot overflow an integer.
const SAFE_DIGITS: usize = 18;

impl<'a> Scanner<'a> {
    /// Writes the token in place, since a copy would have to wait for the narrow stores of its fields.
    #[inline(always)]
    pub fn next(&mut self, lexeme: &mut Lexeme) -> Parsed<()> {
        loop {
            let blanks = word_at(self.source, self.offset) ^ in_each_byte(b' ');
            self.offset += blanks.trailing_zeros() as usize / 8;
            let start = self.offset;
            let (token, value) = match *self.rest() {
                [] => (Token::EndOfFile, 0),
                [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => self.word(),
                [b'\n' | b'\r', ..] => {
                    self.line_break();
                    continue;
                }
                [b' ' | b'\t' | 11 | 12, ..] => {
                    self.offset += 1;
                    continue;
                }
                [b'-', b'-', ..] => {
                    self.apart(Scanner::comment)?;
                    continue;
                }
                [b'0'..=b'9', ..] if let Some(integer) = self.plain_integer() => integer,
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.apart(Scanner::numeral)?,
                [b'"' | b'\'', ..] => self.apart(Scanner::quoted_string)?,
                [b'[', b'[' | b'=', ..] => self.apart(Scanner::long_string)?,
                [byte, ..] => {
                    self.offset += 1;
                    (self.punctuation(byte), 0)
                }
            };
            *lexeme = Lexeme {
                token,
                value,
                start: start as u32,
                end: self.offset as u32,
                line: self.line,
            };
            return Ok(());
        }
    }

    /// Calls a method that is not inlined. It gets a copy, so that this scanner can stay in registers.
    #[inline(always)]
    fn apart<'s, T>(&'s mut self, scan: fn(&mut Scanner<'s>) -> T) -> T {
        let mut copy = Scanner {
            source: self.source,
            offset: self.offset,
            line: self.line,
            buffer: self.buffer,
            symbols: self.symbols,
        };
        let outcome = scan(&mut copy);
        (self.offset, self.line) = (copy.offset, copy.line);
        outcome
    }

    #[inline(always)]
    fn peek(&self) -> Option<u8> {
        self.source.get(self.offset).copied()
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        &self.source[self.offset..]
    }

    #[inline(always)]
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

    #[inline(always)]
    fn line_break(&mut self) {
        self.offset += line_break_length(self.rest());
        self.line += 1;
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

    #[inline(never)]
    fn comment(&mut self) -> Parsed<()> {
        self.offset += 2;
        if let Some(level) = self.bracket_level(b'[') {
            self.long_bracket(level, "comment")?;
        } else {
            let rest = self.rest();
            self.offset += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        }
        Ok(())
    }

    /// A name or a keyword.
    #[inline(always)]
    fn word(&mut self) -> Scanned {
        let (start, first) = (self.offset, word_at(self.source, self.offset));
        let mut taken = name_bytes_in(first);
        let spelling = first & u64::MAX >> (64 - 8 * taken);
        self.offset += taken;
        while taken == 8 {
            taken = name_bytes_in(word_at(self.source, self.offset));
            self.offset += taken;
        }
        if let Some(reserved) = Reserved::find(spelling)
            && self.offset - start <= 8
        {
            return (reserved.token, reserved.symbol.0.into());
        }
        let symbol = self.symbols.intern(self.source, start..self.offset);
        (Token::Name, symbol.0.into())
    }

    /// The commonest kind of numeral, if one starts here.
    #[inline(always)]
    fn plain_integer(&mut self) -> Option<Scanned> {
        let mut value = 0;
        for (length, &byte) in self.rest().iter().enumerate().take(SAFE_DIGITS + 1) {
            if byte.is_ascii_digit() {
                value = value * 10 + u64::from(byte - b'0');
            } else if is_name_byte(byte) || byte == b'.' {
                break;
            } else {
                self.offset += length;
                return Some((Token::Integer, value));
            }
        }
        None
    }

    #[inline(always)]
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
            _ => Token::Stray,
        }
    }

    /// Takes all that could belong to a numeral, so that `3..2` and `1x` are refused whole.
    #[inline(never)]
    fn numeral(&mut self) -> Parsed<Scanned> {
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
            Some(Number::Integer(value)) => Ok((Token::Integer, value as u64)),
            Some(Number::Float(value)) => Ok((Token::Float, value.to_bits())),
            None => Err(SyntaxError::new(self.line, "malformed number").near(written)),
        }
    }

    /// The number of `=` in the long bracket that starts here, if one does.
    fn bracket_level(&self, bracket: u8) -> Option<usize> {
        let rest = self.rest().strip_prefix(&[bracket])?;
        let level = rest.iter().position(|&byte| byte != b'=')?;
        (rest[level] == bracket).then_some(level)
    }

    #[inline(never)]
    fn long_string(&mut self) -> Parsed<Scanned> {
        let Some(level) = self.bracket_level(b'[') else {
            self.offset += 1;
            let written = [b"[", self.take_while(|byte| byte == b'=')].concat();
            return Err(SyntaxError::new(self.line, "invalid long string delimiter").near(&written));
        };
        let contents = self.long_bracket(level, "string")?;
        let written = &self.source[contents.clone()];
        if memchr::memchr(b'\r', written).is_none() {
            return Ok(string(self.symbols.intern(self.source, contents)));
        }
        self.buffer.clear();
        for line in lines_of(written) {
            self.buffer.extend(line);
            self.buffer.push(b'\n');
        }
        self.buffer.pop();
        Ok(string(
            self.symbols.intern_decoded(self.source, self.buffer),
        ))
    }

    /// Gives the place of the contents.
    fn long_bracket(&mut self, level: usize, what: &str) -> Parsed<Range<usize>> {
        let first_line = self.line;
        self.offset += level + 2;
        if matches!(self.peek(), Some(b'\n' | b'\r')) {
            self.line_break();
        }
        let start = self.offset;
        let is_closed = memchr::memchr_iter(b']', self.rest()).any(|length| {
            self.offset = start + length;
            self.bracket_level(b']') == Some(level)
        });
        let end = if is_closed {
            self.offset
        } else {
            self.source.len()
        };
        self.line += line_breaks_in(&self.source[start..end]) as Line;
        if is_closed {
            self.offset += level + 2;
            return Ok(start..end);
        }
        self.offset = end;
        let message = format!("unfinished long {what} (starting at line {first_line})");
        Err(SyntaxError::new(self.line, &message).near_end())
    }

    #[inline(never)]
    fn quoted_string(&mut self) -> Parsed<Scanned> {
        let (quote, start) = (self.source[self.offset], self.offset + 1);
        self.offset = start;
        self.plain_text(quote);
        if self.accept(quote) {
            return Ok(string(
                self.symbols.intern(self.source, start..self.offset - 1),
            ));
        }
        self.buffer.clear();
        self.buffer.extend(&self.source[start - 1..self.offset]);
        loop {
            let plain = self.plain_text(quote);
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
                    let text = &self.buffer[1..];
                    return Ok(string(self.symbols.intern_decoded(self.source, text)));
                }
            }
        }
    }

    /// Takes the bytes of a quoted string up to its end, an escape or a line break.
    #[inline(always)]
    fn plain_text(&mut self, quote: u8) -> &'a [u8] {
        let rest = self.rest();
        loop {
            let word = word_at(self.source, self.offset);
            // The lowest top bit that this sets is that of the first byte below `limit`.
            let below = |word: u64, limit| word.wrapping_sub(in_each_byte(limit)) & !word;
            let equal = |byte| below(word ^ in_each_byte(byte), 1);
            let stops = (equal(quote) | equal(b'\\') | below(word, b'\r' + 1)) & in_each_byte(0x80);
            self.offset += stops.trailing_zeros() as usize / 8;
            match self.peek() {
                _ if stops == 0 => {}
                Some(byte) if byte < b'\r' && byte != b'\n' => self.offset += 1,
                _ => return &rest[..rest.len() - self.rest().len()],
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
