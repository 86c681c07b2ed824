//! Blocks and statements.

use super::{Code, Translator, boxed};
use crate::nodes::assign::{
    Assign, LocalSlot, NewBox, SetField, SetIndex, SetVariable, Store, Target,
};
use crate::nodes::control::{Arm, BeforeLabel, Block, Closing, If, Jump, Return};
use crate::nodes::field::FieldWriter;
use crate::nodes::index::IndexWriter;
use crate::nodes::loops::{Count, GenericFor, Iterate, Labelled, NumericFor, Repeat, Stretch};
use crate::nodes::loops::{Until, While};
use crate::nodes::variable::Captured;
use crate::nodes::{BREAK, GOTO, Operand, Slots, Statement};
use crate::state::{Event, Name};
use crate::syntax::{self, Attribute, Expr, Line, LocalId, Position, Reference, StatementKind};
use crate::value::{Str, Value};
use perigord::{Array, Gc, coerce};

/// Each label that is reached only forwards nests what precedes it, up to this many.
const MAX_NESTED_LABELS: usize = 6;

/// The condition of a `repeat`, which counts as the last statement of its body.
#[derive(Clone, Copy)]
pub(super) struct Ending<'a> {
    condition: &'a Expr,
    position: Position,
}

/// The left side of an assignment, with its operands.
enum Place {
    Local(u32),
    NewBox(Captured),
    Captured(Captured),
    Field(Operand, FieldWriter),
    Index(Operand, Operand, IndexWriter),
}

fn unscoped(code: Code) -> Block {
    Block {
        statements: Array::of(code),
        locals: Slots::default(),
    }
}

fn assign(place: Place, value: Operand) -> Gc<dyn Statement> {
    match place {
        Place::Local(slot) => boxed(SetVariable {
            target: LocalSlot(slot),
            value,
        }),
        Place::NewBox(local) => boxed(SetVariable {
            target: NewBox(local),
            value,
        }),
        Place::Captured(target) => boxed(SetVariable { target, value }),
        Place::Field(object, writer) => boxed(SetField {
            object,
            value,
            writer,
        }),
        Place::Index(object, key, writer) => boxed(SetIndex {
            object,
            key,
            value,
            writer,
        }),
    }
}

fn target(target: impl Target) -> Gc<dyn Target> {
    coerce!(Gc::new(target) => dyn Target)
}

impl Translator<'_> {
    /// `code`, and then a block in a scope of its own.
    fn scope(&mut self, mut code: Code, block: &syntax::Block, ending: Option<Ending>) -> Block {
        let start = self.free_slot;
        code.extend(self.statements(block, 0, ending));
        let end = std::mem::replace(&mut self.free_slot, start);
        Block {
            statements: Array::of(code),
            locals: Slots { start, end },
        }
    }

    fn loop_body(&mut self, code: Code, block: &syntax::Block, ending: Option<Ending>) -> Block {
        let outer = std::mem::replace(&mut self.loop_slot, self.free_slot);
        let body = self.scope(code, block, ending);
        self.loop_slot = outer;
        body
    }

    /// The statements from `start` on. Those after a `<close>` variable go inside its node.
    pub(super) fn statements(
        &mut self,
        block: &syntax::Block,
        start: usize,
        ending: Option<Ending>,
    ) -> Code {
        let count = block.statements.len() + usize::from(ending.is_some());
        let mut code = Code::new();
        // Where in `code` each statement at this level starts, if a label may need that.
        let mut offsets = Vec::new();
        for index in start..count {
            if !block.labels.is_empty() {
                offsets.push(code.len());
            }
            let Some(statement) = block.statements.get(index) else {
                code.extend(ending.map(|ending| self.until(ending)));
                break;
            };
            self.statement(&mut code, statement);
            if let StatementKind::Local { locals, .. } = &statement.kind
                && let Some(&local) = locals
                    .iter()
                    .find(|it| self.syntax.local(**it).attribute == Attribute::Close)
            {
                let rest = |this: &mut Self| this.statements(block, index + 1, ending);
                code.push(self.closing(local, [statement.line, block.end_line], rest));
                break;
            }
        }
        let (mut cuts, mut is_loop) = (Vec::new(), false);
        for id in &block.labels {
            let label = &self.syntax.labels[id.0 as usize];
            let index = label.statement as usize;
            // A label at the very end lies outside the scope of every local of the block.
            let offset = match index == count {
                true => (start == 0).then_some(code.len()),
                false => index
                    .checked_sub(start)
                    .and_then(|it| offsets.get(it).copied()),
            };
            if let Some(offset) = offset.filter(|_| label.reached_forward || label.reached_backward)
            {
                cuts.push((offset, GOTO + u64::from(id.0)));
                is_loop |= label.reached_backward;
            }
        }
        let line = block
            .statements
            .first()
            .map_or(block.end_line, |first| first.line);
        self.place_labels(code, &cuts, is_loop, line)
    }

    /// `cuts` holds the offset in `code` and the signal of each label, in order.
    fn place_labels(
        &mut self,
        code: Code,
        cuts: &[(usize, u64)],
        is_loop: bool,
        line: Line,
    ) -> Code {
        let Some(&(first, _)) = cuts.first() else {
            return code;
        };
        let ends = cuts.iter().skip(1).map(|cut| cut.0).chain([code.len()]);
        let parts = cuts
            .iter()
            .zip(ends)
            .map(|(&(start, signal), end)| (signal, &code[start..end]));
        if !is_loop && cuts.len() <= MAX_NESTED_LABELS {
            return parts.fold(code[..first].to_vec(), |before, (signal, after)| {
                let body = unscoped(before);
                [&[boxed(BeforeLabel { body, signal })], after].concat()
            });
        }
        let stretch = |(signal, code): (u64, &[_])| Stretch {
            signal,
            body: unscoped(code.to_vec()),
        };
        let stretches: Vec<_> = [(u64::MAX, &code[..first])]
            .into_iter()
            .chain(parts)
            .map(stretch)
            .collect();
        let labelled = Labelled {
            stretches: Array::of(stretches),
            slot: self.syntax.layout.slot_count,
        };
        vec![boxed(Repeat(self.repeat(labelled, line)))]
    }

    fn closing(
        &mut self,
        local: LocalId,
        lines: [Line; 2],
        rest: impl FnOnce(&mut Self) -> Code,
    ) -> Gc<dyn Statement> {
        let [opening_site, closing_site] = lines.map(|line| self.site(line, Event::Close, []));
        boxed(Closing {
            variable: self.variable(Reference::Local(local)),
            name: Str::new(&self.syntax.local(local).name),
            unclosed: (self.prototype.hidden_slots.unclosed).expect("a variable closes"),
            opening_site,
            closing_site,
            body: unscoped(rest(self)),
            closes: Default::default(),
            handler: Default::default(),
        })
    }

    fn until(&mut self, ending: Ending) -> Gc<dyn Statement> {
        self.position = ending.position;
        boxed(Until {
            condition: self.expression(ending.condition),
            profile: Default::default(),
            locals: self.slots_from(self.loop_slot),
        })
    }

    pub(super) fn slots_from(&self, start: u32) -> Slots {
        Slots {
            start,
            end: self.free_slot,
        }
    }

    /// Adds a statement to `code`.
    pub(super) fn statement(&mut self, code: &mut Code, statement: &syntax::Statement) {
        self.position = statement.position;
        let node = match &statement.kind {
            StatementKind::Call(call) => self.call_statement(call),
            StatementKind::Local { locals, values } => self.declare(code, locals, values),
            StatementKind::LocalFunction { local, function } => {
                self.local_function(code, *local, *function)
            }
            StatementKind::Assign { targets, values } => {
                let places = targets.iter().map(|target| self.place(target)).collect();
                match (&values[..], self.name(&targets[0])) {
                    ([Expr::Function(function)], Some(name)) if targets.len() == 1 => {
                        let closure = self.closure(*function, &name.lossy());
                        self.assign_operands(places, vec![closure], false)
                    }
                    _ => self.assign_all(places, values),
                }
            }
            StatementKind::Do(block) => boxed(self.scope(Code::new(), block, None)),
            StatementKind::If { arms, otherwise } => boxed(If {
                arms: Array::of(arms.iter().map(|(condition, block)| {
                    self.position = statement.position;
                    Arm::new(
                        self.expression(condition),
                        self.scope(Code::new(), block, None),
                    )
                })),
                otherwise: otherwise
                    .as_ref()
                    .map(|block| self.scope(Code::new(), block, None)),
            }),
            StatementKind::While { condition, body } => {
                let condition = self.expression(condition);
                self.while_loop(condition, body, None, statement.line)
            }
            StatementKind::Repeat {
                body,
                condition,
                condition_position,
            } => {
                let ending = Ending {
                    condition,
                    position: *condition_position,
                };
                self.while_loop(
                    Operand::constant(Value::True),
                    body,
                    Some(ending),
                    statement.line,
                )
            }
            StatementKind::NumericFor(header) => self.numeric_for(header),
            StatementKind::GenericFor(header) => self.generic_for(code, header),
            StatementKind::Return {
                values,
                is_tail_call,
            } => {
                self.has_unwinding_return = true;
                let results = self.results(values, *is_tail_call);
                boxed(Return {
                    results,
                    slot: self.syntax.layout.slot_count,
                })
            }
            StatementKind::Break => boxed(Jump {
                signal: BREAK,
                left: self.slots_from(self.loop_slot),
            }),
            StatementKind::Goto(goto) => {
                let label = self.syntax.target(*goto).0;
                let left = self.slots_from(self.syntax.labels[label as usize].first_free_slot);
                boxed(Jump {
                    signal: GOTO + u64::from(label),
                    left,
                })
            }
        };
        code.push(node);
    }

    fn new_local(&mut self, local: LocalId) -> Place {
        self.free_slot = self.free_slot.max(self.slot(local) + 1);
        self.resolve(Reference::Local(local))
            .map_or_else(Place::Local, Place::NewBox)
    }

    /// Adds all but the last of the statements that declare locals to `code`, and returns that.
    fn declare(
        &mut self,
        code: &mut Code,
        locals: &[LocalId],
        values: &[Expr],
    ) -> Gc<dyn Statement> {
        let spreads = values.last().is_some_and(Expr::is_multiple) && values.len() < locals.len();
        // No value can see the new locals, so they are stored one by one.
        let single = if spreads { values.len() } else { locals.len() } - 1;
        for (index, &local) in locals[..single].iter().enumerate() {
            let value = values.get(index).map(|value| self.expression(value));
            code.push(assign(
                self.new_local(local),
                value.unwrap_or(Operand::constant(Value::Nil)),
            ));
        }
        if let ([local], Some([value])) = (&locals[single..], values.get(single..))
            && !matches!(value, Expr::Function(_))
        {
            return assign(self.new_local(*local), self.expression(value));
        }
        let places = locals[single..]
            .iter()
            .map(|local| self.new_local(*local))
            .collect();
        match values.get(single..).unwrap_or_default() {
            [Expr::Function(function)] => {
                let name = String::from_utf8_lossy(&self.syntax.local(locals[single]).name);
                let closure = self.closure(*function, &name);
                self.assign_operands(places, vec![closure], false)
            }
            rest => self.assign_all(places, rest),
        }
    }

    fn local_function(
        &mut self,
        code: &mut Code,
        local: LocalId,
        function: u32,
    ) -> Gc<dyn Statement> {
        let closure = self.closure(
            function,
            &String::from_utf8_lossy(&self.syntax.local(local).name),
        );
        let captures = &self.syntax.functions[function as usize].layout.captures;
        let is_recursive = captures.contains(&Reference::Local(local));
        match self.new_local(local) {
            Place::NewBox(captured) if is_recursive => {
                code.push(assign(
                    Place::NewBox(captured),
                    Operand::constant(Value::Nil),
                ));
                assign(Place::Captured(captured), closure)
            }
            place => assign(place, closure),
        }
    }

    fn place(&mut self, target: &Expr) -> Place {
        if let Expr::Variable(variable) = target {
            return self
                .resolve(*variable)
                .map_or_else(Place::Local, Place::Captured);
        }
        let (object, key, site) = self.access(target, Event::NewIndex);
        match key {
            Ok(field) => Place::Field(object, FieldWriter::new(field)),
            Err(key) => Place::Index(object, key, IndexWriter::new(site)),
        }
    }

    fn assign_all(&mut self, places: Vec<Place>, values: &[Expr]) -> Gc<dyn Statement> {
        let spreads = values.last().is_some_and(Expr::is_multiple) && values.len() < places.len();
        let values = match spreads {
            true => self.list(values).to_vec(),
            false => values.iter().map(|value| self.expression(value)).collect(),
        };
        self.assign_operands(places, values, spreads)
    }

    /// With `spreads`, the last value gives all its results.
    fn assign_operands(
        &self,
        mut places: Vec<Place>,
        mut values: Vec<Operand>,
        spreads: bool,
    ) -> Gc<dyn Statement> {
        if !spreads && values.len() < places.len() {
            values.resize(places.len(), Operand::constant(Value::Nil));
        }
        if let ([value], 1) = (&values[..], places.len()) {
            return assign(places.remove(0), *value);
        }
        let (mut operands, mut stores) = (Vec::new(), Vec::new());
        for (index, place) in places.into_iter().enumerate() {
            let object = operands.len();
            let target = match place {
                Place::Local(slot) => target(LocalSlot(slot)),
                Place::NewBox(local) => target(NewBox(local)),
                Place::Captured(variable) => target(variable),
                Place::Field(object, writer) => {
                    operands.push(object);
                    target(writer)
                }
                Place::Index(object, key, writer) => {
                    operands.extend([object, key]);
                    target(writer)
                }
            };
            let (key, last) = (operands.len().saturating_sub(1), values.len() - 1);
            let result = index.checked_sub(last).filter(|_| spreads);
            stores.push(Store {
                target,
                object,
                key,
                value: index.min(last),
                result,
            });
        }
        stores
            .iter_mut()
            .for_each(|store| store.value += operands.len());
        operands.extend(values);
        boxed(Assign {
            operands: Array::of(operands),
            stores: Array::of(stores.into_iter().rev()),
        })
    }

    fn while_loop(
        &mut self,
        condition: Operand,
        body: &syntax::Block,
        ending: Option<Ending>,
        line: Line,
    ) -> Gc<dyn Statement> {
        let iteration = While {
            condition,
            profile: Default::default(),
            body: self.loop_body(Code::new(), body, ending),
        };
        boxed(Repeat(self.repeat(iteration, line)))
    }

    fn numeric_for(&mut self, header: &syntax::NumericFor) -> Gc<dyn Statement> {
        let (start, limit) = (
            self.expression(&header.start),
            self.expression(&header.limit),
        );
        let step = self.expression(header.step.as_ref().unwrap_or(&Expr::Integer(1)));
        let site = self.site(header.line, Event::Call, []);
        let (first, variable) = (
            self.slot(header.state[0]),
            self.syntax.layout.local(header.variable),
        );
        let outer_slot = std::mem::replace(&mut self.free_slot, variable.slot + 1);
        let count = Count {
            counter: if variable.is_captured || variable.is_assigned {
                first
            } else {
                variable.slot
            },
            last: first + 1,
            variable: variable.slot,
            fixed_step: if let Some(Value::Int(step)) = step.as_constant() {
                step
            } else {
                0
            },
            profile: Default::default(),
            cases: Default::default(),
            body: self.loop_body(self.capture([header.variable]), &header.body, None),
        };
        let locals = self.slots_from(first);
        self.free_slot = outer_slot;
        let (profile, iterations) = (Default::default(), self.repeat(count, header.line));
        boxed(NumericFor {
            start,
            limit,
            step,
            site,
            locals,
            profile,
            cases: Default::default(),
            iterations,
        })
    }

    fn generic_for(&mut self, code: &mut Code, header: &syntax::GenericFor) -> Gc<dyn Statement> {
        let outer_slot = self.free_slot;
        let opening = self.declare(code, &header.state, &header.values);
        let start = self.slot(header.variables[0]);
        let variables = Slots {
            start,
            end: start + header.variables.len() as u32,
        };
        self.free_slot = variables.end;
        let iterator = Name::fixed("for iterator", "for iterator");
        let site = self.site(header.line, Event::Call, [Some(iterator)]);
        let closing = self.closing(
            header.state[3],
            [header.line, header.body.end_line],
            |this| {
                let prologue = this.capture(header.variables.iter().copied());
                let iterate = Iterate {
                    iterator: this.slot(header.state[0]),
                    variables,
                    site,
                    profile: Default::default(),
                    cases: Default::default(),
                    elements: Default::default(),
                    in_array: Default::default(),
                    beyond_array: Default::default(),
                    inherits: Default::default(),
                    dispatch: Default::default(),
                    body: this.loop_body(prologue, &header.body, None),
                };
                let (cases, iterations) = (Default::default(), this.repeat(iterate, header.line));
                vec![boxed(GenericFor { cases, iterations })]
            },
        );
        let locals = self.slots_from(outer_slot);
        self.free_slot = outer_slot;
        boxed(Block {
            statements: Array::of([opening, closing]),
            locals,
        })
    }
}
