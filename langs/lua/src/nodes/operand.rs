//! The forms in which a node holds an expression.

use super::{Expr, Frame};
use crate::value::{Res, Value};
use perigord::instrument::Replaceable;
use perigord::{Children, Gc, Lift, Trace, lift};

/// An expression as its parent holds it. A local or a constant takes no call.
#[derive(Clone, Copy, Children, Lift, Trace)]
#[repr(u8)]
pub enum Operand {
    /// The slot of a local that is not captured.
    Local(u32),
    /// Any other expression.
    Node(#[child] Gc<dyn Expr>),
    /// A constant.
    Constant(Value),
}

impl Operand {
    /// A constant.
    pub fn constant(constant: Value) -> Operand {
        Operand::Constant(constant)
    }

    /// A local that is not captured.
    pub fn local(slot: u32) -> Operand {
        Operand::Local(slot)
    }

    /// Any other expression.
    #[inline(always)]
    pub fn node(node: impl Expr) -> Operand {
        Operand::Node(perigord::coerce!(Gc::new(node) => dyn Expr))
    }

    /// Its node, if it has one.
    pub fn as_node(&self) -> Option<Gc<dyn Expr>> {
        match *self {
            Operand::Node(node) => Some(node),
            _ => None,
        }
    }

    /// Its value, if it is a constant.
    pub fn as_constant(&self) -> Option<Value> {
        match *self {
            Operand::Constant(constant) => Some(constant),
            _ => None,
        }
    }
}

#[lift]
impl Operand {
    /// See [`Expr::execute`].
    #[inline(always)]
    pub fn get(&self, frame: &Frame) -> Res {
        match self {
            Operand::Local(slot) => Ok(frame.get(*slot)),
            Operand::Node(node) => node.execute(frame),
            Operand::Constant(constant) => Ok(*constant),
        }
    }

    /// See [`Expr::test`].
    #[inline(always)]
    pub fn test(&self, frame: &Frame) -> Res<bool> {
        match self {
            Operand::Node(node) => node.test(frame),
            Operand::Local(slot) => Ok(frame.get(*slot).is_truthy()),
            Operand::Constant(constant) => Ok(constant.is_truthy()),
        }
    }
}

/// An operand that stands for a statement, and so may be replaced by the first hook.
pub type Part = Replaceable<Operand>;

/// An operand of an operator. Operators are the most numerous nodes, so each has a type for the
/// commonest kinds of operand. Those take a sixth of an [`Operand`]'s room, and no test of the kind.
#[lift]
pub trait Form: Children + Trace + 'static {
    /// See [`Expr::execute`].
    fn value(&self, frame: &Frame) -> Res;
}

/// The slot of a local that is not captured.
#[derive(Children, Trace)]
pub struct Local(pub u32);

/// An integer constant.
#[derive(Children, Trace)]
pub struct SmallInteger(pub i32);

#[lift]
impl Form for Operand {
    #[inline(always)]
    fn value(&self, frame: &Frame) -> Res {
        self.get(frame)
    }
}

#[lift]
impl Form for Local {
    #[inline(always)]
    fn value(&self, frame: &Frame) -> Res {
        Ok(frame.get(self.0))
    }
}

#[lift]
impl Form for SmallInteger {
    #[inline(always)]
    fn value(&self, _frame: &Frame) -> Res {
        Ok(Value::Int(self.0 as i64))
    }
}

impl SmallInteger {
    /// The operand in this form, if it fits.
    pub fn of(operand: Operand) -> Option<SmallInteger> {
        match operand {
            Operand::Constant(Value::Int(int)) => int.try_into().ok().map(SmallInteger),
            _ => None,
        }
    }
}
