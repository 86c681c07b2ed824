//! Many engines in one process: what each costs, and what happens when address space runs out.
//!
//! Each test measures or limits the whole process, so it runs again alone in a child. Only Linux
//! has both `/proc` and a limit on address space that holds.

#![cfg(target_os = "linux")]

use perigord::{BuildError, Engine, Launch};
use perigord_lua::embed::{Error, Lua, LuaBuilder};
use perigord_osr::Jit;
use perigord_test_support::{backend_test, in_own_process, in_own_process_with, process_status};
use std::time::Duration;

const IDLE_STATES: usize = if cfg!(debug_assertions) { 1000 } else { 20_000 };

/// A debug build's frames, and the stack that it zeroes for a boundary, take two more pages.
const MOST_IDLE_BYTES: usize = 150_000 + if cfg!(debug_assertions) { 8192 } else { 0 };

/// The clock, the flusher and the most compiler threads.
const MOST_HELPERS: usize = 6;

/// Runs `body` in a process of its own, which may map so many kibibytes.
fn with_address_space(kibibytes: u64, body: impl FnOnce()) {
    in_own_process_with(&[("RUST_BACKTRACE", "0")], || {
        let bytes = kibibytes * 1024;
        rlimit::Resource::AS.set(bytes, bytes).unwrap();
        body();
    });
}

fn compiling() -> LuaBuilder {
    Lua::builder().compiler(Jit::new())
}

#[test]
fn idle_states_take_little_memory_few_mappings_and_no_threads() {
    in_own_process(|| {
        let idle_state = |index: usize| {
            let limited = compiling()
                .max_heap(64 << 20)
                .max_time(Duration::from_secs(600));
            let lua = limited.build();
            let chunk = "local t = {} for i = 1, 20 do t[i] = ('%d'):format(i) end return #t + ...";
            assert_eq!(lua.load(chunk).call::<usize>(index).unwrap(), index + 20);
            lua
        };
        let _first = idle_state(0);
        let [memory, threads] = ["VmRSS", "Threads"].map(process_status);
        let states: Vec<_> = (0..IDLE_STATES).map(idle_state).collect();
        let bytes_each = (process_status("VmRSS") - memory) / states.len();
        let mappings = std::fs::read_to_string("/proc/self/maps")
            .unwrap()
            .lines()
            .count();
        assert!(bytes_each <= MOST_IDLE_BYTES, "{bytes_each} bytes each");
        assert!(mappings <= states.len(), "{mappings} mappings");
        assert_eq!(process_status("Threads"), threads);
    });
}

#[backend_test]
fn states_share_their_compiler_threads() {
    in_own_process(|| {
        let threads = process_status("Threads");
        let has_compiled = |lua: &Lua| {
            let mut counters = lua.statistics().into_iter();
            counters.any(|(name, count)| name == "compilations" && count > 0.0)
        };
        let work = |lua: &Lua| lua.load("for i = 1, 1000 do f(i) end").exec().unwrap();
        let mut states: Vec<_> = (0..24).map(|_| compiling().build()).collect();
        for lua in &states {
            lua.load("function f(n) return n + 1 end").exec().unwrap();
            work(lua);
        }
        // Some of these have jobs that wait, or are under way.
        states.truncate(12);
        for lua in &states {
            while !has_compiled(lua) {
                work(lua);
            }
        }
        assert!(process_status("Threads") <= threads + MOST_HELPERS);
    });
}

/// Reserves all the address space that is left, but for less than a mebibyte.
fn take_address_space() -> Vec<Vec<u8>> {
    let mut taken = Vec::with_capacity(4096);
    let mut buffer = Vec::new();
    while buffer.try_reserve_exact(1 << 20).is_ok() {
        taken.push(std::mem::take(&mut buffer));
    }
    taken
}

#[test]
fn builders_fail_without_address_space() {
    with_address_space(1_000_000, || {
        let sl = || Engine::builder().try_build(perigord_sl::Sl::create);
        let taken = take_address_space();
        let failures = [compiling().try_build().err(), sl().err()];
        drop(taken);
        for failure in failures {
            assert!(matches!(failure, Some(BuildError::NoAddressSpace(_))));
        }
        assert!(compiling().try_build().is_ok() && sl().is_ok());
    });
}

const FILL: &str =
    "return select(2, pcall(function() while true do kept = {kept, 1, 2, 3} end end))";

#[test]
fn states_that_exhaust_address_space_together_each_get_an_error() {
    with_address_space(600_000, || {
        let states = [(); 4].map(|()| compiling().stack_size(1 << 20).build());
        for _ in 0..2 {
            for lua in &states {
                assert_eq!(
                    lua.load(FILL).eval::<String>().unwrap(),
                    "not enough memory"
                );
            }
            for lua in &states {
                lua.load("kept = nil collectgarbage()").exec().unwrap();
            }
        }
    });
}

#[test]
fn a_state_gets_an_error_when_the_host_has_taken_all_address_space() {
    with_address_space(1_000_000, || {
        let lua = Lua::new();
        let fill = lua.load(FILL).into_function().unwrap();
        let taken = take_address_space();
        let outcome = fill.call::<String>(());
        drop(taken);
        assert_eq!(outcome.unwrap(), "not enough memory");
        assert_eq!(
            lua.load("kept = nil return #('x'):rep(1 << 24)")
                .eval::<usize>()
                .unwrap(),
            1 << 24
        );
    });
}

#[test]
fn a_program_that_ignores_the_error_and_keeps_growing_is_terminated() {
    with_address_space(1_000_000, || {
        let lua = Lua::new();
        let program = "local function grow() while true do kept = {kept, ('x'):rep(4000)} end end
            while true do pcall(grow) end";
        let program = lua.load(program).into_function().unwrap();
        let taken = take_address_space();
        let outcome = program.call::<()>(());
        drop(taken);
        assert!(
            matches!(
                outcome,
                Err(Error::Terminated(perigord::Termination::OutOfMemory))
            ),
            "{outcome:?}"
        );
    });
}
