//! Limits hold inside builtins, `pcall` does not catch them, and the state works afterwards.

use crate::Mode;
use perigord_lua::embed::{Error, Function, Lua, Termination};
use std::time::Duration;

#[track_caller]
fn assert_terminated(lua: &Lua, code: &str, expected: Termination) {
    let outcome = lua
        .load(format!("pcall(function() {code} end) escaped = true"))
        .exec();
    assert!(
        matches!(outcome, Err(Error::Terminated(reason)) if reason == expected),
        "{code}: {outcome:?}"
    );
    assert!(lua.load("escaped == nil").eval::<bool>().unwrap());
}

/// Each of these would run for hours after it has called `stop`.
#[test]
fn long_builtins_can_be_interrupted() {
    for mode in [Mode::NoJit, Mode::StressCompile] {
        let lua = mode.builder().build();
        let handle = lua.interrupt_handle();
        let stop = lua.create_function(move |_, ()| {
            let handle = handle.clone();
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(5));
                handle.interrupt();
            });
            Ok(())
        });
        lua.globals().set("stop", stop.unwrap()).unwrap();
        for code in [
            "string.find(('a'):rep(1000), ('a*'):rep(20) .. 'b')",
            "string.gsub(('a'):rep(1000000), 'a-b', '')",
            "table.move({}, 1, 1 << 60, 2)",
            "table.insert(setmetatable({}, {__len = function() return 1 << 60 end}), 1, 0)",
            "table.sort(setmetatable({}, {__len = function() return 1 << 30 end}), function() end)",
        ] {
            assert_terminated(&lua, &format!("stop() {code}"), Termination::Interrupted);
        }
    }
}

#[test]
fn large_results_respect_the_heap_limit() {
    let lua = Lua::builder().max_heap(8 << 20).build();
    for code in [
        "string.rep('x', 1 << 30)",
        "string.gsub(('x'):rep(1 << 16), '.', ('y'):rep(1 << 16))",
        "table.concat(setmetatable({}, {__index = function() return 1 end}), ('x'):rep(1 << 20), 1, 1 << 20)",
        "string.pack('c2000000000', '')",
        "io.open('/dev/zero'):read('a')",
        "io.open('/dev/zero'):read('l')",
    ] {
        assert_terminated(&lua, code, Termination::HeapLimit);
    }
}

#[test]
fn a_callback_cannot_swallow_a_limit() {
    let lua = Lua::builder().max_heap(8 << 20).build();
    let ignore = lua.create_function(|_, body: Function| Ok(body.call::<()>(()).is_err()));
    lua.globals().set("ignore", ignore.unwrap()).unwrap();
    assert_terminated(
        &lua,
        "ignore(function() local t = {} while true do t = {t} end end)",
        Termination::HeapLimit,
    );
    assert_terminated(
        &lua,
        "ignore(function() os.exit(7) end)",
        Termination::Exit(7),
    );
}

#[test]
fn endless_recursion_through_builtins_is_an_error() {
    let lua = Lua::new();
    let apply = lua.create_function(|_, body: Function| body.call::<()>(()));
    lua.globals().set("apply", apply.unwrap()).unwrap();
    for body in [
        "string.gsub('a', '.', f)",
        "table.sort({1, 2}, f)",
        "apply(f)",
        "('%s'):format(setmetatable({}, {__tostring = f}))",
    ] {
        let error = lua
            .load(format!("local function f() local _ = {body} end f()"))
            .exec()
            .unwrap_err();
        assert!(
            error.to_string().contains("stack overflow"),
            "{body}: {error}"
        );
    }
}
