//! Following `__index` for a cache, which then need not follow it again.

use super::Table;
use super::meta::MetaKind;
use super::model::Shape;
use crate::state::Event;
use crate::value::{Str, Value};
use perigord::Gc;
use perigord::shape::{Condition, Fallback, Inherited};

/// The most tables that a cache inherits through.
const MAX_ANCESTORS: usize = 12;

/// Where the tables of a shape, or else just `owner`, find a field that is `nil` in them.
///
/// A `Binding` is right only while it is not `nil`. A `Handler` comes with the table that it is to be
/// given, or `nil` for the object itself.
pub fn find_inherited(mut shape: Gc<Shape>, owner: Option<Table>, name: Str) -> Inherited<Value> {
    let (mut conditions, mut ancestor) = (Vec::new(), None);
    for _ in 0..MAX_ANCESTORS {
        // Nothing checks the shape of these tables, so a condition must stand for their metatable.
        if let Some(table) = ancestor.or(owner) {
            table.learn_metatable();
            conditions.push(Condition::unchanged(table.metatable_version()));
            shape = table.shape();
        }
        let index = shape.class().events[Event::Index as usize].get();
        if let Value::Function(_) = index.get() {
            return Inherited::new(Fallback::Handler(index, ancestor.into()), &conditions);
        } else if shape.class().kind == MetaKind::Known {
            conditions.push(Condition::unchanged(index));
        }
        let parent = match index.get() {
            Value::Nil => {
                // An empty box does not change when it is released, but its table's version does.
                let version = shape.class().table.map(Table::metatable_version);
                conditions.extend(version.map(Condition::unchanged));
                return Inherited::new(Fallback::Absent, &conditions);
            }
            Value::Table(parent) if !parent.is_weak() => parent,
            _ => break,
        };
        let field = parent.box_of(name);
        if !field.get().is_nil() {
            return Inherited::new(Fallback::Binding(field), &conditions);
        }
        conditions.push(Condition::unchanged(field));
        ancestor = Some(parent);
    }
    Inherited::new(Fallback::Unknown, &[])
}
