//! The `perigord` command.

use crate::folder::Folder;
use perigord_osr::Jit;
use perigord_test_support::{backend_test, linux_test};
use std::io::Read;
use std::process::{Command, Stdio};

const HELLO: &str = "function main() { println(\"hello\"); }";

const HOT: &str = "function twice(x) { return x + x; }
function main() {
  i = 0; sum = 0;
  while (i < 20000) { sum = sum + twice(i); i = i + 1; }
  println(sum);
  println(twice(\"ab\"));
}";
const HOT_OUTPUT: &str = "399980000\nabab\n";

#[test]
fn the_language_comes_from_the_extension_or_the_option() {
    Folder::with("a.sl", HELLO)
        .run("run a.sl")
        .is(0, "hello\n", "");
    Folder::with("A.SL", HELLO)
        .run("run A.SL")
        .is(0, "hello\n", "");
    let folder = Folder::with("a.txt", HELLO);
    folder.run("run a.txt").is(2, "", "choose one with --lang");
    folder.run("repl").is(2, "", "no language is given");
    folder.run("run --lang SL a.txt").is(0, "hello\n", "");
    folder.run_on("run --lang=sl -", HELLO).is(0, "hello\n", "");
    folder
        .run("run --lang cobol a.txt")
        .is(2, "", "unknown language 'cobol'");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text = "\u{feff}function main() {\r\n  println(1); // one\r\n}";
    Folder::with("a.sl", text).run("run a.sl").is(0, "1\n", "");
}

#[test]
fn options_after_the_file_are_the_programs() {
    let folder = Folder::with("a.sl", HELLO);
    folder
        .run("run a.sl --stats --help -x")
        .is(0, "hello\n", "");
}

#[test]
fn wrong_usage_and_unreadable_files_exit_with_2() {
    let folder = Folder::with("a.sl", HELLO);
    for (line, message) in [
        ("", "Usage"),
        ("run", "FILE"),
        ("run missing.sl", "cannot read missing.sl"),
        ("run --lang=sl .", "cannot read ."),
        ("run --fast a.sl", "--fast"),
        ("run --stress=all a.sl", "possible values"),
        ("run --max-heap=lots a.sl", "such as 256M"),
        ("run --max-time=0 a.sl", "such as 2s"),
        (
            "run --stats=missing/s.json a.sl",
            "cannot write missing/s.json",
        ),
        ("run --stats=./a.sl a.sl", "names the program itself"),
        ("run --dump=a.sl a.sl", "cannot create a.sl"),
    ] {
        folder.run(line).is(2, "", message);
    }
    folder.run("run a.sl").is(0, "hello\n", "");
}

#[test]
fn guest_errors_exit_with_1_in_every_mode_and_lose_no_output() {
    let division =
        "function main() {\n  println(1); i = 9000;\n  while (1 == 1) { x = 1 / i; i = i - 1; }\n}";
    let recursion =
        "function down(n) { return down(n + 1) + 1; } function main() { println(1); down(0); }";
    for mode in ["--no-jit", "--sync-compile", "--stress=compile,deopt"] {
        let command = format!("run {mode} --max-stack=2M a.sl");
        let run = |text| Folder::with("a.sl", text).run(&command);
        run("function main() { 1 +; }").is(1, "", "line 1 col 22");
        run(division)
            .is(1, "1\n", "by zero")
            .says("--> a.sl:3:24")
            .says("in main (a.sl:3)");
        run(recursion)
            .is(1, "1\n", "Stack overflow")
            .says("more calls");
    }
}

#[test]
fn limits_exit_with_3() {
    let spin = Folder::with("a.sl", "function main() { println(1); while (1 == 1) {} }");
    let hoard = "function main() { a = 0; while (1 == 1) { b = new(); b.next = a; a = b; } }";
    for mode in ["--no-jit", "--sync-compile"] {
        spin.run(&format!("run {mode} --max-time=500ms a.sl"))
            .is(3, "1\n", "--max-time");
        Folder::with("a.sl", hoard)
            .run(&format!("run {mode} --max-heap=4M a.sl"))
            .is(3, "", "--max-heap");
    }
}

#[test]
fn the_stack_and_the_code_can_be_limited() {
    let deep = "function f(n) { if (n == 0) { return 0; } return 1 + f(n - 1); }
        function main() { println(f(20000)); }";
    let folder = Folder::with("a.sl", deep);
    folder.run("run a.sl").is(0, "20000\n", "");
    folder
        .run("run --max-stack=64K a.sl")
        .is(1, "", "Stack overflow");
    if Jit::has_backend() {
        let full = folder.run("run --sync-compile --max-code=16 --trace=deopt a.sl");
        full.is(0, "20000\n", "the code cache is full");
    }
}

#[test]
fn a_program_chooses_its_status() {
    let folder = Folder::with(
        "a.sl",
        "function main() { println(1); exit(42); println(2); }",
    );
    folder.run("run a.sl").is(42, "1\n", "");
}

#[test]
fn a_closed_output_ends_the_run_quietly() {
    let folder = Folder::with("a.sl", "function main() { while (1 == 1) { println(1); } }");
    let mut command = folder.command("run a.sl");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 2])
        .unwrap();
    let finished = child.wait_with_output().unwrap();
    assert_eq!(
        (finished.status.code(), &*finished.stderr),
        (Some(0), &[][..])
    );
}

/// The `utime` of a process.
fn user_ticks(process: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let (_, after_name) = status.rsplit_once(") ").unwrap();
    after_name.split(' ').nth(11).unwrap().parse().unwrap()
}

#[linux_test]
fn ctrl_c_interrupts_the_guest_and_keeps_the_statistics() {
    // Reading flushes the output, which tells that the guest has started.
    let program = "function main() { println(1); readln(); println(2); while (1 == 1) {} }";
    let folder = Folder::with("a.sl", program);
    let mut command = folder.command("run --stats=s.json a.sl");
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let mut output = child.stdout.take().unwrap();
    output.read_exact(&mut [0; 2]).unwrap();
    // Only the loop can use this much more of the processor.
    let started = user_ticks(child.id());
    while user_ticks(child.id()) < started + 10 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let kill = format!("kill -INT {}", child.id());
    Command::new("sh").args(["-c", &kill]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(std::io::read_to_string(output).unwrap(), "2\n");
    assert!(folder.json("s.json")["deopts"].is_u64());
}

#[test]
fn statistics_have_their_keys_with_and_without_the_compiler() {
    let folder = Folder::with("a.sl", HOT);
    folder
        .run("run --sync-compile --stats=on.json a.sl")
        .is(0, HOT_OUTPUT, "");
    folder
        .run("run --no-jit --stats=off.json a.sl")
        .is(0, HOT_OUTPUT, "");
    let (on, off) = (folder.json("on.json"), folder.json("off.json"));
    for key in [
        "compilations",
        "osr_compilations",
        "deopts",
        "invalidations",
        "compile_ms",
        "code_bytes",
        "graph_cache_hits",
        "graph_cache_misses",
    ] {
        assert_eq!(on[key].as_f64().unwrap() > 0.0, Jit::has_backend(), "{key}");
        assert_eq!(off[key], 0, "{key}");
    }
    for key in [
        "bailouts",
        "graph_cache_widenings",
        "pure_calls_folded",
        "gc_collections",
    ] {
        assert!(on[key].is_u64() && off[key].is_u64(), "{key}");
    }
    folder
        .run("run --stats a.sl")
        .is(0, HOT_OUTPUT, "osr_compilations");
}

#[test]
fn statistics_and_explain_say_whether_there_is_a_back_end() {
    let (folder, has_backend) = (Folder::with("a.sl", HOT), Jit::has_backend());
    for option in ["", "--no-jit"] {
        let line = format!("run {option} --stats=s.json a.sl");
        folder.run(&line).is(0, HOT_OUTPUT, "");
        assert_eq!(folder.json("s.json")["backend"], u8::from(has_backend));
    }
    for command in ["run --stats", "explain", "explain --details"] {
        let outcome = folder.run(&format!("{command} a.sl"));
        let report = &outcome.is(0, HOT_OUTPUT, "\n").errors;
        let says_so = report.contains("This platform has no back end");
        assert_eq!(says_so, !has_backend, "{report}");
    }
}

#[backend_test]
fn a_trace_has_the_topics_that_were_asked_for() {
    let folder = Folder::with("a.sl", HOT);
    let compile = folder.run("run --sync-compile --trace=compile a.sl");
    compile.is(0, HOT_OUTPUT, "[compile] OSR loop (a.sl:4): compiled to");
    assert!(
        compile
            .errors
            .lines()
            .all(|line| line.starts_with("[compile] "))
    );
    let others = folder.run("run --sync-compile --trace=deopt,cache,inline a.sl");
    others
        .is(0, HOT_OUTPUT, "[deopt] twice (a.sl:1): deoptimised")
        .says("[cache] ")
        .says("[inline] ");
}

#[backend_test]
fn a_dump_has_the_phases_and_the_code() {
    let folder = Folder::with("a.sl", HOT);
    folder
        .run("run --sync-compile --dump=out/ir a.sl")
        .is(0, HOT_OUTPUT, "");
    let files = std::fs::read_dir(folder.path().join("out/ir")).unwrap();
    let names: Vec<_> = files
        .map(|file| file.unwrap().file_name().into_string().unwrap())
        .collect();
    assert!(
        names.contains(&"0001-twice.00-evaluation.ir".into()),
        "{names:?}"
    );
    assert!(
        names
            .iter()
            .any(|name| name.starts_with("0002-loop.") && name.ends_with("-code.asm"))
    );
}

#[test]
fn every_stress_mode_prints_the_same() {
    let folder = Folder::with("a.sl", HOT);
    for (modes, counter) in [
        ("compile,deopt", "deopts"),
        ("compile,gc", "gc_collections"),
        ("lifted", "ir_runs"),
    ] {
        folder
            .run(&format!(
                "run --stress={modes} --seed=5 --stats=s.json a.sl"
            ))
            .is(0, HOT_OUTPUT, "");
        let has_counted = folder.json("s.json")[counter].as_u64().unwrap() > 0;
        assert_eq!(
            has_counted,
            counter != "deopts" || Jit::has_backend(),
            "{modes}"
        );
    }
}

#[backend_test]
fn explain_tells_each_history() {
    let explained = Folder::with("a.sl", HOT).run("explain --sync-compile --details a.sl");
    explained
        .is(0, HOT_OUTPUT, "twice (a.sl:1) ended interpreted")
        .says("a guard failed in twice (a.sl:1), node Add, at Add::apply")
        .says("entered on the frame of main (a.sl:2)");
    Folder::with("a.sl", HELLO)
        .run("explain a.sl")
        .is(0, "hello\n", "Nothing was compiled");
}

#[test]
fn the_repl_joins_lines_and_survives_errors() {
    let input = "function double(x) {\n  return x * 2;\n}\n\ndouble(21);\nmissing();\ndouble(4);";
    let folder = Folder::with("unused", "");
    folder
        .run_on("repl --lang sl", input)
        .is(0, "42\n8\n", "Undefined function: missing");
}
