//! Runs the tests of munificent/craftinginterpreters, from a checkout of it, on `perigord-lox`.
//!
//! A test says in comments what it should print and how it should fail. Where those differ for the
//! book's two implementations, the ones for clox count.

use clap::{Parser, ValueEnum};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};
use std::{fs, io};

/// Folders for the book's early chapters, its benchmarks, and the limits of clox's bytecode.
const LEFT_OUT: [&str; 4] = ["scanning", "expressions", "benchmark", "limit"];
/// The one limit that every implementation has.
const KEPT: &str = "limit/stack_overflow.lox";

/// A test that takes longer than this has hung.
const TIME_LIMIT: &str = "--max-time=300s";

/// Runs the tests of munificent/craftinginterpreters on perigord-lox
#[derive(Parser)]
#[command(name = "lox-suite")]
struct Arguments {
    /// The folder of the checkout
    checkout: PathBuf,
    /// The modes to run in [default: all of them]
    #[arg(long, value_delimiter = ',')]
    mode: Vec<Mode>,
    /// Run only the tests whose path contains this
    #[arg(long, default_value = "")]
    filter: String,
    /// The perigord-lox to run [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    command: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Mode {
    NoJit,
    Default,
    First,
    Compile,
    Deopt,
    Tiers,
    Gc,
    Lifted,
    All,
}

impl Mode {
    /// The tests are short, so a mode that is about compiled code also compiles at once.
    fn options(self) -> &'static [&'static str] {
        match self {
            Mode::NoJit => &["--no-jit"],
            Mode::Default => &[],
            Mode::First => &["--tiers=first", "--stress=compile"],
            Mode::Compile => &["--stress=compile"],
            Mode::Deopt => &["--stress=compile,deopt"],
            Mode::Tiers => &["--stress=compile,tiers"],
            Mode::Gc => &["--stress=gc"],
            Mode::Lifted => &["--stress=lifted"],
            Mode::All => &["--stress=compile,deopt,tiers,gc"],
        }
    }
}

/// What the comments of a test say.
#[derive(Debug, Default, PartialEq)]
struct Expected {
    output: Vec<String>,
    /// Whole lines of standard error.
    syntax_errors: Vec<String>,
    /// The message, and the line of the innermost call.
    runtime_error: Option<(String, usize)>,
}

impl Expected {
    fn read(text: &str) -> Expected {
        let mut expected = Expected::default();
        for (number, line) in (1..).zip(text.lines()) {
            let after = |mark| line.split_once(mark).map(|(_, rest)| rest);
            if let Some(output) = after("// expect:") {
                let output = output.strip_prefix(' ').unwrap_or(output);
                expected.output.push(output.into());
            } else if let Some(rest) = after("// Error") {
                (expected.syntax_errors).push(format!("[line {number}] Error{rest}"));
            } else if let Some(rest) = after("// [line ").or(after("// [c line ")) {
                expected.syntax_errors.push(format!("[line {rest}"));
            } else if let Some(message) = after("// expect runtime error: ") {
                expected.runtime_error = Some((message.into(), number));
            }
        }
        expected
    }

    fn check(&self, status: Option<i32>, output: &str, errors: &str) -> Result<(), String> {
        let mut lines: Vec<_> = errors.lines().collect();
        let (expected_status, has_right_errors) = match &self.runtime_error {
            Some((message, line)) => {
                let place = format!("[line {line}]");
                let is_right = matches!(lines[..], [first, second, ..] if first == message && second.starts_with(&place));
                (70, is_right)
            }
            None if self.syntax_errors.is_empty() => (0, lines.is_empty()),
            None => {
                let mut expected = self.syntax_errors.clone();
                expected.sort();
                lines.sort();
                (65, lines == expected)
            }
        };
        if !has_right_errors {
            Err(format!(
                "expected {self:?}, but the errors were\n{errors:.1000}"
            ))
        } else if status != Some(expected_status) {
            Err(format!("expected status {expected_status}, got {status:?}"))
        } else if !output.lines().eq(&self.output) {
            Err(format!("expected {:?}, got\n{output:.1000}", self.output))
        } else {
            Ok(())
        }
    }
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(failures) => ExitCode::from(u8::from(failures > 0)),
        Err(error) => {
            eprintln!("lox-suite: {error}");
            ExitCode::from(2)
        }
    }
}

fn cannot(action: &str, path: &Path, error: io::Error) -> io::Error {
    io::Error::other(format!("cannot {action} {}: {error}", path.display()))
}

/// Returns how many tests failed, over all modes.
fn run(arguments: &Arguments) -> io::Result<usize> {
    let folder = arguments.checkout.join("test");
    let mut tests = Vec::new();
    find_tests(&folder, &mut tests).map_err(|error| cannot("read", &folder, error))?;
    tests.retain(|test| {
        let name = test.strip_prefix(&folder).unwrap_or(test);
        (name == Path::new(KEPT) || !LEFT_OUT.iter().any(|left| name.starts_with(left)))
            && name.to_string_lossy().contains(&arguments.filter)
    });
    tests.sort();
    if tests.is_empty() {
        let problem = format!("no such tests in {}", folder.display());
        return Err(io::Error::other(problem));
    }
    let command = match &arguments.command {
        Some(command) => command.clone(),
        None => std::env::current_exe()?.with_file_name("perigord-lox"),
    };
    let modes = match &arguments.mode[..] {
        [] => Mode::value_variants(),
        modes => modes,
    };
    (modes.iter().map(|mode| run_all(&command, &tests, *mode))).sum()
}

fn find_tests(folder: &Path, tests: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_dir() {
            find_tests(&path, tests)?;
        } else if path.extension().is_some_and(|extension| extension == "lox") {
            tests.push(path);
        }
    }
    Ok(())
}

/// Prints each failure and a summary, and returns how many failed.
fn run_all(command: &Path, tests: &[PathBuf], mode: Mode) -> io::Result<usize> {
    let (mut failed, mut compiled) = (0, 0);
    for test in tests {
        let text = fs::read_to_string(test).map_err(|error| cannot("read", test, error))?;
        let (ended, counters) = run_one(command, test, mode)?;
        let count =
            |keys: &[&str]| -> f64 { keys.iter().filter_map(|key| counters[key].as_f64()).sum() };
        let entries = count(&["first_tier_entries", "compiled_entries", "osr_entries"]);
        compiled += usize::from(entries > 0.0);
        let [output, errors] = [&ended.stdout, &ended.stderr].map(|it| String::from_utf8_lossy(it));
        let mut verdict = Expected::read(&text).check(ended.status.code(), &output, &errors);
        if count(&["bailouts", "first_tier_bailouts"]) > 0.0 {
            verdict = verdict.and(Err("the compiler bailed out".into()));
        }
        if let Err(difference) = verdict {
            failed += 1;
            println!("FAILED {}: {difference}", test.display());
        }
    }
    let passed = tests.len() - failed;
    println!("{mode:?}: {passed} passed, {failed} failed; {compiled} ran compiled code");
    Ok(failed)
}

/// Gives how the process ended, and its counters if it got as far as writing them.
fn run_one(command: &Path, test: &Path, mode: Mode) -> io::Result<(Output, serde_json::Value)> {
    let counters = tempfile::NamedTempFile::new()?;
    let ended = (Command::new(command).args(mode.options()).arg(TIME_LIMIT))
        .arg(format!("--stats={}", counters.path().display()))
        .arg(test)
        .env_remove("PERIGORD_OPTIONS")
        .stdin(Stdio::null())
        .output()
        .map_err(|error| cannot("run", command, error))?;
    let counters = serde_json::from_slice(&fs::read(counters.path())?);
    Ok((ended, counters.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::Expected;

    #[test]
    fn output_and_a_runtime_error_must_match_in_text_line_and_status() {
        let expected = Expected::read("print 1; // expect: 1\n-nil; // expect runtime error: No.");
        let passes = |status, output, errors| expected.check(Some(status), output, errors).is_ok();
        assert!(passes(70, "1\n", "No.\n[line 2] in script\n"));
        assert!(!passes(65, "1\n", "No.\n[line 2] in script\n"));
        assert!(!passes(70, "1\n2\n", "No.\n[line 2] in script\n"));
        assert!(!passes(70, "1\n", "No.\n[line 21] in script\n"));
        assert!(!passes(70, "1\n", "Yes.\n[line 2] in script\n"));
    }

    #[test]
    fn syntax_errors_must_be_exactly_those_of_clox() {
        let text = "a // Error at 'a': A.\n// [c line 3] Error: B.\n// [java line 3] Error: C.";
        let passes = |errors| Expected::read(text).check(Some(65), "", errors).is_ok();
        assert!(passes("[line 1] Error at 'a': A.\n[line 3] Error: B.\n"));
        assert!(!passes("[line 1] Error at 'a': A.\n"));
        assert!(!passes("[line 1] Error at 'a': A.\n[line 3] Error: C.\n"));
    }
}
