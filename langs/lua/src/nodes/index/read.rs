//! `object[key]`.

use super::metamethod_of;
use crate::nodes::dispatch::LazyDispatch;
use crate::nodes::{Expr, Frame, Operand};
use crate::runtime::{exact_integer, index};
use crate::state::Event;
use crate::table::Table;
use crate::value::{Res, Value};
use perigord::{BranchProfile, Node, TagProfile, Trace, lift, specialize};
use perigord_runtime::list::ReadElement;

/// `object[key]`.
#[derive(Node, Trace)]
pub struct GetIndex {
    #[child]
    object: Operand,
    #[child]
    key: Operand,
    site: u64,
    #[state]
    keys: KeyCases,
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
    is_no_table: BranchProfile,
    /// Calls `__index`.
    #[state]
    handler: LazyDispatch,
}

impl GetIndex {
    /// A node that has seen nothing.
    pub fn new(object: Operand, key: Operand, site: u64) -> GetIndex {
        GetIndex {
            object,
            key,
            site,
            keys: KeyCases::default(),
            elements: ReadElement::default(),
            hashed: HashedCases::default(),
            types: TagProfile::default(),
            absent: AbsentCases::default(),
            has_metatable: BranchProfile::default(),
            is_no_table: BranchProfile::default(),
            handler: LazyDispatch::default(),
        }
    }
}

#[lift]
impl Expr for GetIndex {
    fn execute(&self, frame: &Frame) -> Res {
        let (object, key) = (self.object.get(frame)?, self.key.get(frame)?);
        let Value::Table(table) = object else {
            self.is_no_table.exclude_until_entered();
            return self.index_slowly(frame, object, key);
        };
        let value = self.read_raw(table, key);
        if self.types.profile(value) != Value::Nil.tag() {
            return Ok(value);
        }
        let handler = metamethod_of(table, Event::Index, &self.has_metatable);
        self.read_absent(frame, object, key, handler)
    }
}

#[specialize(KeyCases in keys, no_splitting)]
impl GetIndex {
    #[inline(always)]
    fn read_raw(&self, table: Table, key: Value) -> Value {
        match key {
            #[case(integer, inline)]
            Value::Int(key) => self.read_integer(table, key),
            #[case(name)]
            Value::Str(name) if name.is_short() => self.read_hashed(table, Value::Str(name)),
            #[case(table)]
            Value::Table(key) => self.read_hashed(table, Value::Table(key)),
            #[case(whole_float)]
            Value::Float(float) if let Some(key) = exact_integer(float.get()) => {
                self.read_integer(table, key)
            }
            #[case(other)]
            _ => table.get(key),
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
            #[case(searched)]
            _ => table.get(key),
        }
    }
}

#[specialize(AbsentCases in absent, no_splitting)]
impl GetIndex {
    /// `object` is a table without a value for the key, and `handler` its `__index`.
    #[inline(always)]
    fn read_absent(&self, frame: &Frame, object: Value, key: Value, handler: Value) -> Res {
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
    #[inline(always)]
    fn read_integer(&self, table: Table, key: i64) -> Value {
        match self.elements.read(table.array(), key as usize - 1) {
            Some(element) => element,
            None => self.read_beyond_array(table, key),
        }
    }

    #[inline(never)]
    fn read_beyond_array(&self, table: Table, key: i64) -> Value {
        self.read_hashed(table, Value::Int(key))
    }

    #[inline(never)]
    fn index_slowly(&self, frame: &Frame, object: Value, key: Value) -> Res {
        frame.set_site(self.site);
        index(object, key)
    }
}
