//! Calls.

use super::{Translator, boxed};
use crate::nodes::call::{Call, Invocation, MethodCall};
use crate::nodes::control::Discard;
use crate::nodes::field::{Field, FieldReader};
use crate::nodes::idiom::{Inherit, OpenTraversal, Select};
use crate::nodes::tail_call::TailCall;
use crate::nodes::{Operand, Slots, Statement};
use crate::state::{Name, Site};
use crate::syntax::{self, Expr, ExprId, List, Locals};
use either::Either;
use perigord::{Array, Gc};

impl Translator<'_> {
    pub(super) fn call(&mut self, call: &syntax::Call, wants_all: bool) -> Operand {
        (self.idiom(call, wants_all)).unwrap_or_else(|| {
            let node = self.plain_call(call, wants_all, None);
            node.either(Operand::node, Operand::node)
        })
    }

    pub(super) fn tail_call(&mut self, call: &syntax::Call) -> Operand {
        self.idiom(call, true).unwrap_or_else(|| {
            self.has_tail_call = true;
            let tail = TailCall::new(self.prototype, self.slots_from(0));
            let node = self.plain_call(call, true, Some(tail));
            node.either(Operand::node, Operand::node)
        })
    }

    pub(super) fn call_statement(&mut self, call: &syntax::Call) -> Gc<dyn Statement> {
        match self.idiom(call, true) {
            Some(idiom) => boxed(Discard(idiom)),
            None => self.plain_call(call, true, None).either(boxed, boxed),
        }
    }

    fn plain_call(
        &mut self,
        call: &syntax::Call,
        wants_all: bool,
        tail: Option<Gc<TailCall>>,
    ) -> Either<Call, MethodCall> {
        let (callee, count) = (self.expression(call.callee), call.arguments.len());
        let operands = Array::from_fn((), count + 1, |index| {
            match index.checked_sub(1).and_then(|it| call.arguments.get(it)) {
                None => callee,
                Some(last) if index == count => self.last_argument(last),
                Some(argument) => self.expression(argument),
            }
        });
        let invocation = Invocation {
            tail,
            site: Site::code(call.point),
            spreads: self.tree.spreads(call.arguments),
            wants_all,
            spread: Default::default(),
            spreads_many: Default::default(),
            dispatch: Default::default(),
        };
        let Some((name, point)) = call.method else {
            return Either::Left(Call {
                operands,
                invocation,
            });
        };
        let method = FieldReader::new(Field {
            name: self.chunk.string(name),
            site: Site::code(point),
            is_static: self.is_static(call.callee),
        });
        Either::Right(MethodCall {
            operands,
            method,
            invocation,
        })
    }

    /// What fills the state of a generic `for`, if that seems to be `pairs(x)` or `ipairs(x)`.
    pub(super) fn open_traversal(
        &mut self,
        state: Locals,
        values: List<ExprId>,
    ) -> Option<Gc<dyn Statement>> {
        let [value] = values.exactly()?;
        let Expr::Call(call) = self.tree.expression(value) else {
            return None;
        };
        let ([argument], None) = (call.arguments.exactly()?, call.method) else {
            return None;
        };
        let name = self.name_of_callee(&call)?;
        if !matches!(name.bytes(), b"pairs" | b"ipairs") || self.tree.spreads(call.arguments) {
            return None;
        }
        let (callee, object) = (self.expression(call.callee), self.expression(argument));
        let start = self.slot(state.first);
        let end = start + state.count as u32;
        self.free_slot = self.free_slot.max(end);
        let site = Site::code(call.point);
        Some(boxed(OpenTraversal::new(
            callee,
            object,
            Slots { start, end },
            site,
        )))
    }

    /// A node for a common use of a builtin. It checks, as it runs, that the callee is that builtin.
    fn idiom(&mut self, call: &syntax::Call, wants_all: bool) -> Option<Operand> {
        let (Some([first, second]), None) = (call.arguments.exactly(), call.method) else {
            return None;
        };
        let is_named = |wanted: &[u8]| {
            self.name_of_callee(call)
                .is_some_and(|it| it.bytes() == wanted)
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

    fn name_of_callee(&self, call: &syntax::Call) -> Option<Name> {
        Name::of(self.chunk, &self.syntax, self.tree.unmarked(call.callee))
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
