//! How deeply builtins, protected calls and coroutines are nested, and where Lua may yield.
//!
//! Invariant: [`Nesting`](crate::state::Nesting) describes the running thread. Only ordinary returns and switches of
//! thread change it. A destructor must not: a dead coroutine is unwound in the middle of some other
//! thread. [`for_host`] is the exception, because nothing can be suspended inside it.

use super::error::error_in_handler;
use super::operation_error;
use crate::state::{Lua, ThreadState, is_attempting, lua};
use crate::value::{Res, Value};
use perigord::{Gc, Unwind, Var};

/// How many builtins and resumes may wait for guest code at once.
pub const MAX_DEPTH: u32 = 200;

/// A resume is refused a little earlier, as in stock Lua.
const MAX_RESUME_DEPTH: u32 = 195;

/// Runs guest code for a builtin, within the limit on that. The code cannot yield.
#[inline]
pub fn nested<T>(run: impl FnOnce() -> Res<T>) -> Res<T> {
    if is_attempting() {
        return Err(Unwind);
    }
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

/// Calls `switch`, which runs the thread that `state` belongs to until that suspends or ends. Gives
/// `None` if too many wait already.
#[inline(always)]
pub(super) fn around_resume<R>(state: &ThreadState, switch: impl FnOnce() -> R) -> Option<R> {
    let lua = lua();
    let below = lua.nesting.below.get();
    let waiting = below + lua.nesting.builtins.get();
    if waiting >= MAX_RESUME_DEPTH {
        return None;
    }
    lua.nesting.below.set(waiting + 1);
    state.exchange(&lua);
    let result = switch();
    state.exchange(&lua);
    lua.nesting.below.set(below);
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
            self.thread.exchange(&self.lua);
            self.lua.nesting.below.set(self.below);
        }
    }
    let lua = lua();
    let thread = ThreadState {
        builtins: lua.nesting.builtins.clone(),
        protected: lua.nesting.protected.clone(),
        message_handler: Var::new(lua.message_handler.replace(Value::Nil)),
    };
    let below = lua.nesting.below.get();
    let _restore = Restore { lua, thread, below };
    run()
}
