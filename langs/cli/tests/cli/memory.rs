//! The programs of `tests/memory` print what Lua 5.4.8 does, and take bounded memory.
//!
//! What a full collection frees must depend on the program alone, so each runs in several modes.

use crate::child::{Child, PERIGORD};
use crate::modes::distinct;
use crate::shell::shell;
use perigord_test_support::{command, linux_test};
use std::path::{Path, PathBuf};

/// The options of `perigord run` for each mode. A short program may end before the compiler thread
/// delivers its code, so one mode waits for it.
const PLAIN: &[&str] = &["", "--no-jit", "--sync-compile"];
const STRESSED: &[&str] = &[
    "--stress=compile",
    "--stress=compile,deopt",
    "--stress=gc",
    "--stress=lifted",
];

/// A debug build needs about 35 MiB to compile anything, and a million leaked nodes take 60 more.
const QUEUE_MIB: u64 = 56;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/memory")
}

/// Checks the output of a program, given with its arguments, and returns its peak memory in MiB
/// if the system tells it.
#[track_caller]
fn run(mode: &str, program: &str, expected: &str) -> Option<u64> {
    let mut command = command(PERIGORD);
    command.arg("run").args(mode.split_whitespace());
    command.args(program.split_whitespace());
    command.current_dir(folder());
    let (status, output, peak_bytes) = Child::on_pipes(command).finish_with_peak_memory();
    let lines = output.lines().zip(expected.lines());
    let differing: Vec<_> = lines.filter(|(a, b)| a != b).take(20).collect();
    assert!(
        status.success() && output == expected,
        "`{mode} {program}` ended with {status}, after {:?}\n(printed, expected): {differing:#?}",
        output.lines().last()
    );
    peak_bytes.map(|bytes| bytes >> 20)
}

#[track_caller]
fn prints(modes: &[&str], program: &str, expected: &str) {
    for mode in distinct(modes) {
        run(mode, program, expected);
    }
}

#[track_caller]
fn prints_in_every_mode(program: &str, expected: &str) {
    prints(PLAIN, program, expected);
    prints(STRESSED, program, expected);
}

#[track_caller]
fn prints_within(limit_mib: u64, program: &str, expected: &str) {
    for mode in distinct(PLAIN) {
        if let Some(peak) = run(mode, program, expected) {
            assert!(peak <= limit_mib, "`{mode} {program}` took {peak} MiB");
        }
    }
}

/// What Lua 5.4.8 prints for a program.
fn answer(name: &str) -> String {
    std::fs::read_to_string(folder().join(name).with_extension("out")).unwrap()
}

/// A debug build is slower, and its frames are many times as large.
fn scaled(debug: u32, optimised: u32) -> u32 {
    match cfg!(debug_assertions) {
        true => debug,
        false => optimised,
    }
}

#[test]
fn objects_live_exactly_while_they_are_reachable() {
    // Without stress, it takes more rounds for a check to be compiled.
    prints(PLAIN, "reachability.lua 5000", &answer("reachability"));
    prints(STRESSED, "reachability.lua", &answer("reachability"));
}

#[test]
fn steps_of_collection_lose_nothing_that_moves_between_them() {
    prints_in_every_mode("steps.lua", &answer("steps"));
}

#[test]
fn a_collection_frees_the_same_under_any_name() {
    prints_in_every_mode("collect_by_alias.lua", "false\tfalse\n");
}

#[test]
fn a_local_set_to_nil_keeps_nothing_in_hot_code() {
    let expected = "survived\tfalse\n";
    prints(PLAIN, "weak_dead_local_hot.lua", expected);
    prints(STRESSED, "weak_dead_local_hot.lua 3000", expected);
}

#[test]
fn a_loop_that_waits_for_a_weak_entry_ends() {
    prints(PLAIN, "gc_wait_loop.lua", "collected\t200000\n");
    prints(STRESSED, "gc_wait_loop.lua 2000", "collected\t2000\n");
}

/// The ways in which `coroutine_keeps_values.lua` can pass a message.
const ROUTES: [&str; 4] = ["arg", "resume", "yield", "temp"];

#[test]
fn idle_coroutines_keep_no_message_that_they_have_dropped() {
    for route in ROUTES {
        // The messages add up to 380 MiB.
        prints_within(
            128,
            &format!("coroutine_keeps_values.lua {route} 2000"),
            "0\t2000\n",
        );
    }
}

#[test]
fn a_lua_queue_keeps_only_its_nodes() {
    prints_within(QUEUE_MIB, "linked_queue_leak.lua 1000000", "500000500000\n");
}

#[test]
fn an_sl_queue_keeps_only_its_nodes() {
    prints_within(QUEUE_MIB, "linked_queue_leak.sl", "999999\n");
}

#[test]
fn suspended_coroutines_give_back_their_deep_stacks() {
    // In a debug build, the interpreter needs over 20 MiB for each of these recursions.
    let count = scaled(40, 2000);
    let program = format!("coroutine_stack_kept.lua {count}");
    prints_within(256, &program, &format!("{count}\n"));
}

#[test]
fn many_live_coroutines_take_little_memory() {
    let count = scaled(30_000, 100_000);
    let program = format!("many_live_coroutines.lua {count}");
    prints_within(256, &program, &format!("{count}\n"));
}

/// The programs whose memory is measured above, at sizes that stress can afford.
#[test]
fn queues_and_idle_coroutines_are_right_under_stress() {
    for route in ROUTES {
        prints(
            STRESSED,
            &format!("coroutine_keeps_values.lua {route} 40"),
            "0\t40\n",
        );
    }
    prints(STRESSED, "linked_queue_leak.lua 2000", "2001000\n");
    prints(STRESSED, "coroutine_stack_kept.lua 2", "2\n");
    prints(STRESSED, "many_live_coroutines.lua 200", "200\n");
}

#[linux_test]
fn ten_thousand_coroutines_fit_in_a_gigabyte_of_address_space() {
    for mode in distinct(PLAIN) {
        let line = format!(
            "ulimit -v 1000000 && exec $perigord run {mode} many_live_coroutines.lua 10000"
        );
        let mut command = shell(&line, "");
        command.current_dir(folder());
        Child::on_pipes(command).ends(0, "10000\n");
    }
}

#[test]
fn coroutines_that_resume_one_another_keep_their_frames() {
    let name = "coroutines_resume_one_another.lua";
    prints(PLAIN, name, &answer(name));
}

#[test]
fn coroutines_that_resume_one_another_keep_their_frames_under_stress() {
    // Interpreting lifted IR is too slow for this program.
    let name = "coroutines_resume_one_another.lua";
    prints(
        &["--stress=compile,deopt", "--stress=gc"],
        name,
        &answer(name),
    );
}

#[test]
fn coroutines_that_die_of_errors_keep_their_frames_and_variables() {
    let name = "coroutines_die_of_errors.lua";
    prints_in_every_mode(name, &answer(name));
}
