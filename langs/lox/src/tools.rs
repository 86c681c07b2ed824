//! Lox under a debugger or coverage: the node around a probe, and how variables and values look.

use crate::nodes::{Child, Evaluate, Outcome};
use crate::{builder, language::Lox, syntax, value::Value};
use perigord::instrument::{
    Expression, Inspect, Key, Place, Probed, Scope, VisitVariable, slots_in_scope,
};
use perigord::{Activation, Frame, Gc, GuestError, Source, Stable, language, lift};
use perigord_runtime::{string::Str, variable::HasCaptures};

#[lift]
impl Evaluate for Probed<Lox, Child> {
    fn evaluate(&self, frame: &Frame<Lox>) -> Outcome {
        self.around(frame, |child| child.evaluate(frame))
    }
}

pub struct Inspector;

/// A field of `object`, or with `nil` for that a global.
fn member(object: Value, name: Str, value: Value, visit: &mut dyn FnMut(Key, Place<Value>)) {
    let key = Value::String(name.into());
    visit(Key::Name(&name), Place::Member { object, key, value });
}

impl Inspect<Lox> for Inspector {
    fn show(&self, value: Value) -> String {
        let mut text = Vec::new();
        value.write(&mut text);
        match value {
            // `print` gives only six digits.
            Value::Number(it) if it.get().is_finite() => it.get().to_string(),
            Value::String(_) => format!("\"{}\"", String::from_utf8_lossy(&text)),
            _ => String::from_utf8_lossy(&text).into(),
        }
    }

    fn is_true(&self, value: Value) -> bool {
        value.is_truthy()
    }

    fn members(&self, object: Value, visit: &mut dyn FnMut(Key, Place<Value>)) {
        let Value::Instance(instance) = object else {
            return;
        };
        for name in instance.keys() {
            let value = instance.get_property(name).unwrap_or(Value::Nil);
            member(object, Str::from_text(name), value, visit);
        }
    }

    fn set_member(&self, object: Value, key: Value, value: Value) {
        let mut name = Vec::new();
        key.write(&mut name);
        match object {
            Value::Instance(it) => it.set_property(builder::intern(name).text(), value),
            _ => (language::<Lox>().globals.global(builder::intern(name))).define(value),
        }
    }

    fn variables(&self, call: &Activation<Lox>, visit: &mut VisitVariable<Value>) {
        for (index, name) in call.target().info().frame.captures().enumerate() {
            let cell = call.argument(0).captured(index).to_cell();
            visit(Scope::Captured, name, Place::Captured(cell));
        }
        slots_in_scope(call, |name, slot| {
            visit(Scope::Local, name, Place::Slot(slot))
        });
    }

    fn cell_in(&self, value: Value) -> Option<Gc<Stable<Value>>> {
        matches!(value, Value::Cell(_)).then(|| value.to_cell())
    }

    fn globals(&self, visit: &mut dyn FnMut(Key, Place<Value>)) {
        for (name, value) in language::<Lox>().globals.defined() {
            member(Value::Nil, name, value, visit);
        }
    }

    fn is_implicit(&self, name: &str) -> bool {
        name == "this"
    }

    fn compile(&self, source: &Source, names: &[&str]) -> Result<Expression<Lox>, GuestError> {
        let function = builder::script(source, syntax::parse_with(source, names)?);
        Ok(Expression::new(function, &[Value::Nil, Value::Nil]))
    }
}
