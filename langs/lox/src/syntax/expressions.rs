//! Expressions, by precedence climbing.

use super::parser::Parser;
use super::token::Token;
use super::tree::{Expression, Form, Member, Name, Operator};
use perigord::Span;

const MAX_ARGUMENTS: usize = 255;

/// How tightly an operator binds. The other binary operators lie between the last two.
const ASSIGNMENT: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 2;
const UNARY: u8 = 7;

fn binary_operator(token: Token) -> Option<(Operator, u8)> {
    Some(match token {
        Token::Equal | Token::NotEqual => (Operator::Equal, 3),
        Token::Less => (Operator::Less, 4),
        Token::LessOrEqual => (Operator::LessOrEqual, 4),
        Token::Greater => (Operator::Greater, 4),
        Token::GreaterOrEqual => (Operator::GreaterOrEqual, 4),
        Token::Plus => (Operator::Add, 5),
        Token::Minus => (Operator::Subtract, 5),
        Token::Star => (Operator::Multiply, 6),
        Token::Slash => (Operator::Divide, 6),
        _ => return None,
    })
}

impl<'a> Parser<'a, '_> {
    pub(super) fn expression(&mut self) -> Expression<'a> {
        self.operand(ASSIGNMENT)
    }

    /// An expression that stands at the token just passed.
    pub(super) fn leaf(&mut self, form: Form<'a>) -> Expression<'a> {
        self.finish(self.previous.span, form)
    }

    /// A read of the variable that has this name here.
    pub(super) fn read(&mut self, name: &'a str) -> Expression<'a> {
        let name = self.resolve(name);
        self.leaf(Form::Variable(name))
    }

    fn resolve(&mut self, name: &'a str) -> Name<'a> {
        (self.scopes.resolve(&name)).map_or(Name::Global(name), Name::Lexical)
    }

    /// An expression that stretches from `start` to the token just passed.
    fn finish(&mut self, start: Span, form: Form<'a>) -> Expression<'a> {
        let height = form.inner_height() + 1;
        self.limit_depth(height);
        Expression {
            form: Box::new(form),
            span: start.to(self.previous.span),
            height,
        }
    }

    /// Parses an expression whose operators bind at least as tightly as `loosest`.
    fn operand(&mut self, loosest: u8) -> Expression<'a> {
        self.nested(|parser| {
            let (start, can_assign) = (parser.current.span, loosest == ASSIGNMENT);
            let Some(mut left) = parser.prefix(can_assign) else {
                parser.error("Expect expression.");
                return parser.leaf(Form::Nil);
            };
            loop {
                let form = if parser.accept(Token::OpenParenthesis) {
                    Form::Call(left, parser.arguments())
                } else if parser.accept(Token::Dot) {
                    parser.property(left, can_assign)
                } else if loosest <= OR && parser.accept(Token::Or) {
                    // `a or b or c` means the same however it is grouped. Grouped to the right, the
                    // first operand that decides it skips all the others at once.
                    Form::Or(left, parser.operand(OR))
                } else if loosest <= AND && parser.accept(Token::And) {
                    Form::And(left, parser.operand(AND))
                } else if let Some((operator, precedence)) = binary_operator(parser.current.token)
                    && precedence >= loosest
                {
                    let is_negated = parser.current.token == Token::NotEqual;
                    parser.advance();
                    let form = Form::Binary(operator, left, parser.operand(precedence + 1));
                    match is_negated {
                        true => Form::Not(parser.finish(start, form)),
                        false => form,
                    }
                } else {
                    break;
                };
                left = parser.finish(start, form);
            }
            if can_assign && parser.accept(Token::Assign) {
                parser.error("Invalid assignment target.");
            }
            left
        })
    }

    /// Passes one token, and parses the expression that it starts, if it can start one.
    fn prefix(&mut self, can_assign: bool) -> Option<Expression<'a>> {
        self.advance();
        let start = self.previous.span;
        let form = match self.previous.token {
            Token::OpenParenthesis => {
                let inner = self.expression();
                self.expect(Token::CloseParenthesis, "Expect ')' after expression.");
                return Some(inner);
            }
            Token::Nil => Form::Nil,
            Token::True => Form::Boolean(true),
            Token::False => Form::Boolean(false),
            Token::Number => Form::Number(self.previous_text().parse().ok()?),
            Token::String => {
                let quoted = self.bytes(start);
                Form::String(&quoted[1..quoted.len() - 1])
            }
            Token::Not => Form::Not(self.operand(UNARY)),
            Token::Minus => Form::Negate(self.operand(UNARY)),
            Token::Name => self.variable(can_assign),
            Token::This => {
                if self.class.is_none() {
                    self.error("Can't use 'this' outside of a class.");
                }
                Form::Variable(self.resolve("this"))
            }
            Token::Super => self.super_method(),
            _ => return None,
        };
        Some(self.finish(start, form))
    }

    fn variable(&mut self, can_assign: bool) -> Form<'a> {
        let name = self.previous_text();
        if self.scopes.is_uninitialized(&name) {
            self.error("Can't read local variable in its own initializer.");
        }
        if can_assign && self.accept(Token::Assign) {
            let target = (self.scopes.assign(&name)).map_or(Name::Global(name), Name::Lexical);
            return Form::Assign(target, self.expression());
        }
        Form::Variable(self.resolve(name))
    }

    /// Parses what follows a dot.
    fn property(&mut self, object: Expression<'a>, can_assign: bool) -> Form<'a> {
        let name = self.expect_name("Expect property name after '.'.");
        if !(can_assign && self.accept(Token::Assign)) {
            return self.get_or_invoke(object, None, name);
        }
        if self.bytes(object.span) == b"this"
            && let Some(class) = &mut self.class
        {
            class.fields.push(name);
        }
        Form::Set(object, name, self.expression())
    }

    /// Parses what follows `super`.
    fn super_method(&mut self) -> Form<'a> {
        match self.class.as_ref().map(|class| class.has_superclass) {
            None => self.error("Can't use 'super' outside of a class."),
            Some(false) => self.error("Can't use 'super' in a class with no superclass."),
            Some(true) => {}
        }
        self.expect(Token::Dot, "Expect '.' after 'super'.");
        let name = self.expect_name("Expect superclass method name.");
        let (this, superclass) = (self.read("this"), self.resolve("super"));
        self.get_or_invoke(this, Some(superclass), name)
    }

    fn get_or_invoke(
        &mut self,
        object: Expression<'a>,
        superclass: Option<Name<'a>>,
        name: &'a str,
    ) -> Form<'a> {
        let member = Member {
            object,
            superclass,
            name,
        };
        match self.accept(Token::OpenParenthesis) {
            true => Form::Invoke(member, self.arguments()),
            false => Form::Get(member),
        }
    }

    /// Parses what follows the opening parenthesis of a call.
    fn arguments(&mut self) -> Vec<Expression<'a>> {
        let mut arguments = Vec::new();
        let mut has_more = self.current.token != Token::CloseParenthesis;
        while has_more {
            arguments.push(self.expression());
            if arguments.len() == MAX_ARGUMENTS + 1 {
                self.error("Can't have more than 255 arguments.");
            }
            has_more = self.accept(Token::Comma);
        }
        self.expect(Token::CloseParenthesis, "Expect ')' after arguments.");
        arguments
    }
}
