//! Assignments, which change the registers of a local.

use super::emitter::BOOLEAN;
use super::place::Place;
use super::script::ABSENT;
use super::script::Node::{self, Word};
use super::value::Value;
use super::{Builder, Flow, refuse};
use crate::lifted::{Binary, Shape};

/// Emits the assignment itself, to these registers.
type Change<'a> = &'a dyn Fn(&mut Builder, Value) -> Flow<()>;

impl Builder {
    /// If the target has an index, the macro has made the operand a variable, which is read once for
    /// each element.
    pub(super) fn assignment(&mut self, target: Node, operand: Node) -> Flow<Value> {
        self.change(target, &|builder, variable| {
            let value = builder.operand(operand, variable.of)?;
            builder.assign(variable, value);
            Ok(())
        })?;
        Ok(Value::UNIT)
    }

    /// `+=` and the like.
    pub(super) fn update(&mut self, operator: &str, target: Node, operand: Node) -> Flow<Value> {
        let operand = self.primitive_value(operand)?;
        self.change(target, &|builder, variable| {
            let result = builder.binary(operator, variable, operand)?;
            builder.assign(variable, result);
            Ok(())
        })?;
        Ok(Value::UNIT)
    }

    fn change(&mut self, target: Node, change: Change) -> Flow<()> {
        match *target.list() {
            [Word("field"), ABSENT, name, owner] => self.change(owner, &|builder, owner| {
                let field = Builder::member(owner, name)?;
                change(builder, field)
            }),
            [Word("element"), array, index] => self.change(array, &|builder, array| {
                builder.change_element(array, index, change)
            }),
            _ => match self.place(target)? {
                Place::Registers(variable) => change(self, variable),
                Place::Memory(..) => refuse("only locals can be assigned to: use a cell".into()),
            },
        }
    }

    /// Registers have no addresses, so there is a branch for each element. A constant index folds them.
    fn change_element(&mut self, array: Value, index: Node, change: Change) -> Flow<()> {
        let Shape::Array { element, length } = array.of.shape else {
            unreachable!("only arrays have elements to assign to");
        };
        let (index, done) = (self.value(index)?.first, self.code.label());
        for position in 0..length {
            let is_this = (self.code).with_integer(BOOLEAN, Binary::Eq, index, position as i64);
            let next = self.code.label();
            self.code.require(is_this, next);
            change(self, array.part(position * element.words, element))?;
            self.code.jump(done);
            self.code.bind(next);
        }
        self.code.emit(crate::lifted::Inst::Trap {
            message: "index out of bounds",
        });
        self.arrive(done)
    }
}
