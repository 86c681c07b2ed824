//! The resolved syntax tree: every name is a local, an upvalue or a field of `_ENV`, and every
//! `goto` knows its label.
//!
//! Invariant: a tree is at most a few hundred levels deep, so it may be walked and dropped
//! recursively. The parser limits nesting as stock Lua does, and cuts long left-associative runs
//! into an [`Expr::Chain`].

use std::ops::Range;
use std::rc::Rc;

pub use perigord_runtime::variable::{Layout, LocalId, Reference};

/// A name or string literal. Equal texts of one chunk share their allocation.
pub type Text = Rc<[u8]>;

/// A source line, counted from 1.
pub type Line = u32;

/// A point in a function. Points grow in source order; see [`Local::live`].
pub type Position = u32;

/// An index into [`Function::labels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelId(pub u32);

/// An index into [`Function::gotos`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GotoId(pub u32);

/// A function body, or a whole chunk.
#[derive(Debug, Default)]
pub struct Function {
    /// How many named parameters there are, `self` included. They are the first `locals`, and
    /// have slots `0..parameter_count`.
    pub parameter_count: u32,
    /// Whether the parameter list ends in `...`. True for a chunk.
    pub is_vararg: bool,
    /// Whether the body mentions `...`.
    pub uses_varargs: bool,
    /// The slots of its locals, and what it captures. A chunk captures `_ENV` alone.
    pub layout: Layout,
    /// The rest of what is known of each local of `layout`. Compile-time constants are not among them.
    pub locals: Vec<Local>,
    /// The name of each capture of `layout`.
    pub upvalue_names: Vec<Text>,
    /// The functions defined directly inside this one.
    pub functions: Vec<Rc<Function>>,
    /// All labels.
    pub labels: Vec<Label>,
    /// All `goto` statements.
    pub gotos: Vec<Goto>,
    /// The statements.
    pub body: Block,
    /// The line of `function`; 0 for a chunk.
    pub first_line: Line,
    /// The line of `end`; 0 for a chunk.
    pub last_line: Line,
    /// How many tokens it has, without those of the functions inside it.
    pub token_count: usize,
}

impl Function {
    /// The highest `token_count` of this function and all those inside it.
    pub fn largest_token_count(&self) -> usize {
        let inner = self.functions.iter().map(|it| it.largest_token_count());
        inner.fold(self.token_count, usize::max)
    }

    /// The local called `id`.
    pub fn local(&self, id: LocalId) -> &Local {
        &self.locals[id.0 as usize]
    }

    /// The label that a `goto` jumps to.
    pub fn target(&self, goto: GotoId) -> LabelId {
        self.gotos[goto.0 as usize].label
    }

    /// The name and the slot of each local in scope at `position`, in the order of `debug.getlocal`.
    pub fn live_locals(&self, position: Position) -> impl Iterator<Item = (&Text, u32)> {
        (self.locals.iter().zip(&self.layout.locals))
            .filter(move |(local, _)| local.live.contains(&position))
            .map(|(local, storage)| (&local.name, storage.slot))
    }
}

/// A local variable.
#[derive(Clone, Debug)]
pub struct Local {
    /// Its name. Hidden locals are called `(for state)` or `(temporary)`.
    pub name: Text,
    /// Its attribute.
    pub attribute: Attribute,
    /// The [`Statement::position`]s at which it is in scope. Empty for a `(temporary)`.
    pub live: Range<Position>,
}

/// What follows a local's name in angle brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// Nothing.
    Plain,
    /// `<const>`.
    Const,
    /// `<close>`.
    Close,
}

/// The place that `::name::` marks.
#[derive(Clone, Debug)]
pub struct Label {
    /// The index, in its block's statements, of the statement that follows it. May be one past
    /// the last.
    pub statement: u32,
    /// The first slot whose local is out of scope at the label.
    pub first_free_slot: u32,
    /// Whether a `goto` before the label jumps to it.
    pub reached_forward: bool,
    /// Whether a `goto` after the label jumps to it, which makes a loop.
    pub reached_backward: bool,
}

/// A resolved `goto`.
#[derive(Clone, Copy, Debug)]
pub struct Goto {
    /// Its label, which is in the same block or an enclosing one.
    pub label: LabelId,
    /// Whether the label comes first.
    pub backward: bool,
}

/// A scope and its statements.
#[derive(Debug, Default)]
pub struct Block {
    /// The statements, without labels and empty ones.
    pub statements: Vec<Statement>,
    /// Whether one of `statements` declares a `<close>` variable.
    pub has_variable_to_close: bool,
    /// The labels directly in this block, in source order.
    pub labels: Vec<LabelId>,
    /// The line of the block's last token, where its variables are closed.
    pub end_line: Line,
}

/// A statement and its place.
#[derive(Debug)]
pub struct Statement {
    /// What it does.
    pub kind: StatementKind,
    /// The line of its first token.
    pub line: Line,
    /// Tells which locals are in scope in the statement's own expressions.
    pub position: Position,
}

/// The kinds of statement.
#[derive(Debug)]
pub enum StatementKind {
    /// A call whose results are dropped.
    Call(Box<Call>),
    /// `local a, b = x, y`. The locals' slots are reserved while the values are evaluated.
    Local {
        /// The new locals; never empty.
        locals: Vec<LocalId>,
        /// Their values, to be adjusted to the number of locals.
        values: Vec<Expr>,
    },
    /// `local function f`, whose body may capture `f` itself. That is no reassignment.
    LocalFunction {
        /// The new local.
        local: LocalId,
        /// An index into [`Function::functions`].
        function: u32,
    },
    /// `a, b.c = x, y`, and `function a.b:c`.
    Assign {
        /// Each is an [`Expr::Variable`], [`Expr::Global`] or [`Expr::Index`], whose line is
        /// that of the store.
        targets: Vec<Expr>,
        /// The values, to be adjusted to the number of targets; never empty.
        values: Vec<Expr>,
    },
    /// `do ... end`.
    Do(Block),
    /// `if ... elseif ... else ... end`. There may be very many arms.
    If {
        /// The conditions and their blocks; never empty.
        arms: Vec<(Expr, Block)>,
        /// The `else` block.
        otherwise: Option<Block>,
    },
    /// `while ... do ... end`.
    While {
        /// Tested before each iteration.
        condition: Expr,
        /// The loop's body.
        body: Block,
    },
    /// `repeat ... until ...`.
    Repeat {
        /// The loop's body.
        body: Block,
        /// Evaluated in the scope of `body`, before its variables are closed.
        condition: Expr,
        /// The position of `condition`.
        condition_position: Position,
    },
    /// `for i = a, b, c do ... end`.
    NumericFor(Box<NumericFor>),
    /// `for k, v in ... do ... end`.
    GenericFor(Box<GenericFor>),
    /// `return ...`, always last in its block.
    Return {
        /// The results.
        values: Vec<Expr>,
        /// Whether `values` is one call, outside the scope of any `<close>` variable or generic
        /// `for`.
        is_tail_call: bool,
    },
    /// `break`, always inside a loop.
    Break,
    /// `goto name`.
    Goto(GotoId),
}

/// A numeric `for` loop.
#[derive(Debug)]
pub struct NumericFor {
    /// Three hidden locals, in consecutive slots.
    pub state: [LocalId; 3],
    /// The visible variable.
    pub variable: LocalId,
    /// The initial value.
    pub start: Expr,
    /// The limit.
    pub limit: Expr,
    /// The step, if written.
    pub step: Option<Expr>,
    /// The loop's body.
    pub body: Block,
    /// The line for errors about the three values.
    pub line: Line,
}

/// A generic `for` loop.
#[derive(Debug)]
pub struct GenericFor {
    /// Four hidden locals in consecutive slots: iterator, state, control and closing value.
    pub state: [LocalId; 4],
    /// The visible variables; never empty.
    pub variables: Vec<LocalId>,
    /// The expressions after `in`, to be adjusted to four values.
    pub values: Vec<Expr>,
    /// The loop's body.
    pub body: Block,
    /// The line of the calls to the iterator.
    pub line: Line,
}

/// An expression. Operators on numeric literals and `<const>` locals are already folded.
#[derive(Clone, Debug)]
pub enum Expr {
    /// `nil`.
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// An integer constant.
    Integer(i64),
    /// A float constant.
    Float(f64),
    /// A string constant.
    String(Text),
    /// `...`.
    Varargs,
    /// A local or an upvalue.
    Variable(Reference),
    /// A free name.
    Global(Box<Global>),
    /// `object[key]` or `object.name`.
    Index(Box<Index>),
    /// A function or method call.
    Call(Box<Call>),
    /// A call or `...` in parentheses, which gives exactly one value.
    First(Box<Expr>),
    /// A closure of the function with this index in [`Function::functions`].
    Function(u32),
    /// A table constructor. There may be very many fields.
    Table(Box<Constructor>),
    /// A prefix operator.
    Unary(Box<Unary>),
    /// An infix operator other than `..`.
    Binary(Box<Binary>),
    /// `a .. b .. c`.
    Concat(Box<Concat>),
    /// The start of a long left-associative run.
    Chain(Box<Chain>),
}

impl Expr {
    /// Whether it gives all its values when it is last in a list.
    pub fn is_multiple(&self) -> bool {
        matches!(self, Expr::Call(_) | Expr::Varargs)
    }
}

/// A free name: a field of `_ENV`.
#[derive(Clone, Debug)]
pub struct Global {
    /// The `_ENV` in scope.
    pub environment: Reference,
    /// The field.
    pub name: Text,
    /// The line for errors.
    pub line: Line,
}

/// An indexing expression.
#[derive(Clone, Debug)]
pub struct Index {
    /// What is indexed.
    pub object: Expr,
    /// An [`Expr::String`] for `object.name`.
    pub key: Expr,
    /// The line for errors.
    pub line: Line,
}

/// A call.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function, or the receiver of a method call.
    pub callee: Expr,
    /// The name after `:` and its line.
    pub method: Option<(Text, Line)>,
    /// The arguments, without the receiver; fewer than 255.
    pub arguments: Vec<Expr>,
    /// The line where the arguments start.
    pub line: Line,
}

/// A table constructor.
#[derive(Clone, Debug)]
pub struct Constructor {
    /// The fields in source order.
    pub fields: Vec<Field>,
}

/// One field of a constructor.
#[derive(Clone, Debug)]
pub enum Field {
    /// A value for the next integer key.
    Positional(Expr),
    /// `[key] = value` or `name = value`.
    Keyed {
        /// An [`Expr::String`] for `name = value`.
        key: Expr,
        /// The value.
        value: Expr,
        /// The line for errors about the key.
        line: Line,
    },
}

/// A prefix operation.
#[derive(Clone, Debug)]
pub struct Unary {
    /// The operator.
    pub operator: UnaryOperator,
    /// The operand.
    pub operand: Expr,
    /// The line for errors.
    pub line: Line,
}

/// The prefix operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    /// `-`
    Negate,
    /// `not`
    Not,
    /// `#`
    Length,
    /// `~`
    BitNot,
}

/// An infix operation.
#[derive(Clone, Debug)]
pub struct Binary {
    /// The operator.
    pub operator: BinaryOperator,
    /// The left operand.
    pub left: Expr,
    /// The right operand.
    pub right: Expr,
    /// The line for errors.
    pub line: Line,
}

/// The infix operators, but for `..`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `//`
    FloorDivide,
    /// `%`
    Modulo,
    /// `^`
    Power,
    /// `&`
    BitAnd,
    /// `|`
    BitOr,
    /// `~`
    BitXor,
    /// `<<`
    ShiftLeft,
    /// `>>`
    ShiftRight,
    /// `==`
    Equal,
    /// `~=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterEqual,
    /// `and`
    And,
    /// `or`
    Or,
}

/// A run of `..`: all operands are evaluated from the left, then joined from the right.
#[derive(Clone, Debug)]
pub struct Concat {
    /// At least two operands.
    pub operands: Vec<Expr>,
    /// The line for errors.
    pub line: Line,
}

/// Evaluates each step in turn and stores its first value in `temporary`, which the next step
/// reads. The value of the whole is that of the last step.
#[derive(Clone, Debug)]
pub struct Chain {
    /// A hidden local that is never captured.
    pub temporary: LocalId,
    /// The steps; never empty, and there may be very many.
    pub steps: Vec<Expr>,
}
