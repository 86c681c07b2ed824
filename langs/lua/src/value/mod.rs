//! Lua's values.
//!
//! Invariant: the internal variants of [`Value`] never reach a variable, an argument or a reader
//! of a table. `Nothing` and `Many` pass only as the results of a call.

mod convert;
mod function;
mod string;
mod thread;
mod userdata;

pub use function::{Function, Upvalue};
pub use perigord_runtime::call::HasResults;
pub use perigord_runtime::string::{MAX_SHORT_LENGTH, copy_bytes};
pub use string::{BYTES_PER_POLL, Str, copy_polling};
pub use thread::{STOP_COROUTINE, Thread, ThreadContents};
pub use userdata::Userdata;

use crate::table::Table;
use perigord::{Array, Float, Gc, GuestValue, Lift, Trace, Unwind, boundary, lift};
use perigord_runtime::call::HasTailCalls;
use perigord_runtime::number::exact_integer;
use perigord_runtime::variable::HasCaptures;

/// What an expression or a builtin gives.
pub type Res<T = Value> = Result<T, Unwind>;

/// The values of a list, in one cell.
pub type Values = Gc<Array<Value>>;

/// A Lua value, or a list of results.
#[derive(Clone, Copy, Default, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    /// `nil`.
    #[default]
    Nil,
    /// `false`.
    False,
    /// `true`.
    True,
    /// An integer.
    Int(i64),
    /// A float.
    Float(Float),
    /// A string.
    Str(Str),
    /// A table.
    Table(Table),
    /// A closure or a builtin.
    Function(Function),
    /// A full userdata.
    Userdata(Userdata),
    /// A coroutine.
    Thread(Thread),
    /// A light userdata.
    Pointer(usize),
    /// Internal: a frame slot or table entry whose value is in a box.
    Boxed(Gc<Upvalue>),
    /// No results.
    Nothing,
    /// Two or more results.
    Many(Values),
    /// Internal: a function and its arguments, for the caller to call in the callee's place.
    TailCall(Values),
    /// Internal: as the last argument of a call, the caller's own arguments from this index on.
    Forwarded(usize),
}

#[lift]
impl Value {
    /// `true` or `false`.
    #[inline(always)]
    pub fn boolean(flag: bool) -> Value {
        if flag { Value::True } else { Value::False }
    }

    /// A float.
    #[inline(always)]
    pub fn float(number: f64) -> Value {
        Value::Float(Float::new(number))
    }

    /// Whether it is `nil`.
    #[inline(always)]
    pub fn is_nil(self) -> bool {
        self.tag() == 0
    }

    /// Whether it is neither `nil` nor `false`.
    #[inline(always)]
    pub fn is_truthy(self) -> bool {
        self.tag() > 1
    }

    /// Whether it is an integer or a float.
    #[inline(always)]
    pub fn is_number(self) -> bool {
        self.tag() - Value::Int(0).tag() < 2
    }

    /// Whether both have the same type and the same bits.
    #[inline(always)]
    pub fn is_identical(self, other: Value) -> bool {
        perigord::is_identical(self, other)
    }

    /// `==` without metamethods.
    #[inline]
    pub fn raw_equals(self, other: Value) -> bool {
        match (self, other) {
            (Value::Float(left), Value::Float(right)) => left.get() == right.get(),
            (Value::Int(int), Value::Float(float)) => equals_exactly(int, float.get()),
            (Value::Float(float), Value::Int(int)) => equals_exactly(int, float.get()),
            (Value::Str(left), Value::Str(right)) => left.equals(right),
            _ => self.is_identical(other),
        }
    }
}

#[lift]
impl HasResults for Value {
    #[inline(always)]
    fn nothing() -> Value {
        Value::Nothing
    }

    #[inline(always)]
    fn from_several(values: Values) -> Value {
        Value::Many(values)
    }

    #[inline(always)]
    fn as_several(self) -> Option<Values> {
        match self {
            Value::Many(values) => Some(values),
            _ => None,
        }
    }

    #[inline(always)]
    fn is_single(self) -> bool {
        self.tag() < Value::Nothing.tag()
    }
}

#[lift]
impl HasTailCalls for Value {
    #[inline(always)]
    fn as_tail_call(self) -> Option<Values> {
        match self {
            Value::TailCall(call) => Some(call),
            _ => None,
        }
    }
}

#[lift]
impl HasCaptures for Value {
    #[inline(always)]
    fn from_cell(cell: Gc<Upvalue>) -> Value {
        Value::Boxed(cell)
    }

    #[inline(always)]
    fn to_cell(self) -> Gc<Upvalue> {
        let Value::Boxed(cell) = self else {
            unreachable!()
        };
        cell
    }

    #[inline(always)]
    fn captured(self, index: usize) -> Value {
        let Value::Function(running) = self else {
            unreachable!()
        };
        Value::Boxed(running.upvalue(index))
    }
}

#[boundary(pure)]
fn equals_exactly(int: i64, float: f64) -> bool {
    exact_integer(float) == Some(int)
}

impl Value {
    /// The results that it stands for.
    #[inline]
    pub fn results(&self) -> &[Value] {
        match self {
            Value::Nothing => &[],
            Value::Many(values) => values.as_slice(),
            _ => std::slice::from_ref(self),
        }
    }

    /// What `type` says of it.
    pub fn type_name(self) -> &'static str {
        TYPE_NAMES[self.type_index()]
    }

    /// The address that `%p` shows, if it has one.
    pub fn address(self) -> Option<usize> {
        let has_address = self.tag() > Value::float(0.0).tag();
        has_address.then_some(self.payload() as usize)
    }
}

/// The names of the types, by [`Value::type_index`].
pub const TYPE_NAMES: [&str; 8] = [
    "nil", "boolean", "number", "string", "table", "function", "userdata", "thread",
];

#[lift]
impl Value {
    /// Its type, as an index into [`TYPE_NAMES`].
    #[inline]
    pub fn type_index(self) -> usize {
        match self {
            Value::False | Value::True => 1,
            Value::Int(_) | Value::Float(_) => 2,
            Value::Str(_) => 3,
            Value::Table(_) => 4,
            Value::Function(_) => 5,
            Value::Userdata(_) | Value::Pointer(_) => 6,
            Value::Thread(_) => 7,
            _ => 0,
        }
    }
}
