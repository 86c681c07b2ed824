//! A recursive-descent parser.
//!
//! Invariant: a tree that it returns is no deeper than its limits, so everything that recurses over
//! one is safe. It has no `break` or `continue` outside a loop.

use super::token::{BadToken, Token};
use super::{Definition, Entry, Expression, Form, Operator, Statement, SyntaxError};
use logos::{Lexer, Logos};
use perigord::Span;

/// How deeply blocks, parentheses and other brackets may nest.
const MAX_NESTING: u32 = 200;

/// How many operators may lie on one path through an expression, as in a long sum.
const MAX_HEIGHT: u32 = 1000;

/// Converting a literal takes quadratic time.
const MAX_DIGITS: usize = 100_000;

/// Spans count bytes in 32 bits.
const MAX_SOURCE_BYTES: usize = 1 << 30;

/// How often the parser asks whether to go on.
const TOKENS_PER_CHECK: usize = 4096;

/// The precedence of the comparisons, which do not associate.
const COMPARISON: u8 = 3;

type Parsed<T> = Result<T, SyntaxError>;

/// Parses one or more function definitions. Now and then it tells `may_go_on` how many tokens it has
/// passed, and fails if that says no.
pub fn parse_program<'a>(
    text: &'a str,
    may_go_on: &'a dyn Fn(usize) -> bool,
) -> Parsed<Vec<Definition<'a>>> {
    let mut parser = Parser::new(text, may_go_on)?;
    let mut definitions = vec![parser.definition()?];
    while parser.token != Token::End {
        definitions.push(parser.definition()?);
    }
    parser.misplaced.map_or(Ok(definitions), Err)
}

/// Parses definitions and statements in any order. The last semicolon may be left out.
pub fn parse_entry(text: &str) -> Parsed<Entry<'_>> {
    let mut parser = Parser::new(text, &|_| true)?;
    let mut entry = Entry::default();
    while parser.token != Token::End {
        match parser.token {
            Token::Function => entry.definitions.push(parser.definition()?),
            _ => entry.statements.extend(parser.statement()?),
        }
    }
    parser.misplaced.map_or(Ok(entry), Err)
}

struct Parser<'a> {
    lexer: Lexer<'a, Token>,
    token: Token,
    span: Span,
    /// The span of the token before.
    previous: Span,
    nesting: u32,
    loops: u32,
    tokens: usize,
    may_go_on: &'a dyn Fn(usize) -> bool,
    /// The first construct that is grammatical but out of place. Any other error comes before it.
    misplaced: Option<SyntaxError>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, may_go_on: &'a dyn Fn(usize) -> bool) -> Parsed<Self> {
        if text.len() > MAX_SOURCE_BYTES {
            let message = "this program is larger than 1 GiB";
            return Err(SyntaxError::new(message, Span::default()));
        }
        let mut parser = Parser {
            lexer: Token::lexer(text),
            token: Token::End,
            span: Span::default(),
            previous: Span::default(),
            nesting: 0,
            loops: 0,
            tokens: 0,
            may_go_on,
            misplaced: None,
        };
        parser.advance()?;
        Ok(parser)
    }

    /// Moves on, and returns the text of the token that it passed.
    fn advance(&mut self) -> Parsed<&'a str> {
        self.tokens += 1;
        if self.tokens.is_multiple_of(TOKENS_PER_CHECK) && !(self.may_go_on)(self.tokens) {
            return Err(SyntaxError::new("parsing was stopped", self.span));
        }
        let passed = self.lexer.slice();
        let next = self.lexer.next();
        self.previous = std::mem::replace(&mut self.span, self.lexer.span().into());
        self.token = next
            .unwrap_or(Ok(Token::End))
            .map_err(|bad| self.bad_token(bad))?;
        Ok(passed)
    }

    fn bad_token(&self, bad: BadToken) -> SyntaxError {
        let message = match (bad, self.lexer.slice().chars().next().unwrap_or_default()) {
            (BadToken::OpenComment, _) => "this comment has no closing '*/'".into(),
            (_, '"') => "this string has no closing '\"' on its line".into(),
            (_, other) => format!("unexpected character {other:?}"),
        };
        SyntaxError {
            at_end: bad == BadToken::OpenComment,
            ..SyntaxError::new(message, self.span)
        }
    }

    fn accept(&mut self, token: Token) -> Parsed<bool> {
        let found = self.token == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, token: Token, expected: &str) -> Parsed<&'a str> {
        match self.token == token {
            true => self.advance(),
            false => Err(self.unexpected(expected)),
        }
    }

    fn unexpected(&self, expected: &str) -> SyntaxError {
        let found = match self.token {
            Token::End => "the end of the input".into(),
            Token::String => "a string".into(),
            Token::Number => "a number".into(),
            _ => format!("'{:.40}'", self.lexer.slice()),
        };
        SyntaxError {
            at_end: self.token == Token::End,
            ..SyntaxError::new(format!("expected {expected}, found {found}"), self.span)
        }
    }

    fn note_misplaced(&mut self, message: &str) {
        let span = self.span;
        self.misplaced
            .get_or_insert_with(|| SyntaxError::new(message, span));
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            let message = format!("nested more than {MAX_NESTING} levels deep");
            return Err(SyntaxError::new(message, self.span));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Items separated by commas, and the closing parenthesis.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(Token::CloseParenthesis)? {
            if !items.is_empty() {
                self.expect(Token::Comma, "',' or ')'")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn definition(&mut self) -> Parsed<Definition<'a>> {
        let start = self.span;
        self.expect(Token::Function, "'function'")?;
        let name = self.expect(Token::Name, "the function's name")?;
        self.expect(Token::OpenParenthesis, "'('")?;
        let parameters = self.list(|parser| parser.expect(Token::Name, "a parameter"))?;
        Ok(Definition {
            name,
            parameters,
            span: start.to(self.previous),
            body: self.block()?,
        })
    }

    fn block(&mut self) -> Parsed<Vec<Statement<'a>>> {
        self.expect(Token::OpenBrace, "'{'")?;
        self.nested(|parser| {
            let mut statements = Vec::new();
            while !parser.accept(Token::CloseBrace)? {
                if matches!(parser.token, Token::End | Token::Function) {
                    return Err(parser.unexpected("'}'"));
                }
                statements.extend(parser.statement()?);
            }
            Ok(statements)
        })
    }

    /// `None` for `debugger`, which does nothing.
    fn statement(&mut self) -> Parsed<Option<Statement<'a>>> {
        let span = self.span;
        let statement = match self.token {
            Token::If => return self.conditional().map(Some),
            Token::While => return self.repetition().map(Some),
            Token::Break => Some(self.jump(Statement::Break(span), "break used outside of loop")?),
            Token::Continue => {
                Some(self.jump(Statement::Continue(span), "continue used outside of loop")?)
            }
            Token::Debugger => self.advance().map(|_| None)?,
            Token::Return => {
                self.advance()?;
                let value = (self.token != Token::Semicolon).then(|| self.expression());
                Some(Statement::Return(value.transpose()?, span))
            }
            _ => Some(Statement::Expression(self.expression()?)),
        };
        // Only the REPL has statements outside any block.
        if self.nesting > 0 || self.token != Token::End {
            self.expect(Token::Semicolon, "';'")?;
        }
        Ok(statement)
    }

    fn jump(&mut self, statement: Statement<'a>, outside: &str) -> Parsed<Statement<'a>> {
        if self.loops == 0 {
            self.note_misplaced(outside);
        }
        self.advance().map(|_| statement)
    }

    fn condition(&mut self) -> Parsed<Expression<'a>> {
        self.advance()?;
        self.expect(Token::OpenParenthesis, "'('")?;
        let condition = self.expression()?;
        self.expect(Token::CloseParenthesis, "')'")?;
        Ok(condition)
    }

    fn conditional(&mut self) -> Parsed<Statement<'a>> {
        let (condition, then) = (self.condition()?, self.block()?);
        let otherwise = self.accept(Token::Else)?.then(|| self.block());
        let otherwise = otherwise.transpose()?.unwrap_or_default();
        Ok(Statement::If(condition, then, otherwise))
    }

    fn repetition(&mut self) -> Parsed<Statement<'a>> {
        let condition = self.condition()?;
        self.loops += 1;
        let body = self.block()?;
        self.loops -= 1;
        Ok(Statement::While(condition, body))
    }

    /// An expression from `start` to the last token passed.
    fn finish(&self, start: Span, form: Form<'a>) -> Parsed<Expression<'a>> {
        let below = form.operands().iter().map(|operand| operand.height).max();
        let height = below.map_or(0, |below| below + 1);
        if height > MAX_HEIGHT {
            let message = format!("this expression chains more than {MAX_HEIGHT} operations");
            return Err(SyntaxError::new(message, self.previous));
        }
        Ok(Expression {
            form: Box::new(form),
            span: start.to(self.previous),
            height,
        })
    }

    fn expression(&mut self) -> Parsed<Expression<'a>> {
        self.nested(|parser| parser.binary(1))
    }

    /// Operators of precedence `lowest` or higher.
    fn binary(&mut self, lowest: u8) -> Parsed<Expression<'a>> {
        let start = self.span;
        let mut left = self.operand()?;
        let mut highest = u8::MAX;
        while let Some((operator, precedence)) = binary_operator(self.token)
            && (lowest..=highest).contains(&precedence)
        {
            self.advance()?;
            let right = self.binary(precedence + 1)?;
            left = self.finish(start, Form::Binary(operator, left, right))?;
            highest = precedence - u8::from(precedence == COMPARISON);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expression<'a>> {
        let start = self.span;
        let form = match self.token {
            Token::Name => return self.name_with_suffixes(),
            Token::Number if start.range().len() > MAX_DIGITS => {
                let message = format!("this number has more than {MAX_DIGITS} digits");
                return Err(SyntaxError::new(message, start));
            }
            Token::Number => Form::Number(self.advance()?),
            Token::String => Form::String(self.advance()?.trim_matches('"')),
            Token::OpenParenthesis => {
                self.advance()?;
                let inner = self.expression()?;
                self.expect(Token::CloseParenthesis, "')'")?;
                return Ok(inner);
            }
            Token::Minus => {
                let mut error = self.unexpected("an expression");
                error.message += "; there is no unary minus, so write (0 - x)";
                return Err(error);
            }
            _ => return Err(self.unexpected("an expression")),
        };
        self.finish(start, form)
    }

    fn name_with_suffixes(&mut self) -> Parsed<Expression<'a>> {
        let start = self.span;
        let name = Form::Name(self.advance()?);
        let mut target = self.finish(start, name)?;
        loop {
            let form = if self.accept(Token::OpenParenthesis)? {
                Form::Call(target, self.list(Self::expression)?)
            } else if self.accept(Token::Dot)? {
                let key = Form::String(self.expect(Token::Name, "a property's name")?);
                Form::Read(target, self.finish(self.previous, key)?)
            } else if self.accept(Token::OpenBracket)? {
                let key = self.expression()?;
                self.expect(Token::CloseBracket, "']'")?;
                Form::Read(target, key)
            } else if self.accept(Token::Assign)? {
                self.assignment(target)?
            } else {
                return Ok(target);
            };
            target = self.finish(start, form)?;
        }
    }

    fn assignment(&mut self, target: Expression<'a>) -> Parsed<Form<'a>> {
        Ok(match *target.form {
            Form::Name(name) => Form::Assign(name, self.expression()?),
            Form::Read(object, key) => Form::Write(object, key, self.expression()?),
            _ => {
                self.note_misplaced("invalid assignment target");
                *self.expression()?.form
            }
        })
    }
}

fn binary_operator(token: Token) -> Option<(Operator, u8)> {
    Some(match token {
        Token::Or => (Operator::Or, 1),
        Token::And => (Operator::And, 2),
        Token::Less => (Operator::Less, COMPARISON),
        Token::LessOrEqual => (Operator::LessOrEqual, COMPARISON),
        Token::Greater => (Operator::Greater, COMPARISON),
        Token::GreaterOrEqual => (Operator::GreaterOrEqual, COMPARISON),
        Token::Equal => (Operator::Equal, COMPARISON),
        Token::NotEqual => (Operator::NotEqual, COMPARISON),
        Token::Plus => (Operator::Add, 4),
        Token::Minus => (Operator::Subtract, 4),
        Token::Star => (Operator::Multiply, 5),
        Token::Slash => (Operator::Divide, 5),
        _ => return None,
    })
}
