//! An engine's Lua state, and the operations of the language in plain Rust. Nodes fall back on
//! these, and libraries are written with them.
#![allow(unsafe_code)]

mod arguments;
mod arithmetic;
mod call;
mod closing;
mod error;
mod event;
pub mod from_builtin;
mod load;
mod nesting;
mod operations;
mod output;
mod prototype;
mod registry;
mod stack;
mod thread;

pub use arguments::Arguments;
pub use arithmetic::*;
pub use call::*;
pub use closing::{close_on_error, close_state, finalize};
pub use error::*;
pub use event::*;
pub use load::{Loaded, load, load_file, load_pieces};
pub use nesting::{MAX_DEPTH, for_host, nested};
pub use operations::*;
pub use output::*;
pub use prototype::*;
pub use registry::{RegistryEntry, default_environment, loaded_modules};
pub use stack::{Level, level, position, traceback};
pub use thread::{Status, Thread, is_uncaught_in_coroutine, stop_coroutine};

use crate::library::LibraryState;
use crate::nodes::Root;
use crate::table::{Origin, Shape, Table, Tables};
use crate::value::{Native, Str, TYPE_NAMES, Value};
use hashbrown::HashMap;
use nesting::Nesting;
use perigord::heap::Mutable;
use perigord::{Array, CallTarget, FunctionInfo, Gc, GuestError, Language, Location};
use perigord::{Stable, Trace, Unwind, Var, language, lift};
use perigord_runtime::string::Strings;
use std::cell::Cell;

/// The state of Lua in one engine. Outside this crate it serves only as a [`perigord::Launch`].
#[derive(Trace)]
pub struct Lua {
    /// `_G`.
    pub(crate) globals: Table,
    /// What `debug.getregistry` gives.
    pub(crate) registry: Table,
    /// Whether `warn` prints.
    pub(crate) warnings: Cell<bool>,
    /// Whether an interrupt is an ordinary error, and not the end of the run.
    pub(crate) catchable_interrupts: Cell<bool>,
    /// Whether failed writes are treated as the `lua` command treats them.
    pub(crate) is_standalone: Cell<bool>,
    pub(crate) library: LibraryState,
    pub(crate) strings: Strings,
    pub(crate) tables: Tables,
    pub(crate) event_names: Gc<Array<Str>>,
    pub(crate) type_names: Gc<Array<Str>>,
    /// Stands for the metatable of each type.
    pub(crate) type_shapes: Gc<Array<Stable<Gc<Shape>>>>,
    /// Makes the metatables that were implied.
    pub(crate) index_origin: Gc<Origin>,
    /// What [`throw`] does first: nothing for `nil`, and else see there.
    pub(crate) message_handler: Var<Value>,
    pub(crate) nesting: Nesting,
    /// The values that [`close_state`] has yet to close, as a list of pairs.
    unclosed: Var<Value>,
    /// The builtin through which each `__gc` is called, once one has been.
    finalizer_caller: Var<Value>,
    main_thread: Thread,
    /// What passes at a switch of threads, in either direction. It is `nil` while guest code runs.
    transfer: Var<Value>,
    /// How many calls of [`Thread::close`] are waiting for their thread.
    closing_threads: Cell<usize>,
    shared_targets: Mutable<HashMap<usize, Gc<CallTarget<Lua>>>>,
}

/// The running engine's state.
#[lift]
#[inline(always)]
pub fn lua() -> Gc<Lua> {
    language::<Lua>()
}

impl Default for Lua {
    /// A state without libraries, for the engine that is being built.
    fn default() -> Lua {
        // SAFETY: a host can reach none of a state's fields.
        unsafe { perigord::heap::unsealed(Lua::without_libraries) }
    }
}

impl Lua {
    fn without_libraries() -> Lua {
        let (strings, tables) = (Strings::new(), Tables::new());
        let intern = |names: &[&str]| Array::of(names.iter().map(|it| Str(strings.get(it))));
        Lua {
            globals: tables.create(),
            registry: tables.create(),
            warnings: Cell::new(false),
            catchable_interrupts: Cell::new(false),
            is_standalone: Cell::new(false),
            library: LibraryState::default(),
            event_names: intern(&EVENT_NAMES),
            type_names: intern(&TYPE_NAMES),
            type_shapes: Array::of(TYPE_NAMES.map(|_| Stable::new(tables.empty_shape))),
            index_origin: tables.origin(&intern(&["__index"])),
            message_handler: Var::new(Value::Nil),
            nesting: Nesting::default(),
            unclosed: Var::new(Value::Nil),
            finalizer_caller: Var::new(Value::Nil),
            main_thread: Thread::main(),
            transfer: Var::new(Value::Nil),
            closing_threads: Cell::new(0),
            shared_targets: Mutable::default(),
            strings,
            tables,
        }
    }

    /// Runs the body of a method that a host may call. No `R` here holds a reference.
    #[allow(unsafe_code)]
    pub(crate) fn serve<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: every caller passes the language's own code, and returns plain data.
        unsafe { self.unseal(body) }
    }

    /// The one target for all closures of a builtin.
    pub(crate) fn shared_target(&self, run: Native) -> Gc<CallTarget<Lua>> {
        let mut targets = self.shared_targets.borrow_mut();
        *targets
            .entry(run as usize)
            .or_insert_with(|| Root::native(run, None))
    }
}

// SAFETY: values lie on the stack, in traced cells, or in vectors that outlive no guest call.
unsafe impl Language for Lua {
    type Value = Value;
    type Error = Thrown;
    type Root = Root;

    const IS_SEALED: bool = true;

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
        let place = [0, 1]
            .into_iter()
            .map(position)
            .find(|place| !place.is_empty());
        throw(Value::string(
            [&place.unwrap_or_default()[..], b"stack overflow"].concat(),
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
