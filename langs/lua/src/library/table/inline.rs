//! The table functions that compile into their callers, where no metamethod has a say.

use crate::library::string::integer_or;
use crate::nodes::Inline;
use crate::state::{Event, Lua, lua};
use crate::table::{Elements, Origin, RawLength, Table};
use crate::value::{Res, Str, Value};
use perigord::{Array, BranchProfile, Gc, Node, Trace, lift};
use perigord_runtime::list::{ReadElement, WriteElement};

/// The builtin itself is faster for this many results, since it looks at the type of the array once.
const MANY_RESULTS: u64 = 32;

/// Whether `#` and assignment are raw for it.
#[lift]
#[inline(always)]
fn is_raw(table: Table, has_metatable: &BranchProfile) -> bool {
    if table.is_plain() {
        return true;
    }
    has_metatable.enter();
    table.lacks(Event::Length) && table.lacks(Event::NewIndex)
}

#[derive(Default, Node, Trace)]
pub(super) struct Insert {
    #[state]
    length: RawLength,
    #[state]
    writes: WriteElement<Value>,
    #[state]
    has_metatable: BranchProfile,
}

#[lift]
impl Inline<Lua> for Insert {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() == 3
            && let Value::Table(table) = call[1]
            && is_raw(table, &self.has_metatable)
        {
            let length = self.length.of(table);
            if !self.writes.write(table.array(), length as usize, call[2]) {
                table.set_int_otherwise(length + 1, call[2]);
            }
            return Ok(Some(Value::Nothing));
        }
        Ok(None)
    }
}

#[derive(Default, Node, Trace)]
pub(super) struct Remove {
    #[state]
    length: RawLength,
    #[state]
    reads: ReadElement<Value>,
    #[state]
    writes: WriteElement<Value>,
    #[state]
    has_metatable: BranchProfile,
}

#[lift]
impl Inline<Lua> for Remove {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() == 2
            && let Value::Table(table) = call[1]
            && is_raw(table, &self.has_metatable)
        {
            let (index, array) = (self.length.of(table) as usize - 1, table.array());
            if let Some(removed) = self.reads.read(array, index) {
                self.writes.write(array, index, Value::Nil);
                return Ok(Some(removed));
            } else if table.is_plain() && table.is_unhashed() {
                return Ok(Some(Value::Nil));
            }
        }
        Ok(None)
    }
}

#[derive(Node, Trace)]
pub(super) struct Pack {
    origin: Gc<Origin>,
}

impl Default for Pack {
    fn default() -> Pack {
        let origin = lua().tables.origin(&[Str::new("n")]);
        Pack { origin }
    }
}

#[lift]
impl Inline<Lua> for Pack {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        let table = Table::construct(self.origin, Elements::of(&call[1..]));
        table.inline_slot(0).set(Value::Int(call.len() as i64 - 1));
        Ok(Some(Value::Table(table)))
    }
}

#[derive(Default, Node, Trace)]
pub(super) struct Unpack {
    #[state]
    length: RawLength,
}

#[lift]
impl Inline<Lua> for Unpack {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() >= 2
            && let Value::Table(table) = call[1]
            && table.is_plain()
            && let Some(first) = integer_or(call, 2, 1)
            && let Some(last) = if call.len() > 3 {
                integer_or(call, 3, 0)
            } else {
                Some(self.length.of(table))
            }
        {
            if first > last {
                return Ok(Some(Value::Nothing));
            }
            if first == last {
                return Ok(Some(table.get_int(first)));
            }
            if ((last - first) as u64) < MANY_RESULTS {
                let count = (last - first + 1) as usize;
                let values = Array::from_fn((), count, |index| table.get_int(first + index as i64));
                return Ok(Some(Value::Many(values)));
            }
        }
        Ok(None)
    }
}
