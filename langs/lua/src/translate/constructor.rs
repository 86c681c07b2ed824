//! Table constructors.

use super::Translator;
use crate::nodes::Operand;
use crate::nodes::constructor::{Constructor, Destination, Item};
use crate::nodes::data::Data;
use crate::state::{Site, lua};
use crate::syntax::{self, ExprId, Field, LARGE_DATA};
use crate::table::MAX_FIELDS;
use crate::value::{Str, Value};
use perigord::Array;
use smallvec::SmallVec;

/// A chunk with less text may well be called often, as a template or a formula is. One with more is
/// taken to be a module or a data file, whose top level runs once.
const LARGE_CHUNK_BYTES: usize = 4096;

/// The names of a table's slots.
type Names = SmallVec<[Str; 8]>;

/// The slot of a constructor's field, unless there are too many.
fn slot_for(name: Str, names: &mut Names) -> Option<usize> {
    names.iter().position(|known| known.is(name)).or_else(|| {
        (names.len() < MAX_FIELDS)
            .then(|| names.push(name))
            .map(|()| names.len() - 1)
    })
}

impl Translator<'_> {
    /// `table`, which is the expression `id`.
    pub(super) fn constructor(&mut self, id: ExprId, table: &syntax::Constructor) -> Operand {
        let runs_once = self.is_top_level && self.tree.source.bytes().len() >= LARGE_CHUNK_BYTES;
        let fewest_constants = if runs_once { 1 } else { LARGE_DATA };
        if table.is_data && table.constant_count >= fewest_constants {
            let mut computed = Vec::new();
            Data::computed_values(self.tree, id, &mut |value| computed.push(value));
            let computed = Array::of(computed.into_iter().map(|value| self.expression(value)));
            return Operand::node(Data::new(self.chunk, id, computed));
        }
        let (mut names, mut element_count) = (Names::new(), 0);
        let (count, mut fields) = (table.fields.count(), table.fields.iter());
        let items = Array::from_fn((), count, |index| {
            let field = fields.next().expect("they have been counted");
            let no_key = Operand::constant(Value::Nil);
            let (destination, number, key) = match field {
                Field::Positional(value) => {
                    element_count += 1;
                    match index + 1 == count && self.tree.is_multiple(value) {
                        true => (Destination::Elements, element_count, no_key),
                        false => (Destination::Element, element_count, no_key),
                    }
                }
                Field::Named(name, _) => {
                    let name = self.chunk.string(name);
                    match name
                        .is_short()
                        .then(|| slot_for(name, &mut names))
                        .flatten()
                    {
                        Some(slot) => (Destination::Slot, slot as u64, no_key),
                        None => {
                            let key = Operand::constant(Value::Str(name));
                            (Destination::Key, Site::code(table.point), key)
                        }
                    }
                }
                Field::Keyed(key, _, point) => {
                    (Destination::Key, Site::code(point), self.expression(key))
                }
            };
            let value = match destination {
                Destination::Elements => self.all_values(field.value()),
                _ => self.expression(field.value()),
            };
            Item {
                destination,
                number,
                key,
                value,
            }
        });
        // Small constant integers may well form an array, so they get no room.
        let is_hashed = |item: &&Item| {
            let is_small = |key| matches!(key, Value::Int(key @ 1..) if key as usize <= 2 * count);
            item.destination == Destination::Key && !item.key.as_constant().is_some_and(is_small)
        };
        Operand::node(Constructor {
            hashed_count: items.iter().filter(is_hashed).count(),
            origin: lua().tables.origin(&names),
            element_count: table.element_count,
            items,
            spreads_one: Default::default(),
            spreads_others: Default::default(),
        })
    }
}
