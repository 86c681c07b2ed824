//! The `perigord-lox` command, and with it a runner without subcommands.

use crate::folder::{Folder, Outcome};
use perigord_osr::Jit;
use perigord_test_support::linux_test;
use std::process::Command;

const HOT: &str = "var sum = 0; for (var i = 0; i < 30000; i = i + 1) sum = sum + 2; print sum;";

fn command(folder: &Folder, line: &str) -> Command {
    folder.command_of(env!("CARGO_BIN_EXE_perigord-lox"), line)
}

fn lox(folder: &Folder, line: &str) -> Outcome {
    Outcome::of(command(folder, line), "")
}

#[test]
fn any_file_runs_without_a_subcommand() {
    for name in ["a.lox", "A.LOX", "run", "explain", "repl", "help"] {
        lox(&Folder::with(name, "print 1;"), name).is(0, "1\n", "");
    }
    let folder = Folder::with("-a", "print 1;");
    lox(&folder, "-- -a").is(0, "1\n", "");
    Outcome::of(command(&folder, "-"), "print 2;").is(0, "2\n", "");
}

#[test]
fn errors_have_the_books_format_and_statuses_under_both_commands() {
    for (text, status, output, errors) in [
        (
            "print 1;\nprint;\nvar 2;",
            65,
            "",
            "[line 2] Error at ';': Expect expression.\n[line 3] Error at '2': Expect variable name.\n",
        ),
        (
            "print 1;\nfun f() { -\"a\"; }\nf(\n);",
            70,
            "1\n",
            "Operand must be a number.\n[line 2] in f()\n[line 4] in script\n",
        ),
    ] {
        let folder = Folder::with("a.lox", text);
        for outcome in [lox(&folder, "a.lox"), folder.run("run a.lox")] {
            assert_eq!(outcome.is(status, output, errors).errors, errors);
        }
    }
}

#[test]
fn wrong_usage_is_64_and_a_file_that_fails_is_74() {
    let folder = Folder::with("a.lox", "print 1;");
    lox(&folder, "--fast a.lox").is(64, "", "--fast");
    lox(&folder, "a.lox b.lox").is(64, "", "takes no arguments");
    lox(&folder, "--explain").is(64, "", "FILE");
    lox(&folder, "missing.lox").is(74, "", "cannot read missing.lox");
    lox(&folder, "--stats=missing/s a.lox").is(74, "", "cannot write missing/s");
    let help = lox(&folder, "--help");
    assert_eq!(help.status, 0);
    assert!(help.output.contains("perigord-lox [OPTIONS] [FILE]\n"));
}

#[linux_test]
fn an_output_that_fails_is_74() {
    let folder = Folder::with("a.lox", "print 1;");
    let mut full = command(&folder, "a.lox");
    full.stdout(std::fs::File::create("/dev/full").unwrap());
    assert_eq!(full.output().unwrap().status.code(), Some(74));
}

#[test]
fn options_come_from_the_environment_and_then_from_the_arguments() {
    let folder = Folder::with("a.lox", HOT);
    let with_variable = |value, line| {
        let mut command = command(&folder, line);
        command.env("PERIGORD_OPTIONS", value);
        Outcome::of(command, "")
    };
    with_variable("--sync-compile --stats=a.json", "--stats=b.json a.lox").is(0, "60000\n", "");
    let entries = folder.json("b.json")["osr_entries"].as_f64().unwrap();
    assert_eq!(entries > 0.0, Jit::has_backend());
    assert!(!folder.path().join("a.json").exists());
    with_variable("a.lox", "").is(64, "", "PERIGORD_OPTIONS: ");
    lox(&folder, "--explain --details --sync-compile a.lox").is(0, "60000\n", "a.lox:1");
}

#[test]
fn the_repl_shows_expressions_joins_lines_and_survives_errors() {
    let input = "var a = 1;\nfun f() {\n  return a + 1;\n}\nf()\nf();\nprint;\nnil();\nprint a;\n";
    Outcome::of(command(&Folder::with("unused", ""), ""), input)
        .is(0, "2\n1\n", "[line 1] Error at ';': Expect expression.\n")
        .says("Can only call functions and classes.\n[line 1] in script\n");
}

#[test]
fn a_stack_overflow_is_a_runtime_error_in_every_tier() {
    let folder = Folder::with("a.lox", "fun f() {\n  f();\n}\nf();");
    for mode in ["--no-jit", "--tiers=first --sync-compile", "--sync-compile"] {
        lox(&folder, &format!("{mode} --max-stack=2M a.lox"))
            .is(70, "", "Stack overflow.\n[line 2] in f()\n")
            .says(" more calls\n")
            .says("[line 4] in script\n");
    }
}

#[test]
fn memory_that_runs_out_is_a_runtime_error_and_a_limit_is_not() {
    let doubling = Folder::with("a.lox", "var s = \"a\"; while (true) s = s + s;");
    lox(&doubling, "a.lox").is(70, "", "Out of memory.\n[line 1] in script\n");
    let hoard = "class A {} var a; while (true) { var b = A(); b.next = a; a = b; }";
    lox(&Folder::with("a.lox", hoard), "--max-heap=4M a.lox").is(3, "", "--max-heap");
    let huge = Folder::with("a.lox", &"print 1;".repeat(100_000));
    lox(&huge, "--max-heap=4M a.lox").is(3, "", "--max-heap");
}

#[test]
fn strings_compare_and_print_rightly_when_there_is_no_room_to_copy_them() {
    let program = r#"var s = "0123456789abcdef";
        for (var i = 0; i < 17; i = i + 1) s = s + s;
        var a = s + "a"; var b = s + "b"; var c = s + "c"; var d = s + "d"; var e = s + "e";
        var f = s + "f"; var g = s + "g"; var h = s + "h"; var also_h = s + "h";
        print a == b or c == d or e == f or g == h; print h == also_h; print h;"#;
    let outcome = lox(&Folder::with("a.lox", program), "--max-heap=8M a.lox");
    let expected = format!("false\ntrue\n{}h\n", "0123456789abcdef".repeat(1 << 17));
    assert!(outcome.output == expected, "{:.40}", outcome.output);
}
