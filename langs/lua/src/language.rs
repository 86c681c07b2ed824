//! What the framework asks of Lua. It stands above the library, because a new state needs every layer.
#![allow(unsafe_code)]

use crate::inspect::Inspector;
use crate::library::LibraryState;
use crate::runtime::{
    describe_error, error, error_in_handler, finalize, for_host, nearest_position, throw,
};
use crate::state::{Lua, Root, Site, Thrown, out_of_memory};
use crate::value::Value;
use perigord::instrument::Inspect;
use perigord::{FunctionInfo, Gc, GuestError, Language, Location, Unwind};

impl Default for Lua {
    /// A state without libraries, for the engine that is being built.
    fn default() -> Lua {
        let create = || Lua::new(Gc::erase(Gc::new(LibraryState::default())), finalize);
        // SAFETY: a host can reach none of a state's fields.
        unsafe { perigord::heap::unsealed(create) }
    }
}

// SAFETY: values lie on the stack, in traced cells, or in vectors that outlive no guest call.
unsafe impl Language for Lua {
    type Value = Value;
    type Error = Thrown;
    type Root = Root;

    const IS_SEALED: bool = true;
    const INSPECT: &dyn Inspect<Lua> = &Inspector;

    fn report(&self, error: Thrown) -> GuestError {
        let mut report = GuestError::new(for_host(|| describe_error(error.value)).lossy());
        report.kind = error.kind;
        report
    }

    fn locate(function: &FunctionInfo, site: u64) -> Option<Location> {
        let start = function.location.as_ref()?;
        Some(match Site::line_of(site) {
            0 => start.clone(),
            line => start.source.at(start.source.line_span(line)),
        })
    }

    fn stack_overflow(&self, in_handler: bool) -> Unwind {
        if in_handler {
            return error_in_handler();
        }
        // The function that could not start has no position yet.
        throw(Value::string(
            [&nearest_position()[..], b"stack overflow"].concat(),
        ))
    }

    fn out_of_memory(&self) -> Unwind {
        out_of_memory()
    }

    fn interrupted(&self) -> Result<(), Unwind> {
        Err(match self.catchable_interrupts.get() {
            true => error("interrupted!"),
            false => perigord::terminate(perigord::Termination::Interrupted),
        })
    }
}
