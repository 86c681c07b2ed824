//! Indexing with a key that is computed, and `#`.

use super::assign::Target;
use super::dispatch::LazyDispatch;
use super::{Expr, Frame, Operand, Seen};
use crate::runtime::{Event, exact_integer, index, length, set_index};
use crate::table::Table;
use crate::value::{Res, Value};
use perigord::{Node, TagProfile, Trace, lift};

const INTEGER_KEY: u16 = 1;
const OTHER_KEY: u16 = 2;
const OUTSIDE_ARRAY: u16 = 4;
const ABSENT: u16 = 8;
const METATABLE: u16 = 16;
const HANDLER: u16 = 32;
const GENERAL: u16 = 64;
const TABLE: u16 = 128;
const STRING: u16 = 256;
const NAME_KEY: u16 = 512;
const TABLE_KEY: u16 = 1024;
const FLOAT_KEY: u16 = 2048;
const HASHED: u16 = 4096;
const SEARCHED: u16 = 8192;
const NOT_RAW: u16 = 16384;

/// A table's metamethod, for a node that may never meet a metatable.
#[lift]
#[inline(always)]
fn metamethod_of(table: Table, event: Event, seen: &Seen) -> Value {
    if table.is_plain() {
        return Value::Nil;
    }
    seen.enter(METATABLE);
    table.metamethod(event)
}

/// The function that takes an assignment to a table, if one does.
#[lift]
#[inline]
pub(super) fn store_handler(object: Value, key: Value) -> Option<Value> {
    if let Value::Table(table) = object
        && let Value::Function(handler) = table.metamethod(Event::NewIndex)
        && table.get(key).is_nil()
    {
        return Some(Value::Function(handler));
    }
    None
}

/// `object[key]`.
#[derive(Node, Trace)]
pub struct GetIndex {
    /// The object.
    #[child]
    pub object: Operand,
    /// The key.
    #[child]
    pub key: Operand,
    /// The code of its site.
    pub site: u64,
    /// The cases that it has met.
    #[state]
    pub seen: Seen,
    /// What it has read.
    #[state]
    pub usual: TagProfile,
    /// Calls `__index`.
    #[state]
    pub handler: LazyDispatch,
}

#[lift]
impl Expr for GetIndex {
    fn execute(&self, frame: &Frame) -> Res {
        let (object, key) = (self.object.get(frame)?, self.key.get(frame)?);
        let Value::Table(table) = object else {
            return self.general(frame, object, key);
        };
        let value = if let Value::Int(key) = key {
            self.seen.enter(INTEGER_KEY);
            let (array, index) = (table.array(), key as usize - 1);
            if index < array.len() {
                array[index].get()
            } else {
                self.seen.enter(OUTSIDE_ARRAY);
                self.read_beyond_array(table, key)
            }
        } else {
            self.read_other(table, key)
        };
        if self.usual.profile(value) != Value::Nil.tag() {
            return Ok(value);
        }
        self.seen.enter(ABSENT);
        match metamethod_of(table, Event::Index, &self.seen) {
            Value::Nil => Ok(Value::Nil),
            Value::Function(handler) => {
                self.seen.enter(HANDLER);
                frame.set_site(self.site);
                self.handler
                    .call(frame, &[Value::Function(handler), object, key])
            }
            _ => self.general(frame, object, key),
        }
    }
}

#[lift]
impl GetIndex {
    #[inline(never)]
    fn read_beyond_array(&self, table: Table, key: i64) -> Value {
        if table.is_unhashed() {
            return Value::Nil;
        }
        self.read_hashed(table, Value::Int(key))
    }

    #[inline(never)]
    fn read_other(&self, table: Table, key: Value) -> Value {
        match key {
            Value::Str(name) if name.is_short() => {
                self.seen.enter(NAME_KEY);
                return self.read_hashed(table, Value::Str(name));
            }
            Value::Table(key) => {
                self.seen.enter(TABLE_KEY);
                return self.read_hashed(table, Value::Table(key));
            }
            Value::Float(float) => {
                self.seen.enter(FLOAT_KEY);
                if let Some(key) = exact_integer(float.get()) {
                    let (array, index) = (table.array(), key as usize - 1);
                    if index < array.len() {
                        return array[index].get();
                    }
                    self.seen.enter(OUTSIDE_ARRAY);
                    return self.read_beyond_array(table, key);
                }
            }
            _ => {}
        }
        self.seen.enter(OTHER_KEY);
        table.get(key)
    }

    #[inline(always)]
    fn read_hashed(&self, table: Table, key: Value) -> Value {
        if table.is_hashed() {
            self.seen.enter(HASHED);
            if let Some(value) = table.probe(key) {
                return value;
            }
        }
        self.seen.enter(SEARCHED);
        table.get(key)
    }

    #[inline(never)]
    fn general(&self, frame: &Frame, object: Value, key: Value) -> Res {
        self.seen.enter(GENERAL);
        frame.set_site(self.site);
        index(object, key)
    }
}

/// Does the store of `object[key] = value`.
#[derive(Node, Trace)]
pub struct IndexWriter {
    /// The code of its site.
    pub site: u64,
    /// The cases that it has met.
    #[state]
    pub seen: Seen,
    /// Calls `__newindex`.
    #[state]
    pub handler: LazyDispatch,
}

#[lift]
impl Target for IndexWriter {
    #[inline(always)]
    fn store(&self, frame: &Frame, object: Value, key: Value, value: Value) -> Res<()> {
        if let Value::Table(table) = object {
            if let Value::Int(key) = key {
                self.seen.enter(INTEGER_KEY);
                let (array, index) = (table.array(), key as usize - 1);
                if index < array.len() {
                    if self.is_raw(table) || !array[index].get().is_nil() {
                        array[index].set(value);
                        return Ok(());
                    }
                } else {
                    self.seen.enter(OUTSIDE_ARRAY);
                    if self.write_beyond_array(table, key, value) {
                        return Ok(());
                    }
                }
            } else if self.write_other(table, key, value) {
                return Ok(());
            }
        }
        self.write_indirectly(frame, object, key, value)
    }
}

#[lift]
impl IndexWriter {
    #[inline(never)]
    fn write_indirectly(&self, frame: &Frame, object: Value, key: Value, value: Value) -> Res<()> {
        self.seen.enter(NOT_RAW);
        frame.set_site(self.site);
        if let Some(handler) = store_handler(object, key) {
            self.handler.call(frame, &[handler, object, key, value])?;
            return Ok(());
        }
        self.seen.enter(GENERAL);
        set_index(object, key, value)
    }

    /// This and the next two return whether they have stored.
    #[inline(never)]
    fn write_beyond_array(&self, table: Table, key: i64, value: Value) -> bool {
        if self.overwrite(table, Value::Int(key), value) {
            return true;
        }
        if !self.is_raw(table) {
            return false;
        }
        table.set_beyond_array(key, value);
        true
    }

    #[inline(never)]
    fn write_other(&self, table: Table, key: Value, value: Value) -> bool {
        match key {
            Value::Str(name) if name.is_short() => {
                self.seen.enter(NAME_KEY);
                if self.overwrite(table, Value::Str(name), value) {
                    return true;
                }
            }
            Value::Table(key) => {
                self.seen.enter(TABLE_KEY);
                if self.overwrite(table, Value::Table(key), value) {
                    return true;
                }
            }
            Value::Float(float) => {
                self.seen.enter(FLOAT_KEY);
                if let Some(key) = exact_integer(float.get()) {
                    let (array, index) = (table.array(), key as usize - 1);
                    if index < array.len() && self.is_raw(table) {
                        array[index].set(value);
                        return true;
                    }
                }
                self.seen.enter(OTHER_KEY);
                if float.get().is_nan() {
                    return false;
                }
            }
            _ => {
                self.seen.enter(OTHER_KEY);
                if key.is_nil() {
                    return false;
                }
            }
        }
        if !self.is_raw(table) {
            return false;
        }
        table.put(key, value);
        true
    }

    #[inline(always)]
    fn overwrite(&self, table: Table, key: Value, value: Value) -> bool {
        if !table.is_hashed() {
            return false;
        }
        self.seen.enter(HASHED);
        table.overwrite(key, value)
    }

    #[inline(always)]
    fn is_raw(&self, table: Table) -> bool {
        metamethod_of(table, Event::NewIndex, &self.seen).is_nil()
    }
}

/// `#operand`.
#[derive(Node, Trace)]
pub struct Length {
    /// The operand.
    #[child]
    pub operand: Operand,
    /// The code of its site.
    pub site: u64,
    /// The cases that it has met.
    #[state]
    pub seen: Seen,
    /// Calls `__len`.
    #[state]
    pub handler: LazyDispatch,
}

#[lift]
impl Expr for Length {
    fn execute(&self, frame: &Frame) -> Res {
        let value = self.operand.get(frame)?;
        match value {
            Value::Table(table) => {
                self.seen.enter(TABLE);
                let handler = metamethod_of(table, Event::Length, &self.seen);
                if handler.is_nil() {
                    if let Some(border) = table.near_border() {
                        return Ok(Value::Int(border));
                    }
                    self.seen.enter(SEARCHED);
                    return Ok(Value::Int(table.distant_border()));
                }
                self.seen.enter(HANDLER);
                frame.set_site(self.site);
                return self.handler.call(frame, &[handler, value, value]);
            }
            Value::Str(text) => {
                self.seen.enter(STRING);
                return Ok(Value::Int(text.length() as i64));
            }
            _ => {}
        }
        self.seen.enter(GENERAL);
        frame.set_site(self.site);
        length(value)
    }
}
