//! The syntax tree. It borrows names and strings from the source.

use perigord::{Lift, Span, Trace};
use perigord_runtime::variable::{Layout, LocalId, Reference};
use std::ops::Range;

/// The name of the function that a whole program is. No declared function can have it.
pub const SCRIPT: &str = "<script>";

/// What a name stands for.
#[derive(Clone, Copy)]
pub enum Name<'a> {
    /// A local of this function, or of one around it.
    Lexical(Reference),
    Global(&'a str),
}

pub enum Statement<'a> {
    Expression(Expression<'a>),
    Print(Expression<'a>),
    /// `var`, `fun` or `class`. A `var` without an initializer has `nil`.
    Declare(Name<'a>, Expression<'a>),
    /// The statements, and the slots of their locals.
    Block(Vec<Statement<'a>>, Range<u32>),
    If(
        Expression<'a>,
        Box<Statement<'a>>,
        Option<Box<Statement<'a>>>,
    ),
    /// Also stands for `for`, inside a block that holds the loop's variable.
    While(Expression<'a>, Box<Statement<'a>>),
    /// Without a value, it returns `nil`, or `this` from an initializer.
    Return(Expression<'a>),
    /// A statement and its first token. It is made only if an instrument wants statements.
    Located(Box<Statement<'a>>, Span),
}

pub struct Function<'a> {
    pub name: &'a str,
    /// The first is `this`. Outside a method, no name leads to it.
    pub parameters: Vec<LocalId>,
    pub body: Statement<'a>,
    /// What it returns if it gets to the end of `body`. A last `return` has been moved here.
    pub result: Expression<'a>,
    pub layout: Layout,
    pub span: Span,
}

pub struct Class<'a> {
    pub name: &'a str,
    /// The declaration of a hidden local called `super`, whose value is the superclass.
    pub superclass: Option<Statement<'a>>,
    pub methods: Vec<Function<'a>>,
    /// The names in its assignments to `this.name`.
    pub fields: Vec<&'a str>,
}

/// `object.name`, or `super.name`, whose object is `this`.
pub struct Member<'a> {
    pub object: Expression<'a>,
    pub superclass: Option<Name<'a>>,
    pub name: &'a str,
}

pub struct Expression<'a> {
    pub form: Box<Form<'a>>,
    pub span: Span,
    /// How many expressions lie on the longest path down from this one.
    pub(super) height: u32,
}

pub enum Form<'a> {
    Nil,
    Boolean(bool),
    Number(f64),
    String(&'a [u8]),
    /// Also stands for `this`.
    Variable(Name<'a>),
    Assign(Name<'a>, Expression<'a>),
    Not(Expression<'a>),
    Negate(Expression<'a>),
    And(Expression<'a>, Expression<'a>),
    Or(Expression<'a>, Expression<'a>),
    Binary(Operator, Expression<'a>, Expression<'a>),
    Call(Expression<'a>, Vec<Expression<'a>>),
    Get(Member<'a>),
    /// `object.name = value`
    Set(Expression<'a>, &'a str, Expression<'a>),
    /// `object.name(arguments)`
    Invoke(Member<'a>, Vec<Expression<'a>>),
    /// The value that a `fun` declares.
    Function(Box<Function<'a>>),
    /// The value that a `class` declares.
    Class(Box<Class<'a>>),
}

/// `a != b` is parsed as `!(a == b)`.
#[derive(Clone, Copy, Lift, Trace)]
pub enum Operator {
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Form<'_> {
    /// The height of the tallest expression directly inside.
    pub(super) fn inner_height(&self) -> u32 {
        let tallest = |list: &[Expression]| list.iter().map(|it| it.height).max().unwrap_or(0);
        match self {
            Form::Nil | Form::Boolean(_) | Form::Number(_) | Form::String(_) => 0,
            Form::Variable(_) | Form::Function(_) | Form::Class(_) => 0,
            Form::Assign(_, only) | Form::Not(only) | Form::Negate(only) => only.height,
            Form::And(left, right)
            | Form::Or(left, right)
            | Form::Binary(_, left, right)
            | Form::Set(left, _, right) => left.height.max(right.height),
            Form::Get(member) => member.object.height,
            Form::Call(callee, arguments) => callee.height.max(tallest(arguments)),
            Form::Invoke(member, arguments) => member.object.height.max(tallest(arguments)),
        }
    }
}
