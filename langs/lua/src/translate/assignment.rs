//! Declarations and assignments.

use super::{Code, Translator, boxed};
use crate::nodes::assign::{
    Assign, LocalSlot, NewBox, SetField, SetIndex, SetVariable, Store, Target,
};
use crate::nodes::field::FieldWriter;
use crate::nodes::index::IndexWriter;
use crate::nodes::unpack::Unpack;
use crate::nodes::variable::Captured;
use crate::nodes::{Operand, Statement};
use crate::state::{Name, Site};
use crate::syntax::{Expr, ExprId, FunctionId, List, LocalId, Locals, Reference};
use crate::value::Value;
use perigord::{Array, Gc, coerce};
use smallvec::SmallVec;

/// The left side of an assignment, with its operands.
enum Place {
    Local(u32),
    NewBox(Captured),
    Captured(Captured),
    Field(Operand, FieldWriter),
    Index(Operand, Operand, IndexWriter),
}

/// The parts of one assignment, of which there are seldom many.
type Few<T> = SmallVec<[T; 4]>;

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

/// The slots of `places`, if they are a few different locals that are not captured.
fn distinct_slots(places: &[Place]) -> Option<Few<u32>> {
    /// This bounds the search for a slot that comes twice.
    const MOST: usize = 16;
    let mut slots = Few::new();
    for place in places {
        match place {
            Place::Local(slot) if slots.len() < MOST && !slots.contains(slot) => slots.push(*slot),
            _ => return None,
        }
    }
    Some(slots)
}

fn target(target: impl Target) -> Gc<dyn Target> {
    coerce!(Gc::new(target) => dyn Target)
}

impl Translator<'_> {
    fn new_local(&mut self, local: LocalId) -> Place {
        self.free_slot = self.free_slot.max(self.slot(local) + 1);
        self.resolve(Reference::Local(local))
            .map_or_else(Place::Local, Place::NewBox)
    }

    /// Adds all but the last of the statements that declare locals to `code`, and returns that.
    pub(super) fn declare(
        &mut self,
        code: &mut Code,
        locals: Locals,
        values: List<ExprId>,
    ) -> Gc<dyn Statement> {
        let spreads = values.len() < locals.count && self.tree.spreads(values);
        // No value can see the new locals, so they are stored one by one.
        let single = if spreads { values.len() } else { locals.count } - 1;
        for (index, local) in locals.range(0..single).enumerate() {
            let value = values.get(index).map(|value| self.expression(value));
            code.push(assign(
                self.new_local(local),
                value.unwrap_or(Operand::constant(Value::Nil)),
            ));
        }
        let (local, rest) = (locals.get(single), values.skip(single));
        if !spreads && let Some([value]) = rest.exactly() {
            let place = self.new_local(local);
            return assign(
                place,
                self.named_value(value, ExprId::variable(Reference::Local(local))),
            );
        }
        let places = locals
            .range(single..locals.count)
            .map(|it| self.new_local(it))
            .collect();
        self.assign_all(places, rest)
    }

    /// The value of a single assignment. A function is named after the target, in reports.
    fn named_value(&mut self, value: ExprId, target: ExprId) -> Operand {
        if let Some(function) = self.tree.as_function(self.tree.unmarked(value))
            && let Some(name) = Name::of(self.chunk, &self.syntax, target)
        {
            return self.marked(value, |this, _| this.closure(function, &name.lossy()));
        }
        self.expression(value)
    }

    pub(super) fn local_function(
        &mut self,
        code: &mut Code,
        local: LocalId,
        function: FunctionId,
    ) -> Gc<dyn Statement> {
        let name = String::from_utf8_lossy(self.tree.text(self.syntax.local(local).name));
        let closure = self.closure(function, &name);
        let mut captures = self.tree.function(function).captures();
        match self.new_local(local) {
            Place::NewBox(captured) if captures.any(|it| it == Reference::Local(local)) => {
                code.push(assign(
                    Place::NewBox(captured),
                    Operand::constant(Value::Nil),
                ));
                assign(Place::Captured(captured), closure)
            }
            place => assign(place, closure),
        }
    }

    fn place(&mut self, target: ExprId) -> Place {
        let index = match self.tree.expression(target) {
            Expr::Variable(variable) => {
                return self
                    .resolve(variable)
                    .map_or_else(Place::Local, Place::Captured);
            }
            Expr::Index(index) => index,
            _ => unreachable!("the parser makes no other target"),
        };
        let object = self.expression(index.object);
        match self.field(index) {
            Some(field) => Place::Field(object, FieldWriter::new(field)),
            None => {
                let writer = IndexWriter::new(Site::code(index.point));
                Place::Index(object, self.expression(index.key), writer)
            }
        }
    }

    pub(super) fn assignment(
        &mut self,
        targets: List<ExprId>,
        values: List<ExprId>,
    ) -> Gc<dyn Statement> {
        if let (Some([target]), Some([value])) = (targets.exactly(), values.exactly()) {
            return assign(self.place(target), self.named_value(value, target));
        }
        let places = targets.iter().map(|target| self.place(target)).collect();
        self.assign_all(places, values)
    }

    fn assign_all(&mut self, places: Few<Place>, values: List<ExprId>) -> Gc<dyn Statement> {
        let spreads = values.len() < places.len() && self.tree.spreads(values);
        let operand = |(index, value)| match spreads && index + 1 == values.len() {
            true => self.all_values(value),
            false => self.expression(value),
        };
        let values = values.iter().enumerate().map(operand).collect();
        self.assign_operands(places, values, spreads)
    }

    /// With `spreads`, the last value gives all its results.
    fn assign_operands(
        &self,
        mut places: Few<Place>,
        mut values: Few<Operand>,
        spreads: bool,
    ) -> Gc<dyn Statement> {
        if !spreads && values.len() < places.len() {
            values.resize(places.len(), Operand::constant(Value::Nil));
        }
        if let ([value], 1) = (&values[..], places.len()) {
            return assign(places.remove(0), *value);
        }
        if let ([value], Some(slots)) = (&values[..], distinct_slots(&places)) {
            return boxed(Unpack::new(*value, Array::from_slice((), &slots)));
        }
        let (mut operands, mut stores) = (Few::new(), Few::new());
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
}
