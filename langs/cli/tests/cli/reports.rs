//! `--profile`, the perf map, and the files of reports.

use crate::explain::{HEALTHY, IN_A_BUILTIN};
use crate::folder::Folder;
use perigord_osr::Jit;
use perigord_test_support::backend_test;

#[test]
fn no_report_overwrites_the_program_or_another_report() {
    let folder = Folder::with("a.lua", "print(1)");
    for (line, message) in [
        ("explain --html a.lua a.lua", "names the program itself"),
        ("run --profile=a.lua a.lua", "names the program itself"),
        (
            "explain --stats=x --html ./x a.lua",
            "names the file of --stats",
        ),
        ("explain --html missing/x a.lua", "cannot write missing/x"),
    ] {
        folder.run(line).is(2, "", message);
    }
    folder.run("run a.lua").is(0, "1\n", "");
}

/// Nearly all its time is in line 3, which runs in a coroutine.
const PROFILED: &str = "local function spin(n)
  local x = 1
  for i = 1, n do x = (x * 31 + i) % 1000003 end
  return x
end
coroutine.wrap(function()
  spin(tonumber(arg[1]))
end)()";

#[backend_test]
fn the_profile_tells_compiled_time_from_interpreted() {
    let folder = Folder::with("a;b.lua", PROFILED);
    let stack_of = |options: &str, leaf: &str| {
        folder
            .run(&format!("run --profile=p.txt {options}"))
            .is(0, "", "");
        let folded = std::fs::read_to_string(folder.path().join("p.txt")).unwrap();
        let stacks = folded.lines().map(|line| line.rsplit_once(' ').unwrap());
        let mut stacks = stacks.filter(|(_, time)| time.parse::<u64>().unwrap() > 0);
        let (stack, _) = stacks
            .find(|(stack, _)| stack.ends_with(leaf))
            .expect(&folded);
        stack.to_owned()
    };
    let compiled = stack_of("--sync-compile a;b.lua 40000000", "_[j]");
    assert!(
        compiled.ends_with("(a,b.lua:7);spin (a,b.lua:3)_[j]"),
        "{compiled}"
    );
    let interpreted = stack_of("--no-jit a;b.lua 500000", ")");
    assert!(!interpreted.contains("_[j]"), "{interpreted}");
    let table = folder.run("run --profile --no-jit a;b.lua 500000");
    table.is(0, "", "interpreted  compiled");
    let row = table
        .errors
        .lines()
        .find(|row| row.ends_with("spin (a;b.lua:1)"));
    let columns: Vec<_> = row.expect(&table.errors).split_whitespace().collect();
    assert!(
        columns[1] == columns[2] && columns[3] == "-",
        "{}",
        table.errors
    );
}

#[backend_test]
fn the_perf_map_names_compiled_code() {
    let folder = Folder::with("a.lua", HEALTHY);
    let mut command = folder.command("run --sync-compile a.lua");
    let mut child = command.env("PERIGORD_PERF_MAP", "1").spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let names = map.lines().map(|line| line.splitn(3, ' ').nth(2).unwrap());
    assert_eq!(
        names.take(4).collect::<Vec<_>>(),
        [
            "twice (a.lua:1) [first tier]",
            "OSR loop (a.lua:3) [first tier]",
            "twice (a.lua:1)",
            "OSR loop (a.lua:3)"
        ]
    );
}

#[backend_test]
fn the_reports_know_the_first_tier() {
    let program = "local function spin(n)\n local x = 0\n for i = 1, n do x = (x + i) % 7 end\n return x\nend\nspin(tonumber(...))";
    let folder = Folder::with("a.lua", program);
    (folder.run("run --tiers=first --sync-compile --trace=compile --dump=out a.lua 5000")).is(
        0,
        "",
        "[compile] OSR loop (a.lua:3): first tier: ",
    );
    let code = std::fs::read_to_string(folder.path().join("out/first-0001-loop.00-code.asm"));
    assert!(code.unwrap().contains("leave"));
    (folder.run("run --tiers=first --sync-compile --profile=p.txt a.lua 30000000")).is(0, "", "");
    let folded = std::fs::read_to_string(folder.path().join("p.txt")).unwrap();
    assert!(
        folded.contains(";spin (a.lua:3)_[1] ") && !folded.contains("_[j]"),
        "{folded}"
    );
}

/// The folded stacks of a run with these options, the longest first.
fn stacks(options: &str, program: &str) -> Vec<String> {
    let folder = Folder::with("a.lua", program);
    (folder.run(&format!("run --profile=p.txt {options} a.lua"))).is(0, "", "");
    let folded = std::fs::read_to_string(folder.path().join("p.txt")).unwrap();
    let mut stacks: Vec<_> = folded
        .lines()
        .map(|it| it.rsplit_once(' ').unwrap())
        .collect();
    stacks.sort_by_key(|(_, time)| std::cmp::Reverse(time.parse::<u64>().unwrap()));
    let running = stacks
        .into_iter()
        .filter(|(stack, _)| !stack.ends_with("(compiler)"));
    running.map(|(stack, _)| stack.into()).collect()
}

#[test]
fn the_profile_names_a_builtin_without_a_frame_in_every_tier() {
    let tiers = [
        ("--no-jit", ""),
        ("--sync-compile --tiers=first", "_[1];(native)"),
        ("--sync-compile --tiers=optimizing", "_[j];(native)"),
    ];
    let exists = |(options, _): &(&str, &str)| Jit::has_backend() || *options == "--no-jit";
    for (options, end) in tiers.into_iter().filter(exists) {
        let stacks = stacks(options, IN_A_BUILTIN);
        let expected = format!("main chunk (a.lua:6);string.gsub (builtin){end}");
        assert_eq!(stacks[0], expected, "{stacks:#?}");
    }
}

#[test]
fn the_profile_names_builtins_that_have_frames_and_those_that_no_table_holds() {
    for (work, rounds, builtin) in [
        ("load(text)", 200, "load"),
        (
            "for word in text:gmatch('[^!]+') do end",
            2000,
            "string.gmatch",
        ),
        ("table.sort(numbers)", 200, "table.sort"),
    ] {
        let program = format!(
            "local text, numbers = ('x = 1 '):rep(20000), {{}}
             for i = 1, 20000 do numbers[i] = i end
             for round = 1, {rounds} do {work} end"
        );
        let stacks = stacks("--no-jit", &program);
        let end = format!(";{builtin} (builtin)");
        assert!(stacks[0].ends_with(&end), "{stacks:#?}");
    }
}
