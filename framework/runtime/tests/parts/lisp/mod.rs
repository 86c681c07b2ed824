//! A small Lisp that is made of the parts.
//!
//! | Form | Meaning |
//! |---|---|
//! | `(global x e)`, `(let x e)`, `(set x e)` | Defines a global, declares a local, assigns to either |
//! | `(rec x e)` | Declares a local that `e` can see |
//! | `(fn (x ...) e ...)` | A closure. A call in tail position is a proper tail call |
//! | `(do e ...)`, `(if c a b)`, `(while c e ...)` | As usual. Only `nil` is false |
//! | `(constant e)` | `e`, which must be a constant in optimised code |
//! | `(f e ...)` | A call, to which the last argument gives all its results |
#![allow(unsafe_code)]

mod build;
mod builtins;
mod nodes;

use nodes::Root;
use perigord::{Array, Gc, GuestError, Language, Launch, Lift, Source, Stable, Trace};
use perigord::{Unwind, boundary, lift, throw};
use perigord_runtime::call::{Closure, HasResults, HasTailCalls};
use perigord_runtime::string::{Rope, Strings};
use perigord_runtime::variable::Globals;
use std::ffi::OsString;

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    Nil,
    Int(i64),
    Text(Rope),
    Function(Closure<Lisp>),
    Cell(Gc<Stable<Value>>),
    Nothing,
    Several(Gc<Array<Value>>),
    TailCall(Gc<Array<Value>>),
}

perigord_runtime::has_captures!(Value, Cell, Function);

#[lift]
impl HasResults for Value {
    fn nothing() -> Value {
        Value::Nothing
    }

    fn from_several(values: Gc<Array<Value>>) -> Value {
        Value::Several(values)
    }

    fn as_several(self) -> Option<Gc<Array<Value>>> {
        match self {
            Value::Several(values) => Some(values),
            _ => None,
        }
    }

    fn is_single(self) -> bool {
        self.tag() < Value::Nothing.tag()
    }
}

#[lift]
impl HasTailCalls for Value {
    fn as_tail_call(self) -> Option<Gc<Array<Value>>> {
        match self {
            Value::TailCall(call) => Some(call),
            _ => None,
        }
    }
}

#[derive(Trace)]
pub struct Lisp {
    pub strings: Strings,
    pub globals: Globals<Value>,
}

#[boundary]
fn fail(name: perigord_runtime::string::Str) -> Unwind {
    throw::<Lisp>(GuestError::new(format!("{name} is undefined")))
}

// SAFETY: references wait in a `Vec` only while nodes are built, which does not poll.
unsafe impl Language for Lisp {
    type Value = Value;
    type Error = GuestError;
    type Root = Root;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        throw::<Lisp>(GuestError::new("stack overflow"))
    }
}

impl Launch for Lisp {
    const NAME: &'static str = "lisp";
    const EXTENSIONS: &'static [&'static str] = &["lisp"];

    fn create() -> Lisp {
        let lisp = Lisp {
            strings: Strings::new(),
            globals: Globals::default(),
        };
        builtins::define(&lisp);
        lisp
    }

    fn run_program(&self, source: &Source, _arguments: &[OsString]) -> Result<(), Unwind> {
        let text = str::from_utf8(source.bytes()).expect("a test's program is UTF-8");
        build::program(text).call(&[]).map(|_| ())
    }
}
