//! The grammar of expressions.
//!
//! Invariant: a run of operators or suffixes, which the grammar reads in a loop but which nests to
//! the left, adds at most two levels to a tree that has reached [`MAX_HEIGHT`]. See [`Run`].

use std::mem;

use super::error::Parsed;
use super::fold;
use super::parser::Parser;
use super::token::{Symbol, Token};
use super::tree::*;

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
/// step of a [`Chain`], and the run goes on from the chain's temporary.
struct Run {
    outer_height: u32,
    chain: Option<Box<Chain>>,
}

/// The operator, which is `None` for `..`; its precedence; and whether it groups to the right.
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

fn concatenation(left: Expr, right: Expr, line: Line) -> Expr {
    let mut operands = vec![left];
    match right {
        Expr::Concat(rest) => operands.extend(rest.operands),
        _ => operands.push(right),
    }
    Expr::Concat(Box::new(Concat { operands, line }))
}

/// The operand that the last step of a run applies to.
fn left_operand(expression: &mut Expr) -> &mut Expr {
    match expression {
        Expr::Binary(binary) => &mut binary.left,
        Expr::Concat(concat) => &mut concat.operands[0],
        Expr::Index(index) => &mut index.object,
        Expr::Call(call) => &mut call.callee,
        _ => unreachable!("a step on a variable does not fold"),
    }
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expr> {
        self.operators_from(1)
    }

    pub fn expression_list(&mut self) -> Parsed<Vec<Expr>> {
        let mut list = vec![self.expression()?];
        while self.accept(Token::Comma)? {
            if list.len() == MAX_LIST_LENGTH {
                return Err(self.error("function or expression needs too many registers"));
            }
            list.push(self.expression()?);
        }
        Ok(list)
    }

    fn begin_run(&mut self) -> Run {
        Run {
            outer_height: mem::take(&mut self.height),
            chain: None,
        }
    }

    /// Makes `left` ready to be the operand of one more step.
    fn extend_run(&mut self, run: &mut Run, left: Expr) -> Expr {
        self.height += 1;
        if self.height <= MAX_HEIGHT || fold::is_literal(&left) {
            return left;
        }
        self.height = 1;
        let chain = run.chain.get_or_insert_with(|| {
            let slot = self.names.reserve_slots(1);
            let name = Text::from(&b"(temporary)"[..]);
            let temporary = self.add_local(name, slot, Attribute::Plain);
            Box::new(Chain {
                temporary,
                steps: Vec::new(),
            })
        });
        chain.steps.push(left);
        Expr::Variable(Reference::Local(chain.temporary))
    }

    fn end_run(&mut self, run: Run, mut result: Expr) -> Expr {
        if let Some(mut chain) = run.chain {
            // The last step stays outside, for it may be a call with many results or a target.
            let operand = left_operand(&mut result);
            chain.steps.push(mem::replace(operand, Expr::Nil));
            *operand = Expr::Chain(chain);
            self.names.release_slots(1);
            self.height = MAX_HEIGHT;
        }
        self.height = self.height.max(run.outer_height);
        result
    }

    /// An expression whose infix operators have at least the precedence `weakest`.
    fn operators_from(&mut self, weakest: u8) -> Parsed<Expr> {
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
        &self,
        operator: Option<BinaryOperator>,
        left: Expr,
        right: Expr,
        line: Line,
    ) -> Expr {
        use BinaryOperator::{Greater, GreaterEqual, Less, LessEqual};
        match operator {
            None => concatenation(left, right, line),
            // Stock Lua blames a comparison on the line where it ends.
            Some(operator @ (Less | LessEqual | Greater | GreaterEqual)) => {
                fold::binary(operator, left, right, self.last_line)
            }
            Some(operator) => fold::binary(operator, left, right, line),
        }
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let literal = match self.token() {
            Token::Nil => Expr::Nil,
            Token::True => Expr::Boolean(true),
            Token::False => Expr::Boolean(false),
            Token::Integer(value) => Expr::Integer(value),
            Token::Float(value) => Expr::Float(value),
            Token::String(text) => Expr::String(self.lexer.symbols.text(text)),
            Token::Ellipsis if self.scope.function.is_vararg => {
                self.scope.function.uses_varargs = true;
                Expr::Varargs
            }
            Token::Ellipsis => return Err(self.error("cannot use '...' outside a vararg function")),
            Token::OpenBrace => return self.constructor(),
            Token::Function => return self.function_expression(),
            token => {
                return match prefix(token) {
                    Some(operator) => self.prefixed(operator),
                    None => Ok(self.suffixed_expression()?.0),
                };
            }
        };
        self.advance()?;
        Ok(literal)
    }

    fn prefixed(&mut self, operator: UnaryOperator) -> Parsed<Expr> {
        let line = self.line();
        self.advance()?;
        Ok(fold::unary(
            operator,
            self.operators_from(UNARY_PRECEDENCE)?,
            line,
        ))
    }

    fn function_expression(&mut self) -> Parsed<Expr> {
        self.advance()?;
        // The body is a tree of its own, which adds no height here.
        let height = self.height;
        let function = self.function_body(false, self.line())?;
        self.height = height;
        Ok(Expr::Function(function))
    }

    fn primary_expression(&mut self) -> Parsed<(Expr, Form)> {
        let line = self.line();
        if let Token::Name(name) = self.token() {
            self.advance()?;
            return Ok((self.resolve(name)?, Form::Name(name)));
        }
        if !self.accept(Token::OpenParen)? {
            return Err(self.error("unexpected symbol"));
        }
        let inner = self.expression()?;
        self.expect_closing(Token::CloseParen, Token::OpenParen, line)?;
        let single = if inner.is_multiple() {
            Expr::First(Box::new(inner))
        } else {
            inner
        };
        Ok((single, Form::Other))
    }

    pub fn suffixed_expression(&mut self) -> Parsed<(Expr, Form)> {
        let mut run = self.begin_run();
        let (mut left, mut form) = self.primary_expression()?;
        loop {
            let suffix: fn(&mut Self, Expr) -> Parsed<Expr>;
            (suffix, form) = match self.token() {
                Token::Dot => (Self::named_field as fn(&mut Self, Expr) -> _, Form::Indexed),
                Token::OpenBracket => (Self::indexing as _, Form::Indexed),
                Token::Colon | Token::OpenParen | Token::OpenBrace | Token::String(_) => {
                    (Self::call as _, Form::Other)
                }
                _ => return Ok((self.end_run(run, left), form)),
            };
            left = self.extend_run(&mut run, left);
            left = suffix(self, left)?;
        }
    }

    /// The `.b.c:d` of `function a.b.c:d`, and whether it ends in a method name.
    pub fn function_path(&mut self, mut path: Expr) -> Parsed<(Expr, bool)> {
        let mut run = self.begin_run();
        let mut is_method = false;
        while !is_method && matches!(self.token(), Token::Dot | Token::Colon) {
            is_method = self.token() == Token::Colon;
            path = self.extend_run(&mut run, path);
            path = self.named_field(path)?;
        }
        Ok((self.end_run(run, path), is_method))
    }

    fn name_as_text(&mut self) -> Parsed<Text> {
        let name = self.name()?;
        Ok(self.lexer.symbols.text(name))
    }

    fn named_field(&mut self, object: Expr) -> Parsed<Expr> {
        self.advance()?;
        let key = Expr::String(self.name_as_text()?);
        Ok(Expr::Index(Box::new(Index {
            object,
            key,
            line: self.last_line,
        })))
    }

    fn bracketed_key(&mut self) -> Parsed<Expr> {
        self.advance()?;
        let key = self.expression()?;
        self.expect(Token::CloseBracket)?;
        Ok(key)
    }

    fn indexing(&mut self, object: Expr) -> Parsed<Expr> {
        let key = self.bracketed_key()?;
        Ok(Expr::Index(Box::new(Index {
            object,
            key,
            line: self.last_line,
        })))
    }

    fn call(&mut self, callee: Expr) -> Parsed<Expr> {
        let method = if self.accept(Token::Colon)? {
            Some((self.name_as_text()?, self.last_line))
        } else {
            None
        };
        let line = self.line();
        let arguments = match self.token() {
            Token::String(_) | Token::OpenBrace => vec![self.operand()?],
            Token::OpenParen => {
                self.advance()?;
                let is_empty = self.token() == Token::CloseParen;
                let arguments = if is_empty {
                    Vec::new()
                } else {
                    self.expression_list()?
                };
                self.expect_closing(Token::CloseParen, Token::OpenParen, line)?;
                arguments
            }
            _ => return Err(self.error("function arguments expected")),
        };
        Ok(Expr::Call(Box::new(Call {
            callee,
            method,
            arguments,
            line,
        })))
    }

    fn constructor(&mut self) -> Parsed<Expr> {
        let line = self.line();
        self.advance()?;
        let mut fields = Vec::new();
        while self.token() != Token::CloseBrace {
            fields.push(self.field()?);
            if !(self.accept(Token::Comma)? || self.accept(Token::Semicolon)?) {
                break;
            }
        }
        self.expect_closing(Token::CloseBrace, Token::OpenBrace, line)?;
        Ok(Expr::Table(Box::new(Constructor { fields })))
    }

    fn field(&mut self) -> Parsed<Field> {
        let key = match self.token() {
            Token::OpenBracket => self.bracketed_key()?,
            Token::Name(_) if self.peek()? == Token::Assign => Expr::String(self.name_as_text()?),
            _ => return self.expression().map(Field::Positional),
        };
        self.expect(Token::Assign)?;
        let value = self.expression()?;
        Ok(Field::Keyed {
            key,
            value,
            line: self.last_line,
        })
    }
}
