//! The parts of a resolved syntax tree, as a [`Tree`](super::Tree) hands them out one at a time.
//! Every name is a local, an upvalue or a field of `_ENV`, and every `goto` knows its label.
//!
//! Invariant: a tree is at most a few hundred levels deep, so it may be walked recursively. The parser
//! limits nesting as stock Lua does, and cuts long left-associative runs into an [`Expr::Chain`].

use super::reader::{Fields, List};
use super::records::numbered;
use super::symbols::Symbol;
use std::ops::Range;

pub use perigord_runtime::variable::{LocalId, Reference};

/// A source line, counted from 1.
pub type Line = u32;

/// A point in a chunk, which is never zero and takes at most 28 bits. Points grow in source order; see
/// [`Local::live`](super::Local::live).
pub type Position = u32;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub(super) u32);

        impl From<u32> for $name {
            #[inline(always)]
            fn from(word: u32) -> $name {
                $name(word)
            }
        }
    )*};
}

ids! {
    /// Stands for an [`Expr`].
    ExprId
    /// Stands for a [`Statement`].
    StatementId
    /// Stands for a [`Block`].
    BlockId
    /// Stands for a [`Function`](super::Function).
    FunctionId
    /// Stands for a [`Label`].
    LabelId
}

impl StatementId {
    /// A position at which the locals that it can use are in scope.
    pub fn position(self) -> Position {
        self.0
    }
}

impl BlockId {
    /// A position at which all its locals are in scope.
    pub fn end_position(self) -> Position {
        self.0
    }
}

/// Where the program may call or fail. [`Tree::operation`](super::Tree::operation) tells what it does
/// there.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// Identifies the operation, and tells which locals are in scope.
    pub position: Position,
    /// The line for errors.
    pub line: Line,
}

/// What happens at a [`Point`], and to which operands.
#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    /// Passing a label, where a loop of `goto`s polls.
    Label,
    /// Reading a field or a method of this.
    Index(ExprId),
    /// Writing a field of this, or of a table that is being built.
    Store(Option<ExprId>),
    /// Calling this.
    Call(ExprId),
    /// Calling the method with this name.
    CallMethod(Symbol),
    /// Calling the iterator of a generic `for`.
    Iterate,
    /// Checking the values of a numeric `for`.
    Count,
    /// Checking or closing a `<close>` variable.
    Close,
    /// A prefix operator.
    Unary(UnaryOperator, ExprId),
    /// An infix operator.
    Binary(BinaryOperator, [ExprId; 2]),
    /// A run of `..`.
    Concat(List<'a, ExprId>),
}

/// The place that `::name::` marks.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// Where it stands.
    pub point: Point,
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

/// A scope and its statements.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// Stands for it.
    pub id: BlockId,
    /// The statements, without labels and empty ones.
    pub statements: List<'a, StatementId>,
    /// Whether one of `statements` declares a `<close>` variable.
    pub has_variable_to_close: bool,
    /// The labels directly in this block, in source order.
    pub labels: List<'a, LabelId>,
    /// The line of the block's last token, where its variables are closed.
    pub end_line: Line,
}

/// Locals that were declared together.
#[derive(Clone, Copy, Debug)]
pub struct Locals {
    /// The first.
    pub first: LocalId,
    /// How many there are.
    pub count: usize,
}

impl Locals {
    /// The one with this index.
    pub fn get(self, index: usize) -> LocalId {
        LocalId(self.first.0 + index as u32)
    }

    /// Those with these indices.
    pub fn range(self, indices: Range<usize>) -> impl Iterator<Item = LocalId> {
        indices.map(move |index| self.get(index))
    }

    /// All of them.
    pub fn iter(self) -> impl Iterator<Item = LocalId> {
        self.range(0..self.count)
    }
}

/// A statement.
#[derive(Clone, Copy, Debug)]
pub enum Statement<'a> {
    /// A call whose results are dropped.
    Call(Call<'a>),
    /// `local a, b = x, y`. The locals' slots are reserved while the values are evaluated.
    Local {
        /// The new locals; never none.
        locals: Locals,
        /// Their values, to be adjusted to the number of locals.
        values: List<'a, ExprId>,
        /// Where a `<close>` variable among them is checked.
        point: Point,
    },
    /// `local function f`, whose body may capture `f` itself. That is no reassignment.
    LocalFunction {
        /// The new local.
        local: LocalId,
        /// Its value.
        function: FunctionId,
    },
    /// `a, b.c = x, y`, and `function a.b:c`.
    Assign {
        /// Each is an [`Expr::Variable`], or an [`Expr::Index`] whose point is that of the store.
        targets: List<'a, ExprId>,
        /// The values, to be adjusted to the number of targets; never empty.
        values: List<'a, ExprId>,
    },
    /// `do ... end`.
    Do(BlockId),
    /// `if ... elseif ... else ... end`.
    If(If<'a>),
    /// `while ... do ... end`.
    While(ConditionalLoop),
    /// `repeat ... until ...`. The condition is evaluated in the scope of the body, before its
    /// variables are closed.
    Repeat(ConditionalLoop),
    /// `for i = a, b, c do ... end`.
    NumericFor(NumericFor),
    /// `for k, v in ... do ... end`.
    GenericFor(GenericFor<'a>),
    /// `return ...`, always last in its block.
    Return {
        /// The results.
        values: List<'a, ExprId>,
        /// Whether `values` is one call, outside the scope of any `<close>` variable or generic
        /// `for`.
        is_tail_call: bool,
    },
    /// `break`, always inside a loop.
    Break,
    /// `goto name`. The label is in the same block or an enclosing one.
    Goto(LabelId),
}

/// An `if` statement.
#[derive(Clone, Copy, Debug)]
pub struct If<'a> {
    pub(super) arms: &'a [[u32; 2]],
    /// The `else` block.
    pub otherwise: Option<BlockId>,
}

impl If<'_> {
    /// The conditions and their blocks: at least one, and there may be very many.
    pub fn arms(self) -> impl ExactSizeIterator<Item = (ExprId, BlockId)> {
        (self.arms.iter()).map(|&[condition, block]| (ExprId(condition), BlockId(block)))
    }
}

/// A `while` or a `repeat` loop.
#[derive(Clone, Copy, Debug)]
pub struct ConditionalLoop {
    /// Tested in each iteration.
    pub condition: ExprId,
    /// The loop's body.
    pub body: BlockId,
    /// Where it is in the source.
    pub offset: u32,
}

/// A numeric `for` loop.
#[derive(Clone, Copy, Debug)]
pub struct NumericFor {
    /// Three hidden locals, in consecutive slots.
    pub state: Locals,
    /// The visible variable.
    pub variable: LocalId,
    /// The initial value.
    pub start: ExprId,
    /// The limit.
    pub limit: ExprId,
    /// The step, which is 1 unless it is written.
    pub step: ExprId,
    /// The loop's body.
    pub body: BlockId,
    /// Where the three values are checked.
    pub point: Point,
    /// Where that is in the source.
    pub offset: u32,
}

/// A generic `for` loop.
#[derive(Clone, Copy, Debug)]
pub struct GenericFor<'a> {
    /// Four hidden locals in consecutive slots: iterator, state, control and closing value.
    pub state: Locals,
    /// The visible variables; never none.
    pub variables: Locals,
    /// The expressions after `in`, to be adjusted to four values.
    pub values: List<'a, ExprId>,
    /// The loop's body.
    pub body: BlockId,
    /// Where the iterator is called.
    pub point: Point,
    /// Where that is in the source.
    pub offset: u32,
    /// Where the closing value is checked.
    pub closing: Point,
}

/// An expression. Operators on numeric literals and `<const>` locals are already folded.
#[derive(Clone, Copy, Debug)]
pub enum Expr<'a> {
    /// `nil`.
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// An integer constant.
    Integer(i64),
    /// A float constant.
    Float(f64),
    /// A string constant.
    String(Symbol),
    /// `...`.
    Varargs,
    /// A local or an upvalue.
    Variable(Reference),
    /// `object[key]`, `object.name`, or a free name.
    Index(Index),
    /// A function or method call.
    Call(Call<'a>),
    /// A call or `...` in parentheses, which gives exactly one value.
    First(ExprId),
    /// A closure.
    Function(FunctionId),
    /// A table constructor.
    Table(Constructor<'a>),
    /// A prefix operator.
    Unary(UnaryOperator, ExprId, Point),
    /// An infix operator other than `..`.
    Binary(BinaryOperator, [ExprId; 2], Point),
    /// `a .. b .. c`: all operands are evaluated from the left, then joined from the right.
    Concat(List<'a, ExprId>, Point),
    /// The start of a long left-associative run. It evaluates each step in turn and stores its first
    /// value in `temporary`, which the next step reads. Its value is that of the last step.
    Chain {
        /// A hidden local that is never captured.
        temporary: LocalId,
        /// The steps; never empty, and there may be very many.
        steps: List<'a, ExprId>,
    },
    /// An expression with a mark, which gives all that the expression does. It occurs only in the
    /// tree of [`Marks`](super::Marks).
    Marked {
        /// The expression.
        inner: ExprId,
        /// The number of the mark.
        mark: u32,
        /// Whether the mark is passed before the expression is evaluated, and not after.
        is_before: bool,
    },
}

/// An indexing expression.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    /// What is indexed. For a free name, that is the `_ENV` in scope.
    pub object: ExprId,
    /// A string constant for `object.name`.
    pub key: ExprId,
    /// Where it happens.
    pub point: Point,
}

/// A call.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The function, or the receiver of a method call.
    pub callee: ExprId,
    /// The name after `:`, and where it is looked up.
    pub method: Option<(Symbol, Point)>,
    /// The arguments, without the receiver; fewer than 255.
    pub arguments: List<'a, ExprId>,
    /// Its line is that where the arguments start.
    pub point: Point,
}

/// A table constructor.
#[derive(Clone, Copy, Debug)]
pub struct Constructor<'a> {
    /// The fields in source order. There may be very many.
    pub fields: Fields<'a>,
    /// How many of them have no key.
    pub element_count: usize,
    /// Whether it is *data*: every key is a constant other than `nil`, and the last field gives one
    /// value. Its size is then known, and building it cannot fail.
    pub is_data: bool,
    /// Whether it is data whose values are all constants, or such constructors in turn.
    pub is_constant: bool,
    /// How many of its values are constants or data, with the same count of each of the latter.
    pub constant_count: usize,
    /// Where its named fields are stored.
    pub point: Point,
}

/// One field of a constructor.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    /// A value for the next integer key.
    Positional(ExprId),
    /// `name = value` or `["name"] = value`.
    Named(Symbol, ExprId),
    /// Any other `[key] = value`.
    Keyed(ExprId, ExprId, Point),
}

impl Field {
    /// Its value.
    pub fn value(self) -> ExprId {
        let (Field::Positional(value) | Field::Named(_, value) | Field::Keyed(_, value, _)) = self;
        value
    }
}

numbered! {
    /// The prefix operators.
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
}

numbered! {
    /// The infix operators, but for `..`.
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
}
