//! What the operators mean. Integers that overflow give way to floats.

use super::language::Value;
use perigord::{Float, Lift, Trace, lift};

#[derive(Clone, Copy, Lift, Trace)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Less,
    Equal,
}

#[lift]
impl Operator {
    pub fn on_integers(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            Operator::Divide => a.checked_div(b),
            Operator::Remainder => a.checked_rem(b),
            Operator::Less => Some((a < b) as i64),
            Operator::Equal => Some((a == b) as i64),
        }
    }

    pub fn on_floats(self, a: f64, b: f64) -> Value {
        match self {
            Operator::Add => Value::Float(Float::new(a + b)),
            Operator::Subtract => Value::Float(Float::new(a - b)),
            Operator::Multiply => Value::Float(Float::new(a * b)),
            Operator::Divide => Value::Float(Float::new(a / b)),
            Operator::Remainder => Value::Float(Float::new(a % b)),
            Operator::Less => Value::Int((a < b) as i64),
            Operator::Equal => Value::Int((a == b) as i64),
        }
    }
}

#[lift]
pub fn to_float(value: Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number.get()),
        _ => None,
    }
}
