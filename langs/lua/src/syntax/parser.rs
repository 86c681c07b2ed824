//! The parser's state and its view of the tokens. Names are resolved in the same pass.
//!
//! Invariant: every cycle of the grammar passes [`Parser::enter_level`], which bounds the native
//! stack that parsing needs.

use super::error::{Parsed, SyntaxError};
use super::input::Input;
use super::lexer::Lexer;
use super::line_log::LineLog;
use super::reader::Tree;
use super::records::MAX_WORDS;
use super::scanner::Lexeme;
use super::scope::{FunctionScope, Names, OpenLocal};
use super::symbols::{Symbol, Symbols};
use super::token::Token;
use super::tree::{FunctionId, Line};
use super::writer::Writer;
use perigord::Source;
use std::borrow::Cow;
use std::cell::Cell;
use std::mem;

/// How deep statements and expressions may nest.
pub(super) const MAX_LEVELS: u32 = 200;

const TOKENS_PER_REPORT: u32 = 4096;

/// Buffers that have held up to this much serve the thread's next chunk too, so that a small chunk
/// allocates only its result. Larger ones would hold memory, and take longer to clear.
const MOST_REUSED_BYTES: usize = 64 << 10;

/// The memory in which a parser works.
#[derive(Default)]
struct Buffers {
    symbols: Symbols,
    writer: Writer,
    names: Names,
    locals: Vec<OpenLocal>,
    outer_scopes: Vec<FunctionScope>,
}

thread_local! {
    static SPARE_BUFFERS: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

pub(super) struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub current: Lexeme,
    lookahead: Option<Lexeme>,
    /// The line of the token before `current`.
    pub last_line: Line,
    level: u32,
    /// The height of the tallest expression finished inside the one being parsed.
    pub height: u32,
    pub writer: Writer,
    pub names: &'a mut Names,
    /// Whether any name has been a compile-time constant.
    pub has_constants: bool,
    /// Those of all open functions, outermost first.
    pub locals: &'a mut Vec<OpenLocal>,
    pub scope: FunctionScope,
    /// The enclosing functions, outermost first.
    pub outer_scopes: &'a mut Vec<FunctionScope>,
    /// How many tokens have been passed.
    pub tokens: u32,
    /// See [`Tree::largest_function`].
    pub largest_function: u32,
    /// Present if the lines that the tree leaves out are wanted.
    pub line_log: Option<Box<LineLog>>,
}

/// Parses and resolves a chunk.
pub fn parse(source: &[u8]) -> Result<Tree, SyntaxError> {
    parse_from(String::new(), source.into(), &mut ())
}

/// Like [`parse`], for a chunk called `name` that goes on with what `input` gives.
pub fn parse_from(
    name: String,
    start: Cow<[u8]>,
    input: &mut dyn Input,
) -> Result<Tree, SyntaxError> {
    let spare = SPARE_BUFFERS.try_with(Cell::take).ok().flatten();
    let mut buffers = spare.unwrap_or_default();
    let mut parser = Parser::new(start, input, &mut buffers);
    let main = parser.chunk();
    let is_small = parser.tree_bytes() <= MOST_REUSED_BYTES;
    let tree = main.map(|main| parser.finish(name, main, is_small));
    if is_small {
        buffers.writer = parser.writer;
        _ = SPARE_BUFFERS.try_with(|spare| spare.set(Some(buffers)));
    }
    tree
}

/// Parses the text of `tree` again, for the lines that the tree leaves out.
pub(super) fn log_lines(tree: &Tree) -> LineLog {
    let (mut buffers, mut input) = (Buffers::default(), ());
    let mut parser = Parser::new(tree.source.bytes().into(), &mut input, &mut buffers);
    parser.line_log = Some(Box::default());
    let is_same = parser.chunk().is_ok_and(|main| main == tree.main);
    assert!(is_same, "the same text gives the same tree");
    *parser.line_log.expect("it was put there")
}

impl<'a> Parser<'a> {
    #[inline(always)]
    fn new(text: Cow<'a, [u8]>, input: &'a mut dyn Input, buffers: &'a mut Buffers) -> Parser<'a> {
        buffers.writer.restart();
        buffers.symbols.clear();
        buffers.names.clear();
        buffers.locals.clear();
        buffers.outer_scopes.clear();
        Parser {
            lexer: Lexer::new(text, input, &mut buffers.symbols),
            current: Lexeme {
                token: Token::EndOfFile,
                value: 0,
                start: 0,
                end: 0,
                line: 1,
            },
            lookahead: None,
            last_line: 1,
            level: 0,
            height: 0,
            writer: mem::take(&mut buffers.writer),
            names: &mut buffers.names,
            has_constants: false,
            locals: &mut buffers.locals,
            scope: FunctionScope::default(),
            outer_scopes: &mut buffers.outer_scopes,
            tokens: 0,
            largest_function: 0,
            line_log: None,
        }
    }

    fn chunk(&mut self) -> Parsed<FunctionId> {
        self.lexer.check_size()?;
        self.open_chunk();
        self.advance()?;
        let body = self.block()?;
        if self.token() != Token::EndOfFile {
            return Err(self.expected(Token::EndOfFile));
        }
        let main = self.close_function(body, 0)?;
        self.report_progress()?;
        Ok(main)
    }

    /// With `keeps_buffers`, the tree gets copies of them.
    fn finish(&mut self, name: String, main: FunctionId, keeps_buffers: bool) -> Tree {
        let (words, symbols) = (&mut self.writer.words, &mut *self.lexer.symbols);
        let first_span = words.len() as u32;
        let spans = symbols.spans.as_flattened();
        let words = if keeps_buffers {
            [&words[..], spans].concat()
        } else {
            words.reserve_exact(spans.len());
            words.extend_from_slice(spans);
            mem::take(words)
        };
        let mut text = mem::take(&mut self.lexer.text).into_owned();
        text.shrink_to_fit();
        Tree {
            source: Source::new(name, text),
            main,
            largest_function: self.largest_function,
            words: words.into(),
            first_span,
            decoded: mem::take(&mut symbols.decoded).into(),
        }
    }

    #[inline(always)]
    pub fn token(&self) -> Token {
        self.current.token
    }

    #[inline(always)]
    pub fn line(&self) -> Line {
        self.current.line
    }

    #[inline(never)]
    pub fn advance(&mut self) -> Parsed<()> {
        self.last_line = self.current.line;
        if let Some(lexeme) = self.lookahead {
            (self.current, self.lookahead) = (lexeme, None);
            return Ok(());
        }
        self.lexer.next(&mut self.current)?;
        self.tokens += 1;
        if self.tokens.is_multiple_of(TOKENS_PER_REPORT) {
            self.report_progress()?;
        }
        Ok(())
    }

    fn tree_bytes(&self) -> usize {
        self.writer.size() * size_of::<u32>()
            + size_of_val(&self.locals[..])
            + self.lexer.symbols.bytes()
    }

    #[inline(never)]
    fn report_progress(&mut self) -> Parsed<()> {
        self.check_tree_size()?;
        let bytes = self.lexer.text.len() + self.tree_bytes();
        match self.lexer.input.may_go_on(bytes) {
            true => Ok(()),
            false => Err(self.semantic_error("parsing was stopped")),
        }
    }

    /// An index has room for twice the limit, which covers what is written between two checks.
    pub fn check_tree_size(&self) -> Parsed<()> {
        match self.writer.size() + self.lexer.symbols.spans.len() < MAX_WORDS {
            true => Ok(()),
            false => Err(self.semantic_error("chunk is too large (limit is 1 GiB of syntax tree)")),
        }
    }

    /// Whether the current token, a name, is followed by `=`. It is then passed.
    pub fn accept_field_name(&mut self) -> Parsed<bool> {
        let (name, last_line) = (self.current, self.last_line);
        self.advance()?;
        let is_field_name = self.token() == Token::Assign;
        if !is_field_name {
            self.last_line = last_line;
            self.lookahead = Some(mem::replace(&mut self.current, name));
        }
        Ok(is_field_name)
    }

    #[inline(always)]
    pub fn accept(&mut self, token: Token) -> Parsed<bool> {
        let found = self.token() == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    #[inline(always)]
    pub fn expect(&mut self, token: Token) -> Parsed<()> {
        if self.accept(token)? {
            Ok(())
        } else {
            Err(self.expected(token))
        }
    }

    /// Expects the token that closes `opener`, which was on `line`.
    #[inline(always)]
    pub fn expect_closing(&mut self, closer: Token, opener: Token, line: Line) -> Parsed<()> {
        match self.token() == closer {
            true => self.advance(),
            false => Err(self.unclosed(closer, opener, line)),
        }
    }

    #[cold]
    fn unclosed(&self, closer: Token, opener: Token, line: Line) -> SyntaxError {
        if line == self.line() {
            return self.expected(closer);
        }
        let (closer, opener) = (closer.expectation(), opener.expectation());
        self.error(&format!(
            "{closer} expected (to close {opener} at line {line})"
        ))
    }

    #[inline(always)]
    pub fn name(&mut self) -> Parsed<Symbol> {
        if self.token() != Token::Name {
            return Err(self.error("<name> expected"));
        }
        let name = self.current.symbol();
        self.advance()?;
        Ok(name)
    }

    #[inline(always)]
    pub fn enter_level(&mut self) -> Parsed<()> {
        self.level += 1;
        if self.level > MAX_LEVELS {
            Err(self.too_deep())
        } else {
            Ok(())
        }
    }

    #[inline(always)]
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
    #[cold]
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
