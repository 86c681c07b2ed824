//! `object[key]`.

use super::metamethod_of;
use crate::nodes::dispatch::LazyDispatch;
use crate::nodes::{Expr, Frame, Operand};
use crate::runtime::index;
use crate::state::Event;
use crate::table::Table;
use crate::value::{Res, Value};
use perigord::{BranchProfile, New, Node, TagProfile, Trace, lift, specialize};
use perigord_runtime::list::{ReadElement, StorageProfile};
use perigord_runtime::number::exact_integer;

/// `object[key]`.
#[derive(New, Node, Trace)]
pub struct GetIndex {
    #[child]
    object: Operand,
    #[child]
    key: Operand,
    site: u64,
    #[state]
    cases: ReadCases,
    #[state]
    storage: StorageProfile,
    /// For keys that are floats.
    #[state]
    elements: ReadElement<Value>,
    #[state]
    hashed: HashedCases,
    #[state]
    types: TagProfile,
    #[state]
    absent: AbsentCases,
    #[state]
    has_metatable: BranchProfile,
    #[state]
    is_absent: BranchProfile,
    /// Calls `__index`.
    #[state]
    handler: LazyDispatch,
}

#[lift]
impl Expr for GetIndex {
    fn execute(&self, frame: &Frame) -> Res {
        let (object, key) = (self.object.get(frame)?, self.key.get(frame)?);
        self.read(frame, object, key)
    }
}

#[specialize(ReadCases, no_splitting)]
impl GetIndex {
    /// The `inline` cases make no call but in tail position, so the interpreter saves nothing for the
    /// collector on their way.
    #[inline(always)]
    fn read(&self, frame: &Frame, object: Value, key: Value) -> Res {
        match (object, key) {
            #[case(integer_element, inline)]
            (Value::Table(table), Value::Int(index))
                if let Some(integer) =
                    self.storage.integer_at(table.array(), index as usize - 1) =>
            {
                Ok(Value::Int(integer))
            }
            #[case(float_element, inline, independent)]
            (Value::Table(table), Value::Int(index))
                if let Some(float) = self.storage.float_at(table.array(), index as usize - 1) =>
            {
                Ok(Value::Float(float))
            }
            #[case(element, inline, independent)]
            (Value::Table(table), Value::Int(index))
                if let Some(element) = table.array().value_at(index as usize - 1) =>
            {
                self.finish(frame, table, key, element)
            }
            #[case(name)]
            (Value::Table(table), Value::Str(name)) if name.is_short() => {
                self.finish(frame, table, key, self.read_hashed(table, Value::Str(name)))
            }
            #[case(no_element, independent)]
            (Value::Table(table), Value::Int(index))
                if !table.array().has_element_at(index as usize - 1) =>
            {
                self.finish(
                    frame,
                    table,
                    key,
                    self.read_hashed(table, Value::Int(index)),
                )
            }
            #[case(table_key)]
            (Value::Table(table), Value::Table(other)) => self.finish(
                frame,
                table,
                key,
                self.read_hashed(table, Value::Table(other)),
            ),
            #[case(whole_float)]
            (Value::Table(table), Value::Float(float))
                if let Some(index) = exact_integer(float.get()) =>
            {
                let value = match self.elements.read(table.array(), index as usize - 1) {
                    Some(element) => element,
                    None => self.read_hashed(table, Value::Int(index)),
                };
                self.finish(frame, table, key, value)
            }
            #[case(other_key)]
            (Value::Table(table), _) => self.finish(frame, table, key, table.get(key)),
            #[case(no_table)]
            _ => self.index_slowly(frame, object, key),
        }
    }
}

#[specialize(HashedCases in hashed, no_splitting)]
impl GetIndex {
    /// Takes an integer that the array has no value for, a short string or a table.
    #[inline(always)]
    fn read_hashed(&self, table: Table, key: Value) -> Value {
        match key {
            #[case(unhashed)]
            Value::Int(_) if table.is_unhashed() => Value::Nil,
            #[case(probed, independent)]
            _ if let Some(value) = table.probe(key) => value,
            #[case(searched_name)]
            Value::Str(name) => table.search_name(name),
            #[case(searched)]
            _ => table.get(key),
        }
    }
}

#[specialize(AbsentCases in absent, no_splitting)]
impl GetIndex {
    /// `object` is a table without a value for the key, and `handler` its `__index`.
    #[inline(always)]
    fn ask_handler(&self, frame: &Frame, object: Value, key: Value, handler: Value) -> Res {
        match handler {
            #[case(nil, inline)]
            Value::Nil => Ok(Value::Nil),
            #[case(handler)]
            Value::Function(_) => {
                frame.set_site(self.site);
                self.handler.call(frame, &[handler, object, key])
            }
            #[case(inherited)]
            _ => self.index_slowly(frame, object, key),
        }
    }
}

#[lift]
impl GetIndex {
    /// `value` is what the table itself has for the key.
    #[inline(always)]
    fn finish(&self, frame: &Frame, table: Table, key: Value, value: Value) -> Res {
        if self.types.profile(value) != Value::Nil.tag() {
            return Ok(value);
        }
        self.is_absent.exclude_until_entered();
        self.read_absent(frame, table, key)
    }

    #[inline(never)]
    fn read_absent(&self, frame: &Frame, table: Table, key: Value) -> Res {
        let handler = metamethod_of(table, Event::Index, &self.has_metatable);
        self.ask_handler(frame, Value::Table(table), key, handler)
    }

    #[inline(never)]
    fn index_slowly(&self, frame: &Frame, object: Value, key: Value) -> Res {
        frame.set_site(self.site);
        index(object, key)
    }
}
