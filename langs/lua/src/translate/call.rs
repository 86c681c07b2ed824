//! Calls.

use super::{Translator, boxed};
use crate::nodes::call::{Call, Inherit, Select};
use crate::nodes::control::Discard;
use crate::nodes::field::{Field, FieldReader};
use crate::nodes::tail_call::TailCall;
use crate::nodes::{Operand, Statement};
use crate::state::{Name, Site};
use crate::syntax::{self, Expr, ExprId};
use perigord::Gc;

impl Translator<'_> {
    pub(super) fn call(&mut self, call: &syntax::Call, wants_all: bool) -> Operand {
        self.idiom(call, wants_all)
            .unwrap_or_else(|| Operand::node(self.plain_call(call, wants_all)))
    }

    pub(super) fn tail_call(&mut self, call: &syntax::Call) -> Operand {
        self.idiom(call, true).unwrap_or_else(|| {
            self.has_tail_call = true;
            let tail = Some(TailCall::new(self.prototype, self.slots_from(0)));
            Operand::node(Call {
                tail,
                ..self.plain_call(call, true)
            })
        })
    }

    pub(super) fn call_statement(&mut self, call: &syntax::Call) -> Gc<dyn Statement> {
        match self.idiom(call, true) {
            Some(idiom) => boxed(Discard(idiom)),
            None => boxed(self.plain_call(call, true)),
        }
    }

    fn plain_call(&mut self, call: &syntax::Call, wants_all: bool) -> Call {
        let method = call.method.map(|(name, point)| {
            FieldReader::new(Field {
                name: self.chunk.string(name),
                site: Site::code(point),
                is_static: self.is_static(call.callee),
            })
        });
        Call {
            callee: self.expression(call.callee),
            arguments: self.arguments(call.arguments),
            method,
            tail: None,
            site: Site::code(call.point),
            spreads: self.tree.spreads(call.arguments),
            wants_all,
            spread: Default::default(),
            spreads_many: Default::default(),
            dispatch: Default::default(),
        }
    }

    /// A node for a common use of a builtin. It checks, as it runs, that the callee is that builtin.
    fn idiom(&mut self, call: &syntax::Call, wants_all: bool) -> Option<Operand> {
        let (Some([first, second]), None) = (call.arguments.exactly(), call.method) else {
            return None;
        };
        let is_named = |wanted: &[u8]| {
            Name::of(self.chunk, &self.syntax, call.callee).is_some_and(|it| it.bytes() == wanted)
        };
        match self.tree.expression(second) {
            Expr::Varargs if is_named(b"select") => Some(Operand::node(Select {
                callee: self.expression(call.callee),
                selector: self.expression(first),
                values: self.extra_arguments(),
                site: Site::code(call.point),
                wants_all,
                selects: Default::default(),
                counts: Default::default(),
                calls: Default::default(),
            })),
            Expr::Table(table) if is_named(b"setmetatable") => {
                self.index_only(&table).map(|class| {
                    Operand::node(Inherit {
                        callee: self.expression(call.callee),
                        object: self.expression(first),
                        class: self.expression(class),
                        site: Site::code(call.point),
                        wants_all,
                        changes: Default::default(),
                        calls: Default::default(),
                    })
                })
            }
            _ => None,
        }
    }

    /// `class`, if the constructor is `{__index = class}`.
    fn index_only(&self, table: &syntax::Constructor) -> Option<ExprId> {
        let mut fields = table.fields.iter();
        match (fields.next()?, fields.next()) {
            (syntax::Field::Named(key, class), None) if self.tree.text(key) == b"__index" => {
                Some(class)
            }
            _ => None,
        }
    }
}
