//! Values, and how they print.

use crate::language::Lox;
use perigord::{Float, Gc, Lift, Stable, Trace, Unwind, lift, write_output};
use perigord_embed::Hosted;
use perigord_runtime::class::{Class, Instance};
use perigord_runtime::{call::Closure, has_captures, number, string::Rope};
use std::io::Write;

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    Nil,
    False,
    True,
    Number(Float),
    String(Rope),
    Function(Closure<Lox>),
    Class(Gc<Class<Lox>>),
    Instance(Gc<Instance<Lox>>),
    /// A method, and the instance that it is bound to.
    Bound(Gc<[Value; 2]>),
    /// A value of an embedder's.
    Host(Gc<Hosted<Lox>>),
    /// The book's upvalue: a variable that closures share. No expression has this value.
    Cell(Gc<Stable<Value>>),
}

has_captures!(Value, Cell, Function);

#[lift]
impl Value {
    pub fn boolean(is_true: bool) -> Value {
        if is_true { Value::True } else { Value::False }
    }

    pub fn is_truthy(self) -> bool {
        !matches!(self, Value::Nil | Value::False)
    }

    #[boundary]
    pub fn print(self) -> Result<(), Unwind> {
        let mut line = Vec::new();
        match self {
            Value::String(it) => it.pieces().try_for_each(|piece| write_output(&piece))?,
            _ => self.write(&mut line),
        }
        line.push(b'\n');
        write_output(&line)
    }
}

impl Value {
    /// Appends the text that `print` gives it.
    pub fn write(self, line: &mut Vec<u8>) {
        match self {
            Value::Nil | Value::Cell(_) => line.extend(b"nil"),
            Value::False => line.extend(b"false"),
            Value::True => line.extend(b"true"),
            Value::Number(it) if it.get().is_nan() => line.extend(b"nan"),
            Value::Number(it) => number::write_significant(line, it.get(), 6),
            Value::String(it) => it.pieces().for_each(|piece| line.extend(&*piece)),
            Value::Function(it) => match it.target().info() {
                info if info.location.is_none() => line.extend(b"<native fn>"),
                info => _ = write!(line, "<fn {}>", info.name),
            },
            Value::Class(it) => line.extend(&*it.head.description),
            Value::Instance(it) => _ = write!(line, "{} instance", it.head.own.head.description),
            Value::Host(it) => _ = write!(line, "{} instance", it.name()),
            Value::Bound(it) => it[0].write(line),
        }
    }
}
