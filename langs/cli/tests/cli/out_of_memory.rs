//! Under a limit on address space, endless allocation is an error that the program can catch.

use crate::child::Child;
use crate::shell::{assert_shell_prints, shell};
use perigord_test_support::linux_test as test;

/// Small, so that the heap fills quickly.
const LIMIT: &str = "ulimit -v 200000";

/// Runs `body` twice under `pcall`, and checks that there is room to go on after each time.
#[track_caller]
fn assert_caught_under(limit: &str, body: &str) {
    let program = format!(
        "for round = 1, 2 do
            local _, message = pcall(function() {body} end)
            local after = {{}}
            for i = 1, 20000 do after[i] = {{i}} end
            print(message:sub(-17), #after)
        end"
    );
    for tier in ["--no-jit", "--sync-compile"] {
        let line = format!(r#"{limit}; echo "$code" | $perigord run --lang lua {tier} -"#);
        let (status, text) = Child::on_pipes(shell(&line, &program)).finish();
        let expected = "not enough memory\t20000\n".repeat(2);
        assert_eq!((status.code(), text), (Some(0), expected), "{tier}: {body}");
    }
}

#[track_caller]
fn assert_caught(body: &str) {
    assert_caught_under(LIMIT, body);
}

#[test]
fn many_small_values() {
    assert_caught("local t while true do t = {t, 1, 2, 3, 4, 5, 6, 7} end");
    assert_caught(
        "local f while true do local g, s = f, ('x'):rep(300) f = function() return g, s end end",
    );
    assert_caught("collectgarbage 'stop' local t while true do t = {t, ('x'):rep(900)} end");
    assert_caught(
        "local t, mt = nil, {__gc = function() end}
        while true do t = setmetatable({t, ('x'):rep(900)}, mt) end",
    );
}

#[test]
fn one_growing_table() {
    assert_caught("local t = {} for i = 1, math.huge do t[i] = i end");
    assert_caught("local t = {} for i = 1, math.huge do t[-i] = i end");
}

#[test]
fn strings() {
    for doubled in [
        "s .. s",
        "s:rep(2)",
        "('%s%s'):format(s, s)",
        "('ab'):gsub('.', function() return s end)",
        "table.concat {s, s}",
    ] {
        assert_caught(&format!("local s = 'x' while true do s = {doubled} end"));
    }
}

/// What is left over beside the last string depends on the limit. The table that the program fills
/// afterwards cannot collect when it grows, and compiling its loop takes address space too.
#[test]
fn dropped_data_is_freed_before_it_is_in_the_way() {
    for limit in (190_000..204_000).step_by(2_000) {
        let body = "local t = {} while true do t[#t + 1] = ('x'):rep(2100000) end";
        assert_caught_under(&format!("ulimit -v {limit}"), body);
    }
}

#[test]
fn parsing() {
    assert_caught("local t = {} while true do t[#t + 1] = assert(load(('a = 1 '):rep(500))) end");
    assert_caught("local piece = ('a = 1 '):rep(999) assert(load(function() return piece end))");
    assert_caught("local s = 'a = b ' while true do s = s .. s assert(load(s))() end");
    assert_caught(
        "local piece, filler = 'a = [[', ('a'):rep(1 << 20)
        assert(load(function() local given = piece piece = filler return given end))",
    );
}

#[test]
fn reading() {
    assert_caught("io.open('/dev/zero'):read('a')");
    assert_caught("io.open('/dev/zero'):read('l')");
    assert_caught("assert(loadfile '/dev/zero')");
}

#[test]
fn other_limits() {
    for limit in ["ulimit -d 200000", "ulimit -v 1000000"] {
        assert_caught_under(limit, "local t while true do t = {t, ('x'):rep(50000)} end");
    }
}

#[test]
fn a_handler_may_make_garbage_before_it_drops_the_data() {
    let program = "print(pcall(function() while true do kept = {kept, ('x'):rep(900)} end end))
        for i = 1, 100000 do local garbage = {i} end
        collectgarbage()
        kept = nil
        print(#('x'):rep(1 << 24))";
    let line = format!(r#"{LIMIT}; $lua -e "$code""#);
    assert_shell_prints(&line, program, "false\tnot enough memory\n16777216\n");
}

#[test]
fn the_call_that_ran_out_gets_the_error() {
    let program = "local function grow() kept = {kept, ('x'):rep(900)} end
        repeat ok, message = pcall(grow) until not ok
        kept = nil
        print(message)
        for _ = 1, 2 do
          print(pcall(load('for i = 1, 1e15 do _ENV[i] = {} end', 'filler', 't', {})))
        end";
    let line = format!(r#"{LIMIT}; $lua -e "$code""#);
    let expected = "not enough memory\nfalse\tnot enough memory\nfalse\tnot enough memory\n";
    assert_shell_prints(&line, program, expected);
}

#[test]
fn an_explicit_limit_still_ends_the_run() {
    let program = "pcall(function() local t = {} for i = 1, math.huge do t[i] = i end end)";
    let line = format!(r#"{LIMIT}; echo "$code" | $perigord run --lang lua --max-heap 8M -"#);
    Child::on_pipes(shell(&line, program))
        .ends(3, "perigord: the heap limit was exceeded (--max-heap)\n");
}

#[test]
fn simple_language_reports_an_error() {
    for step in [
        "n = new(); n.next = o; n.a = i; n.b = i; n.c = i; o = n;",
        "o[i] = i;",
        "o[\"k\" + i] = i;",
        "s = s + s;",
        "s = s + s; o[s] = i;",
    ] {
        let program = format!(
            "function main() {{ o = new(); s = \"x\"; i = 0; while (0 < 1) {{ {step} i = i + 1; }} }}"
        );
        let line = format!(r#"{LIMIT}; echo "$code" | $perigord run --lang sl -"#);
        let (status, text) = Child::on_pipes(shell(&line, &program)).finish();
        assert_eq!(status.code(), Some(1), "{step}: {text}");
        assert!(
            text.starts_with("Resource exhausted: Out of memory"),
            "{step}: {text}"
        );
    }
}

#[test]
fn simple_language_reports_an_endless_line() {
    let run = r#"echo "$code" > line.sl; $perigord run line.sl < /dev/zero 2>&1 | head -1"#;
    let (line, program) = (format!("{LIMIT}; {run}"), "function main() { readln(); }");
    assert_shell_prints(&line, program, "Resource exhausted: Out of memory\n");
}

#[test]
fn the_commands_say_so_if_an_engine_has_no_room() {
    for (command, status) in [(r#"$lua -e ''"#, 1), (r#"$perigord repl --lang sl"#, 3)] {
        let line = format!("ulimit -d 12000; {command}");
        let (actual, text) = Child::on_pipes(shell(&line, "")).finish();
        assert_eq!(actual.code(), Some(status), "{text}");
        assert!(
            text.contains(": no address space for an engine: "),
            "{text}"
        );
    }
}
