//! Expressions.

use super::{Translator, boxed};
use crate::nodes::assign::{LocalSlot, SetVariable};
use crate::nodes::call::{Call, Inherit, Select};
use crate::nodes::compare::{Equal, Greater, GreaterEqual, Is, Less, LessEqual, Logical, Not};
use crate::nodes::constructor::{Constructor, Destination, Item};
use crate::nodes::control::{Discard, Sequence};
use crate::nodes::field::{Field, FieldReader, GetField};
use crate::nodes::index::{GetIndex, Length};
use crate::nodes::list::{ExtraArguments, Varargs};
use crate::nodes::operator::{Binary, Concat, calculation};
use crate::nodes::tail_call::TailCall;
use crate::nodes::variable::Closure;
use crate::nodes::{Operand, Operands, Statement};
use crate::state::{Event, Name, Prototype, Root, lua};
use crate::syntax::{self, BinaryOperator, Expr, Reference, UnaryOperator};
use crate::table::MAX_FIELDS;
use crate::value::{MAX_SHORT_LENGTH, Str, Value};
use perigord::{Array, Gc};

fn short_string(expression: &Expr) -> Option<Str> {
    match expression {
        Expr::String(text) if text.len() <= MAX_SHORT_LENGTH => Some(Str::new(text)),
        _ => None,
    }
}

/// `class`, if the expression is `{__index = class}`.
fn index_only(expression: &Expr) -> Option<&Expr> {
    let Expr::Table(table) = expression else {
        return None;
    };
    match &table.fields[..] {
        [
            syntax::Field::Keyed {
                key: Expr::String(key),
                value,
                ..
            },
        ] if &**key == b"__index" => Some(value),
        _ => None,
    }
}

impl Translator<'_> {
    /// An expression that gives one value.
    pub(super) fn expression(&mut self, expression: &Expr) -> Operand {
        match expression {
            Expr::Nil => Operand::constant(Value::Nil),
            Expr::Boolean(flag) => Operand::constant(Value::boolean(*flag)),
            Expr::Integer(int) => Operand::constant(Value::Int(*int)),
            Expr::Float(float) => Operand::constant(Value::float(*float)),
            Expr::String(text) => Operand::constant(self.prototype.chunk.literal(text)),
            Expr::Varargs => self.varargs(false),
            Expr::Variable(variable) => self.variable(*variable),
            Expr::Global(_) | Expr::Index(_) => self.read(expression),
            Expr::Call(call) => self.call(call, false),
            Expr::First(inner) => self.expression(inner),
            Expr::Function(function) => self.closure(*function, "anonymous function"),
            Expr::Table(table) => self.constructor(&table.fields),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Concat(concat) => Operand::node(Concat {
                operands: Array::of(concat.operands.iter().map(|it| self.expression(it))),
                site: self.site(
                    concat.line,
                    Event::Concat,
                    concat.operands.iter().map(|it| self.name(it)),
                ),
                cases: Default::default(),
            }),
            Expr::Chain(chain) => {
                let slot = self.slot(chain.temporary);
                let step = |step| {
                    boxed(SetVariable {
                        target: LocalSlot(slot),
                        value: self.expression(step),
                    })
                };
                let statements = Array::of(chain.steps.iter().map(step));
                Operand::node(Sequence {
                    statements,
                    last: Operand::local(slot),
                })
            }
        }
    }

    /// An expression that gives all its results.
    pub(super) fn all_values(&mut self, expression: &Expr) -> Operand {
        match expression {
            Expr::Varargs => self.varargs(true),
            Expr::Call(call) => self.call(call, true),
            _ => self.expression(expression),
        }
    }

    /// A list whose last expression gives all its results.
    pub(super) fn list(&mut self, expressions: &[Expr]) -> Operands {
        Array::from_fn((), expressions.len(), |index| {
            match index + 1 == expressions.len() {
                true => self.all_values(&expressions[index]),
                false => self.expression(&expressions[index]),
            }
        })
    }

    pub(super) fn variable(&self, variable: Reference) -> Operand {
        self.resolve(variable)
            .map_or_else(Operand::local, Operand::node)
    }

    fn varargs(&self, wants_all: bool) -> Operand {
        let values = self.extra_arguments();
        Operand::node(Varargs { values, wants_all })
    }

    fn extra_arguments(&self) -> ExtraArguments {
        ExtraArguments::of(&self.prototype).expect("the parser allows `...` only where it exists")
    }

    /// How messages name the value of an expression.
    pub(super) fn name(&self, expression: &Expr) -> Option<Name> {
        let (kind, text) = match expression {
            Expr::Variable(Reference::Local(local)) => {
                let local =
                    Some(self.syntax.local(*local)).filter(|it| !it.name.starts_with(b"("))?;
                ("local", &local.name)
            }
            Expr::Variable(Reference::Capture(index)) => {
                ("upvalue", &self.syntax.upvalue_names[*index as usize])
            }
            Expr::Global(global) => ("global", &global.name),
            Expr::String(text) => ("constant", text),
            Expr::First(inner) => return self.name(inner),
            Expr::Index(index) => {
                let is_environment = matches!(index.object, Expr::Variable(_))
                    && self
                        .name(&index.object)
                        .is_some_and(|name| &*name.text == b"_ENV");
                let kind = if is_environment { "global" } else { "field" };
                match &index.key {
                    Expr::String(text) => (kind, text),
                    Expr::Integer(0..=255) => return Some(Name::fixed("field", "integer index")),
                    _ => return Some(Name::fixed(kind, "?")),
                }
            }
            _ => return None,
        };
        Some(Name {
            kind,
            text: text.clone(),
        })
    }

    /// Whether an expression is a path from a variable that closures share.
    fn is_static(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Variable(variable) => self.resolve(*variable).is_ok(),
            Expr::Global(global) => self.resolve(global.environment).is_ok(),
            Expr::Index(index) => {
                matches!(index.key, Expr::String(_)) && self.is_static(&index.object)
            }
            _ => false,
        }
    }

    /// The object of a global or an indexing expression, its field or else its key, and its site.
    pub(super) fn access(
        &mut self,
        expression: &Expr,
        event: Event,
    ) -> (Operand, Result<Field, Operand>, u64) {
        let global_parts;
        let (object, key, line) = match expression {
            Expr::Index(index) => (&index.object, &index.key, index.line),
            Expr::Global(global) => {
                global_parts = (
                    Expr::Variable(global.environment),
                    Expr::String(global.name.clone()),
                );
                (&global_parts.0, &global_parts.1, global.line)
            }
            _ => unreachable!("the parser makes no other access"),
        };
        let (site, is_static) = (
            self.site(line, event, [self.name(object)]),
            self.is_static(object),
        );
        let object = self.expression(object);
        let field = short_string(key).map(|name| Field {
            name,
            site,
            is_static,
        });
        (object, field.ok_or_else(|| self.expression(key)), site)
    }

    fn read(&mut self, expression: &Expr) -> Operand {
        match self.access(expression, Event::Index) {
            (object, Ok(field), _) => Operand::node(GetField {
                object,
                reader: FieldReader::new(field),
            }),
            (object, Err(key), site) => Operand::node(GetIndex::new(object, key, site)),
        }
    }

    pub(super) fn closure(&self, function: u32, name: &str) -> Operand {
        let syntax = self.syntax.functions[function as usize].clone();
        let capture = |it: &Reference| self.resolve(*it).expect("it is captured");
        let captures = Array::of(syntax.layout.captures.iter().map(capture));
        let variables = self.variables.declarations(&syntax.layout);
        let prototype = Prototype::new(syntax, self.prototype.chunk.clone(), variables);
        Operand::node(Closure {
            target: Root::of(prototype, name.into()),
            captures,
        })
    }

    fn call(&mut self, call: &syntax::Call, wants_all: bool) -> Operand {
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
        let mut name = self.name(&call.callee);
        let method = call.method.as_ref().map(|(text, line)| {
            let receiver = name.replace(Name {
                kind: "method",
                text: text.clone(),
            });
            FieldReader::new(Field {
                name: Str::new(text),
                site: self.site(*line, Event::Index, [receiver]),
                is_static: self.is_static(&call.callee),
            })
        });
        Call {
            callee: self.expression(&call.callee),
            arguments: self.list(&call.arguments),
            method,
            tail: None,
            site: self.site(call.line, Event::Call, [name]),
            spreads: call.arguments.last().is_some_and(Expr::is_multiple),
            wants_all,
            spread: Default::default(),
            dispatch: Default::default(),
        }
    }

    /// A node for a common use of a builtin. It checks, as it runs, that the callee is that builtin.
    fn idiom(&mut self, call: &syntax::Call, wants_all: bool) -> Option<Operand> {
        let ([first, second], None) = (&call.arguments[..], &call.method) else {
            return None;
        };
        let name = self.name(&call.callee)?;
        let site = |this: &Self| this.site(call.line, Event::Call, [Some(name.clone())]);
        match (&*name.text, second) {
            (b"select", Expr::Varargs) => Some(Operand::node(Select {
                callee: self.expression(&call.callee),
                selector: self.expression(first),
                values: self.extra_arguments(),
                site: site(self),
                wants_all,
                selects: Default::default(),
                counts: Default::default(),
                calls: Default::default(),
            })),
            (b"setmetatable", _) => index_only(second).map(|class| {
                Operand::node(Inherit {
                    callee: self.expression(&call.callee),
                    object: self.expression(first),
                    class: self.expression(class),
                    site: site(self),
                    wants_all,
                    changes: Default::default(),
                    calls: Default::default(),
                })
            }),
            _ => None,
        }
    }

    fn constructor(&mut self, fields: &[syntax::Field]) -> Operand {
        let (mut names, mut element_count) = (Vec::<Str>::new(), 0);
        let items = Array::from_fn((), fields.len(), |index| {
            let no_key = Operand::constant(Value::Nil);
            let (destination, number, key, value) = match &fields[index] {
                syntax::Field::Positional(value) => {
                    element_count += 1;
                    match index + 1 == fields.len() && value.is_multiple() {
                        true => (
                            Destination::Elements,
                            element_count,
                            no_key,
                            self.all_values(value),
                        ),
                        false => (
                            Destination::Element,
                            element_count,
                            no_key,
                            self.expression(value),
                        ),
                    }
                }
                syntax::Field::Keyed { key, value, line } => {
                    match short_string(key).and_then(|name| slot_for(name, &mut names)) {
                        Some(slot) => (
                            Destination::Slot,
                            slot as u64,
                            no_key,
                            self.expression(value),
                        ),
                        None => {
                            let site = self.site(*line, Event::NewIndex, []);
                            (
                                Destination::Key,
                                site,
                                self.expression(key),
                                self.expression(value),
                            )
                        }
                    }
                }
            };
            Item {
                destination,
                number,
                key,
                value,
            }
        });
        Operand::node(Constructor {
            origin: lua().tables.origin(&names),
            element_count: element_count as usize,
            items,
            spreads_one: Default::default(),
            spreads_others: Default::default(),
        })
    }

    fn unary(&mut self, unary: &syntax::Unary) -> Operand {
        let (operand, name) = (self.expression(&unary.operand), self.name(&unary.operand));
        let event = match unary.operator {
            UnaryOperator::Not => return Operand::node(Not(operand)),
            UnaryOperator::Negate => Event::Negate,
            UnaryOperator::BitNot => Event::BitNot,
            UnaryOperator::Length => Event::Length,
        };
        let site = self.site(unary.line, event, [name]);
        match event {
            Event::Length => Operand::node(Length::new(operand, site)),
            _ => calculation(
                event,
                Binary::new(operand, Operand::constant(Value::Nil), site),
            ),
        }
    }

    fn binary(&mut self, binary: &syntax::Binary) -> Operand {
        use BinaryOperator as Op;
        let (left, right) = (
            self.expression(&binary.left),
            self.expression(&binary.right),
        );
        let site = |event| {
            let names = [&binary.left, &binary.right].map(|operand| self.name(operand));
            self.site(binary.line, event, names)
        };
        let ordered = |event| Binary::new(left, right, site(event));
        let event = match binary.operator {
            Op::And | Op::Or => {
                let (decisive, profile) = (binary.operator == Op::Or, Default::default());
                return Operand::node(Logical {
                    left,
                    right,
                    decisive,
                    profile,
                });
            }
            Op::Equal | Op::NotEqual => {
                let if_equal = binary.operator == Op::Equal;
                return identity_test(left, right, if_equal)
                    .or_else(|| identity_test(right, left, if_equal))
                    .unwrap_or_else(|| {
                        Operand::node(Equal {
                            operands: Binary::new(left, right, site(Event::Equal)),
                            if_equal,
                        })
                    });
            }
            Op::Less => return Operand::node(Less(ordered(Event::Less))),
            Op::LessEqual => return Operand::node(LessEqual(ordered(Event::LessEqual))),
            Op::Greater => return Operand::node(Greater(ordered(Event::Less))),
            Op::GreaterEqual => return Operand::node(GreaterEqual(ordered(Event::LessEqual))),
            Op::Add => Event::Add,
            Op::Subtract => Event::Subtract,
            Op::Multiply => Event::Multiply,
            Op::Divide => Event::Divide,
            Op::FloorDivide => Event::FloorDivide,
            Op::Modulo => Event::Modulo,
            Op::Power => Event::Power,
            Op::BitAnd => Event::BitAnd,
            Op::BitOr => Event::BitOr,
            Op::BitXor => Event::BitXor,
            Op::ShiftLeft => Event::ShiftLeft,
            Op::ShiftRight => Event::ShiftRight,
        };
        calculation(event, Binary::new(left, right, site(event)))
    }
}

/// The slot of a constructor's field, unless there are too many.
fn slot_for(name: Str, names: &mut Vec<Str>) -> Option<usize> {
    names.iter().position(|known| known.is(name)).or_else(|| {
        (names.len() < MAX_FIELDS)
            .then(|| names.push(name))
            .map(|()| names.len() - 1)
    })
}

/// A comparison with a constant that equals only itself.
fn identity_test(operand: Operand, other: Operand, if_equal: bool) -> Option<Operand> {
    let constant = other.as_constant().filter(|constant| match constant {
        Value::Str(text) => text.is_short(),
        _ => !constant.is_number(),
    })?;
    Some(Operand::node(Is {
        operand,
        constant,
        if_equal,
    }))
}
