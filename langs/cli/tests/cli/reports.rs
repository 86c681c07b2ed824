//! `explain`, its page, `--profile` and the perf map.

use crate::folder::Folder;
use std::collections::HashSet;
use std::process::Command;

const BOUNDARY_CALL: &str = "function main() {
  i = 0;
  while (i < 9000) {
    last = nanoTime();
    i = i + 1;
  }
}";

const DEOPTIMIZATION_LOOP: &str = "function step(x) { return x + 1; }
function main() {
  i = 0;
  while (i < 30000) {
    if (i / 100 * 100 == i) {
      defineFunction(\"function step(x) { return x + 1; }\");
    }
    i = step(i);
  }
}";

const GENERIC_CALL: &str = "local steps = {}
for k = 1, 5 do steps[k] = load('return ... + ' .. k) end
local sum = 0
for i = 1, 9000 do
  local step = steps[i % 5 + 1]
  sum = step(sum)
end";

const HEALTHY: &str = "local function twice(x) return x + x end
local sum = 0
for i = 1, 20000 do
  sum = sum + twice(i)
  if i == 9000 then sum = sum + 1 end
end";

/// Its name, its text and one of its strings are markup.
const MARKUP: &str = r#"local f = load([[
  local sum = 0 -- </p></div><script>document.title = 'run'</script>
  for i = 1, 9000 do sum = sum + #tostring(i) end -- &amp; "
]], [[="><img src=x>]])
f()"#;

/// Explains `program`, and gives the whole report and its findings, each line without its indent.
fn explain(file: &str, program: &str) -> (String, Vec<String>) {
    let outcome = Folder::with(file, program).run(&format!("explain {file}"));
    assert_eq!(outcome.status, 0, "{}", outcome.errors);
    let (_, findings) = outcome.errors.split_once("\n\n").unwrap();
    let findings = findings.lines().map(|line| line.trim().into()).collect();
    (outcome.errors, findings)
}

/// Checks that the one finding has this heading, and a cause that holds each of `parts`.
#[track_caller]
fn check_finding(file: &str, program: &str, heading: &str, parts: &[&str]) {
    let (report, findings) = explain(file, program);
    assert!(findings.len() == 3 && findings[0] == heading, "{report}");
    for part in parts {
        assert!(findings[1].contains(part), "no '{part}' in:\n{report}");
    }
}

#[test]
fn explain_names_a_boundary_call_in_a_hot_loop() {
    let parts = [
        "native call of Builtin::call_native in main (a.sl:4)",
        "builtins.rs:",
    ];
    check_finding("a.sl", BOUNDARY_CALL, "Boundary call in a hot loop", &parts);
}

#[test]
fn explain_names_a_deoptimization_loop() {
    let parts = [
        "OSR loop (a.sl:4)",
        "a field of Function",
        "in main (a.sl:6), node Call",
    ];
    check_finding("a.sl", DEOPTIMIZATION_LOOP, "Deoptimisation loop", &parts);
}

#[test]
fn explain_names_a_call_site_gone_generic() {
    let parts = ["generic call in main chunk (a.lua:6)"];
    check_finding("a.lua", GENERIC_CALL, "Call site gone generic", &parts);
}

/// The line of Rust that the report names for the guard in `place`, and what it says after that.
fn guard_in(report: &str, place: &str) -> (String, String) {
    let start = format!("a guard failed in {place}");
    let (_, guard) = report.split_once(&start).expect(report);
    let parts: Vec<_> = guard.lines().next().unwrap().split(['(', ')']).collect();
    let (file, line) = parts[1].split_once(':').unwrap();
    let rust = std::fs::read_to_string(format!("{}/../../{file}", env!("CARGO_MANIFEST_DIR")));
    let (rust, line) = (rust.unwrap(), line.parse::<usize>().unwrap());
    let text = rust.lines().nth(line - 1).unwrap().trim();
    (text.into(), parts[2].into())
}

#[test]
fn warming_up_is_no_finding() {
    let (report, findings) = explain("a.lua", HEALTHY);
    assert_eq!(findings, ["Nothing stands out."], "{report}");
    assert!(report.contains("inlined: twice (a.lua:1)"), "{report}");
}

#[test]
fn a_guard_has_its_guest_line_and_its_rust_line() {
    let program = "local function get(t) return t.x end
        for i = 1, 9000 do get { x = 1 } end
        for i = 1, 3 do pcall(get, 1) end";
    let (report, _) = explain("a.lua", program);
    let (line, rest) = guard_in(&report, "get (a.lua:1)");
    assert_eq!((&*line, &*rest), ("deoptimize();", ""));
}

#[test]
fn a_guard_in_a_profile_is_placed_in_the_method_that_uses_it() {
    let (report, _) = explain("a.lua", HEALTHY);
    let (line, rest) = guard_in(&report, "main chunk (a.lua:5)");
    assert!(
        line.starts_with("fn ") && report.contains("(langs/lua/"),
        "{report}"
    );
    assert_eq!(rest, ", through BranchProfile::enter");
}

fn page_of(program: &str) -> (Folder, String) {
    let folder = Folder::with("a.lua", program);
    folder
        .run("explain --html p.html a.lua")
        .is(0, "", "ended compiled");
    let page = std::fs::read_to_string(folder.path().join("p.html")).unwrap();
    (folder, page)
}

fn values_of<'a>(text: &'a str, attribute: &str) -> Vec<&'a str> {
    let rests = text.split(attribute).skip(1);
    rests.map(|rest| rest.split('"').next().unwrap()).collect()
}

#[test]
fn the_page_leads_from_a_line_of_source_to_its_machine_code_and_back() {
    let (_, page) = page_of(HEALTHY);
    let ids: HashSet<_> = values_of(&page, " id=\"").into_iter().collect();
    for link in values_of(&page, " href=\"") {
        assert!(link.starts_with('#') && ids.contains(&link[1..]), "{link}");
    }
    let line_with = |text: &str| page.lines().find(|line| line.contains(text)).unwrap();
    let follow = |line: &str, arrow: &str| {
        let (before, _) = line.split_once(&format!("\">{arrow}</a>")).expect(line);
        line_with(&format!(" id=\"{}\"", before.rsplit('#').next().unwrap()))
    };
    let node = follow(line_with("return x + x"), "›");
    assert!(follow(node, "‹").contains("return x + x"), "{node}");
    let instruction = line_with(" = add ");
    assert!(follow(instruction, "‹").contains(": Add "), "{instruction}");
    assert_eq!(follow(follow(instruction, "›"), "‹"), instruction);
}

#[track_caller]
fn check_markup_stays_text(html: &str) {
    assert!(
        !html.contains("<script") && !html.contains("<img"),
        "{html}"
    );
    assert!(
        html.contains("img src=x") && html.contains("document.title"),
        "{html}"
    );
}

#[test]
fn guest_text_stays_text_on_the_page() {
    check_markup_stays_text(&page_of(MARKUP).1);
}

#[test]
#[ignore = "needs chromium on PATH"]
fn a_browser_reads_the_page_as_it_was_meant() {
    use std::os::unix::fs::MetadataExt;
    let (folder, page) = page_of(MARKUP);
    let is_root = folder.path().metadata().unwrap().uid() == 0;
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom \
                 --disable-background-networking --disable-component-update --user-data-dir=browser";
    let output = Command::new("chromium")
        .args(
            flags
                .split_whitespace()
                .chain(is_root.then_some("--no-sandbox")),
        )
        .arg(folder.path().join("p.html"))
        .current_dir(folder.path())
        .output();
    let document = String::from_utf8(output.unwrap().stdout).unwrap();
    check_markup_stays_text(&document);
    assert!(document.contains("<title>What the compiler did</title>"));
    assert_eq!(values_of(&document, " id=\""), values_of(&page, " id=\""));
}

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

#[test]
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

#[test]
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

#[test]
fn the_reports_know_the_first_tier() {
    let program = "local function spin(n)\n local x = 0\n for i = 1, n do x = (x + i) % 7 end\n return x\nend\nspin(tonumber(...))";
    let folder = Folder::with("a.lua", program);
    (folder.run("explain --tiers=first a.lua 5000"))
        .is(0, "", "Only the first tier took these")
        .says("OSR loop (a.lua:3): ");
    (folder.run("explain a.lua 50000")).is(
        0,
        "",
        "OSR loop (a.lua:3) ended compiled\n    first tier: ",
    );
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
