//! What the embedding layer asks of Lua.
#![allow(unsafe_code)]

use super::{failure, members};
use crate::runtime::{
    self, call_yieldable, isolated, throw, unwind_to_close, use_output_unchecked,
};
use crate::state::{Lua, Thrown, lua};
use crate::table::Table;
use crate::value::{HasResults, Res, Str, Userdata, Value};
use perigord::{Array, Gc, Source, Unwind};
use perigord_embed::{Embed, Error, HostCall, Hosted, Plain, Result, View};
use std::io::Write;

#[inline(always)]
pub(super) fn table_of(object: Value) -> Table {
    let Value::Table(table) = object else {
        unreachable!("every object is a table")
    };
    table
}

// SAFETY: tables and strings run no guest code, and strings never change. `call_yieldable` uses only
// what each call gives.
unsafe impl Embed for Lua {
    const FIRST_INDEX: Option<i64> = Some(1);
    const OBJECT_NAME: &'static str = "table";
    const HOST_OBJECT_NAME: &'static str = "userdata";

    #[inline(always)]
    fn view(value: Value) -> View<Lua> {
        match value {
            Value::False => View::Boolean(false),
            Value::True => View::Boolean(true),
            Value::Int(int) => View::Integer(int),
            Value::Float(float) => View::Float(float.get()),
            Value::Str(_) => View::String,
            Value::Table(_) => View::Object,
            Value::Function(_) => View::Function,
            Value::Userdata(userdata) => View::HostObject(userdata.hosted()),
            Value::Thread(_) => View::Other("thread"),
            Value::Pointer(_) => View::Other("userdata"),
            _ => View::Nil,
        }
    }

    #[inline(always)]
    fn make(plain: Plain) -> Result<Value> {
        Ok(match plain {
            Plain::Nil => Value::Nil,
            Plain::Boolean(flag) => Value::boolean(flag),
            Plain::Integer(int) => Value::Int(int),
            Plain::Float(float) => Value::float(float),
            Plain::String(bytes) => Value::Str(Str(lua().strings.try_get(bytes)?)),
        })
    }

    #[inline(always)]
    fn with_bytes<R>(string: Value, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let Value::Str(string) = string else {
            unreachable!("it is asked only about strings")
        };
        Ok(read(&string))
    }

    fn global(name: &str) -> Result<Value> {
        lua().open_libraries_once();
        Ok(lua().globals.field(name))
    }

    fn set_global(name: &str, value: Value) -> Result<()> {
        lua().open_libraries_once();
        lua().globals.set_field(name, value);
        Ok(())
    }

    #[inline(always)]
    fn call(call: &[Value]) -> Res {
        call_yieldable(call)
    }

    #[inline]
    fn new_object(elements: usize, fields: usize) -> Value {
        let table = Table::new();
        if elements > 0 {
            table.reserve_array(elements);
        }
        if fields > 0 {
            table.reserve_hash(fields);
        }
        table.into()
    }

    #[inline(always)]
    fn get(object: Value, key: Value) -> Result<Value> {
        Ok(match key {
            Value::Int(index) => table_of(object).get_int(index),
            _ => table_of(object).get(key),
        })
    }

    #[inline(always)]
    fn set(object: Value, key: Value, value: Value) -> Result<()> {
        match key {
            Value::Int(index) => table_of(object).set_int(index, value),
            _ => match runtime::key_fault(key) {
                Some(fault) => return Err(Error::runtime(fault)),
                None => table_of(object).put(key, value),
            },
        }
        Ok(())
    }

    #[inline]
    fn entry_from(object: Value, cursor: usize) -> Option<(usize, Value, Value)> {
        Some(table_of(object).entry_from(cursor)).filter(|(_, key, _)| !key.is_nil())
    }

    fn host_function(body: Gc<dyn HostCall<Lua>>, _is_method: bool) -> Value {
        members::function(body)
    }

    #[inline]
    fn host_object(object: Gc<Hosted<Lua>>) -> Value {
        Userdata::for_host(object, Some(table_of(object.class_data()))).into()
    }

    fn error(message: &[u8]) -> Thrown {
        Thrown::new(Value::string(message))
    }

    fn evaluate(source: &Source) -> Res {
        lua().open_libraries_once();
        let chunk = lua().compile_program(source, &format!("={}", source.name()))?;
        call_yieldable(&[chunk])
    }

    #[inline(always)]
    fn pack(results: &[Value]) -> Result<Value> {
        match results.len() {
            0 | 1 => Ok(Value::many(results)),
            _ => Ok(Value::Many(Array::try_from_slice((), results)?)),
        }
    }

    #[inline(always)]
    fn unpack(results: &Value) -> &[Value] {
        results.results()
    }

    fn coerce(value: Value) -> Option<Value> {
        match value {
            Value::Str(_) => value.to_number().map(Value::from),
            _ => value.to_str().map(Value::Str),
        }
    }

    fn null() -> Value {
        Value::Pointer(0)
    }

    #[inline]
    fn length(object: Value) -> i64 {
        table_of(object).length()
    }

    #[inline(always)]
    fn has_fallback(object: Value) -> bool {
        !table_of(object).is_plain()
    }

    fn get_absent(object: Value, key: Value) -> Res {
        runtime::index(object, key)
    }

    fn set_absent(object: Value, key: Value, value: Value) -> Res<()> {
        runtime::set_index(object, key, value)
    }

    fn host_class(name: &str, functions: &mut Vec<(String, Value)>) -> Value {
        members::metatable(name, functions).into()
    }

    fn word(failure: &Error) -> Vec<u8> {
        failure::word(failure)
    }

    fn throw(error: Thrown) -> Unwind {
        throw(error.value)
    }

    fn cancel() -> Unwind {
        unwind_to_close(Value::Nothing)
    }

    fn describe(error: Thrown) -> Error {
        failure::describe(error)
    }

    #[inline(always)]
    fn protect(call: impl FnOnce() -> Res) -> Res {
        failure::protect(call)
    }

    #[inline(always)]
    fn isolate<R>(body: impl FnOnce() -> R) -> R {
        let lua = lua();
        let result = isolated(&lua, body);
        if lua.is_standalone.get() {
            // The engine would report a failure. One that ends the run is reported all the same.
            _ = use_output_unchecked(|output| output.flush());
        }
        result
    }
}
