//! The grammar of expressions.
//!
//! Invariant: a run of operators or suffixes, which the grammar reads in a loop but which nests to
//! the left, adds at most two levels to a tree that has reached [`MAX_HEIGHT`]. See [`Run`].

use std::mem;

use super::error::Parsed;
use super::parser::Parser;
use super::records::{Kind, Tag};
use super::symbols::Symbol;
use super::token::Token;
use super::tree::*;
use super::writer::OpenList;
use crate::text::number::Number;

/// The height at which a left-associative run is cut.
const MAX_HEIGHT: u32 = 40;

/// The most expressions in an argument, result or value list.
const MAX_LIST_LENGTH: usize = 254;

const UNARY_PRECEDENCE: u8 = 11;

/// How an expression was written, which decides whether it can be assigned to.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Name(Symbol),
    Indexed,
    Other,
}

/// A left-associative run being parsed. Whenever its tree gets too tall, that tree becomes a
/// step of an [`Expr::Chain`], and the run goes on from the chain's temporary.
struct Run {
    outer_height: u32,
    /// The chain's temporary, and its steps so far.
    chain: Option<(LocalId, OpenList)>,
}

/// The operator, which is `None` for `..`; its precedence; and whether it groups to the right.
#[inline(always)]
fn infix(token: Token) -> Option<(Option<BinaryOperator>, u8, bool)> {
    use BinaryOperator::*;
    let (operator, precedence) = match token {
        Token::Or => (Or, 1),
        Token::And => (And, 2),
        Token::Less => (Less, 3),
        Token::LessEqual => (LessEqual, 3),
        Token::Greater => (Greater, 3),
        Token::GreaterEqual => (GreaterEqual, 3),
        Token::Equal => (Equal, 3),
        Token::NotEqual => (NotEqual, 3),
        Token::Bar => (BitOr, 4),
        Token::Tilde => (BitXor, 5),
        Token::Ampersand => (BitAnd, 6),
        Token::ShiftLeft => (ShiftLeft, 7),
        Token::ShiftRight => (ShiftRight, 7),
        Token::Concat => return Some((None, 8, true)),
        Token::Plus => (Add, 9),
        Token::Minus => (Subtract, 9),
        Token::Star => (Multiply, 10),
        Token::Slash => (Divide, 10),
        Token::SlashSlash => (FloorDivide, 10),
        Token::Percent => (Modulo, 10),
        Token::Caret => return Some((Some(Power), 12, true)),
        _ => return None,
    };
    Some((Some(operator), precedence, false))
}

fn prefix(token: Token) -> Option<UnaryOperator> {
    match token {
        Token::Minus => Some(UnaryOperator::Negate),
        Token::Not => Some(UnaryOperator::Not),
        Token::Hash => Some(UnaryOperator::Length),
        Token::Tilde => Some(UnaryOperator::BitNot),
        _ => None,
    }
}

impl Parser<'_> {
    #[inline(always)]
    pub fn expression(&mut self) -> Parsed<ExprId> {
        self.operators_from(1)
    }

    /// Adds the expressions to the innermost open list.
    pub fn expression_list(&mut self) -> Parsed<()> {
        for _ in 0..MAX_LIST_LENGTH {
            let expression = self.expression()?;
            self.writer.push(expression.0);
            let has_more = self.accept(Token::Comma)?;
            self.note_line(self.last_line);
            if !has_more {
                return Ok(());
            }
        }
        Err(self.error("function or expression needs too many registers"))
    }

    #[inline(always)]
    fn begin_run(&mut self) -> Run {
        Run {
            outer_height: mem::take(&mut self.height),
            chain: None,
        }
    }

    /// Makes `left` ready to be the operand of one more step.
    #[inline(always)]
    fn extend_run(&mut self, run: &mut Run, left: ExprId) -> ExprId {
        self.height += 1;
        if self.height <= MAX_HEIGHT {
            return left;
        }
        self.cut_run(run, left)
    }

    #[cold]
    fn cut_run(&mut self, run: &mut Run, left: ExprId) -> ExprId {
        if self.writer.is_literal(left) {
            return left;
        }
        self.height = 1;
        let start = || (self.add_temporary(), self.writer.open_list());
        let (temporary, _) = *run.chain.get_or_insert_with(start);
        self.writer.push(left.0);
        ExprId::variable(Reference::Local(temporary))
    }

    #[inline(always)]
    fn end_run(&mut self, run: Run, result: ExprId) -> ExprId {
        if let Some((temporary, steps)) = run.chain {
            self.end_chain(temporary, steps, result);
        }
        self.height = self.height.max(run.outer_height);
        result
    }

    /// The last step stays outside the chain, for it may be a call with many results or a target.
    #[cold]
    fn end_chain(&mut self, temporary: LocalId, steps: OpenList, last_step: ExprId) {
        let writer = &mut self.writer;
        let operand = writer.left_operand(last_step);
        writer.push(writer.words[operand]);
        writer.words[operand] = writer.expression(Kind::Chain, 0, [temporary.0]).0;
        writer.close_list(steps);
        self.names.release_slots(1);
        self.height = MAX_HEIGHT;
    }

    /// An expression whose infix operators have at least the precedence `weakest`.
    fn operators_from(&mut self, weakest: u8) -> Parsed<ExprId> {
        self.enter_level()?;
        let mut run = self.begin_run();
        let mut left = self.operand()?;
        while let Some((operator, precedence, groups_right)) = infix(self.token())
            && precedence >= weakest
        {
            let line = self.line();
            self.advance()?;
            left = self.extend_run(&mut run, left);
            let right = self.operators_from(precedence + u8::from(!groups_right))?;
            left = self.combine(operator, left, right, line);
        }
        self.height += 1;
        self.leave_level();
        Ok(self.end_run(run, left))
    }

    fn combine(
        &mut self,
        operator: Option<BinaryOperator>,
        left: ExprId,
        right: ExprId,
        line: Line,
    ) -> ExprId {
        use BinaryOperator::{Greater, GreaterEqual, Less, LessEqual};
        let Some(operator) = operator else {
            let joined = right.record_of(Kind::Concat, &self.writer.words);
            let concatenation = self.writer.concatenation(left, right, line);
            if let Some(log) = &mut self.line_log {
                log.concatenate(concatenation.payload(), joined, [line, self.last_line]);
            }
            return concatenation;
        };
        // Stock Lua blames a comparison on the line where it ends.
        let is_comparison = matches!(operator, Less | LessEqual | Greater | GreaterEqual);
        let blamed = if is_comparison { self.last_line } else { line };
        let result = self.writer.binary(operator, left, right, blamed);
        if let Some(record) = result.record() {
            self.log_lines(record as u32, [line, self.last_line]);
        }
        result
    }

    #[inline(always)]
    fn operand(&mut self) -> Parsed<ExprId> {
        let bits = self.current.value;
        let literal = match self.token() {
            Token::Nil => ExprId::NIL,
            Token::True => ExprId::TRUE,
            Token::False => ExprId::FALSE,
            Token::Integer => self.writer.number(Number::Integer(bits as i64)),
            Token::Float => self.writer.number(Number::Float(f64::from_bits(bits))),
            Token::String => ExprId::string(self.current.symbol()),
            Token::Ellipsis if self.scope.is_vararg => ExprId::VARARGS,
            Token::Ellipsis => return Err(self.error("cannot use '...' outside a vararg function")),
            Token::OpenBrace => return self.constructor(),
            Token::Function => return self.function_expression(),
            token if let Some(operator) = prefix(token) => return self.prefixed(operator),
            _ => return Ok(self.suffixed_expression()?.0),
        };
        self.advance()?;
        Ok(literal)
    }

    fn prefixed(&mut self, operator: UnaryOperator) -> Parsed<ExprId> {
        let line = self.line();
        self.advance()?;
        let operand = self.operators_from(UNARY_PRECEDENCE)?;
        Ok(self.writer.unary(operator, operand, line))
    }

    fn function_expression(&mut self) -> Parsed<ExprId> {
        self.advance()?;
        // The body is a tree of its own, which adds no height here.
        let height = self.height;
        let function = self.function_body(false, self.current)?;
        self.height = height;
        Ok(ExprId::new(Tag::Record, function.0))
    }

    fn parenthesized(&mut self) -> Parsed<ExprId> {
        let line = self.line();
        if !self.accept(Token::OpenParen)? {
            return Err(self.error("unexpected symbol"));
        }
        let inner = self.expression()?;
        self.expect_closing(Token::CloseParen, Token::OpenParen, line)?;
        Ok(match inner.is_multiple(&self.writer.words) {
            true => self.writer.expression(Kind::First, line, [inner.0]),
            false => inner,
        })
    }

    #[inline(always)]
    pub fn suffixed_expression(&mut self) -> Parsed<(ExprId, Form)> {
        let mut run = self.begin_run();
        let (mut left, mut form) = if self.token() == Token::Name {
            let name = self.name()?;
            (self.resolve(name)?, Form::Name(name))
        } else {
            (self.parenthesized()?, Form::Other)
        };
        loop {
            (left, form) = match self.token() {
                Token::Dot => {
                    let object = self.extend_run(&mut run, left);
                    (self.named_field(object)?, Form::Indexed)
                }
                Token::OpenBracket => {
                    let object = self.extend_run(&mut run, left);
                    let key = self.bracketed_key()?;
                    (self.index(object, key), Form::Indexed)
                }
                Token::Colon | Token::OpenParen | Token::OpenBrace | Token::String => {
                    let callee = self.extend_run(&mut run, left);
                    (self.call(callee)?, Form::Other)
                }
                _ => return Ok((self.end_run(run, left), form)),
            };
        }
    }

    /// The `.b.c:d` of `function a.b.c:d`, and whether it ends in a method name.
    pub fn function_path(&mut self, mut path: ExprId) -> Parsed<(ExprId, bool)> {
        let mut run = self.begin_run();
        let mut is_method = false;
        while !is_method && matches!(self.token(), Token::Dot | Token::Colon) {
            is_method = self.token() == Token::Colon;
            path = self.extend_run(&mut run, path);
            path = self.named_field(path)?;
        }
        Ok((self.end_run(run, path), is_method))
    }

    /// `object[key]`, which ended with the last token.
    #[inline(always)]
    pub fn index(&mut self, object: ExprId, key: ExprId) -> ExprId {
        (self.writer).expression(Kind::Index, self.last_line, [object.0, key.0])
    }

    #[inline]
    fn named_field(&mut self, object: ExprId) -> Parsed<ExprId> {
        self.advance()?;
        let name = self.name()?;
        Ok(self.index(object, ExprId::string(name)))
    }

    pub fn bracketed_key(&mut self) -> Parsed<ExprId> {
        self.advance()?;
        let key = self.expression()?;
        self.expect(Token::CloseBracket)?;
        Ok(key)
    }

    fn call(&mut self, mut callee: ExprId) -> Parsed<ExprId> {
        if self.accept(Token::Colon)? {
            let name = self.name()?;
            callee = (self.writer).expression(Kind::Method, self.last_line, [callee.0, name.0]);
        }
        let (line, arguments) = (self.line(), self.writer.open_list());
        let is_parenthesized = self.token() == Token::OpenParen;
        match self.token() {
            Token::String => {
                self.writer.push(ExprId::string(self.current.symbol()).0);
                self.advance()?;
            }
            Token::OpenBrace => {
                let table = self.constructor()?;
                self.writer.push(table.0);
            }
            Token::OpenParen => {
                self.advance()?;
                if self.token() != Token::CloseParen {
                    self.expression_list()?;
                }
                self.expect_closing(Token::CloseParen, Token::OpenParen, line)?;
            }
            _ => return Err(self.error("function arguments expected")),
        }
        let call = self.writer.expression(Kind::Call, line, [callee.0]);
        if let Some(log) = &mut self.line_log {
            let count = self.writer.items(arguments).len();
            log.file_arguments(call.payload(), count, is_parenthesized, self.last_line);
        }
        self.writer.close_list(arguments);
        Ok(call)
    }
}
