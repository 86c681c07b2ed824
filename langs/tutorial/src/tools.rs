//! All that the debugger and coverage need of Tiny, besides the probes that its parser asks for.

use super::language::{Tiny, Value};
use super::nodes::{Child, Expr, Frame, Outcome, is_true, text_of};
use super::parser::parse;
use perigord::instrument::{Expression, Inspect, Key, Place, Probed};
use perigord::{GuestError, Source, language, lift};

#[lift]
impl Expr for Probed<Tiny, Child> {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.around(frame, |child| child.evaluate(frame))
    }
}

pub struct Inspector;

impl Inspect<Tiny> for Inspector {
    fn show(&self, value: Value) -> String {
        text_of(value)
    }

    fn is_true(&self, value: Value) -> bool {
        is_true(value)
    }

    fn members(&self, object: Value, visit: &mut dyn FnMut(Key, Place<Value>)) {
        let Value::Array(array) = object else { return };
        for (index, element) in (0..).zip(array.iter()) {
            let (key, value) = (Value::Int(index), element.get());
            visit(Key::Index(index), Place::Member { object, key, value });
        }
    }

    fn set_member(&self, object: Value, key: Value, value: Value) {
        if let (Value::Array(array), Value::Int(index)) = (object, key) {
            array[index as usize].set(value);
        }
    }

    fn compile(&self, source: &Source, names: &[&str]) -> Result<Expression<Tiny>, GuestError> {
        Ok(Expression::new(
            parse(&language::<Tiny>(), source, names)?,
            &[],
        ))
    }
}
