//! How deeply the running thread is nested, and what a thread keeps of that while it waits. Only
//! `runtime::nesting` changes these.

use super::Lua;
use crate::value::Value;
use perigord::{Trace, Var};
use std::cell::Cell;

/// What waits for the guest code that is running.
#[derive(Default, Trace)]
pub struct Nesting {
    /// How many builtins of the running thread wait for guest code. It may yield only at zero.
    pub builtins: Cell<u32>,
    /// How many builtins and resumes wait in the threads below the running one.
    pub below: Cell<u32>,
    /// How many calls of `pcall` and `xpcall` are in progress in the running thread.
    pub protected: Cell<u32>,
}

/// What belongs to one thread. A coroutine keeps its own here while it is suspended, and its
/// resumer's while it runs.
#[derive(Trace)]
pub struct ThreadState {
    pub builtins: Cell<u32>,
    pub protected: Cell<u32>,
    pub message_handler: Var<Value>,
}

impl ThreadState {
    /// That of a thread that is about to start.
    pub fn fresh(message_handler: Value) -> ThreadState {
        ThreadState {
            builtins: Cell::new(0),
            protected: Cell::new(0),
            message_handler: Var::new(message_handler),
        }
    }

    /// Swaps it with that of the running thread.
    #[inline(always)]
    pub fn exchange(&self, lua: &Lua) {
        self.builtins.swap(&lua.nesting.builtins);
        self.protected.swap(&lua.nesting.protected);
        let handler = lua.message_handler.replace(self.message_handler.get());
        self.message_handler.set(handler);
    }
}

impl Nesting {
    /// Whether a builtin of the running thread waits for guest code.
    #[inline(always)]
    pub fn is_in_builtin(&self) -> bool {
        self.builtins.get() > 0
    }
}
