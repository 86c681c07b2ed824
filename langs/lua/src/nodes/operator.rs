//! Arithmetic, bitwise operators and concatenation.

use super::dispatch::LazyDispatch;
use super::{Expr, Frame, Operand, Operands, Seen};
use crate::runtime::{Event, apply_arithmetic, binary_metamethod, concatenate, exact_integer};
use crate::runtime::{is_bitwise, join, on_floats, on_integers};
use crate::value::{Res, Value};
use perigord::{Children, Node, Trace, deoptimize, lift, with_values};

pub(super) const INTEGERS: u16 = 1;
pub(super) const FLOATS: u16 = 2;
pub(super) const INTEGER_FLOAT: u16 = 4;
pub(super) const FLOAT_INTEGER: u16 = 8;
pub(super) const STRINGS: u16 = 16;
/// Operands of other types.
pub(super) const OBJECTS: u16 = 32;
/// What no fast path serves.
pub(super) const GENERAL: u16 = 64;

/// The operands of a binary operator, and what it has seen of them.
#[derive(Children, Trace)]
pub struct Binary {
    #[child]
    pub(super) left: Operand,
    #[child]
    pub(super) right: Operand,
    pub(super) site: u64,
    #[state]
    pub(super) seen: Seen,
    #[state]
    pub(super) handler: LazyDispatch,
}

impl Binary {
    /// An operator that has seen nothing. A unary one has any constant on its right.
    pub fn new(left: Operand, right: Operand, site: u64) -> Binary {
        Binary {
            left,
            right,
            site,
            seen: Seen::default(),
            handler: LazyDispatch::default(),
        }
    }
}

#[lift]
impl Binary {
    #[inline(always)]
    fn calculate(&self, frame: &Frame, operator: Event) -> Res {
        let left = self.left.get(frame)?;
        let is_unary = operator == Event::Negate || operator == Event::BitNot;
        let right = if is_unary {
            left
        } else {
            self.right.get(frame)?
        };
        if self.seen.has(INTEGERS)
            && let (Value::Int(a), Value::Int(b)) = (left, right)
            && let Some(result) = on_integers(operator, a, b)
        {
            return Ok(result);
        }
        if self.seen.has(FLOATS)
            && let (Value::Float(a), Value::Float(b)) = (left, right)
            && let Some(result) = on_floats(operator, a.get(), b.get())
        {
            return Ok(result);
        }
        if self.seen.has(FLOAT_INTEGER)
            && let (Value::Float(a), Value::Int(b)) = (left, right)
            && let Some(result) = on_mixed(operator, a.get(), b, false)
        {
            return Ok(result);
        }
        if self.seen.has(INTEGER_FLOAT)
            && let (Value::Int(a), Value::Float(b)) = (left, right)
            && let Some(result) = on_mixed(operator, b.get(), a, true)
        {
            return Ok(result);
        }
        self.calculate_otherwise(frame, operator, left, right)
    }

    #[inline(never)]
    fn calculate_otherwise(
        &self,
        frame: &Frame,
        operator: Event,
        left: Value,
        right: Value,
    ) -> Res {
        frame.set_site(self.site);
        match self.metamethod(operator, left, right) {
            Value::Nil => apply_arithmetic(operator, left, right),
            handler => self.handler.call(frame, &[handler, left, right]),
        }
    }

    /// Off the fast paths: gives the metamethod to call, or `nil` to take the general way.
    #[inline(always)]
    pub(super) fn metamethod(&self, event: Event, left: Value, right: Value) -> Value {
        if self.seen.has(OBJECTS)
            && (matches!(left, Value::Table(_)) || matches!(right, Value::Table(_)))
        {
            let handler = binary_metamethod(event, left, right);
            if !handler.is_nil() {
                return handler;
            }
        }
        if !self.seen.has(GENERAL) {
            deoptimize();
            self.learn(left, right);
        }
        Value::Nil
    }

    /// A case that is met again off its fast path needs the general way. That serves all numbers,
    /// so the usual ones get their fast paths first.
    #[cold]
    #[inline(never)]
    #[boundary(writes)]
    fn learn(&self, left: Value, right: Value) {
        let case = match (left, right) {
            (Value::Int(_), Value::Int(_)) => INTEGERS,
            (Value::Float(_), Value::Float(_)) => FLOATS,
            (Value::Int(_), Value::Float(_)) => INTEGER_FLOAT,
            (Value::Float(_), Value::Int(_)) => FLOAT_INTEGER,
            (Value::Str(_), Value::Str(_)) => STRINGS,
            _ => OBJECTS,
        };
        self.seen.add(if self.seen.has(case) {
            GENERAL | INTEGERS | FLOATS
        } else {
            case
        });
    }
}

#[lift]
#[inline(always)]
fn on_mixed(operator: Event, float: f64, int: i64, is_float_right: bool) -> Option<Value> {
    if is_bitwise(operator) {
        let exact = exact_integer(float)?;
        let (left, right) = if is_float_right {
            (int, exact)
        } else {
            (exact, int)
        };
        return on_integers(operator, left, right);
    }
    let (left, right) = if is_float_right {
        (int as f64, float)
    } else {
        (float, int as f64)
    };
    on_floats(operator, left, right)
}

macro_rules! operators {
    ($($name:ident)*) => {
        $(
            #[derive(Node, Trace)]
            struct $name(#[child] Binary);

            #[lift]
            impl Expr for $name {
                fn execute(&self, frame: &Frame) -> Res {
                    self.0.calculate(frame, Event::$name)
                }
            }
        )*

        /// The node for an arithmetic or bitwise operator. Each has its own type, so that the
        /// interpreter does not choose among them as it runs.
        pub fn calculation(operator: Event, operands: Binary) -> Operand {
            match operator {
                $(Event::$name => Operand::node($name(operands)),)*
                _ => unreachable!("{operator:?} is no arithmetic"),
            }
        }
    };
}

operators! {
    Add Subtract Multiply Divide FloorDivide Modulo Power Negate
    BitAnd BitOr BitXor ShiftLeft ShiftRight BitNot
}

/// `a .. b .. c`.
#[derive(Node, Trace)]
pub struct Concat {
    /// At least two.
    #[child]
    pub operands: Operands,
    /// The code of its site.
    pub site: u64,
    /// The cases that it has met.
    #[state]
    pub seen: Seen,
}

#[lift]
impl Expr for Concat {
    fn execute(&self, frame: &Frame) -> Res {
        with_values(
            self.operands.len(),
            |index| self.operands[index].get(frame),
            |values| {
                if let Value::Str(joined) = join(values) {
                    return Ok(Value::Str(joined));
                }
                self.seen.enter(GENERAL);
                frame.set_site(self.site);
                concatenate(values)
            },
        )
    }
}
