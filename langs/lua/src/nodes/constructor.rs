//! Table constructors.

use super::{Expr, Frame, Operand};
use crate::runtime::set_entry;
use crate::state::lua;
use crate::table::{Elements, Origin, Table};
use crate::value::{HasResults, Res, Value};
use perigord::{Array, BranchProfile, Children, Gc, Lift, Node, Trace, boundary, deoptimize, lift};

/// Where the value of an [`Item`] goes.
#[derive(Clone, Copy, PartialEq, Eq, Lift, Trace)]
pub enum Destination {
    /// The slot with the item's number.
    Slot,
    /// The integer key that is the item's number.
    Element,
    /// The same for its first result, and the keys after that for the others.
    Elements,
    /// The item's key. Its number is the code of its site.
    Key,
}

/// A field of a constructor.
#[derive(Children, Trace)]
pub struct Item {
    /// Where the value goes.
    pub destination: Destination,
    /// See [`Destination`].
    pub number: u64,
    /// The key, or any constant.
    #[child]
    pub key: Operand,
    /// The value.
    #[child]
    pub value: Operand,
}

/// `{ ... }`.
#[derive(Node, Trace)]
pub struct Constructor {
    /// Knows the names of the slots.
    pub origin: Gc<Origin>,
    /// How many items have no key.
    pub element_count: usize,
    /// How many keys to make room for in the hash part.
    pub hashed_count: usize,
    /// The fields, in order.
    #[child]
    pub items: Gc<Array<Item>>,
    /// Whether its last item has given exactly one result.
    #[state]
    pub spreads_one: BranchProfile,
    /// Whether that has given any other number.
    #[state]
    pub spreads_others: BranchProfile,
}

#[lift]
impl Expr for Constructor {
    fn execute(&self, frame: &Frame) -> Res {
        let count = self.element_count;
        let array = if count == 0 {
            lua().tables.empty_array
        } else {
            Elements::holes(count)
        };
        let table = Table::construct(self.origin, array);
        if self.hashed_count > 1 {
            table.reserve_hash(self.hashed_count);
        }
        #[explode]
        for item in self.items.as_slice() {
            if item.destination == Destination::Slot {
                table
                    .inline_slot(item.number as usize)
                    .set(item.value.get(frame)?);
            } else if item.destination == Destination::Element {
                table.set_int(item.number as i64, item.value.get(frame)?);
            } else if item.destination == Destination::Elements {
                self.spread(table, item.number as usize, item.value.get(frame)?);
            } else {
                let (key, value) = (item.key.get(frame)?, item.value.get(frame)?);
                if !self.insert(table, key, value) {
                    deoptimize();
                    frame.set_site(item.number);
                    refuse_key(table, key)?;
                }
            }
        }
        if array.is_worth_compacting() {
            table.compact();
        }
        Ok(Value::Table(table))
    }
}

#[lift]
impl Constructor {
    #[inline(never)]
    fn spread(&self, table: Table, first_key: usize, results: Value) {
        if results.is_single() {
            self.spreads_one.exclude_until_entered();
            return table.set_int(first_key as i64, results);
        }
        self.spreads_others.exclude_until_entered();
        if let Value::Many(values) = results {
            if self.items.len() == 1 {
                table.replace_array(Elements::of_any_size(values.as_slice()));
            } else {
                append(table, first_key, values.as_slice());
            }
        }
    }

    /// Returns false if `key` can be no key. An item without a key wins over one that names the same.
    #[boundary(writes)]
    fn insert(&self, table: Table, key: Value, value: Value) -> bool {
        match key {
            Value::Nil => return false,
            Value::Float(float) if float.get().is_nan() => return false,
            Value::Int(key @ 1..)
                if key as usize <= self.element_count && !table.get_int(key).is_nil() => {}
            _ => table.put(key, value),
        }
        true
    }
}

#[boundary]
fn refuse_key(table: Table, key: Value) -> Res<()> {
    set_entry(table, key, Value::Nil)
}

#[boundary(writes)]
fn append(table: Table, first_key: usize, values: &[Value]) {
    let last_key = first_key - 1 + values.len();
    table.reserve_array(last_key);
    for (key, value) in (first_key as i64..).zip(values) {
        table.set_int(key, *value);
    }
    let array = table.array();
    array.set_mark(last_key.min(array.capacity()));
    if array.is_worth_compacting() {
        table.compact();
    }
}
