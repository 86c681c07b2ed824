//! Expressions that yield a value without branching.
//!
//! Invariant: operands are evaluated once, in Rust's order, into registers that nothing assigns to.

use super::place::{Place, pointee};
use super::script::ABSENT;
use super::script::Node::{self, Number, Word};
use super::value::{Value, member_index, positions, primitive_behind};
use super::{Builder, Flow, Stop, cannot_coerce, refuse};
use crate::lifted::{Inst, PointerSort, Shape, Type};

impl Builder {
    pub(super) fn value(&mut self, node: Node) -> Flow<Value> {
        match *node.list() {
            [] => Ok(Value::UNIT),
            [Word("local"), _] => match self.place(node)? {
                Place::Registers(value) => Ok(self.duplicate(value)),
                Place::Memory(..) => unreachable!("locals live in registers"),
            },
            [Word("constant"), Number(fact)] => {
                let (of, words) = self.constant_fact(fact);
                Ok(self.constant(of, &words))
            }
            [Word("read"), Number(fact), place] => {
                let place = self.place(place)?;
                self.read(place, self.type_fact(fact))
            }
            [Word("borrow"), Number(fact), place] => {
                let place = self.place(place)?;
                self.borrow(place, self.type_fact(fact + 1))
            }
            [Word("coerce"), Number(fact), operand] => self.operand(operand, self.type_fact(fact)),
            [Word("cast"), Number(fact), operand] => match self.type_fact(fact) {
                to @ Type {
                    shape:
                        Shape::Pointer {
                            sort: PointerSort::Reference,
                            ..
                        },
                    ..
                } => self.operand(operand, to),
                to => self.value(operand).and_then(|value| self.cast(value, to)),
            },
            [Word("unary"), Word(operator), operand] => {
                let operand = self.primitive_value(operand)?;
                Ok(self.unary(operator, operand))
            }
            [Word("binary"), Word(operator), left, right] => {
                let (left, right) = (self.primitive_value(left)?, self.primitive_value(right)?);
                self.binary(operator, left, right)
            }
            [Word("equal"), Word(operator), Number(fact), left, right] => {
                let operands = [self.value(left)?, self.value(right)?];
                self.equality(fact, operands, operator == "==")
            }
            [Word("assign"), Number(line), target, operand] => {
                (self.assignment(target, operand)).inspect(|_| self.name_target(target, line))
            }
            [
                Word("update"),
                Number(line),
                Word(operator),
                target,
                operand,
            ] => {
                (self.update(operator, target, operand)).inspect(|_| self.name_target(target, line))
            }
            [Word("elements" | "length" | "item"), ..] => self.iteration(node),
            [Word("make"), Number(fact), variant, rest, ref fields @ ..] => {
                self.make(self.type_fact(fact), variant, fields, rest)
            }
            [
                Word(form @ ("array" | "repeat")),
                Number(fact),
                ref elements @ ..,
            ] => self.array(self.type_fact(fact), elements, form == "repeat"),
            [Word("call" | "method" | "apply"), ..] => self.call(node),
            [Word("trap"), Number(fact)] => {
                self.code.emit(Inst::Trap {
                    message: self.text(fact),
                });
                Err(Stop::Diverged)
            }
            _ => self.control(node, None),
        }
    }

    /// Evaluates an expression where rustc coerces it to `to`.
    pub(super) fn operand(&mut self, node: Node, to: &'static Type) -> Flow<Value> {
        match (node.list(), to.shape) {
            (&[Word("borrow"), Number(fact), place], Shape::Pointer { target, .. }) => {
                let place = self.place(place)?;
                let place = self.follow(place, self.route(fact), Some(target))?;
                self.borrow(place, to)
            }
            ([Word("block" | "if" | "match" | "loop"), ..], _) => self.control(node, Some(to)),
            _ => self.value(node).and_then(|value| self.coerce(value, to)),
        }
    }

    pub(super) fn coerce(&mut self, value: Value, to: &'static Type) -> Flow<Value> {
        match (value.of.shape, to.shape) {
            _ if value.of.identity == to.identity => Ok(value),
            (Shape::Pointer { target: from, .. }, Shape::Pointer { target, .. })
                if from == target =>
            {
                Ok(self.gather(to, value.registers()))
            }
            _ => cannot_coerce(value.of.identity, to.identity),
        }
    }

    /// The operand of an operator, which may be a reference to a primitive.
    pub(super) fn primitive_value(&mut self, node: Node) -> Flow<Value> {
        self.value(node).and_then(|value| self.primitive(value))
    }

    /// What a reference to a primitive refers to. Any other value is returned as it is.
    pub(super) fn primitive(&mut self, value: Value) -> Flow<Value> {
        match primitive_behind(value.of) {
            Some(of) => self.read(pointee(value), of),
            None => Ok(value),
        }
    }

    /// A tuple, a struct or a variant.
    fn make(
        &mut self,
        of: &'static Type,
        variant: Node,
        fields: &[Node],
        rest: Node,
    ) -> Flow<Value> {
        let (members, tag) = match of.shape {
            Shape::Record(members) => (members, None),
            _ => self
                .variant(of, variant)
                .map(|variant| (variant.members, Some(variant.tag)))?,
        };
        let mut values = vec![None; members.len()];
        for field in fields {
            let [name, operand] = *field.list() else {
                unreachable!("malformed field {field:?}")
            };
            let index = member_index(members, name)?;
            values[index] = Some(self.operand(operand, members[index].of)?);
        }
        if rest != ABSENT {
            let rest = self.value(rest)?;
            for (value, (skip, member)) in values.iter_mut().zip(positions(members)) {
                value.get_or_insert(rest.part(skip, member.of));
            }
        }
        let Some(values) = values.into_iter().collect::<Option<Vec<_>>>() else {
            return refuse(format!(
                "this is no constructor of `{}`",
                of.identity.name()
            ));
        };
        Ok(match tag {
            None => self.gather(of, values.iter().flat_map(|value| value.registers())),
            Some(tag) => {
                let result = self.fresh(of);
                self.set_variant(result, tag, &values);
                result
            }
        })
    }

    fn array(&mut self, of: &'static Type, elements: &[Node], repeats: bool) -> Flow<Value> {
        let Shape::Array { element, length } = of.shape else {
            unreachable!("an array has an array's type")
        };
        let mut words = Vec::new();
        for node in elements {
            words.extend(self.operand(*node, element)?.registers());
        }
        Ok(self.gather(of, words.repeat(if repeats { length } else { 1 })))
    }
}
