//! The text of `explain`.
//!
//! Sampling is random, so a test either uses `--details`, which lists what the compiler saw whatever was
//! sampled, or gives one thing nearly all the time of a run.

use crate::folder::Folder;
use perigord_test_support::backend_test;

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

pub const HEALTHY: &str = "local function twice(x) return x + x end
local sum = 0
for i = 1, 20000 do
  sum = sum + twice(i)
  if i == 9000 then sum = sum + 1 end
end";

/// What `explain` says with these options.
fn explain(options: &str, file: &str, program: &str) -> String {
    let outcome = Folder::with(file, program).run(&format!("explain {options} {file}"));
    assert_eq!(outcome.status, 0, "{}", outcome.errors);
    outcome.errors
}

/// The whole report of a run that repeats, and that has optimised something.
fn details(file: &str, program: &str) -> String {
    let report = explain("--sync-compile --details", file, program);
    assert!(report.contains("\n    compiled "), "{report}");
    report
}

/// The findings of a report, each on one line and without its share.
fn findings(report: &str) -> Vec<String> {
    let Some((_, rest)) = report.split_once("\nWhat costs most") else {
        return Vec::new();
    };
    let mut findings = Vec::<String>::new();
    for line in rest.lines().skip(1).take_while(|line| !line.is_empty()) {
        let (share, text) = line.split_at(6);
        match findings.last_mut() {
            Some(finding) if share.trim().is_empty() => *finding += &format!(" {text}"),
            _ => findings.push(text.into()),
        }
    }
    findings
}

/// The first finding with this title. It must hold each of `parts`.
#[track_caller]
fn finding(report: &str, title: &str, parts: &[&str]) -> String {
    let found = findings(report)
        .into_iter()
        .find(|it| it.starts_with(title));
    let found = found.unwrap_or_else(|| panic!("no '{title}' in:\n{report}"));
    for part in parts {
        assert!(found.contains(part), "no '{part}' in:\n{report}");
    }
    found
}

/// The line of Rust that the report first names after `start`, and what it says after that.
#[track_caller]
fn rust_after(report: &str, start: &str) -> (String, String) {
    let (_, place) = report.split_once(start).expect(report);
    let parts: Vec<_> = place.lines().next().unwrap().split(['(', ')']).collect();
    let (file, line) = parts[1].split_once(':').unwrap();
    let rust = std::fs::read_to_string(format!("{}/../../{file}", env!("CARGO_MANIFEST_DIR")));
    let (rust, line) = (rust.unwrap(), line.parse::<usize>().unwrap());
    let text = rust.lines().nth(line - 1).unwrap().trim();
    (text.into(), parts[2].into())
}

#[backend_test]
fn it_explains_the_run_that_the_options_ask_for() {
    // Enough iterations to be optimised under `--sync-compile`, and too few otherwise.
    let folder = Folder::with("a.lua", "local n = 0 for i = 1, 20000 do n = n + i end");
    for (options, compilations) in [("", 0), ("--sync-compile", 1)] {
        for command in ["run", "explain"] {
            let outcome = folder.run(&format!("{command} {options} --stats=s.json a.lua"));
            assert_eq!(outcome.status, 0);
            assert_eq!(folder.json("s.json")["compilations"], compilations);
        }
    }
}

/// Spends nearly all its time, which is a few tenths of a second, in `string.gsub`, just after calls of `f` that make native
/// calls of their own, and so leave return addresses on the stack.
pub const IN_A_BUILTIN: &str = "local function f(x) return x ^ 0.3 end
local text, n = ('ab'):rep(200), 0
for round = 1, 600 do
  for i = 1, 100 do
    n = n + f(i)
    n = n + #text:gsub('a', 'cc')
  end
end";

#[test]
fn it_opens_with_where_the_time_went_and_keeps_to_the_words_of_the_guest() {
    let report = explain("", "a.lua", IN_A_BUILTIN);
    assert!(report.starts_with("Where the time went: "), "{report}");
    let rows: Vec<_> = report.lines().skip(1).map_while(|it| it.get(6..)).collect();
    let uses = [
        "interpreter",
        "first tier",
        "optimised",
        "builtins",
        "compiling",
        "collecting",
    ];
    for name in uses {
        assert!(rows.iter().any(|row| row.starts_with(name)), "{report}");
    }
    assert!(rows[3].starts_with("builtins     string.gsub "), "{report}");
    let parts = ["in main chunk (a.lua:6)", "| n = n + #text:gsub('a', 'cc')"];
    finding(&report, "Time in a builtin: string.gsub", &parts);
    assert!(
        !report.contains(".rs") && !report.contains("::"),
        "{report}"
    );
}

#[backend_test]
fn it_says_that_hot_functions_ended_interpreted() {
    let program = "local text = 'local x = ... ' .. ('x = x % 7 + 1 '):rep(400) .. 'return x'
        for round = 1, 150 do
          local f = load(text, '=fresh')
          for i = 1, 700 do f(i) end
        end";
    let report = explain("", "a.lua", program);
    let row = report
        .lines()
        .find(|row| row.ends_with("main chunk (fresh:1)"));
    assert!(row.expect(&report).contains(" interpreted "), "{report}");
    finding(&report, "Never compiled", &["in main chunk (fresh:1)"]);
}

#[backend_test]
fn a_run_with_few_samples_or_none_is_still_explained() {
    let report = explain("", "a.lua", "print(1)");
    assert!(
        report.contains("Nothing was compiled: no function or loop ran"),
        "{report}"
    );
    assert!(report.ends_with("Nothing stands out.\n"), "{report}");
    let unsampled = explain("--stress=compile", "a.lua", GENERIC_CALL);
    assert!(unsampled.contains("It was not sampled"), "{unsampled}");
    assert!(unsampled.contains("main chunk (a.lua:1)"), "{unsampled}");
    finding(
        &unsampled,
        "A call with many callees",
        &["| sum = step(sum)"],
    );
    let interpreted = explain("--no-jit", "a.lua", HEALTHY);
    assert!(interpreted.contains("the compiler is off"), "{interpreted}");
}

#[test]
fn explain_and_the_profile_share_their_samples() {
    let report = explain("--profile", "a.lua", IN_A_BUILTIN);
    assert!(report.contains("builtins     string.gsub "), "{report}");
    assert!(report.contains("  string.gsub (builtin)\n"), "{report}");
}

/// Hundreds of hot functions and many findings. Its names and lines are long, wide or markup.
pub fn sprawling_program() -> String {
    let (name, comment) = ("n".repeat(2000), "漢<\u{1b}&".repeat(1000));
    let body =
        "t[i % 3] = s .. i; x = x + #tostring(i) + i ^ 0.5 + #{ i }; t.last = { x }; ".repeat(3);
    let mut program = String::new();
    for number in 0..120 {
        program += &format!(
            "function {name}{number}(s) local t, x = {{}}, 0 for i = 1, 12 do {body} end end --{comment}\n\
             {name}{number}('a')\n"
        );
    }
    program
}

#[backend_test]
fn any_program_fits_in_sixty_lines_of_a_hundred_columns() {
    let file = format!("{}.lua", "漢".repeat(80));
    let report = explain("--stress=compile", &file, &sprawling_program());
    assert_eq!(findings(&report).len(), 5, "{report}");
    assert!(report.lines().count() <= 60, "{report}");
    for line in report.lines() {
        let columns = line.chars().count() + line.matches('漢').count();
        assert!(columns <= 100 && !line.contains(char::is_control), "{line}");
    }
}

#[backend_test]
fn a_builtin_in_a_hot_loop_is_named_in_every_language() {
    let lua = "local n = 0\nfor i = 1, 9000 do\n  n = n + #string.format('%d', i)\nend";
    let lox = "for (var i = 0; i < 9000; i = i + 1) {\n  clock();\n}";
    for (file, program, builtin, place) in [
        ("a.sl", BOUNDARY_CALL, "nanoTime", "in main (a.sl:4)"),
        ("a.lua", lua, "string.format", "in main chunk (a.lua:3)"),
        ("a.lox", lox, "clock", "in <script> (a.lox:2)"),
    ] {
        let title = format!("Time in a builtin: {builtin}");
        finding(&details(file, program), &title, &[place]);
    }
}

#[backend_test]
fn a_boundary_call_has_its_own_line_of_rust() {
    let report = details("a.sl", BOUNDARY_CALL);
    let (line, _) = rust_after(
        &report,
        "left: native call of Builtin::call_native, on every iteration, in main (a.sl:4)",
    );
    assert_eq!(line, "None => self.call_native(first, second),");
}

#[backend_test]
fn a_boundary_call_has_its_own_line_of_the_program() {
    let sl = "function main() {
          i = 0;
          while (i < 9000) {
            text = \"k\" + i;
            i = i + 1;
            same = text == text + \"\";
            other = same == text;
            last = \"k\" + i;
            same = text == last;
          }
        }";
    let report = details("a.sl", sl);
    assert!(report.contains("in main (a.sl:9), node Equal"), "{report}");
    let lox = "for (var i = 0; i < 9000; i = i + 1) {\n var a = i + 1;\n print a;\n clock();\n}";
    let report = details("a.lox", lox);
    for place in ["(a.lox:3), node Print", "(a.lox:4), node Clock"] {
        assert!(report.contains(place), "{report}");
    }
}

#[backend_test]
fn a_state_that_keeps_changing_should_be_a_stable() {
    let parts = [
        "in main (a.sl:2)",
        "at a.sl:6 | defineFunction(",
        "a field of Function",
        "hold that in a Stable",
    ];
    finding(
        &details("a.sl", DEOPTIMIZATION_LOOP),
        "Compiled again and again",
        &parts,
    );
}

#[backend_test]
fn a_stable_is_not_to_be_replaced_with_a_stable() {
    let program = "a, b, c, d, e, f, g, h = 1, 1, 1, 1, 1, 1, 1, 1
        local sum = 0
        for name in ('abcdefgh'):gmatch('.') do
          for i = 1, 50000 do sum = sum + a + b + c + d + e + f + g + h end
          _G[name] = 2
        end";
    let parts = [
        "a field of Stable",
        "Each Stable discards code once",
        "in a Var",
    ];
    let advice = finding(
        &details("a.lua", program),
        "Compiled again and again",
        &parts,
    );
    assert!(!advice.contains("in a Stable"), "{advice}");
}

#[backend_test]
fn a_call_site_that_has_overflowed_is_not_told_to_get_a_cache() {
    let report = details("a.lua", GENERIC_CALL);
    finding(
        &report,
        "A call with many callees",
        &["generic call in main chunk (a.lua:6)"],
    );
    assert!(!report.contains("Call through an IndirectCall"), "{report}");
}

#[backend_test]
fn a_property_access_says_why_it_is_generic() {
    let reading = |set_up: &str, access: &str| {
        let program = format!(
            "function main() {{
               o = new(); all = new(); i = 0;
               while (i < 300) {{ {set_up} i = i + 1; }}
               while (i < 9000) {{
                 j = i - i / 20 * 20;
                 x = {access};
                 i = i + 1;
               }}
             }}"
        );
        details("a.sl", &program)
    };
    let dictionary = "o[\"k\" + i] = i;";
    let keys: String = (0..20)
        .map(|key| format!("if (i == {key}) {{ o.k{key} = 1; }}"))
        .collect();
    let shapes = format!("o = new(); {keys} o.x = 1; all[i] = o;");
    for (set_up, access, title) in [
        (dictionary, "o[\"k\" + j]", "An object used as a dictionary"),
        (dictionary, "o.k250", "An object used as a dictionary"),
        (&keys, "o[\"k\" + j]", "A property with a computed key"),
        (&shapes, "all[j].x", "An access to objects of many shapes"),
    ] {
        let report = reading(set_up, access);
        finding(&report, title, &["(a.sl:6)"]);
        assert!(!report.contains("kinds of operand"), "{report}");
    }
}

#[backend_test]
fn warming_up_is_no_finding_of_the_compilers() {
    let report = details("a.lua", HEALTHY);
    assert_eq!(findings(&report), [""; 0], "{report}");
    assert!(report.contains("inlined: twice (a.lua:1)"), "{report}");
}

#[backend_test]
fn a_guard_has_its_guest_line_and_its_rust_line() {
    let program = "local function get(t) return t.x end
        for i = 1, 9000 do get { x = 1 } end
        for i = 1, 3 do pcall(get, 1) end";
    let (line, rest) = rust_after(
        &details("a.lua", program),
        "a guard failed in get (a.lua:1)",
    );
    assert_eq!((&*line, &*rest), ("deoptimize();", ""));
}

#[backend_test]
fn a_guard_in_a_profile_is_placed_where_the_language_uses_it() {
    let report = details("a.lua", HEALTHY);
    let (line, rest) = rust_after(&report, "a guard failed in main chunk (a.lua:5)");
    let (_, method) = rest.split_once("Profile::").expect(&report);
    assert!(line.contains(&format!(".{method}(")), "{line}\n{report}");
}

#[backend_test]
fn the_details_know_the_first_tier() {
    let report = explain("--sync-compile --details --tiers=first", "a.lua", HEALTHY);
    assert!(
        report.contains("Only the first tier took these\n"),
        "{report}"
    );
    assert!(report.contains("    twice (a.lua:1): "), "{report}");
    let history = "twice (a.lua:1) ended optimised\n    first tier: ";
    assert!(details("a.lua", HEALTHY).contains(history));
}
