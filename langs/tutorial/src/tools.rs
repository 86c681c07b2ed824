//! All that the debugger and coverage need of Tiny, besides the probes that its parser asks for.

use super::language::{Tiny, Value};
use super::nodes::{Child, Expr, Frame, Outcome, is_true, text_of};
use super::parser::{node, parse_with};
use perigord::instrument::{Expression, Inspect, Key, Place, Probed, WithCells};
use perigord::{Gc, GuestError, Source, Stable, language, lift};

#[lift]
impl Expr for Probed<Tiny, Child> {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.around(frame, |child| child.evaluate(frame))
    }
}

#[lift]
impl Expr for WithCells<Tiny, Child> {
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

    fn compile(
        &self,
        source: &Source,
        variables: &[(&str, Gc<Stable<Value>>)],
    ) -> Result<Expression<Tiny>, GuestError> {
        let names = variables.iter().map(|(name, _)| *name).collect();
        let wrap = |block| node(WithCells::new(block, variables));
        let target = parse_with(&language::<Tiny>(), source, names, wrap)?;
        Ok(Expression(target, Value::Nil))
    }
}
