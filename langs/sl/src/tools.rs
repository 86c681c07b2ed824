//! SL under a debugger or coverage: the nodes around probes, and how variables and values look.

use crate::nodes::{Condition, Expression, Frame, Operand, Outcome, entry_from};
use crate::runtime::{Value, errors::describe_syntax_error};
use crate::syntax::{self, Definition, Statement};
use crate::{Sl, builder::Builder};
use perigord::instrument::{
    self, Inspect, Key, Place, Probed, Scope, VisitVariable, slots_in_scope,
};
use perigord::{Activation, Gc, GuestError, Source, Span, language, lift};
use perigord_embed::Embed;

#[lift]
impl Expression for Probed<Sl, Operand> {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        self.around(frame, |child| child.evaluate(frame))
    }
}

#[lift]
impl Condition for Probed<Sl, Gc<dyn Condition>> {
    fn test(&self, frame: &Frame) -> Outcome<bool> {
        let outcome = self.around(frame, |child| child.test(frame).map(Value::boolean));
        outcome.map(|value| matches!(value, Value::True))
    }
}

pub struct Inspector;

impl Inspect<Sl> for Inspector {
    fn show(&self, value: Value) -> String {
        match value {
            Value::String(_) => format!("\"{value}\""),
            _ => value.to_string(),
        }
    }

    fn is_true(&self, value: Value) -> bool {
        matches!(value, Value::True)
    }

    fn members(&self, object: Value, visit: &mut dyn FnMut(Key, Place<Value>)) {
        let Value::Object(properties) = object else {
            return;
        };
        let mut cursor = 0;
        while let Some((next, key, value)) = entry_from(&properties, cursor) {
            let place = Place::Member { object, key, value };
            match key {
                Value::Integer(index) => visit(Key::Index(index), place),
                _ => visit(Key::Name(&key), place),
            }
            cursor = next;
        }
    }

    fn set_member(&self, object: Value, key: Value, value: Value) {
        _ = Sl::set(object, key, value);
    }

    fn variables(&self, call: &Activation<Sl>, visit: &mut VisitVariable<Value>) {
        slots_in_scope(call, |name, slot| {
            if !matches!(call.slot(slot), Value::Unset) {
                visit(Scope::Local, name, Place::Slot(slot));
            }
        });
    }

    fn compile(
        &self,
        source: &Source,
        names: &[&str],
    ) -> Result<instrument::Expression<Sl>, GuestError> {
        let entry = syntax::parse_entry(source.text()?);
        let mut body = entry
            .map_err(|it| describe_syntax_error(source, it))?
            .statements;
        let is_expression = |it: &mut _| matches!(it, Statement::Expression(_));
        if let Some(Statement::Expression(last)) = body.pop_if(is_expression) {
            body.push(Statement::Return(Some(last), Span::default()));
        }
        let (name, parameters, span) = ("(debugger)", names.to_vec(), Span::default());
        let definition = Definition {
            name,
            parameters,
            body,
            span,
        };
        let function = Builder::new(&language::<Sl>(), source).function(&definition);
        Ok(instrument::Expression::new(function, &[]))
    }
}
