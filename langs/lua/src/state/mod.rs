//! An engine's Lua state, and the definitions that values refer to. Nothing here runs guest code.

mod attempt;
mod chunk;
mod code;
mod event;
mod hooks;
mod nesting;
mod prototype;
mod site;
mod thrown;

pub use attempt::{attempt, is_attempting, poll};
pub use chunk::{Chunk, DataOrigins};
pub use code::{Expr, Frame, MakeInline, Preceded, Probe, Role, Root};
pub use event::{EVENT_COUNT, Event};
pub use hooks::{Hook, HookEvents, Hooks};
pub use nesting::{Nesting, ThreadState};
pub use prototype::Prototype;
pub use site::{NO_OPERATION, Name, REPLACED, RESTARTED, Site, TAIL_CALLING, UNWOUND};
pub use thrown::{Thrown, make_room, out_of_memory};

use crate::table::{Origin, Shape, Table, Tables};
use crate::value::{Str, TYPE_NAMES, Thread, Value};
use event::EVENT_NAMES;
use hashbrown::HashMap;
use perigord::heap::Mutable;
use perigord::{Array, CallTarget, Gc, Language, Stable, Trace, Var, language, lift};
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
    /// What the standard library keeps. Only the library knows its type.
    pub(crate) library: Gc<()>,
    /// Calls an object's `__gc`, which takes the layers above.
    #[trace(skip)]
    pub(crate) finalize: fn(Value),
    pub(crate) strings: Strings,
    pub(crate) tables: Tables,
    pub(crate) event_names: Gc<Array<Str>>,
    pub(crate) type_names: Gc<Array<Str>>,
    /// Stands for the metatable of each type.
    pub(crate) type_shapes: Gc<Array<Stable<Gc<Shape>>>>,
    /// Makes the metatables that were implied.
    pub(crate) index_origin: Gc<Origin>,
    /// What `runtime::throw` does first: nothing for `nil`, and else see there.
    pub(crate) message_handler: Var<Value>,
    /// The message handler for calls from a host, once there has been one.
    pub(crate) host_handler: Var<Value>,
    pub(crate) nesting: Nesting,
    pub(crate) hooks: Hooks,
    /// Whether a builtin is running without a frame. See [`attempt()`].
    is_attempting: Cell<bool>,
    /// The values that `runtime::close_state` has yet to close, as a list of pairs.
    pub(crate) unclosed: Var<Value>,
    /// The builtin through which each `__gc` is called, once one has been.
    pub(crate) finalizer_caller: Var<Value>,
    pub(crate) main_thread: Thread,
    /// What passes at a switch of threads, in either direction. It is `nil` while guest code runs.
    pub(crate) transfer: Var<Value>,
    /// How many calls of `Thread::close` are waiting for their thread.
    pub(crate) closing_threads: Cell<usize>,
    /// The one target for all closures of each builtin, by the address of its function.
    pub(crate) shared_targets: Mutable<HashMap<usize, Gc<CallTarget<Lua>>>>,
}

/// The running engine's state.
#[lift]
#[inline(always)]
pub fn lua() -> Gc<Lua> {
    language::<Lua>()
}

impl Lua {
    /// A state in which no library has been opened.
    pub(crate) fn new(library: Gc<()>, finalize: fn(Value)) -> Lua {
        let (strings, tables) = (Strings::new(), Tables::new());
        let intern = |names: &[&str]| Array::of(names.iter().map(|it| Str(strings.get(it))));
        Lua {
            globals: tables.create(),
            registry: tables.create(),
            warnings: Cell::new(false),
            catchable_interrupts: Cell::new(false),
            is_standalone: Cell::new(false),
            library,
            finalize,
            event_names: intern(&EVENT_NAMES),
            type_names: intern(&TYPE_NAMES),
            type_shapes: Array::of(TYPE_NAMES.map(|_| Stable::new(tables.empty_shape))),
            index_origin: tables.origin(&intern(&["__index"])),
            message_handler: Var::new(Value::Nil),
            host_handler: Var::new(Value::Nil),
            nesting: Nesting::default(),
            hooks: Hooks::default(),
            is_attempting: Cell::new(false),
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
}
