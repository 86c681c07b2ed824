//! The parser's state and its view of the tokens. Names are resolved in the same pass.
//!
//! Invariant: every cycle of the grammar passes [`Parser::enter_level`], which bounds the native
//! stack that parsing needs.

use super::error::{Parsed, SyntaxError};
use super::input::Input;
use super::lexer::Lexer;
use super::scanner::Lexeme;
use super::scope::{FunctionScope, Names, names_of_chunk};
use super::token::{Symbol, Token};
use super::tree::{Function, Line};

/// How deep statements and expressions may nest.
pub(super) const MAX_LEVELS: u32 = 200;

const TOKENS_PER_REPORT: usize = 4096;

pub(super) struct Parser<'a> {
    pub lexer: Lexer<'a>,
    current: Lexeme,
    lookahead: Option<Lexeme>,
    /// The line of the token before `current`.
    pub last_line: Line,
    level: u32,
    /// The height of the tallest expression finished inside the one being parsed.
    pub height: u32,
    pub names: Names,
    pub scope: FunctionScope,
    /// The enclosing functions, outermost first.
    pub outer_scopes: Vec<FunctionScope>,
    /// `_ENV`.
    pub environment: Symbol,
    /// How many tokens have been passed.
    tokens: usize,
}

/// Parses and resolves a chunk.
pub fn parse(mut source: &[u8]) -> Result<Function, SyntaxError> {
    parse_from(&mut source)
}

/// Like [`parse`], for text that may arrive in pieces.
pub fn parse_from(input: &mut dyn Input) -> Result<Function, SyntaxError> {
    let mut lexer = Lexer::new(input);
    let environment = lexer.symbols.intern(b"_ENV");
    let mut parser = Parser {
        current: lexer.next()?,
        names: names_of_chunk(environment),
        scope: FunctionScope::for_chunk(lexer.symbols.text(environment)),
        lexer,
        lookahead: None,
        last_line: 1,
        level: 0,
        height: 0,
        outer_scopes: Vec::new(),
        environment,
        tokens: 0,
    };
    let body = parser.block()?;
    if parser.token() != Token::EndOfFile {
        return Err(parser.expected(Token::EndOfFile));
    }
    parser.check_jumps_resolved()?;
    parser.report_progress()?;
    let mut chunk = parser.scope.function;
    chunk.body = body;
    chunk.layout = parser.names.leave_function();
    Ok(chunk)
}

impl Parser<'_> {
    pub fn token(&self) -> Token {
        self.current.token
    }

    pub fn line(&self) -> Line {
        self.current.line
    }

    pub fn advance(&mut self) -> Parsed<()> {
        self.last_line = self.current.line;
        self.current = match self.lookahead.take() {
            Some(lexeme) => lexeme,
            None => self.lexer.next()?,
        };
        self.tokens += 1;
        self.scope.function.token_count += 1;
        if self.tokens.is_multiple_of(TOKENS_PER_REPORT) {
            self.report_progress()?;
        }
        Ok(())
    }

    #[cold]
    fn report_progress(&mut self) -> Parsed<()> {
        match self.lexer.input.may_go_on(self.tokens) {
            true => Ok(()),
            false => Err(self.semantic_error("parsing was stopped")),
        }
    }

    /// The token after the current one.
    pub fn peek(&mut self) -> Parsed<Token> {
        let lexeme = match self.lookahead {
            Some(lexeme) => lexeme,
            None => self.lexer.next()?,
        };
        Ok(self.lookahead.insert(lexeme).token)
    }

    pub fn accept(&mut self, token: Token) -> Parsed<bool> {
        let found = self.token() == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, token: Token) -> Parsed<()> {
        if self.accept(token)? {
            Ok(())
        } else {
            Err(self.expected(token))
        }
    }

    /// Expects the token that closes `opener`, which was on `line`.
    pub fn expect_closing(&mut self, closer: Token, opener: Token, line: Line) -> Parsed<()> {
        if self.token() == closer || line == self.line() {
            return self.expect(closer);
        }
        let (closer, opener) = (closer.expectation(), opener.expectation());
        Err(self.error(&format!(
            "{closer} expected (to close {opener} at line {line})"
        )))
    }

    pub fn name(&mut self) -> Parsed<Symbol> {
        let Token::Name(name) = self.token() else {
            return Err(self.error("<name> expected"));
        };
        self.advance()?;
        Ok(name)
    }

    pub fn enter_level(&mut self) -> Parsed<()> {
        self.level += 1;
        if self.level > MAX_LEVELS {
            Err(self.too_deep())
        } else {
            Ok(())
        }
    }

    pub fn leave_level(&mut self) {
        self.level -= 1;
    }

    #[cold]
    pub fn too_deep(&self) -> SyntaxError {
        self.error(&format!(
            "C stack overflow: too many syntax levels (limit is {MAX_LEVELS})"
        ))
    }

    /// An error that quotes the current token.
    pub fn error(&self, message: &str) -> SyntaxError {
        self.lexer.error_near(self.current, message)
    }

    /// An error about meaning, which quotes nothing.
    pub fn semantic_error(&self, message: &str) -> SyntaxError {
        SyntaxError::new(self.line(), message)
    }

    #[cold]
    fn expected(&self, token: Token) -> SyntaxError {
        self.error(&format!("{} expected", token.expectation()))
    }
}
