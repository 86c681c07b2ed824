//! The table functions that compile into their callers, for tables without a metatable.

use crate::library::string::integer_or;
use crate::nodes::Inline;
use crate::value::{Res, Value};
use perigord::{Array, Node, Trace, lift};

/// The most results that are made without asking the heap for room.
const MAX_UNCHECKED_RESULTS: u64 = 256;

#[derive(Default, Node, Trace)]
pub(super) struct Insert;

#[lift]
impl Inline for Insert {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() == 3
            && let Value::Table(table) = call[1]
            && table.is_plain()
        {
            table.set_int(table.length() + 1, call[2]);
            return Ok(Some(Value::Nothing));
        }
        Ok(None)
    }
}

#[derive(Default, Node, Trace)]
pub(super) struct Remove;

#[lift]
impl Inline for Remove {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() == 2
            && let Value::Table(table) = call[1]
            && table.is_plain()
        {
            let last = table.length();
            let removed = table.get_int(last);
            table.set_int(last, Value::Nil);
            return Ok(Some(removed));
        }
        Ok(None)
    }
}

#[derive(Default, Node, Trace)]
pub(super) struct Unpack;

#[lift]
impl Inline for Unpack {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if call.len() >= 2
            && let Value::Table(table) = call[1]
            && table.is_plain()
            && let Some(first) = integer_or(call, 2, 1)
            && let Some(last) = if call.len() > 3 {
                integer_or(call, 3, 0)
            } else {
                Some(table.length())
            }
        {
            if first > last {
                return Ok(Some(Value::Nothing));
            }
            if first == last {
                return Ok(Some(table.get_int(first)));
            }
            if ((last - first) as u64) < MAX_UNCHECKED_RESULTS {
                let count = (last - first + 1) as usize;
                let values = Array::from_fn((), count, |index| table.get_int(first + index as i64));
                return Ok(Some(Value::Many(values)));
            }
        }
        Ok(None)
    }
}
