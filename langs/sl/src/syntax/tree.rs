//! The syntax tree. It borrows names and literals from the source text.

use perigord::Span;

#[derive(Debug)]
pub struct Definition<'a> {
    pub name: &'a str,
    pub parameters: Vec<&'a str>,
    pub body: Vec<Statement<'a>>,
    pub span: Span,
}

/// What is typed at the REPL.
#[derive(Debug, Default)]
pub struct Entry<'a> {
    pub definitions: Vec<Definition<'a>>,
    pub statements: Vec<Statement<'a>>,
}

#[derive(Debug)]
pub enum Statement<'a> {
    Expression(Expression<'a>),
    If(Expression<'a>, Vec<Statement<'a>>, Vec<Statement<'a>>),
    While(Expression<'a>, Vec<Statement<'a>>),
    /// Each of these has the span of its keyword.
    Break(Span),
    Continue(Span),
    Return(Option<Expression<'a>>, Span),
}

impl Statement<'_> {
    /// From where a debugger stops at it to its last expression or keyword.
    pub fn span(&self) -> Span {
        let to_end_of =
            |start: Span, last: Option<&Statement>| start.to(last.map_or(start, Statement::span));
        match self {
            Statement::Expression(expression) => expression.span,
            Statement::If(test, then, otherwise) => {
                to_end_of(test.span, otherwise.last().or(then.last()))
            }
            Statement::While(test, body) => to_end_of(test.span, body.last()),
            Statement::Break(span) | Statement::Continue(span) => *span,
            Statement::Return(value, span) => span.to(value.as_ref().map_or(*span, |it| it.span)),
        }
    }
}

#[derive(Debug)]
pub struct Expression<'a> {
    pub form: Box<Form<'a>>,
    /// Includes parentheses around its operands, but not around itself.
    pub span: Span,
    /// The longest path to a leaf, which the parser bounds.
    pub height: u32,
}

#[derive(Debug)]
pub enum Form<'a> {
    Number(&'a str),
    String(&'a str),
    Name(&'a str),
    Binary(Operator, Expression<'a>, Expression<'a>),
    Call(Expression<'a>, Vec<Expression<'a>>),
    /// `object[key]`, or `object.key` with a string for the key.
    Read(Expression<'a>, Expression<'a>),
    Write(Expression<'a>, Expression<'a>, Expression<'a>),
    Assign(&'a str, Expression<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl<'a> Form<'a> {
    /// Its operands, in the order in which they are evaluated.
    pub fn operands(&self) -> Vec<&Expression<'a>> {
        match self {
            Form::Number(_) | Form::String(_) | Form::Name(_) => Vec::new(),
            Form::Binary(_, first, second) | Form::Read(first, second) => vec![first, second],
            Form::Call(callee, arguments) => std::iter::once(callee).chain(arguments).collect(),
            Form::Write(object, key, value) => vec![object, key, value],
            Form::Assign(_, value) => vec![value],
        }
    }
}
