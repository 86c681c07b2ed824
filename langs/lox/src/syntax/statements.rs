//! Declarations and statements, by recursive descent.

use super::parser::{FunctionKind, OpenClass, Parser};
use super::token::Token;
use super::tree::{Class, Expression, Form, Function, Name, Statement};
use perigord::Span;
use perigord_runtime::variable::{LocalId, Reference};
use std::mem::replace;

const MAX_PARAMETERS: usize = 255;

impl<'a> Parser<'a, '_> {
    pub(super) fn declaration(&mut self) -> Statement<'a> {
        let start = self.current.span;
        let declaration = if self.accept(Token::Class) {
            self.declare("Expect class name.", Parser::class)
        } else if self.accept(Token::Fun) {
            self.declare("Expect function name.", |parser, name| {
                let function = parser.function(name, FunctionKind::Function);
                parser.leaf(Form::Function(Box::new(function)))
            })
        } else if self.accept(Token::Var) {
            self.variable_declaration()
        } else {
            self.statement()
        };
        self.synchronize();
        self.locate(declaration, start)
    }

    /// Marks a statement for instruments. A loop's test is marked in its place.
    fn locate(&self, statement: Statement<'a>, start: Span) -> Statement<'a> {
        match statement {
            Statement::Block(..) | Statement::While(..) | Statement::Located(..) => statement,
            _ if self.locates => Statement::Located(Box::new(statement), start),
            _ => statement,
        }
    }

    /// Parses the name of a new variable, and then its value, which can already see the name.
    fn declare(
        &mut self,
        message: &str,
        value: fn(&mut Self, &'a str) -> Expression<'a>,
    ) -> Statement<'a> {
        let name = self.expect_name(message);
        if self.is_top_level {
            return Statement::Declare(Name::Global(name), value(self, name));
        }
        let local = self.add_local(name);
        let value = value(self, name);
        self.scopes.initialize(&name);
        Statement::Declare(Name::Lexical(Reference::Local(local)), value)
    }

    fn add_local(&mut self, name: &'a str) -> LocalId {
        if self.scopes.is_declared_in_block(&name) {
            self.error("Already a variable with this name in this scope.");
        }
        self.scopes.declare_uninitialized(name)
    }

    fn variable_declaration(&mut self) -> Statement<'a> {
        self.declare("Expect variable name.", |parser, _| {
            let value = match parser.accept(Token::Assign) {
                true => parser.expression(),
                false => parser.leaf(Form::Nil),
            };
            parser.expect(Token::Semicolon, "Expect ';' after variable declaration.");
            value
        })
    }

    /// Parses what follows the name of a class.
    fn class(&mut self, name: &'a str) -> Expression<'a> {
        let block = self.scopes.enter_block();
        let superclass = self.accept(Token::Less).then(|| {
            let superclass = self.expect_name("Expect superclass name.");
            if superclass == name {
                self.error("A class can't inherit from itself.");
            }
            let value = self.read(superclass);
            let local = Reference::Local(self.scopes.declare("super"));
            Statement::Declare(Name::Lexical(local), value)
        });
        let outer = self.class.replace(OpenClass {
            has_superclass: superclass.is_some(),
            fields: Vec::new(),
        });
        let span = self.previous.span;
        self.expect(Token::OpenBrace, "Expect '{' before class body.");
        let mut methods = Vec::new();
        while !self.is_at_end_of_braces() {
            let name = self.expect_name("Expect method name.");
            let kind = match name {
                "init" => FunctionKind::Initializer,
                _ => FunctionKind::Method,
            };
            methods.push(self.function(name, kind));
        }
        self.expect(Token::CloseBrace, "Expect '}' after class body.");
        self.scopes.leave_block(block);
        let fields = replace(&mut self.class, outer).map_or(Vec::new(), |class| class.fields);
        let class = Class {
            name,
            superclass,
            methods,
            fields,
        };
        // Running it can fail only at the superclass, so that is where it stands.
        Expression {
            span,
            ..self.leaf(Form::Class(Box::new(class)))
        }
    }

    /// Parses what follows the name of a function or a method.
    fn function(&mut self, name: &'a str, kind: FunctionKind) -> Function<'a> {
        let span = self.previous.span;
        let outer_kind = replace(&mut self.function, kind);
        let was_top_level = replace(&mut self.is_top_level, false);
        self.scopes.enter_function();
        self.expect(Token::OpenParenthesis, "Expect '(' after function name.");
        let parameters = self.parameters();
        self.expect(Token::CloseParenthesis, "Expect ')' after parameters.");
        self.expect(Token::OpenBrace, "Expect '{' before function body.");
        let mut body = self.nested(Parser::block);
        let result = match body.pop_if(|last| matches!(last, Statement::Return(_))) {
            Some(Statement::Return(result)) => result,
            _ => self.default_result(),
        };
        (self.function, self.is_top_level) = (outer_kind, was_top_level);
        Function {
            name,
            parameters,
            body: Statement::Block(body, 0..0),
            result,
            layout: self.scopes.leave_function(),
            span,
        }
    }

    fn parameters(&mut self) -> Vec<LocalId> {
        let mut parameters = vec![self.scopes.declare(match self.function {
            FunctionKind::Method | FunctionKind::Initializer => "this",
            FunctionKind::Script | FunctionKind::Function => "",
        })];
        let mut has_more = self.current.token != Token::CloseParenthesis;
        while has_more {
            if parameters[1..].len() >= MAX_PARAMETERS {
                self.error_at(self.current, "Can't have more than 255 parameters.");
            }
            let name = self.expect_name("Expect parameter name.");
            parameters.push(self.add_local(name));
            self.scopes.initialize(&name);
            has_more = self.accept(Token::Comma);
        }
        parameters
    }

    /// What a function gives when it names no result.
    fn default_result(&mut self) -> Expression<'a> {
        match self.function {
            FunctionKind::Initializer => self.read("this"),
            _ => self.leaf(Form::Nil),
        }
    }

    fn is_at_end_of_braces(&self) -> bool {
        matches!(self.current.token, Token::CloseBrace | Token::End)
    }

    /// Parses what follows an opening brace.
    fn block(&mut self) -> Vec<Statement<'a>> {
        let mut statements = Vec::new();
        while !self.is_at_end_of_braces() {
            statements.push(self.declaration());
        }
        self.expect(Token::CloseBrace, "Expect '}' after block.");
        statements
    }

    fn scoped(&mut self, parse: fn(&mut Self) -> Vec<Statement<'a>>) -> Statement<'a> {
        let block = self.scopes.enter_block();
        let was_top_level = replace(&mut self.is_top_level, false);
        let statements = parse(self);
        self.is_top_level = was_top_level;
        Statement::Block(statements, self.scopes.leave_block(block))
    }

    fn statement(&mut self) -> Statement<'a> {
        let start = self.current.span;
        let statement = self.nested(|parser| {
            let rest: fn(&mut Self) -> Statement<'a> = match parser.current.token {
                Token::Print => Parser::print_statement,
                Token::If => Parser::if_statement,
                Token::While => Parser::while_statement,
                Token::For => |parser| parser.scoped(Parser::for_statement),
                Token::Return => Parser::return_statement,
                Token::OpenBrace => |parser| parser.scoped(Parser::block),
                _ => return parser.expression_statement(),
            };
            parser.advance();
            rest(parser)
        });
        self.locate(statement, start)
    }

    fn expression_statement(&mut self) -> Statement<'a> {
        let expression = self.expression();
        if self.is_entry && self.depth == 1 && self.current.token == Token::End {
            return Statement::Print(expression);
        }
        self.expect(Token::Semicolon, "Expect ';' after expression.");
        Statement::Expression(expression)
    }

    fn print_statement(&mut self) -> Statement<'a> {
        let value = self.expression();
        self.expect(Token::Semicolon, "Expect ';' after value.");
        Statement::Print(value)
    }

    fn condition(&mut self, message: &str) -> Expression<'a> {
        self.expect(Token::OpenParenthesis, message);
        let condition = self.expression();
        self.expect(Token::CloseParenthesis, "Expect ')' after condition.");
        condition
    }

    fn if_statement(&mut self) -> Statement<'a> {
        let condition = self.condition("Expect '(' after 'if'.");
        let then = Box::new(self.statement());
        let otherwise = self.accept(Token::Else).then(|| Box::new(self.statement()));
        Statement::If(condition, then, otherwise)
    }

    fn while_statement(&mut self) -> Statement<'a> {
        let condition = self.condition("Expect '(' after 'while'.");
        Statement::While(condition, Box::new(self.statement()))
    }

    /// Gives the initializer, if there is one, and a `while` loop whose body ends with the increment.
    fn for_statement(&mut self) -> Vec<Statement<'a>> {
        self.expect(Token::OpenParenthesis, "Expect '(' after 'for'.");
        let start = self.current.span;
        let initializer = match self.accept(Token::Var) {
            true => Some(self.variable_declaration()),
            false if self.accept(Token::Semicolon) => None,
            false => Some(self.nested(Parser::expression_statement)),
        };
        let mut statements = Vec::from_iter(initializer.map(|it| self.locate(it, start)));
        let condition =
            self.expression_before(Token::Semicolon, "Expect ';' after loop condition.");
        let condition = condition.unwrap_or_else(|| self.leaf(Form::Boolean(true)));
        let start = self.current.span;
        let increment =
            self.expression_before(Token::CloseParenthesis, "Expect ')' after for clauses.");
        let mut body = vec![self.statement()];
        body.extend(increment.map(|it| self.locate(Statement::Expression(it), start)));
        statements.push(Statement::While(
            condition,
            Box::new(Statement::Block(body, 0..0)),
        ));
        statements
    }

    fn return_statement(&mut self) -> Statement<'a> {
        match self.function {
            FunctionKind::Script => self.error("Can't return from top-level code."),
            FunctionKind::Initializer if self.current.token != Token::Semicolon => {
                self.error("Can't return a value from an initializer.");
            }
            _ => {}
        }
        let value = self.expression_before(Token::Semicolon, "Expect ';' after return value.");
        Statement::Return(value.unwrap_or_else(|| self.default_result()))
    }

    /// Parses an expression that may be left out, and then `end`.
    fn expression_before(&mut self, end: Token, message: &str) -> Option<Expression<'a>> {
        let expression = (self.current.token != end).then(|| self.expression());
        self.expect(end, message);
        expression
    }
}
