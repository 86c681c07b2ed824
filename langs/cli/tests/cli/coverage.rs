//! `--coverage`.

use crate::folder::{Folder, Outcome};
use crate::modes::distinct;
use perigord_osr::Jit;

const MODES: [&str; 7] = [
    "--no-jit",
    "--sync-compile",
    "--tiers=first --stress=compile",
    "--stress=compile,deopt",
    "--stress=compile,tiers",
    "--stress=compile,gc",
    "--stress=lifted",
];

/// The records for a program that has one file, on one line. They must be the same in every mode.
fn records(file: &str, text: &str) -> String {
    let folder = Folder::with(file, text);
    let all = distinct(&MODES).map(|mode| {
        let outcome = folder.run(&format!("run --coverage=out --stats=stats {mode} {file}"));
        assert_eq!(outcome.status, 0, "{}", outcome.errors);
        if Jit::has_backend() && mode.contains("=compile") {
            let stats = folder.json("stats");
            let entries = ["first_tier_entries", "compiled_entries", "osr_entries"];
            assert!(
                entries.iter().any(|key| stats[key].as_f64() > Some(0.0)),
                "{mode}"
            );
        }
        std::fs::read_to_string(folder.path().join("out")).unwrap()
    });
    let all = Vec::from_iter(all);
    assert!(all.iter().all(|it| *it == all[0]), "{all:#?}");
    let path = folder.path().join(file).canonicalize().unwrap();
    let records = all[0].strip_prefix(&format!("TN:\nSF:{}\n", path.display()));
    records
        .unwrap()
        .strip_suffix("\nend_of_record\n")
        .unwrap()
        .replace('\n', " ")
}

#[test]
fn lua_counts_are_exact() {
    let text = "function never()
          return function() return 1 end, function() return 2 end
        end
        local function count(n)
          if n == 0 then
            return n
          elseif n < 0 then
            error('never')
          end
          return count(n - 1)
        end
        for i = 1, 100 do
          local a, b = count(2), i
          repeat a = a + 1
          until a > 1
        end";
    assert_eq!(
        records("a.lua", text),
        "FN:1,never FN:2,anonymous function:2:42 FN:2,anonymous function:2:67 FN:4,count \
         FNDA:0,never FNDA:0,anonymous function:2:42 FNDA:0,anonymous function:2:67 FNDA:300,count \
         FNF:4 FNH:1 DA:1,1 DA:2,0 DA:4,1 DA:5,300 DA:6,100 DA:7,200 DA:8,0 DA:10,200 DA:12,101 \
         DA:13,100 DA:14,200 DA:15,200 LF:12 LH:10"
    );
}

#[test]
fn sl_counts_are_exact() {
    let text = "function never() { return; }
        function main() {
          i = 0;
          while (i < 100) {
            i = i + 1;
            if (i > 10) {
              continue;
            }
            i;
          }
        }";
    assert_eq!(
        records("a.sl", text),
        "FN:1,never FN:2,main FNDA:0,never FNDA:1,main FNF:2 FNH:1 \
         DA:1,0 DA:3,1 DA:4,101 DA:5,100 DA:6,100 DA:7,90 DA:9,10 LF:7 LH:6"
    );
}

#[test]
fn lox_counts_are_exact() {
    let text = "\u{feff}class A {\r
          never() {}\r
          half(n) {\r
            if (n > 50)\r
              return 1;\r
            return 0;\r
          }\r
        }\r
        for (var i = 0; i < 100; i = i + 1)\r
          A().half(i);";
    assert_eq!(
        records("a.lox", text),
        "FN:2,never FN:3,half FNDA:0,never FNDA:100,half FNF:2 FNH:1 \
         DA:1,1 DA:4,100 DA:5,49 DA:6,51 DA:9,101 DA:10,100 LF:6 LH:6"
    );
}

#[test]
fn a_hook_changes_no_count() {
    let text = "local function f(n)
          if n == 50 then debug.sethook(function() end, 'l') end
        end
        for i = 1, 100 do
          f(i)
        end";
    assert!(records("a.lua", text).contains("DA:1,1 DA:2,100 DA:4,101 DA:5,100 LF:4"));
}

#[test]
fn the_summary_covers_each_file_once_however_the_run_ends() {
    let folder = Folder::with(
        "a.lua",
        "dofile('b.lua') dofile('./b.lua')\nload('x = 1')()\nos.exit(4)\nx = 1\ny = 2",
    );
    std::fs::write(
        folder.path().join("b.lua"),
        "local function f()\n  return 1\nend",
    )
    .unwrap();
    let summary = "\
File        Lines   Functions  Lines that never ran
a.lua  3/5  60.0%           -  4-5
b.lua  1/2  50.0%  0/1   0.0%  2
Total  4/7  57.1%  0/1   0.0%
";
    assert_eq!(
        folder.run("run --coverage a.lua").is(4, "", "Total").errors,
        summary
    );
    let mut command = folder.command_of(env!("CARGO_BIN_EXE_perigord-lua"), "a.lua");
    command.env("PERIGORD_OPTIONS", "--coverage");
    assert_eq!(Outcome::of(command, "").errors, summary);
    folder
        .run("run --coverage=a.lua a.lua")
        .is(2, "", "names the program itself");
}
