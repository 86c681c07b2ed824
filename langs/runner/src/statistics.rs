//! The output of `--stats`.

use crate::diagnostics::{self, UsageError};
use std::fmt::Write;
use std::path::{Path, PathBuf};

/// Reported as zero by an engine without a compiler, so that scripts can rely on them.
const ALWAYS_REPORTED: [&str; 12] = [
    "compilations",
    "osr_compilations",
    "bailouts",
    "deopts",
    "invalidations",
    "compile_ms",
    "code_bytes",
    "graph_cache_hits",
    "graph_cache_misses",
    "graph_cache_widenings",
    "pure_calls_folded",
    "gc_collections",
];

/// Refuses to write the counters over the program.
pub(crate) fn check_destination(
    option: Option<&Option<PathBuf>>,
    program: Option<&Path>,
) -> Result<(), UsageError> {
    if let (Some(Some(destination)), Some(program)) = (option, program)
        && let (Ok(first), Ok(second)) = (destination.canonicalize(), program.canonicalize())
        && first == second
    {
        let path = destination.display();
        return Err(UsageError(format!(
            "--stats={path} names the program itself"
        )));
    }
    Ok(())
}

/// Finds out before the run, not after it, whether `file` can be written. Its contents stay.
pub(crate) fn probe(file: &Path) -> Result<(), UsageError> {
    let opened = std::fs::File::options()
        .append(true)
        .create(true)
        .open(file);
    opened.map(drop).map_err(|error| cannot_write(file, &error))
}

/// Writes JSON to `file`, or else a table to standard error.
pub(crate) fn write(
    mut counters: Vec<(&'static str, f64)>,
    file: Option<&Path>,
) -> Result<(), UsageError> {
    for key in ALWAYS_REPORTED {
        if counters.iter().all(|(other, _)| *other != key) {
            counters.push((key, 0.0));
        }
    }
    let Some(file) = file else {
        diagnostics::print(table(&counters));
        return Ok(());
    };
    std::fs::write(file, json(&counters)).map_err(|error| cannot_write(file, &error))
}

fn cannot_write(file: &Path, error: &std::io::Error) -> UsageError {
    UsageError(format!("cannot write {}: {error}", file.display()))
}

fn table(counters: &[(&str, f64)]) -> String {
    let mut text = String::new();
    for (key, value) in counters {
        let decimals = if value.fract() == 0.0 { 0 } else { 2 };
        _ = writeln!(text, "{key:<26}{value:>14.decimals$}");
    }
    text
}

fn json(counters: &[(&str, f64)]) -> String {
    let entry = |&(key, value): &(&str, f64)| match value.fract() == 0.0 {
        true => (key.to_owned(), (value as i64).into()),
        false => (key.to_owned(), value.into()),
    };
    let object = serde_json::Value::Object(counters.iter().map(entry).collect());
    format!("{object:#}\n")
}
