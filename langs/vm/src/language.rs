//! The values, and what Perigord needs to know of the language.

use super::assembler::assemble;
use super::machine::{Body, Functions, load};
use perigord::{Array, Float, Gc, GuestError, Language, Launch, Lift, Source, Span, Trace, Unwind};
use perigord::{Var, boundary, throw, write_output};
use std::ffi::OsString;

/// The machine on Perigord.
#[derive(Trace)]
pub struct Vm;

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    Nil,
    Int(i64),
    Float(Float),
    Array(Gc<Array<Var<Value>>>),
}

impl Launch for Vm {
    const NAME: &'static str = "vm";
    const EXTENSIONS: &'static [&'static str] = &["vm"];

    fn create() -> Vm {
        Vm
    }

    fn run_program(&self, source: &Source, _arguments: &[OsString]) -> Result<(), Unwind> {
        let source = &source.without_bom();
        let program = assemble(source).map_err(throw::<Vm>)?;
        let functions: Functions = load(&program, source);
        let main = functions[program.main].get().expect("it has been loaded");
        main.call(&[]).map(drop)
    }
}

#[allow(unsafe_code)]
// SAFETY: it keeps no `Gc` outside the heap and the stack.
unsafe impl Language for Vm {
    type Value = Value;
    type Error = GuestError;
    type Root = Body;

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        throw::<Vm>(GuestError::traced::<Vm>("stack overflow", None))
    }

    fn report(&self, error: GuestError) -> GuestError {
        error
    }
}

#[boundary]
pub fn fail(span: Span, message: &str) -> Unwind {
    throw::<Vm>(GuestError::traced::<Vm>(message, Some(span)))
}

#[boundary]
pub fn print(value: Value) -> Result<(), Unwind> {
    let line = match value {
        Value::Array(array) => format!("[{}]\n", array.len()),
        Value::Float(number) => format!("{:?}\n", number.get()),
        Value::Int(number) => format!("{number}\n"),
        Value::Nil => "nil\n".into(),
    };
    write_output(line.as_bytes())
}
