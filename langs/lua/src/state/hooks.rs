//! What is kept for `debug.sethook`. `library::hooks` does the work.

use crate::value::Value;
use perigord::instrument::Attachment;
use perigord::{State, Trace, Var};
use std::cell::Cell;

/// What a hook is called for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Trace)]
pub struct HookEvents {
    pub calls: bool,
    pub returns: bool,
    pub lines: bool,
    /// After how many instructions, or zero.
    pub count: u32,
}

/// The hook of one thread. Its function is in the registry, as in stock Lua.
#[derive(Default, Trace)]
pub struct Hook {
    pub events: Cell<HookEvents>,
    /// How many instructions are left until the next count event.
    pub remaining: Cell<i64>,
    /// Whether its function is running, during which it hears nothing.
    pub is_running: Cell<bool>,
    /// Whether it runs for a call, and whether for a return, which has these results.
    pub is_for_call: Cell<bool>,
    pub is_for_return: Cell<bool>,
    pub results: Var<Value>,
    /// Whether the last mark was the entry of a loop, and whether it was a jump back.
    pub is_entering_loop: Cell<bool>,
    pub has_jumped_back: Cell<bool>,
}

/// What all hooks share.
#[derive(Default, Trace)]
pub struct Hooks {
    /// Whether some hook may want calls or returns. No call of a builtin is then left out.
    pub hear_calls: State<bool>,
    /// The instrument that runs them, while it is attached.
    pub attachment: Cell<Option<Attachment>>,
    /// How many threads have been given a hook and not lost it, dead ones included.
    pub thread_count: Cell<usize>,
    /// How often the instrument has been detached.
    pub detachments: Cell<u32>,
    /// The builtin through which each hook is called, once one has been set.
    pub caller: Var<Value>,
}
