//! How deeply builtins, protected calls and coroutines are nested, and where Lua may yield.
//!
//! Invariant: [`Nesting`] describes the running thread. Only ordinary returns and switches of
//! thread change it. A destructor must not: a dead coroutine is unwound in the middle of some other
//! thread. [`for_host`] is the exception, because nothing can be suspended inside it.

use super::error::error_in_handler;
use super::{Lua, lua, operation_error};
use crate::value::{Res, Value};
use perigord::{Gc, Trace};
use std::cell::Cell;

/// How many builtins and resumes may wait for guest code at once.
pub const MAX_DEPTH: u32 = 200;

/// A resume is refused a little earlier, as in stock Lua.
const MAX_RESUME_DEPTH: u32 = 195;

#[derive(Default, Trace)]
pub struct Nesting {
    /// How many builtins of the running thread wait for guest code. It may yield only at zero.
    builtins: Cell<u32>,
    /// How many builtins and resumes wait in the threads below the running one.
    below: Cell<u32>,
    /// How many calls of `pcall` and `xpcall` are in progress in the running thread.
    pub protected: Cell<u32>,
}

/// What belongs to one thread, kept on its stack while another runs.
#[derive(Clone, Copy)]
pub(super) struct ThreadState {
    builtins: u32,
    protected: u32,
    message_handler: Value,
}

impl ThreadState {
    /// That of the running thread.
    #[inline(always)]
    pub fn save(lua: &Lua) -> ThreadState {
        ThreadState {
            builtins: lua.nesting.builtins.get(),
            protected: lua.nesting.protected.get(),
            message_handler: lua.message_handler.get(),
        }
    }

    /// That of a thread that is about to start.
    #[inline(always)]
    pub fn fresh(message_handler: Value) -> ThreadState {
        ThreadState {
            builtins: 0,
            protected: 0,
            message_handler,
        }
    }

    #[inline(always)]
    pub fn restore(self, lua: &Lua) {
        lua.nesting.builtins.set(self.builtins);
        lua.nesting.protected.set(self.protected);
        lua.message_handler.set(self.message_handler);
    }
}

impl Nesting {
    /// Whether a builtin of the running thread waits for guest code.
    #[inline(always)]
    pub(super) fn is_in_builtin(&self) -> bool {
        self.builtins.get() > 0
    }
}

/// Runs guest code for a builtin, within the limit on that. The code cannot yield.
#[inline]
pub fn nested<T>(run: impl FnOnce() -> Res<T>) -> Res<T> {
    let nesting = &lua().nesting;
    let outer = nesting.builtins.replace(nesting.builtins.get() + 1);
    let result = match nesting.below.get() + outer {
        MAX_DEPTH => Err(operation_error("C stack overflow")),
        depth if depth >= MAX_DEPTH + MAX_DEPTH / 10 => Err(error_in_handler()),
        _ => run(),
    };
    nesting.builtins.set(outer);
    result
}

/// Calls `switch`, which runs another thread until that suspends or ends. Gives `None` if too many
/// wait already.
#[inline(always)]
pub(super) fn around_resume<R>(switch: impl FnOnce() -> R) -> Option<R> {
    let lua = lua();
    let (resumer, below) = (ThreadState::save(&lua), lua.nesting.below.get());
    if below + resumer.builtins >= MAX_RESUME_DEPTH {
        return None;
    }
    lua.nesting.below.set(below + resumer.builtins + 1);
    let result = switch();
    lua.nesting.below.set(below);
    resumer.restore(&lua);
    Some(result)
}

/// Runs Rust code of the host's, which may catch a panic and go on using the state.
///
/// Errors in it are not shown to the message handler of the Lua code around it. So a coroutine does
/// not stop in here when it fails, and the host's frames are never unwound out of turn.
pub fn for_host<R>(run: impl FnOnce() -> R) -> R {
    struct Restore {
        lua: Gc<Lua>,
        thread: ThreadState,
        below: u32,
    }
    impl Drop for Restore {
        fn drop(&mut self) {
            self.thread.restore(&self.lua);
            self.lua.nesting.below.set(self.below);
        }
    }
    let lua = lua();
    let (thread, below) = (ThreadState::save(&lua), lua.nesting.below.get());
    let _restore = Restore { lua, thread, below };
    lua.message_handler.set(Value::Nil);
    run()
}
