//! The `perigord-lua` command, and Lua under `perigord`.

use crate::child::{LUA, PERIGORD};
use assert_cmd::Command;
use assert_cmd::assert::Assert;
use perigord_osr::Jit;
use perigord_test_support::command;
use tempfile::TempDir;

/// A folder with a script and a module in it.
struct Folder(TempDir);

impl Folder {
    fn with(script: impl AsRef<[u8]>) -> Folder {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("a.lua"), script).unwrap();
        std::fs::write(folder.path().join("m-2.lua"), "return 'module'").unwrap();
        Folder(folder)
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::from_std(command(program));
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env_clear();
        command
    }

    fn lua(&self, arguments: &[&str]) -> Assert {
        self.command(LUA, arguments).assert()
    }
}

#[track_caller]
fn assert_fails(run: Assert, status: i32, message: &str) {
    let errors = String::from_utf8_lossy(&run.get_output().stderr).into_owned();
    assert!(errors.contains(message), "no '{message}' in:\n{errors}");
    run.code(status);
}

#[test]
fn options_act_in_order_and_arguments_reach_the_script() {
    let folder = Folder::with("print(x, m, g, #arg, arg[0], arg[-1], ...)");
    let run = folder.lua(&[
        "-ex=1", "-l", "m-2", "-lg=m-2", "-e", "x=x+1", "--", "a.lua", "-v", "",
    ]);
    run.success()
        .stdout("2\tmodule\tmodule\t2\ta.lua\t--\t-v\t\n");
    folder
        .lua(&["-e", "warn('a')", "-W", "-e", "warn('b')"])
        .success()
        .stderr("Lua warning: b\n");
    assert!(
        folder
            .lua(&["-v"])
            .success()
            .get_output()
            .stdout
            .starts_with(b"Lua 5.4")
    );
    assert_fails(folder.lua(&["-x"]), 1, "unrecognized option '-x'\nusage:");
    assert_fails(folder.lua(&["-e", "-i"]), 1, "'-e' needs argument");
}

#[test]
fn programs_come_from_standard_input() {
    let folder = Folder::with("");
    folder
        .command(LUA, &[])
        .write_stdin("print(1)")
        .assert()
        .success()
        .stdout("1\n");
    folder
        .command(LUA, &["-", "x"])
        .write_stdin("print(...)")
        .assert()
        .success()
        .stdout("x\n");
}

#[test]
fn the_environment_is_read_unless_it_is_ignored() {
    let folder = Folder::with("x = 'file'");
    let show = "print(x, package.path:match('^[^;]*'), package.path:match('[^;]*$'))";
    let run = |arguments: &[&str], init| {
        folder
            .command(LUA, arguments)
            .env("LUA_INIT", init)
            .env("LUA_PATH", "a/?;;b/?")
            .assert()
    };
    run(&["-e", show], "x = 1").stdout("1\ta/?\tb/?\n");
    run(&["-e", show], "@a.lua").stdout("file\ta/?\tb/?\n");
    run(&["-E", "-e", show], "x = 1").stdout("nil\t/usr/local/share/lua/5.4/?.lua\t./?/init.lua\n");
    assert_fails(run(&["-e", show], "error('early')"), 1, "LUA_INIT:1: early");
}

#[test]
fn exit_statuses_are_those_of_stock_lua() {
    let folder = Folder::with("print('kept')\nlocal t\nreturn t.x");
    assert_fails(
        folder.lua(&["a.lua"]).stdout("kept\n"),
        1,
        "a.lua:3: attempt to index a nil value (local 't')\nstack traceback:",
    );
    assert_fails(folder.lua(&["missing.lua"]), 1, "cannot open missing.lua");
    assert_fails(
        folder.lua(&["-e", "x="]),
        1,
        "(command line):1: unexpected symbol near <eof>",
    );
    let guard = "k = setmetatable({}, {__gc = function() print 'gc' end}) io.open('out', 'w'):write('saved')";
    folder.lua(&["-e", guard]).success().stdout("gc\n");
    folder
        .lua(&["-e", guard, "-e", "os.exit(false, true)"])
        .code(1)
        .stdout("gc\n");
    folder
        .lua(&["-e", guard, "-e", "pcall(os.exit, 42)"])
        .code(42)
        .stdout("");
    assert_eq!(
        std::fs::read(folder.0.path().join("out")).unwrap(),
        b"saved"
    );
}

#[test]
fn files_run_however_they_were_saved() {
    let folder = Folder::with(b"\xEF\xBB\xBF#!/usr/bin/env lua\r\nio.write([[\r\n\xE9\r\n]], debug.getinfo(1).currentline)");
    folder.lua(&["a.lua"]).success().stdout(&b"\xE9\n4"[..]);
    folder
        .command(PERIGORD, &["run", "a.lua"])
        .assert()
        .success()
        .stdout(&b"\xE9\n4"[..]);
}

#[test]
fn the_prompt_evaluates_continues_and_recovers() {
    let input = "1 + 1, nil\nfunction f()\nreturn 3 end\nerror('oops')\n_PROMPT = '$'\nf()\n";
    let folder = Folder::with("");
    let run = folder.command(LUA, &["-i"]).write_stdin(input).assert();
    assert!(
        run.get_output()
            .stdout
            .ends_with(b"\n> 2\tnil\n> >> > > $3\n$\n")
    );
    assert_fails(run, 0, "stdin:1: oops");
    let run = folder
        .command(PERIGORD, &["repl", "--lang", "lua"])
        .write_stdin(input)
        .assert();
    assert_fails(run.stdout("2\tnil\n3\n"), 0, "oops");
}

#[test]
fn perigord_runs_lua_in_every_mode() {
    let folder =
        Folder::with("local n = 0 for i = 1, ... + 0 do n = n + #tostring(i) end print(n, arg[0])");
    for mode in [
        "--no-jit",
        "--sync-compile",
        "--stress=compile",
        "--stress=compile,deopt",
        "--stress=gc",
    ] {
        folder
            .command(PERIGORD, &["run", mode, "a.lua", "3000"])
            .assert()
            .success()
            .stdout("10893\ta.lua\n");
    }
}

#[test]
fn engine_options_come_from_the_environment() {
    let folder = Folder::with("local sum = 0 for i = 1, 50000 do sum = sum + i end print(sum)");
    let run = |options: &str, arguments: &[&str]| {
        folder
            .command(LUA, arguments)
            .env("PERIGORD_OPTIONS", options)
            .assert()
    };
    for (options, expected) in [
        ("--tiers=first", [true, false]),
        ("--tiers=optimizing", [false, true]),
        ("--tiers first,optimising", [true, true]),
        ("--no-jit", [false, false]),
    ] {
        let options = format!(" {options}  --sync-compile\t--stats=counters.json");
        run(&options, &["a.lua"])
            .success()
            .stdout("1250025000\n")
            .stderr("");
        let counters = std::fs::read(folder.0.path().join("counters.json")).unwrap();
        let counters: serde_json::Value = serde_json::from_slice(&counters).unwrap();
        let has_run =
            ["first_tier_entries", "osr_entries"].map(|key| counters[key].as_u64() > Some(0));
        assert_eq!(
            has_run,
            expected.map(|it| it && Jit::has_backend()),
            "{options}"
        );
    }
    run("", &["a.lua"]).success().stdout("1250025000\n");
    run("--nonsense", &["-E", "a.lua"]).success();
    for (options, message) in [
        (
            "--nonsense",
            "PERIGORD_OPTIONS: unexpected argument '--nonsense'",
        ),
        ("--tiers=third", "possible values: first, optimizing"),
        ("--tiers=first --no-jit", "cannot be used with"),
        ("--stats=missing/counters.json", "missing/counters.json"),
    ] {
        assert_fails(run(options, &["a.lua"]).stdout(""), 1, message);
    }
    assert_fails(
        run("--max-time=50ms", &["-e", "while true do end"]),
        1,
        "time limit",
    );
}
