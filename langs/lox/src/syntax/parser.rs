//! The parser's state: its tokens, its errors and its limits. The grammar is in `statements` and
//! `expressions`.
//!
//! An error does not end the parse. The parser *panics*, in the book's sense: it goes on as if all were
//! well, and reports nothing more until [`Parser::synchronize`] has found the next statement.
//!
//! Invariant: statements nest at most [`MAX_DEPTH`] deep, and so does each expression. So whatever
//! recurses over a tree is safe.

use super::token::Token;
use super::tree::{Form, Function, SCRIPT, Statement};
use logos::{Lexer, Logos};
use perigord::instrument::{Tag, wants};
use perigord::{GuestError, Source, Span};
use perigord_runtime::variable::Scopes;

/// Each operator of a chain such as `a + b + c` counts as a level, and so does each `else if`.
pub const MAX_DEPTH: u32 = 1000;

/// Spans count bytes in 32 bits.
const MAX_SOURCE_BYTES: usize = 1 << 30;

/// Often enough that a limit is passed by little, and seldom enough that asking costs nothing.
const TOKENS_PER_CHECK: usize = 4096;

pub const UNTERMINATED_STRING: &str = "Unterminated string.";

/// A token, and where it stands.
#[derive(Clone, Copy)]
pub struct Lexeme {
    pub token: Token,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Script,
    Function,
    Method,
    Initializer,
}

/// A class whose methods are being parsed.
pub struct OpenClass<'a> {
    pub has_superclass: bool,
    pub fields: Vec<&'a str>,
}

pub struct Parser<'a, 'b> {
    source: &'a Source,
    lexer: Lexer<'a, Token>,
    pub current: Lexeme,
    pub previous: Lexeme,
    pub scopes: Scopes<&'a str>,
    /// Whether a declaration here makes a global.
    pub is_top_level: bool,
    /// The innermost function.
    pub function: FunctionKind,
    /// The innermost class.
    pub class: Option<OpenClass<'a>>,
    /// Whether the text is an entry of the REPL.
    pub is_entry: bool,
    /// Whether to make [`Statement::Located`].
    pub locates: bool,
    pub depth: u32,
    errors: Vec<GuestError>,
    is_panicking: bool,
    /// Whether a limit has been passed. The parser then acts as if the text had ended.
    has_given_up: bool,
    tokens: usize,
    /// Is told now and then how many tokens have been read.
    may_go_on: &'b dyn Fn(usize) -> bool,
}

impl<'a, 'b> Parser<'a, 'b> {
    pub fn new(source: &'a Source, is_entry: bool, may_go_on: &'b dyn Fn(usize) -> bool) -> Self {
        let start = Lexeme {
            token: Token::End,
            span: Span::default(),
        };
        Parser {
            source,
            lexer: Token::lexer(source.bytes()),
            current: start,
            previous: start,
            scopes: Scopes::new().keep_names(|name| name.to_string()),
            is_top_level: true,
            function: FunctionKind::Script,
            class: None,
            is_entry,
            locates: wants(Tag::Statement),
            depth: 0,
            errors: Vec::new(),
            is_panicking: false,
            has_given_up: false,
            tokens: 0,
            may_go_on,
        }
    }

    /// The text as a function. For a debugger, that has parameters with these `names`.
    pub fn program(mut self, names: &[&'a str]) -> Result<Function<'a>, GuestError> {
        let parameters = [""]
            .iter()
            .chain(names)
            .map(|name| self.scopes.declare(name));
        let (parameters, mut body) = (parameters.collect(), Vec::new());
        self.class = names.contains(&"this").then(|| OpenClass {
            has_superclass: names.contains(&"super"),
            fields: Vec::new(),
        });
        if self.source.bytes().len() > MAX_SOURCE_BYTES {
            self.give_up("Can't have more than 1 GiB of source.");
        }
        self.advance();
        while self.current.token != Token::End {
            body.push(self.declaration());
        }
        let script = Function {
            name: SCRIPT,
            parameters,
            body: Statement::Block(body, 0..0),
            result: self.leaf(Form::Nil),
            layout: self.scopes.finish(),
            span: Span::default(),
        };
        GuestError::several(self.errors).map_or(Ok(script), Err)
    }

    /// Moves to the next token, and reports what it must skip to get there.
    pub fn advance(&mut self) {
        self.previous = self.current;
        self.scopes.reach(self.previous.span.end);
        while !self.has_given_up {
            self.tokens += 1;
            if self.tokens.is_multiple_of(TOKENS_PER_CHECK) && !(self.may_go_on)(self.tokens) {
                return self.give_up("Parsing was stopped.");
            }
            let next = self.lexer.next().unwrap_or(Ok(Token::End));
            let span = self.lexer.span().into();
            match next {
                Err(()) => self.report(span, "", "Unexpected character."),
                Ok(Token::UnterminatedString) => self.report(span, "", UNTERMINATED_STRING),
                Ok(token) => return self.current = Lexeme { token, span },
            }
        }
    }

    pub fn accept(&mut self, token: Token) -> bool {
        let is_there = self.current.token == token;
        if is_there {
            self.advance();
        }
        is_there
    }

    pub fn expect(&mut self, token: Token, message: &str) {
        if !self.accept(token) {
            self.error_at(self.current, message);
        }
    }

    pub fn expect_name(&mut self, message: &str) -> &'a str {
        self.expect(Token::Name, message);
        self.previous_text()
    }

    pub fn bytes(&self, span: Span) -> &'a [u8] {
        &self.source.bytes()[span.range()]
    }

    /// Every token but a string is ASCII.
    pub fn previous_text(&self) -> &'a str {
        match self.previous.token {
            Token::String => "",
            _ => std::str::from_utf8(self.bytes(self.previous.span)).unwrap_or_default(),
        }
    }

    /// Reports an error at the token that was just passed.
    pub fn error(&mut self, message: &str) {
        self.error_at(self.previous, message);
    }

    pub fn error_at(&mut self, lexeme: Lexeme, message: &str) {
        if self.is_panicking {
            return;
        }
        let text = String::from_utf8_lossy(self.bytes(lexeme.span));
        let place = match lexeme.token {
            Token::End => " at end".into(),
            _ => format!(" at '{text}'"),
        };
        self.report(lexeme.span, &place, message);
    }

    fn report(&mut self, span: Span, place: &str, message: &str) {
        if !std::mem::replace(&mut self.is_panicking, true) {
            let location = self.source.at(span);
            let message = format!("[line {}] Error{place}: {message}", location.end_line());
            self.errors.push(GuestError::syntax(message, location));
        }
    }

    /// Ends a panic, by skipping to what looks like the start of a statement.
    pub fn synchronize(&mut self) {
        use Token::{Class, End, For, Fun, If, Print, Return, Semicolon, Var, While};
        if !self.is_panicking || self.has_given_up {
            return;
        }
        self.is_panicking = false;
        while self.previous.token != Semicolon
            && !matches!(
                self.current.token,
                Class | Fun | Var | For | If | While | Print | Return | End
            )
        {
            self.advance();
        }
    }

    /// Runs `parse` one level further in. Past the limit it finds the text at an end, so it goes no
    /// deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        self.limit_depth(self.depth);
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub fn limit_depth(&mut self, depth: u32) {
        if depth > MAX_DEPTH && !self.has_given_up {
            self.give_up(&format!("Can't nest more than {MAX_DEPTH} levels deep."));
        }
    }

    fn give_up(&mut self, message: &str) {
        self.error_at(self.current, message);
        self.has_given_up = true;
        self.current.token = Token::End;
    }
}
