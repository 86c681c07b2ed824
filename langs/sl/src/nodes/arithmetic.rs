//! `+`, `-`, `*` and `/`. Each gives way to big integers when 64 bits overflow.

use super::{Expression, Frame, Operand, Outcome};
use crate::runtime::Value;
use crate::runtime::errors::{arithmetic_error, string_too_long, type_error};
use crate::runtime::numbers::{Operation, calculate};
use crate::runtime::strings::join;
use perigord::{Node, Span, Trace, deoptimize, lift, specialize};

/// Declares a node that evaluates two operands and passes them to its `apply`.
macro_rules! operator {
    ($name:ident, $cases:ident) => {
        #[derive(Node, Trace)]
        pub struct $name {
            #[child]
            left: Operand,
            #[child]
            right: Operand,
            #[state]
            cases: $cases,
            span: Span,
        }

        impl $name {
            pub fn new(left: Operand, right: Operand, span: Span) -> Self {
                let cases = Default::default();
                Self {
                    left,
                    right,
                    cases,
                    span,
                }
            }
        }

        #[lift]
        impl Expression for $name {
            fn evaluate(&self, frame: &Frame) -> Outcome {
                self.apply(self.left.evaluate(frame)?, self.right.evaluate(frame)?)
            }
        }
    };
}

operator!(Add, AddCases);
operator!(Subtract, SubtractCases);
operator!(Multiply, MultiplyCases);
operator!(Divide, DivideCases);

#[specialize(AddCases)]
impl Add {
    #[inline(always)]
    fn apply(&self, left: Value, right: Value) -> Outcome {
        match (left, right) {
            #[case(small, inline)]
            (Value::Integer(a), Value::Integer(b)) if let Some(sum) = a.checked_add(b) => {
                Ok(Value::Integer(sum))
            }
            #[case(big)]
            (Value::Integer(_) | Value::Big(_), Value::Integer(_) | Value::Big(_)) => {
                exactly(Operation::Add, left, right, &self.span)
            }
            #[case(strings)]
            (Value::String(_), _) | (_, Value::String(_)) => join(left, right).ok_or_else(|| {
                deoptimize();
                string_too_long(&self.span)
            }),
            _ => Err(type_error(&self.span, '+', left, right)),
        }
    }
}

#[specialize(SubtractCases)]
impl Subtract {
    #[inline(always)]
    fn apply(&self, left: Value, right: Value) -> Outcome {
        match (left, right) {
            #[case(small, inline)]
            (Value::Integer(a), Value::Integer(b)) if let Some(difference) = a.checked_sub(b) => {
                Ok(Value::Integer(difference))
            }
            #[case(big)]
            (Value::Integer(_) | Value::Big(_), Value::Integer(_) | Value::Big(_)) => {
                exactly(Operation::Subtract, left, right, &self.span)
            }
            _ => Err(type_error(&self.span, '-', left, right)),
        }
    }
}

#[specialize(MultiplyCases)]
impl Multiply {
    #[inline(always)]
    fn apply(&self, left: Value, right: Value) -> Outcome {
        match (left, right) {
            #[case(small, inline)]
            (Value::Integer(a), Value::Integer(b)) if let Some(product) = a.checked_mul(b) => {
                Ok(Value::Integer(product))
            }
            #[case(big)]
            (Value::Integer(_) | Value::Big(_), Value::Integer(_) | Value::Big(_)) => {
                exactly(Operation::Multiply, left, right, &self.span)
            }
            _ => Err(type_error(&self.span, '*', left, right)),
        }
    }
}

#[specialize(DivideCases)]
impl Divide {
    #[inline(always)]
    fn apply(&self, left: Value, right: Value) -> Outcome {
        match (left, right) {
            #[case(small, inline)]
            (Value::Integer(a), Value::Integer(b)) if let Some(quotient) = a.checked_div(b) => {
                Ok(Value::Integer(quotient))
            }
            #[case(big)]
            (Value::Integer(_) | Value::Big(_), Value::Integer(_) | Value::Big(_)) => {
                exactly(Operation::Divide, left, right, &self.span)
            }
            _ => Err(type_error(&self.span, '/', left, right)),
        }
    }
}

#[lift]
#[inline(never)]
fn exactly(operation: Operation, left: Value, right: Value, span: &Span) -> Outcome {
    calculate(operation, left, right).ok_or_else(|| {
        deoptimize();
        arithmetic_error(span, right)
    })
}
