//! Limits hold inside builtins, `pcall` does not catch them, and the state works afterwards.

use crate::{Mode, ran_compiled_code};
use perigord_lua::embed::{Error, Function, Lua, Termination};
use perigord_lua::embed::{InterruptHandle, IntoLua, Result, Value};
use perigord_test_support::unix_test;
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

/// Each of these would run for seconds or for hours after it has called `stop`.
#[test]
fn long_builtins_can_be_interrupted() {
    for mode in Mode::StressCompile.and_interpreter() {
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
        let copies = "function copies(value, count)
              local list = {}
              for i = 1, count do list[i] = value end
              stop()
              return list
            end";
        lua.load(copies).exec().unwrap();
        for code in [
            "string.find(('a'):rep(1000), ('a*'):rep(20) .. 'b')",
            "string.gsub(('a'):rep(1000000), 'a-b', '')",
            "table.move({}, 1, 1 << 60, 2)",
            "table.insert(setmetatable({}, {__len = function() return 1 << 60 end}), 1, 0)",
            "table.sort(setmetatable({}, {__len = function() return 1 << 30 end}), function() end)",
            "string.rep('x', (1 << 31) - 1)",
            "table.concat(copies(('x'):rep(1 << 16), 1 << 15))",
            "table.sort(copies(('x'):rep(1 << 22), 1 << 15))",
            "string.format(('%.99f'):rep(1 << 18), table.unpack(copies(1e308, 1 << 18)))",
            "load(('a = 1 '):rep(1 << 23))",
        ] {
            let start = if code.contains("copies") {
                ""
            } else {
                "stop()"
            };
            assert_terminated(&lua, &format!("{start} {code}"), Termination::Interrupted);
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
    ] {
        assert_terminated(&lua, code, Termination::HeapLimit);
    }
}

#[test]
fn nothing_in_the_guest_outlasts_the_time_limit() {
    for mode in Mode::StressCompile.and_interpreter() {
        let lua = mode.builder().max_time(Duration::from_millis(100)).build();
        let setup = "function spin() while true do end end
            function with(event) return setmetatable({}, {[event] = spin}) end";
        lua.load(setup).exec().unwrap();
        for code in [
            "spin()",
            "::again:: goto again",
            "local function f() return f() end f()",
            "while true do pcall(spin) end",
            "while true do xpcall(error, spin) end",
            "while true do coroutine.resume(coroutine.create(spin)) end",
            "local _ <close> = with '__close' spin()",
            "local _ <close> = with '__close' error()",
            "coroutine.wrap(function() local _ <close> = with '__close' spin() end)()",
            "for _ = 1, 10 do with '__gc' end collectgarbage() spin()",
            "load(spin)",
        ] {
            assert_terminated(&lua, code, Termination::TimeLimit);
        }
        assert_eq!(ran_compiled_code(&lua), mode.compiles());
    }
}

#[test]
fn whatever_grows_without_end_meets_the_heap_limit() {
    const LIMIT: usize = 2 << 20;
    for mode in Mode::Default.and_interpreter() {
        let lua = mode.builder().max_heap(LIMIT).build();
        for step in [
            "t[i] = i",
            "t[-i] = i",
            "t['key' .. i] = i",
            "t = {t}",
            "setmetatable(t, {__mode = 'v'})[i] = i",
            "table.move(setmetatable({}, {__index = rawequal}), 1, 1 << 40, 1, t)",
            "t[1] = (t[1] or 'x') .. (t[1] or 'x')",
            "t[i] = ('x'):rep(1 << 20)",
            "t[i] = table.concat(t) .. 'x'",
            "t[i] = load('return {' .. ('f(x), '):rep(100) .. '}')",
            "load(function() return ('a = 1 '):rep(100) end)",
            "load(('a = 1 '):rep(1 << 16))",
            "t[i] = coroutine.wrap(function() coroutine.yield() end) t[i]()",
            "local function dive(n) return n == 0 and coroutine.yield() or not dive(n - 1) end
             t[i] = coroutine.wrap(function() dive(20000) end) t[i]()
             if i == 50 then return end",
            "collectgarbage 'stop' t = {t}",
        ] {
            let code = format!("local t = {{}} for i = 1, math.huge do {step} end");
            assert_terminated(&lua, &code, Termination::HeapLimit);
        }
        assert_eq!(ran_compiled_code(&lua), mode.compiles());
    }
}

#[unix_test]
fn reading_an_endless_file_meets_the_heap_limit() {
    for (limit, code) in [
        (8 << 20, "io.open('/dev/zero'):read('a')"),
        (8 << 20, "io.open('/dev/zero'):read('l')"),
        (2 << 20, "loadfile '/dev/zero'"),
    ] {
        for mode in Mode::Default.and_interpreter() {
            let lua = mode.builder().max_heap(limit).build();
            assert_terminated(&lua, code, Termination::HeapLimit);
        }
    }
}

#[test]
fn garbage_does_not_count_against_a_large_string() {
    let lua = Lua::builder().max_heap(16 << 20).build();
    let code = "local total = 0
        for _ = 1, 20 do total = total + #(('x'):rep(1 << 20) .. 'y'):rep(2):upper() end
        return total";
    assert_eq!(lua.load(code).eval::<i64>().unwrap(), 40 * ((1 << 20) + 1));
}

#[test]
fn long_strings_are_copied_whole() {
    let code = "local text = ('abc'):rep(1 << 20, '-')
        local reversed = text:reverse()
        assert(reversed == ('cba'):rep(1 << 20, '-'))
        assert(text:upper() == ('ABC'):rep(1 << 20, '-'))
        assert(text .. 1 .. reversed == table.concat {text, 1, reversed})
        assert(text:sub(5) == ('abc'):rep((1 << 20) - 1, '-'))";
    Lua::new().load(code).exec().unwrap();
}

#[test]
fn endless_recursion_is_an_error() {
    for mode in Mode::Default.and_interpreter() {
        let lua = mode.builder().stack_size(8 << 20).build();
        for body in [
            "f()",
            "setmetatable({}, {__index = f}).x",
            "-setmetatable({}, {__unm = f})",
            "setmetatable({}, {__call = f})()",
            "coroutine.wrap(f)()",
            "error(select(2, pcall(f)), 0)",
            "(function() for _ in f do end end)()",
        ] {
            for start in ["f()", "coroutine.wrap(f)()"] {
                let code = format!("local function f() local _ = {body} end {start}");
                let error = lua.load(code).exec().unwrap_err().to_string();
                assert!(
                    error.contains("stack overflow"),
                    "{mode:?}: {body}: {error}"
                );
            }
        }
        assert_eq!(ran_compiled_code(&lua), mode.compiles());
    }
}

#[test]
fn recursion_goes_as_deep_as_in_stock_lua() {
    // Unoptimised Rust frames are many times larger.
    let wanted = if cfg!(debug_assertions) {
        100_000
    } else {
        190_000
    };
    let code = format!(
        "local function depth(n) if n == 0 then return 0 end return 1 + depth(n - 1) end
        return depth({wanted}), coroutine.wrap(depth)({wanted})"
    );
    for mode in Mode::Default.and_interpreter() {
        let lua = mode.builder().build();
        let depths: (i64, i64) = lua.load(&code).eval().unwrap();
        assert_eq!(depths, (wanted, wanted));
        assert_eq!(ran_compiled_code(&lua), mode.compiles());
    }
}

#[test]
fn a_hundred_thousand_coroutines_wait_at_once() {
    let code = "local function double(n) return 2 * coroutine.yield() + n end
        local all, sum = {}, 0
        for i = 1, 100000 do all[i] = coroutine.wrap(double) all[i](i) end
        for i = 1, 100000 do sum = sum + all[i](1) end
        return sum";
    let lua = Mode::Default.builder().build();
    assert_eq!(lua.load(code).eval::<i64>().unwrap(), 5_000_250_000);
    assert_eq!(ran_compiled_code(&lua), Mode::Default.compiles());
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

#[test]
fn chunks_with_new_field_names_leave_few_shapes_behind() {
    let code = "local function kilobytes_after(first, last)
          for i = first, last do
            local chunk = ('local t = {f# = 1} t.g# = # return t.g#'):gsub('#', i)
            assert(load(chunk)() == i)
          end
          collectgarbage()
          return collectgarbage 'count'
        end
        return kilobytes_after(1, 4000), kilobytes_after(4001, 30000)";
    let (early, late): (f64, f64) = Lua::new().load(code).eval().unwrap();
    assert!(late < early + 2048.0, "{early} KiB, and then {late} KiB");
}

#[test]
fn idle_functions_and_data_take_a_few_bytes_for_each_of_their_source() {
    let function = "function M.find(list, wanted) for index, item in ipairs(list) do \
                    if item.name == wanted then return index end end end ";
    let record = "{id = 1000, name = 'someone', position = {x = 1.5, y = 2}}, ";
    for (start, piece, end, most_per_byte) in [
        ("M = {} return function() ", function, "end", 5.0),
        // This counts the tables too.
        ("return {", record, "}", 8.0),
    ] {
        let code = "local source = ...
            collectgarbage()
            local before, chunk = collectgarbage 'count', assert(load(source))
            kept = {chunk, chunk()}
            collectgarbage()
            return (collectgarbage 'count' - before) * 1024 / #source";
        let source = [start, &piece.repeat(5000), end].concat();
        let per_byte: f64 = Lua::new().load(code).call(source).unwrap();
        assert!(per_byte < most_per_byte, "{piece}: {per_byte}");
    }
}

/// Interrupts its engine when it is converted. An interrupt from the callback itself would be
/// answered before that returns.
struct Interrupting(InterruptHandle);

impl IntoLua for Interrupting {
    fn into_lua(self, _: &Lua) -> Result<Value> {
        self.0.interrupt();
        Ok(Value::Nil)
    }
}

#[test]
fn an_interrupt_in_a_loop_has_the_line_of_that_loop() {
    for mode in Mode::StressCompile.and_interpreter() {
        let lua = mode.builder().catchable_interrupts(true).build();
        let handle = lua.interrupt_handle();
        let stop = lua.create_function(move |_, ()| Ok(Interrupting(handle.clone())));
        lua.globals().set("stop", stop.unwrap()).unwrap();
        for spin in [
            "while true do end",
            "repeat until false",
            "for _ = 1, math.maxinteger do end",
        ] {
            let code = format!(
                "local _, reached = xpcall(function() stop()
                {spin}
                end, function() return debug.getinfo(2, 'l').currentline end)
                return reached"
            );
            assert_eq!(lua.load(code).eval::<i64>().unwrap(), 2, "{spin}");
        }
    }
}
