//! What a coroutine consists of. `runtime::thread` runs it.

use super::Value;
use crate::state::{Hook, ThreadState};
use perigord::stack::Coroutine;
use perigord::{Gc, Lift, Trace, Var};
use std::cell::Cell;

/// As the message handler: nothing in this coroutine catches errors, so it stops where it fails.
pub const STOP_COROUTINE: Value = Value::Nothing;

/// The cell of a [`Thread`].
#[derive(Trace)]
pub struct ThreadContents {
    pub state: ThreadState,
    /// `None` for the main thread.
    pub coroutine: Var<Option<Gc<Coroutine>>>,
    /// Its function, until it starts.
    pub function: Var<Value>,
    /// Its error, from when it fails until it is closed.
    pub error: Var<Value>,
    pub has_failed: Cell<bool>,
    pub is_closing: Cell<bool>,
    /// Whether it has resumed another thread from inside a builtin's callback.
    pub waits_in_builtin: Cell<bool>,
    /// `None` until it is first given one.
    pub hook: Var<Option<Gc<Hook>>>,
}

impl ThreadContents {
    /// That of a thread that has not started.
    pub fn new(function: Value) -> Gc<ThreadContents> {
        Gc::new(ThreadContents {
            state: ThreadState::fresh(STOP_COROUTINE),
            coroutine: Var::default(),
            function: Var::new(function),
            error: Var::default(),
            has_failed: Cell::default(),
            is_closing: Cell::default(),
            waits_in_builtin: Cell::default(),
            hook: Var::default(),
        })
    }
}

/// A coroutine, or the main thread.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Thread(pub Gc<ThreadContents>);

impl Thread {
    /// The main thread of a new state.
    pub fn main() -> Thread {
        Thread(ThreadContents::new(Value::Nil))
    }
}
