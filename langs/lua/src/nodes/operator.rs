//! Arithmetic, bitwise operators and concatenation.

use super::dispatch::LazyDispatch;
use super::operand::Form;
use super::{Expr, Frame, Operand, Operands};
use crate::runtime::{apply_arithmetic, binary_metamethod, concatenate};
use crate::runtime::{is_bitwise, join, on_floats, on_integers};
use crate::state::Event;
use crate::value::{Res, Value};
use perigord::{Children, Node, Specialization, Trace, lift, specialize, with_values};
use perigord_runtime::number::exact_integer;
use std::fmt::Debug;

/// An operator with its operands.
#[derive(Children, Trace)]
pub struct Binary<C: Specialization + Debug + Default, L: Form, R: Form> {
    #[child]
    pub(super) left: L,
    #[child]
    pub(super) right: R,
    #[child]
    pub(super) operator: Operator<C>,
}

/// Where an operator stands, and the cases `C` that it has met.
#[derive(Children, Trace)]
pub struct Operator<C: Specialization + Debug + Default> {
    pub(super) site: u64,
    #[state]
    pub(super) cases: C,
    #[state]
    handler: LazyDispatch,
}

impl<C: Specialization + Debug + Default, L: Form, R: Form> Binary<C, L, R> {
    /// An operator that has seen nothing. A unary one has any constant on its right.
    pub fn new(left: L, right: R, site: u64) -> Self {
        let operator = Operator {
            site,
            cases: C::default(),
            handler: LazyDispatch::default(),
        };
        Binary {
            left,
            right,
            operator,
        }
    }
}

#[lift]
impl<C: Specialization + Debug + Default> Operator<C> {
    /// Calls a metamethod, and gives its first result.
    #[inline(always)]
    pub(super) fn ask(&self, frame: &Frame, handler: Value, left: Value, right: Value) -> Res {
        frame.set_site(self.site);
        self.handler.call(frame, &[handler, left, right])
    }
}

/// The metamethod of either operand, if there is one.
#[lift]
#[inline(always)]
pub(super) fn find_handler(event: Event, left: Value, right: Value) -> Option<Value> {
    let handler = binary_metamethod(event, left, right);
    if handler.is_nil() {
        None
    } else {
        Some(handler)
    }
}

#[lift]
impl<L: Form, R: Form> Binary<ArithmeticCases, L, R> {
    /// A unary operator takes its operand twice, as its metamethod does.
    #[inline(always)]
    fn evaluate(&self, frame: &Frame, operator: Event) -> Res {
        let left = self.left.value(frame)?;
        let is_unary = operator == Event::Negate || operator == Event::BitNot;
        let right = if is_unary {
            left
        } else {
            self.right.value(frame)?
        };
        self.operator.calculate(frame, operator, left, right)
    }
}

// Most functions mix integers and floats somewhere, so that is no reason to copy them.
#[specialize(pub ArithmeticCases, no_splitting)]
impl Operator<ArithmeticCases> {
    #[inline(always)]
    fn calculate(&self, frame: &Frame, operator: Event, left: Value, right: Value) -> Res {
        match (left, right) {
            #[case(integers, inline)]
            (Value::Int(a), Value::Int(b)) if let Some(result) = on_integers(operator, a, b) => {
                Ok(result)
            }
            #[case(floats, inline)]
            (Value::Float(a), Value::Float(b))
                if let Some(result) = on_floats(operator, a.get(), b.get()) =>
            {
                Ok(result)
            }
            #[case(float_integer, inline)]
            (Value::Float(a), Value::Int(b))
                if let Some(result) = on_float_and_integer(operator, a.get(), b) =>
            {
                Ok(result)
            }
            #[case(integer_float, inline)]
            (Value::Int(a), Value::Float(b))
                if let Some(result) = on_integer_and_float(operator, a, b.get()) =>
            {
                Ok(result)
            }
            #[case(metamethod)]
            (Value::Table(_), _) | (_, Value::Table(_))
                if let Some(handler) = find_handler(operator, left, right) =>
            {
                self.ask(frame, handler, left, right)
            }
            #[case(general)]
            _ => {
                frame.set_site(self.site);
                apply_arithmetic(operator, left, right)
            }
        }
    }
}

#[lift]
#[inline(always)]
fn on_float_and_integer(operator: Event, left: f64, right: i64) -> Option<Value> {
    if is_bitwise(operator) {
        on_integers(operator, exact_integer(left)?, right)
    } else {
        on_floats(operator, left, right as f64)
    }
}

#[lift]
#[inline(always)]
fn on_integer_and_float(operator: Event, left: i64, right: f64) -> Option<Value> {
    if is_bitwise(operator) {
        on_integers(operator, left, exact_integer(right)?)
    } else {
        on_floats(operator, left as f64, right)
    }
}

macro_rules! operators {
    ($($name:ident)*) => {
        $(
            #[derive(Node, Trace)]
            struct $name<L: Form, R: Form>(#[child] Binary<ArithmeticCases, L, R>);

            #[lift]
            impl<L: Form, R: Form> Expr for $name<L, R> {
                fn execute(&self, frame: &Frame) -> Res {
                    self.0.evaluate(frame, Event::$name)
                }
            }
        )*

        /// The node for an arithmetic or bitwise operator. Each has its own type, so that the
        /// interpreter does not choose among them as it runs.
        pub fn calculation<L: Form, R: Form>(
            operator: Event,
            operands: Binary<ArithmeticCases, L, R>,
        ) -> Operand {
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
    pub cases: ConcatCases,
}

#[lift]
impl Expr for Concat {
    fn execute(&self, frame: &Frame) -> Res {
        with_values(
            self.operands.len(),
            |index| self.operands[index].get(frame),
            |values| self.concatenate(frame, values),
        )
    }
}

#[specialize(pub ConcatCases, no_splitting)]
impl Concat {
    #[inline(always)]
    fn concatenate(&self, frame: &Frame, values: &[Value]) -> Res {
        match join(values) {
            #[case(strings, always)]
            Value::Str(joined) => Ok(Value::Str(joined)),
            #[case(general)]
            _ => {
                frame.set_site(self.site);
                concatenate(values)
            }
        }
    }
}
