//! Expressions.

use super::probes::{translate_if_probed, unnumbered};
use super::{Translator, boxed};
use crate::nodes::assign::{LocalSlot, SetVariable};
use crate::nodes::control::Sequence;
use crate::nodes::field::{Field, FieldReader, GetField};
use crate::nodes::index::GetIndex;
use crate::nodes::list::{ExtraArguments, ForwardedVarargs, Varargs};
use crate::nodes::operator::Concat;
use crate::nodes::variable::Closure;
use crate::nodes::{Operand, Operands};
use crate::state::{Prototype, Root, Site};
use crate::syntax::{Expr, ExprId, FunctionId, Index, List, LocalId, Reference};
use crate::value::Value;
use perigord::Array;

impl Translator<'_> {
    /// An expression that gives one value.
    pub(super) fn expression(&mut self, id: ExprId) -> Operand {
        match self.tree.expression(id) {
            Expr::Nil => Operand::constant(Value::Nil),
            Expr::Boolean(flag) => Operand::constant(Value::boolean(flag)),
            Expr::Integer(int) => Operand::constant(Value::Int(int)),
            Expr::Float(float) => Operand::constant(Value::float(float)),
            Expr::String(text) => Operand::constant(Value::Str(self.chunk.string(text))),
            Expr::Varargs => self.varargs(false),
            Expr::Variable(variable) => self.variable(variable),
            Expr::Index(index) => self.read(index),
            Expr::Call(call) => self.call(&call, false),
            Expr::First(inner) => self.expression(inner),
            Expr::Function(function) => self.closure(function, "anonymous function"),
            Expr::Table(table) => self.constructor(id, &table),
            Expr::Unary(operator, operand, point) => self.unary(operator, operand, point),
            Expr::Binary(operator, operands, point) => self.binary(operator, operands, point),
            Expr::Concat(operands, point) => Operand::node(Concat {
                operands: Array::of(operands.iter().map(|it| self.expression(it))),
                site: Site::code(point),
                cases: Default::default(),
            }),
            Expr::Chain { temporary, steps } => self.chain(temporary, steps),
            Expr::Marked { .. } => self.marked(id, Self::expression),
        }
    }

    fn chain(&mut self, temporary: LocalId, steps: List<ExprId>) -> Operand {
        let slot = self.slot(temporary);
        let step = |step| {
            unnumbered(boxed(SetVariable {
                target: LocalSlot(slot),
                value: self.expression(step),
            }))
        };
        let statements = Array::of(steps.iter().map(step));
        Operand::node(Sequence {
            statements,
            last: unnumbered(Operand::local(slot)),
        })
    }

    /// An expression that gives all its results.
    pub(super) fn all_values(&mut self, id: ExprId) -> Operand {
        if !self.tree.is_multiple(id) {
            return self.expression(id);
        }
        match self.tree.expression(id) {
            Expr::Call(call) => self.call(&call, true),
            Expr::Marked { .. } => self.marked(id, Self::all_values),
            _ => self.varargs(true),
        }
    }

    /// A list whose last expression gives all its results.
    pub(super) fn list(&mut self, expressions: List<ExprId>) -> Operands {
        Array::of(expressions.iter().enumerate().map(|(index, expression)| {
            match index + 1 == expressions.len() {
                true => self.all_values(expression),
                false => self.expression(expression),
            }
        }))
    }

    pub(super) fn variable(&self, variable: Reference) -> Operand {
        self.resolve(variable)
            .map_or_else(Operand::local, Operand::node)
    }

    /// Like [`Self::all_values`], for the last argument of a call.
    pub(super) fn last_argument(&mut self, id: ExprId) -> Operand {
        if !self.tree.is_multiple(id) {
            return self.expression(id);
        }
        match self.tree.expression(id) {
            Expr::Call(call) => self.call(&call, true),
            Expr::Marked { .. } => self.marked(id, Self::last_argument),
            _ => Operand::node(ForwardedVarargs {
                values: self.extra_arguments(),
                is_long: Default::default(),
            }),
        }
    }

    fn varargs(&self, wants_all: bool) -> Operand {
        let values = self.extra_arguments();
        Operand::node(Varargs { values, wants_all })
    }

    pub(super) fn extra_arguments(&self) -> ExtraArguments {
        ExtraArguments::of(&self.prototype).expect("the parser allows `...` only where it exists")
    }

    /// Whether an expression is a path from a variable that closures share.
    pub(super) fn is_static(&self, id: ExprId) -> bool {
        match self.tree.expression(id) {
            Expr::Variable(variable) => self.resolve(variable).is_ok(),
            Expr::Index(index) => index.key.as_string().is_some() && self.is_static(index.object),
            _ => false,
        }
    }

    /// The field that is indexed, if the key is a short string.
    pub(super) fn field(&self, index: Index) -> Option<Field> {
        let name = self.chunk.string(index.key.as_string()?);
        name.is_short().then(|| Field {
            name,
            site: Site::code(index.point),
            is_static: self.is_static(index.object),
        })
    }

    fn read(&mut self, index: Index) -> Operand {
        let object = self.expression(index.object);
        match self.field(index) {
            Some(field) => Operand::node(GetField {
                object,
                reader: FieldReader::new(field),
            }),
            None => {
                let key = self.expression(index.key);
                Operand::node(GetIndex::new(object, key, Site::code(index.point)))
            }
        }
    }

    pub(super) fn closure(&self, function: FunctionId, name: &str) -> Operand {
        let capture = |it| self.resolve(it).expect("it is captured");
        let captures = Array::of(self.tree.function(function).captures().map(capture));
        let declarations = Array::of(captures.iter().map(|it| it.declaration()));
        let prototype = Prototype::new(self.chunk, function, declarations);
        let target = Root::of(prototype, name.into());
        translate_if_probed(&target);
        Operand::node(Closure { target, captures })
    }
}
