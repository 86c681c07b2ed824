//! Limits, compilation and output go on after a `fork`, and when the system refuses threads.
//!
//! These tests have a process to themselves and take turns, so that no other thread holds a lock
//! when one of them forks.
#![cfg(unix)]
#![allow(unsafe_code)]

use perigord::Termination;
use perigord_lua::embed::{Error, Lua, LuaBuilder};
use perigord_osr::Jit;
use perigord_test_support::{backend_test, linux_test};
#[cfg(target_os = "linux")]
use perigord_tests::refusal::refuse_threads;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

/// A child that takes this long has hung.
const DEADLINE_SECONDS: u32 = 120;

fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// Gives the child's number, or zero in the child.
fn fork() -> libc::pid_t {
    // SAFETY: only Perigord's own threads can hold a lock, which is what is tested.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    if child == 0 {
        // SAFETY: it has no preconditions.
        unsafe { libc::alarm(DEADLINE_SECONDS) };
    }
    child
}

fn finish_child(body: impl FnOnce()) -> ! {
    // The harness keeps a panic's message in memory that the parent cannot see.
    std::panic::set_hook(Box::new(|panic| _ = writeln!(io::stderr(), "{panic}")));
    let has_failed = catch_unwind(AssertUnwindSafe(body)).is_err();
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(has_failed.into()) }
}

#[track_caller]
fn assert_succeeds(child: libc::pid_t) {
    let mut status = -1;
    // SAFETY: the pointer is to a local.
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!(status, 0, "the child has failed or hung");
}

#[track_caller]
fn in_child(body: impl FnOnce()) {
    match fork() {
        0 => finish_child(body),
        child => assert_succeeds(child),
    }
}

fn compiling() -> LuaBuilder {
    Lua::builder().compiler(Jit::new())
}

fn limited() -> Lua {
    compiling().max_time(Duration::from_millis(200)).build()
}

#[track_caller]
fn assert_times_out(outcome: Result<(), Error>) {
    let is_expected = matches!(outcome, Err(Error::Terminated(Termination::TimeLimit)));
    assert!(is_expected, "{outcome:?}");
}

fn spin(lua: &Lua) -> Result<(), Error> {
    lua.load("while true do end").exec()
}

fn counter(lua: &Lua, key: &str) -> f64 {
    let mut counters = lua.statistics().into_iter();
    counters.find(|(name, _)| *name == key).unwrap().1
}

/// Runs `function` until compiled code is entered, or once if there is no back end.
fn call_until_compiled(lua: &Lua, function: &str) {
    let before = counter(lua, "compiled_entries");
    loop {
        let call = format!("return {function}(12)");
        assert_eq!(lua.load(call).eval::<i64>().unwrap(), 144);
        if counter(lua, "compiled_entries") > before || !Jit::has_backend() {
            break;
        }
    }
}

fn define_fibonacci(lua: &Lua, name: &str) {
    let body = format!("if n < 2 then return n end return {name}(n - 1) + {name}(n - 2)");
    let definition = format!("function {name}(n) {body} end");
    lua.load(definition).exec().unwrap();
}

const WAITS_FOR_COLLECTION: &str = "local weak = setmetatable({}, {__mode = 'v'})
    for i = 1, 50 do weak[i] = {} end
    while weak[20] and weak[30] do end";

#[test]
fn the_time_limit_holds_in_a_child() {
    let _turn = take_turn();
    let lua = limited();
    assert_times_out(spin(&lua));
    in_child(|| {
        assert_times_out(spin(&lua));
        assert_times_out(spin(&limited()));
        in_child(|| assert_times_out(spin(&lua)));
    });
    assert_times_out(spin(&lua));
}

#[test]
fn the_time_limit_holds_for_the_run_that_forks() {
    let _turn = take_turn();
    for is_in_other_engine in [false, true] {
        let (lua, other) = (limited(), Lua::new());
        let in_other = other.create_function(|_, ()| Ok(fork())).unwrap();
        let callback = move |_: &Lua, ()| match is_in_other_engine {
            true => in_other.call(()),
            false => Ok(fork()),
        };
        let callback = lua.create_function(callback).unwrap();
        let program = "child = (...)() while true do end";
        let outcome = lua.load(program).call(callback);
        match lua.globals().get("child").unwrap() {
            0 => finish_child(|| assert_times_out(outcome)),
            child => assert_succeeds(child),
        }
        assert_times_out(outcome);
    }
}

#[backend_test]
fn a_child_compiles_what_was_waiting_and_what_is_new() {
    let _turn = take_turn();
    let lua = compiling().build();
    for name in ["old", "waiting", "new"] {
        define_fibonacci(&lua, name);
    }
    call_until_compiled(&lua, "old");
    let before = counter(&lua, "partial_evaluation_ms");
    while counter(&lua, "partial_evaluation_ms") == before {
        lua.load("waiting(1)").exec().unwrap();
    }
    in_child(|| {
        call_until_compiled(&lua, "waiting");
        call_until_compiled(&lua, "new");
        let born_here = compiling().build();
        define_fibonacci(&born_here, "f");
        call_until_compiled(&born_here, "f");
        assert_eq!(counter(&lua, "bailouts"), 0.0);
    });
}

#[test]
fn a_child_still_forces_collections() {
    let _turn = take_turn();
    let lua = compiling().build();
    lua.load(WAITS_FOR_COLLECTION).exec().unwrap();
    in_child(|| lua.load(WAITS_FOR_COLLECTION).exec().unwrap());
}

#[test]
#[cfg(target_os = "linux")]
fn without_threads_limits_hold_and_code_is_compiled() {
    let _turn = take_turn();
    in_child(|| {
        refuse_threads();
        assert!(std::thread::Builder::new().spawn(|| {}).is_err());
        let lua = limited();
        assert_times_out(spin(&lua));
        while Jit::has_backend() && counter(&lua, "osr_entries") == 0.0 {
            assert_times_out(spin(&lua));
        }
        let long_match = "string.find(('a'):rep(9999), ('a*'):rep(9) .. 'b')";
        assert_times_out(lua.load(long_match).exec());

        let output = perigord::CapturedOutput::default();
        let lua = compiling().output(output.clone()).build();
        define_fibonacci(&lua, "f");
        call_until_compiled(&lua, "f");
        lua.load(WAITS_FOR_COLLECTION).exec().unwrap();
        lua.load("io.write 'done'").exec().unwrap();
        assert_eq!(output.take_text(), "done");
    });
}

/// Has a child write to its standard output, and checks that the text arrives while it still runs.
fn assert_output_arrives(run: fn()) {
    let _turn = take_turn();
    let (mut reader, writer) = io::pipe().unwrap();
    let child = fork();
    if child == 0 {
        // SAFETY: both descriptors are open.
        unsafe { libc::dup2(writer.as_raw_fd(), libc::STDOUT_FILENO) };
        finish_child(run);
    }
    drop(writer);
    let mut text = [0; 4];
    let arrived = reader.read_exact(&mut text);
    // SAFETY: the child is ours, and has not been waited for.
    unsafe {
        libc::kill(child, libc::SIGKILL);
        libc::waitpid(child, std::ptr::null_mut(), 0);
    }
    arrived.unwrap();
    assert_eq!(&text, b"soon");
}

#[test]
#[cfg(target_os = "linux")]
fn without_threads_output_still_arrives() {
    assert_output_arrives(|| {
        refuse_threads();
        let lua = compiling().build();
        lua.load("io.write 'soon' while true do end")
            .exec()
            .unwrap();
    });
}

#[test]
fn output_arrives_while_a_builtin_of_any_language_blocks() {
    assert_output_arrives(|| {
        let engine =
            perigord::Engine::builder().build(<perigord_sl::Sl as perigord::Launch>::create);
        let block = |()| std::thread::sleep(Duration::MAX);
        engine
            .enter(|_| perigord::write_output(b"soon").map(block))
            .unwrap();
    });
}

#[linux_test]
fn helpers_leave_signals_to_the_host() {
    in_child(|| {
        let lua = compiling().max_time(Duration::from_secs(600)).build();
        define_fibonacci(&lua, "fib");
        call_until_compiled(&lua, "fib");
        lua.load("io.write '\\n'").exec().unwrap();
        let mut blocking = Vec::new();
        for thread in std::fs::read_dir("/proc/self/task").unwrap() {
            let status = std::fs::read_to_string(thread.unwrap().path().join("status")).unwrap();
            let mask = status.lines().find_map(|it| it.strip_prefix("SigBlk:\t"));
            let mask = u64::from_str_radix(mask.unwrap(), 16).unwrap();
            blocking.push(mask & 1 << (libc::SIGINT - 1) != 0);
        }
        // This thread, and then the clock, the flusher and one to four compiler threads if any.
        let expected = if Jit::has_backend() { 4..=7 } else { 3..=3 };
        assert!(expected.contains(&blocking.len()), "{blocking:?}");
        assert!(
            !blocking[0] && !blocking[1..].contains(&false),
            "{blocking:?}"
        );
    });
}
