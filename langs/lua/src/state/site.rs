//! The places where a function may call or fail, and the names that messages use there.
//!
//! A node stores the *code* of its site in the frame before it calls or fails. The code holds a line and
//! a position in the syntax tree, and everything else is read from the tree when it is needed.

use super::{Chunk, Event, Prototype};
use crate::syntax::{BinaryOperator, Expr, ExprId, Function, Line, Operation, Point, Position};
use crate::syntax::{Reference, Symbol, UnaryOperator};
use crate::value::{Str, Value};
use perigord::Gc;
use std::borrow::Cow;

/// In a site's code: the call is a tail call, although the frame is still there.
pub const TAIL_CALLING: u64 = 1 << 63;

/// In a site's code: the callee has been replaced by the function that it tail-called.
pub const REPLACED: u64 = 1 << 62;

/// In a site's code: an error has left the function, whose frame is there only to close variables.
pub const UNWOUND: u64 = 1 << 61;

/// In a site's code: it is that of a probe or of a loop, so its position stands for no operation.
pub const NO_OPERATION: u64 = 1 << 60;

/// In the slot for a function's results, until it has any: it has started again. This is all that
/// tells the stack walker of that tail call.
pub const RESTARTED: Value = Value::Pointer(usize::MAX);

#[derive(Clone, Copy)]
enum Spelling {
    Written(Gc<Chunk>, Symbol),
    Fixed(&'static str),
}

/// How the program names a value, such as `local 'x'`.
#[derive(Clone, Copy)]
pub struct Name {
    /// `local`, `global`, `method` and so on.
    pub kind: &'static str,
    spelling: Spelling,
}

impl Name {
    /// A name that the program does not spell out.
    pub fn fixed(kind: &'static str, text: &'static str) -> Name {
        let spelling = Spelling::Fixed(text);
        Name { kind, spelling }
    }

    fn written(kind: &'static str, chunk: Gc<Chunk>, symbol: Symbol) -> Name {
        let spelling = Spelling::Written(chunk, symbol);
        Name { kind, spelling }
    }

    /// How messages name the value of an expression in `function`.
    pub fn of(chunk: Gc<Chunk>, function: &Function, expression: ExprId) -> Option<Name> {
        let (kind, symbol) = match chunk.tree.expression(expression) {
            Expr::Variable(variable) => match (variable, function.name_of(variable)) {
                (_, Symbol::TEMPORARY) => return None,
                (Reference::Local(_), name) => ("local", name),
                (Reference::Capture(_), name) => ("upvalue", name),
            },
            Expr::String(text) => ("constant", text),
            Expr::Index(index) => {
                let object = index.object.as_variable().map(|it| function.name_of(it));
                let is_global = object == Some(Symbol::ENVIRONMENT);
                let kind = if is_global { "global" } else { "field" };
                match chunk.tree.expression(index.key) {
                    Expr::String(text) => (kind, text),
                    Expr::Integer(0..=255) => return Some(Name::fixed("field", "integer index")),
                    _ => return Some(Name::fixed(kind, "?")),
                }
            }
            _ => return None,
        };
        Some(Name::written(kind, chunk, symbol))
    }

    /// The name itself.
    pub fn bytes(&self) -> &[u8] {
        match &self.spelling {
            Spelling::Written(chunk, symbol) => chunk.tree.text(*symbol),
            Spelling::Fixed(text) => text.as_bytes(),
        }
    }

    /// The name as a string.
    pub fn to_str(self) -> Str {
        match self.spelling {
            Spelling::Written(chunk, symbol) => chunk.string(symbol),
            Spelling::Fixed(text) => Str::new(text),
        }
    }

    /// The name as text.
    pub fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes())
    }
}

/// A place where a function may call or fail.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    prototype: &'a Prototype,
    /// Tells which locals are in scope.
    pub position: Position,
    has_no_operation: bool,
}

impl Prototype {
    /// The site with this code, unless the function has reached none.
    pub fn site(&self, code: u64) -> Option<Site<'_>> {
        let position =
            ((code & !(TAIL_CALLING | REPLACED | UNWOUND | NO_OPERATION)) >> 32) as Position;
        let prototype = self;
        (position != 0).then_some(Site {
            prototype,
            position,
            has_no_operation: code & NO_OPERATION != 0,
        })
    }
}

impl<'a> Site<'a> {
    /// The code of the site at a point.
    #[inline]
    pub fn code(point: Point) -> u64 {
        u64::from(point.position) << 32 | u64::from(point.line)
    }

    /// The line in a site's code, or zero before the first.
    pub fn line_of(code: u64) -> Line {
        code as Line
    }

    fn operation(self) -> Option<Operation<'a>> {
        (!self.has_no_operation).then(|| self.prototype.chunk.tree.operation(self.position))
    }

    /// How the program names an operand. That of a call is the callee.
    pub fn operand(self, index: usize) -> Option<Name> {
        let chunk = self.prototype.chunk;
        let operand = match (self.operation()?, index) {
            (Operation::CallMethod(name), 0) => return Some(Name::written("method", chunk, name)),
            (Operation::Iterate, 0) => return Some(Name::fixed("for iterator", "for iterator")),
            (Operation::Index(only) | Operation::Call(only) | Operation::Unary(_, only), 0) => only,
            (Operation::Store(object), 0) => object?,
            (Operation::Binary(_, operands), _) => *operands.get(index)?,
            (Operation::Concat(operands), _) => operands.get(index)?,
            _ => return None,
        };
        Name::of(chunk, &self.prototype.syntax(), operand)
    }

    /// How a function called from here is named.
    pub fn callee(self) -> Option<Name> {
        let event = match self.operation()? {
            Operation::Call(_)
            | Operation::CallMethod(_)
            | Operation::Iterate
            | Operation::Count => {
                return self.operand(0);
            }
            Operation::Label => return None,
            Operation::Index(_) => Event::Index,
            Operation::Store(_) => Event::NewIndex,
            Operation::Close => Event::Close,
            Operation::Concat(_) => Event::Concat,
            Operation::Unary(operator, _) => Event::of_unary(operator)?,
            Operation::Binary(operator, _) => Event::of_binary(operator)?,
        };
        Some(Name::fixed("metamethod", event.short_name()))
    }
}

impl Event {
    /// The one that a prefix operator consults, if any.
    pub fn of_unary(operator: UnaryOperator) -> Option<Event> {
        Some(match operator {
            UnaryOperator::Not => return None,
            UnaryOperator::Negate => Event::Negate,
            UnaryOperator::BitNot => Event::BitNot,
            UnaryOperator::Length => Event::Length,
        })
    }

    /// The one that an infix operator consults, if any.
    pub fn of_binary(operator: BinaryOperator) -> Option<Event> {
        use BinaryOperator as Op;
        Some(match operator {
            Op::And | Op::Or => return None,
            Op::Equal | Op::NotEqual => Event::Equal,
            Op::Less | Op::Greater => Event::Less,
            Op::LessEqual | Op::GreaterEqual => Event::LessEqual,
            Op::Add => Event::Add,
            Op::Subtract => Event::Subtract,
            Op::Multiply => Event::Multiply,
            Op::Divide => Event::Divide,
            Op::FloorDivide => Event::FloorDivide,
            Op::Modulo => Event::Modulo,
            Op::Power => Event::Power,
            Op::BitAnd => Event::BitAnd,
            Op::BitOr => Event::BitOr,
            Op::BitXor => Event::BitXor,
            Op::ShiftLeft => Event::ShiftLeft,
            Op::ShiftRight => Event::ShiftRight,
        })
    }
}
