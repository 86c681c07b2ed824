//! The values, and what Perigord needs to know of the language.

use super::{calls::Body, calls::Function, parser::parse, tools::Inspector};
use perigord::{Array, Float, Gc, GuestError, Language, Launch, Lift, Source, Span, Trace, Unwind};
use perigord::{Var, boundary, heap::Mutable, instrument::Inspect, throw};
use std::{collections::HashMap, ffi::OsString};

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
pub enum Value {
    Nil,
    Int(i64),
    Float(Float),
    Array(Gc<Array<Var<Value>>>),
}

/// The language. Each engine has one of these.
#[derive(Default, Trace)]
pub struct Tiny {
    pub(super) functions: Mutable<HashMap<String, Gc<Function>>>,
}

#[allow(unsafe_code)]
// SAFETY: only the parser keeps a `Gc` in a `Vec`, and no guest code runs while it does.
unsafe impl Language for Tiny {
    type Value = Value;
    type Error = GuestError;
    type Root = Body;

    const INSPECT: &dyn Inspect<Tiny> = &Inspector;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        throw::<Tiny>(GuestError::traced::<Tiny>("stack overflow", None))
    }
}

impl Launch for Tiny {
    const NAME: &'static str = "tiny";
    const EXTENSIONS: &'static [&'static str] = &["tiny"];

    fn create() -> Tiny {
        Tiny::default()
    }

    fn run_program(&self, source: &Source, _arguments: &[OsString]) -> Result<(), Unwind> {
        let main = parse(self, &source.without_bom(), &[]).map_err(throw::<Tiny>)?;
        main.call(&[]).map(drop)
    }
}

#[boundary]
pub fn fail(span: Span, message: &str) -> Unwind {
    throw::<Tiny>(GuestError::traced::<Tiny>(message, Some(span)))
}
