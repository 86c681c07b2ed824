//! Runs a Lua script, which asserts laws of the string library, on a fuzzer's input.

use perigord_lua::embed::{Error, Function, Lua, LuaString, StdLib, Termination};
use std::cell::OnceCell;
use std::time::Duration;

/// Some patterns take exponential time by definition. One that outlasts this limit is a hang.
const TIME_LIMIT: Duration = Duration::from_millis(5);
const HEAP_LIMIT: usize = 16 << 20;

/// Separates the input's two strings.
const SEPARATOR: u8 = b'\n';

/// Calls `script` with the first line of `input` and the rest. A process has only one script.
///
/// # Panics
/// If the script raises an error.
pub fn check(script: &str, input: &[u8]) {
    thread_local!(static STATE: OnceCell<&'static (Lua, Function)> = const { OnceCell::new() });
    let (_, function) = STATE.with(|state| {
        *state.get_or_init(|| {
            let builder = Lua::builder().libraries(StdLib::SANDBOX);
            let lua = builder.max_time(TIME_LIMIT).max_heap(HEAP_LIMIT).build();
            let function = lua.load(script).into_function().unwrap();
            Box::leak(Box::new((lua, function)))
        })
    });
    let mut parts = input.splitn(2, |&byte| byte == SEPARATOR);
    let mut part = || LuaString::from(parts.next().unwrap_or_default());
    match function.call::<()>((part(), part())) {
        Ok(()) | Err(Error::Terminated(Termination::TimeLimit | Termination::HeapLimit)) => {}
        Err(error) => panic!("{error}"),
    }
}
