//! Guesses how many properties a new object will get, from the assignments that follow `new()`.

use super::Builder;
use crate::Sl;
use crate::nodes::{New, Operand};
use crate::syntax::{Expression, Form};
use hashbrown::HashSet;
use perigord::shape::Shape;
use perigord::{Gc, State};

/// An object that a local has been given, and the keys written through that local since.
pub struct Construction<'a> {
    empty_shape: Gc<State<Gc<Shape<Sl>>>>,
    keys: HashSet<&'a str>,
}

impl<'a> Builder<'a> {
    pub(super) fn assigned_value(&mut self, slot: u32, value: &Expression<'a>) -> Operand {
        let call = self.expression(value);
        self.constructions.remove(&slot);
        let is_new = matches!(&*value.form, Form::Call(callee, arguments)
            if matches!(*callee.form, Form::Name("new")) && arguments.is_empty());
        let (true, None, Some(builtin)) = (is_new, self.scopes.slot("new"), self.sl.builtin_new)
        else {
            return call;
        };
        let (empty_shape, keys) = (Gc::new(State::new(self.sl.empty_shape)), HashSet::new());
        self.constructions
            .insert(slot, Construction { empty_shape, keys });
        Operand::node(New {
            call,
            function: self.sl.function("new"),
            builtin,
            empty_shape,
        })
    }

    pub(super) fn expect_property(&mut self, object: &Expression<'a>, key: &Expression<'a>) {
        if let (Form::Name(name), Form::String(key)) = (&*object.form, &*key.form)
            && let Some(slot) = self.scopes.slot(name)
            && let Some(construction) = self.constructions.get_mut(&slot)
        {
            construction.keys.insert(key);
            let shapes = &self.sl.sized_shapes;
            let pairs = construction.keys.len().div_ceil(2).min(shapes.len());
            construction.empty_shape.set(shapes[pairs - 1]);
        }
    }
}
