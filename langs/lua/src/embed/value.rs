//! Lua's values as the host holds them.

use super::{AnyUserData, Error, Function, LuaString, Table, Thread};
use perigord_embed::accessors;

/// Any Lua value. Objects are handles: a clone is the same object, and `==` compares identity.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// `nil`.
    #[default]
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// An integer.
    Integer(i64),
    /// A float.
    Number(f64),
    /// A string.
    String(LuaString),
    /// A table.
    Table(Table),
    /// A function.
    Function(Function),
    /// A coroutine.
    Thread(Thread),
    /// A full userdata.
    UserData(AnyUserData),
    /// A light userdata: a number that Lua can only compare.
    LightUserData(usize),
}

impl Value {
    /// What stands for JSON's `null` where `nil` would leave no entry.
    pub const NULL: Value = Value::LightUserData(0);

    /// What Lua's `type` says of it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Nil => "nil",
            Value::Boolean(_) => "boolean",
            Value::Integer(_) | Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Table(_) => "table",
            Value::Function(_) => "function",
            Value::Thread(_) => "thread",
            Value::UserData(_) | Value::LightUserData(_) => "userdata",
        }
    }

    /// Whether it is `nil`.
    pub fn is_nil(&self) -> bool {
        matches!(self, Value::Nil)
    }

    /// The error for a conversion that wanted something else.
    pub fn mismatch(&self, expected: &'static str) -> Error {
        Error::mismatch(expected, self.type_name())
    }

    accessors! {
        as_boolean: Value::Boolean(it) => Some(*it), bool, "The boolean";
        as_integer: Value::Integer(it) => Some(*it), i64, "The integer";
        as_i32: Value::Integer(it) => (*it).try_into().ok(), i32, "The integer of this range";
        as_i64: Value::Integer(it) => Some(*it), i64, "The integer";
        as_u32: Value::Integer(it) => (*it).try_into().ok(), u32, "The integer of this range";
        as_u64: Value::Integer(it) => (*it).try_into().ok(), u64, "The integer of this range";
        as_usize: Value::Integer(it) => (*it).try_into().ok(), usize, "The integer of this range";
        as_number: Value::Number(it) => Some(*it), f64, "The float";
        as_f32: Value::Number(it) => Some(*it as f32), f32, "The float";
        as_f64: Value::Number(it) => Some(*it), f64, "The float";
        as_string: Value::String(it) => Some(it), &LuaString, "The string";
        as_str: Value::String(it) => it.to_str().ok(), &str, "The string of UTF-8";
        as_table: Value::Table(it) => Some(it), &Table, "The table";
        as_function: Value::Function(it) => Some(it), &Function, "The function";
        as_thread: Value::Thread(it) => Some(it), &Thread, "The coroutine";
        as_userdata: Value::UserData(it) => Some(it), &AnyUserData, "The full userdata";
        as_light_userdata: Value::LightUserData(it) => Some(*it), usize, "The light userdata";
    }
}
