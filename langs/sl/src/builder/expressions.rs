//! Expressions and conditions.

use super::Builder;
use crate::nodes::{Add, Assign, Call, Divide, Multiply, Read, ReadUnsure, Subtract, Write};
use crate::nodes::{Compare, Condition, Equal, FromCondition, Logical, Relation, ToBoolean};
use crate::nodes::{New, Operand};
use crate::runtime::{Value, numbers};
use crate::syntax::{Expression, Form, Operator};
use perigord::shape::Origin;
use perigord::{Array, Gc, Span, coerce};

fn boxed(condition: impl Condition) -> Gc<dyn Condition> {
    coerce!(Gc::new(condition) => dyn Condition)
}

fn may_be_index(key: &Expression) -> bool {
    !matches!(*key.form, Form::String(text) if !text.starts_with(|it: char| it.is_ascii_digit()))
}

impl<'a> Builder<'a> {
    pub(super) fn expression(&mut self, expression: &Expression<'a>) -> Operand {
        let span = expression.span;
        match &*expression.form {
            Form::Number(digits) => Operand::Constant(numbers::parse(digits)),
            Form::String(text) => {
                Operand::Constant(Value::String(self.sl.strings.intern(text).into()))
            }
            Form::Name(name) => self.name(name),
            Form::Binary(Operator::Add, left, right) => self.binary(Add::new, left, right, span),
            Form::Binary(Operator::Subtract, left, right) => {
                self.binary(Subtract::new, left, right, span)
            }
            Form::Binary(Operator::Multiply, left, right) => {
                self.binary(Multiply::new, left, right, span)
            }
            Form::Binary(Operator::Divide, left, right) => {
                self.binary(Divide::new, left, right, span)
            }
            Form::Binary(..) => Operand::node(FromCondition {
                condition: self.condition(expression, span),
            }),
            Form::Call(callee, arguments) => {
                let call = Operand::node(Call {
                    callee: self.expression(callee),
                    arguments: Array::of(arguments.iter().map(|it| self.expression(it))),
                    dispatch: Default::default(),
                    site: span.to_site(),
                });
                let is_new = matches!(*callee.form, Form::Name("new")) && arguments.is_empty();
                match (is_new, self.scopes.slot("new"), self.sl.builtin_new) {
                    (true, None, Some(builtin)) => Operand::node(New {
                        call,
                        function: self.sl.function("new"),
                        builtin,
                        origin: Origin::new(self.sl.empty_shape, &[]),
                    }),
                    _ => call,
                }
            }
            Form::Read(object, key) => Operand::node(Read {
                object: self.expression(object),
                key: self.expression(key),
                may_index: may_be_index(key),
                indexing: Default::default(),
                conversion: Default::default(),
                cache: Default::default(),
                host: Default::default(),
                span,
            }),
            Form::Write(object, key, value) => Operand::node(Write {
                object: self.expression(object),
                key: self.expression(key),
                value: self.expression(value),
                may_index: may_be_index(key),
                indexing: Default::default(),
                conversion: Default::default(),
                cache: Default::default(),
                host: Default::default(),
                span,
            }),
            Form::Assign(name, value) => {
                let slot = self.scopes.slot(name).expect("its block has hoisted it");
                let value = self.expression(value);
                self.scopes.note_assigned(slot);
                Operand::node(Assign { value, slot })
            }
        }
    }

    fn name(&mut self, name: &'a str) -> Operand {
        match self.scopes.slot(name) {
            Some(slot) if self.scopes.is_assigned(slot) => Operand::Local(slot),
            Some(slot) => Operand::node(ReadUnsure { slot }),
            None => Operand::Constant(Value::Function(self.sl.function(name))),
        }
    }

    fn binary<N: crate::nodes::Expression>(
        &mut self,
        node: fn(Operand, Operand, Span) -> N,
        left: &Expression<'a>,
        right: &Expression<'a>,
        span: Span,
    ) -> Operand {
        Operand::node(node(self.expression(left), self.expression(right), span))
    }

    /// If its value is not a Boolean, the error is placed at `blamed`.
    pub(super) fn condition(
        &mut self,
        expression: &Expression<'a>,
        blamed: Span,
    ) -> Gc<dyn Condition> {
        if let Form::Binary(operator, left, right) = &*expression.form
            && let Some(condition) = self.test(*operator, left, right, expression.span)
        {
            return condition;
        }
        boxed(ToBoolean {
            value: self.expression(expression),
            span: blamed,
        })
    }

    /// `None` for an arithmetic operator.
    fn test(
        &mut self,
        operator: Operator,
        left: &Expression<'a>,
        right: &Expression<'a>,
        span: Span,
    ) -> Option<Gc<dyn Condition>> {
        let relation = match operator {
            Operator::Less => Relation::Less,
            Operator::LessOrEqual => Relation::LessOrEqual,
            Operator::Greater => Relation::Greater,
            Operator::GreaterOrEqual => Relation::GreaterOrEqual,
            Operator::Equal | Operator::NotEqual => {
                return Some(boxed(Equal {
                    left: self.expression(left),
                    right: self.expression(right),
                    cases: Default::default(),
                    negated: operator == Operator::NotEqual,
                    span,
                }));
            }
            Operator::And | Operator::Or => {
                let left = self.condition(left, span);
                let mark = self.scopes.mark();
                let right = self.condition(right, span);
                self.scopes.restore(mark);
                return Some(boxed(Logical {
                    left,
                    right,
                    profile: Default::default(),
                    decisive: operator == Operator::Or,
                }));
            }
            _ => return None,
        };
        Some(boxed(Compare {
            left: self.expression(left),
            right: self.expression(right),
            cases: Default::default(),
            relation,
            span,
        }))
    }
}
