//! Operators. `#[specialize]` records which arms have run, and compiled code holds those alone.

use super::{Child, Evaluate, Frame, Outcome};
use crate::syntax::tree::Operator;
use crate::{language::Lox, value::Value};
use perigord::{Float, New, Node, Span, Trace, language, lift, specialize};
use perigord_runtime::error::fail;

const BAD_SUM: &str = "Operands must be two numbers or two strings.";

#[derive(New, Node, Trace)]
pub struct Binary {
    /// A plain field is a constant to the compiler, so testing it costs compiled code nothing.
    operator: Operator,
    #[child]
    operands: [Child; 2],
    #[state]
    cases: BinaryCases,
    span: Span,
}

#[lift]
impl Evaluate for Binary {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let [left, right] = &self.operands;
        self.apply(left.evaluate(frame)?, right.evaluate(frame)?)
    }
}

#[specialize(BinaryCases)]
impl Binary {
    fn apply(&self, left: Value, right: Value) -> Outcome {
        match (self.operator, left, right) {
            #[case(numbers, inline)]
            (operator, Value::Number(a), Value::Number(b)) => Ok(match operator {
                Operator::Add => Value::Number(Float::new(a.get() + b.get())),
                Operator::Subtract => Value::Number(Float::new(a.get() - b.get())),
                Operator::Multiply => Value::Number(Float::new(a.get() * b.get())),
                Operator::Divide => Value::Number(Float::new(a.get() / b.get())),
                Operator::Equal => Value::boolean(a.get() == b.get()),
                Operator::Less => Value::boolean(a.get() < b.get()),
                Operator::LessOrEqual => Value::boolean(a.get() <= b.get()),
                Operator::Greater => Value::boolean(a.get() > b.get()),
                Operator::GreaterOrEqual => Value::boolean(a.get() >= b.get()),
            }),
            #[case(join)]
            (Operator::Add, Value::String(a), Value::String(b)) => {
                Ok(Value::String(language::<Lox>().strings.join(a, b)?))
            }
            #[case(strings)]
            (Operator::Equal, Value::String(a), Value::String(b)) => {
                Ok(Value::boolean(a.equals(b)))
            }
            #[case(other_types)]
            (Operator::Equal, a, b) if a.tag() != b.tag() => Ok(Value::False),
            #[case(identity)]
            (Operator::Equal, a, b) => Ok(Value::boolean(a.payload() == b.payload())),
            #[case(bad_sum)]
            (Operator::Add, ..) => Err(fail::<Lox>(self.span, BAD_SUM)),
            _ => Err(fail::<Lox>(self.span, "Operands must be numbers.")),
        }
    }
}

#[derive(Node, Trace)]
pub struct Negate(#[child] pub Child, pub Span);

#[lift]
impl Evaluate for Negate {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        match self.0.evaluate(frame)? {
            Value::Number(number) => Ok(Value::Number(Float::new(-number.get()))),
            _ => Err(fail::<Lox>(self.1, "Operand must be a number.")),
        }
    }
}

#[derive(Node, Trace)]
pub struct Not(#[child] pub Child);

#[lift]
impl Evaluate for Not {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        Ok(Value::boolean(!self.0.evaluate(frame)?.is_truthy()))
    }
}
