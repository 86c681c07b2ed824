//! The store of `object[key] = value`.

use super::metamethod_of;
use crate::nodes::Frame;
use crate::nodes::assign::Target;
use crate::nodes::dispatch::LazyDispatch;
use crate::runtime::{metamethod, set_index};
use crate::state::Event;
use crate::table::Table;
use crate::value::{Res, Value};
use perigord::{BranchProfile, New, Node, Trace, lift, specialize};
use perigord_runtime::list::{StorageProfile, WriteElement};
use perigord_runtime::number::exact_integer;

/// The function that takes an assignment to a table or a userdata, if one does.
#[lift]
#[inline]
pub fn store_handler(object: Value, key: Value) -> Option<Value> {
    if let Value::Table(table) = object
        && let Value::Function(handler) = table.metamethod(Event::NewIndex)
        && table.get(key).is_nil()
    {
        return Some(Value::Function(handler));
    } else if let Value::Userdata(_) = object
        && let Value::Function(handler) = metamethod(object, Event::NewIndex)
    {
        return Some(Value::Function(handler));
    }
    None
}

/// Does the store of `object[key] = value`.
#[derive(New, Node, Trace)]
pub struct IndexWriter {
    site: u64,
    #[state]
    cases: WriteCases,
    #[state]
    storage: StorageProfile,
    #[state]
    keys: KeyCases,
    #[state]
    elements: WriteElement<Value>,
    #[state]
    is_hashed: BranchProfile,
    #[state]
    has_metatable: BranchProfile,
    #[state]
    has_handler: BranchProfile,
    #[state]
    is_indirect: BranchProfile,
    #[state]
    calls_no_function: BranchProfile,
    /// Calls `__newindex`.
    #[state]
    handler: LazyDispatch,
}

#[lift]
impl Target for IndexWriter {
    #[inline(always)]
    fn store(&self, frame: &Frame, object: Value, key: Value, value: Value) -> Res<()> {
        self.write(frame, object, key, value)
    }
}

#[specialize(WriteCases, no_splitting)]
impl IndexWriter {
    /// The guards of the `inline` cases do the store, and make no call.
    #[inline(always)]
    fn write(&self, frame: &Frame, object: Value, key: Value, value: Value) -> Res<()> {
        match (object, key, value) {
            #[case(integer_element, inline)]
            (Value::Table(table), Value::Int(index), Value::Int(integer))
                if self.is_surely_raw(table)
                    && self
                        .storage
                        .set_integer(table.array(), index as usize - 1, integer) =>
            {
                Ok(())
            }
            #[case(float_element, inline)]
            (Value::Table(table), Value::Int(index), Value::Float(float))
                if self.is_surely_raw(table)
                    && self
                        .storage
                        .set_float(table.array(), index as usize - 1, float) =>
            {
                Ok(())
            }
            #[case(nil_element, inline)]
            (Value::Table(table), Value::Int(index), Value::Nil)
                if self.is_surely_raw(table)
                    && self.storage.clear(table.array(), index as usize - 1) =>
            {
                Ok(())
            }
            #[case(element, inline, independent)]
            (Value::Table(table), Value::Int(index), _)
                if self.is_surely_raw(table)
                    && table.array().set_value(index as usize - 1, value) =>
            {
                Ok(())
            }
            #[case(beyond_elements, independent)]
            (Value::Table(table), Value::Int(index), _)
                if self.is_surely_raw(table) && index as usize - 1 >= table.array().capacity() =>
            {
                self.write_beyond_array(table, index, value);
                Ok(())
            }
            #[case(other_integer)]
            (Value::Table(table), Value::Int(index), _) => self.finish(
                frame,
                object,
                key,
                value,
                self.write_integer(table, index, value),
            ),
            #[case(other_key, independent)]
            (Value::Table(table), _, _) if !matches!(key, Value::Int(_)) => self.finish(
                frame,
                object,
                key,
                value,
                self.write_other(table, key, value),
            ),
            #[case(no_table)]
            _ => self.write_indirectly(frame, object, key, value),
        }
    }
}

#[specialize(KeyCases in keys, no_splitting)]
impl IndexWriter {
    /// Returns whether it has stored, as do the other methods that give a `bool`. It may decline
    /// whenever the table has a `__newindex`, and does if the key is invalid.
    #[inline(always)]
    fn write_other(&self, table: Table, key: Value, value: Value) -> bool {
        match key {
            #[case(name)]
            Value::Str(name) if name.is_short() => {
                self.overwrite(table, Value::Str(name), value) || self.put(table, key, value)
            }
            #[case(table)]
            Value::Table(other) => {
                self.overwrite(table, Value::Table(other), value) || self.put(table, key, value)
            }
            #[case(whole_float)]
            Value::Float(float) if let Some(key) = exact_integer(float.get()) => {
                self.write_integer(table, key, value)
            }
            #[case(other)]
            _ => {
                let is_nan = matches!(key, Value::Float(float) if float.get().is_nan());
                !is_nan && !key.is_nil() && self.put(table, key, value)
            }
        }
    }
}

#[lift]
impl IndexWriter {
    #[inline(always)]
    fn finish(
        &self,
        frame: &Frame,
        object: Value,
        key: Value,
        value: Value,
        is_stored: bool,
    ) -> Res<()> {
        if is_stored {
            return Ok(());
        }
        self.write_indirectly(frame, object, key, value)
    }

    /// Whether its shape tells that it has no `__newindex`.
    #[inline(always)]
    fn is_surely_raw(&self, table: Table) -> bool {
        if table.is_plain() {
            return true;
        }
        self.has_metatable.exclude_until_entered();
        table.lacks(Event::NewIndex)
    }

    #[inline]
    fn write_integer(&self, table: Table, key: i64, value: Value) -> bool {
        if !self.is_raw(table) {
            self.has_handler.exclude_until_entered();
            return self.overwrite_integer(table, key, value);
        }
        if !self.elements.write(table.array(), key as usize - 1, value) {
            self.write_beyond_array(table, key, value);
        }
        true
    }

    #[inline(never)]
    fn write_beyond_array(&self, table: Table, key: i64, value: Value) {
        if !self.overwrite(table, Value::Int(key), value) {
            table.set_int_otherwise(key, value);
        }
    }

    /// Stores unless the key has no value, which is when a `__newindex` has a say.
    #[inline(never)]
    fn overwrite_integer(&self, table: Table, key: i64, value: Value) -> bool {
        let (array, index) = (table.array(), key as usize - 1);
        match array.get(index) {
            Some(old) => !old.is_nil() && self.elements.write(array, index, value),
            None => self.overwrite(table, Value::Int(key), value),
        }
    }

    #[inline(always)]
    fn overwrite(&self, table: Table, key: Value, value: Value) -> bool {
        if !table.is_hashed() {
            return false;
        }
        self.is_hashed.exclude_until_entered();
        table.overwrite(key, value)
    }

    #[inline(always)]
    fn put(&self, table: Table, key: Value, value: Value) -> bool {
        let is_raw = self.is_raw(table);
        if is_raw {
            table.put(key, value);
        }
        is_raw
    }

    #[inline(always)]
    fn is_raw(&self, table: Table) -> bool {
        metamethod_of(table, Event::NewIndex, &self.has_metatable).is_nil()
    }

    #[inline(never)]
    fn write_indirectly(&self, frame: &Frame, object: Value, key: Value, value: Value) -> Res<()> {
        self.is_indirect.exclude_until_entered();
        frame.set_site(self.site);
        if let Some(handler) = store_handler(object, key) {
            self.handler.call(frame, &[handler, object, key, value])?;
            return Ok(());
        }
        self.calls_no_function.exclude_until_entered();
        set_index(object, key, value)
    }
}
