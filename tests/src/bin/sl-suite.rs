//! Runs the tests of graalvm/simplelanguage from a checkout of it.

use clap::{Parser, ValueEnum};
use perigord_tests::sl_suite::{Case, Mode};
use std::path::PathBuf;
use std::process::ExitCode;

/// It drives Java's polyglot API.
const NEEDS_JAVA: &str = "CreateContext";

/// Runs `language/tests` of graalvm/simplelanguage on Perigord's SL.
#[derive(Parser)]
struct Arguments {
    /// The folder of the checkout
    checkout: PathBuf,
    /// The modes to run in [default: all of them]
    #[arg(long, value_delimiter = ',')]
    mode: Vec<Mode>,
    /// Run only the tests whose name contains this
    #[arg(long, default_value = "")]
    filter: String,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let folder = arguments.checkout.join("language/tests");
    let mut cases = match Case::find_all(&folder) {
        Ok(cases) => cases,
        Err(error) => return refuse(&format!("cannot read {}: {error}", folder.display())),
    };
    cases.retain(|case| case.name().contains(&arguments.filter));
    if cases.is_empty() {
        return refuse(&format!("no such tests in {}", folder.display()));
    }
    let modes = match &arguments.mode[..] {
        [] => Mode::value_variants(),
        modes => modes,
    };
    let failures: usize = modes.iter().map(|mode| run_all(&cases, *mode)).sum();
    ExitCode::from(u8::from(failures > 0))
}

fn refuse(message: &str) -> ExitCode {
    eprintln!("sl-suite: {message}");
    ExitCode::from(2)
}

/// Prints each failure and a summary, and returns how many failed.
fn run_all(cases: &[Case], mode: Mode) -> usize {
    let (mut passed, mut failed, mut compiled, mut bailouts) = (0, 0, 0, 0);
    for case in cases.iter().filter(|case| case.name() != NEEDS_JAVA) {
        // These two expect the wording of a parser generator after the position.
        let position_only = case.name().starts_with("ParseError");
        let verdict = case.run(mode, |line| line.find(": ").filter(|_| position_only));
        compiled += usize::from(verdict.compiled_entries > 0);
        bailouts += verdict.bailouts;
        match verdict.difference {
            None => passed += 1,
            Some(difference) => {
                failed += 1;
                println!("FAILED {}: {difference}", case.name());
            }
        }
    }
    let skipped = cases.len() - passed - failed;
    println!(
        "{mode:?}: {passed} passed, {failed} failed, {skipped} skipped for needing Java; \
         {compiled} ran compiled code, with {bailouts} bail-outs"
    );
    failed
}
