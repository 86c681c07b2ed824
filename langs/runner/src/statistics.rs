//! The output of `--stats`.

use crate::diagnostics::{self, CommandError};
use crate::output;
use std::fmt::Write;
use std::path::Path;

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

/// Writes JSON to `file`, or else a table to standard error.
pub(crate) fn write(
    mut counters: Vec<(&'static str, f64)>,
    file: Option<&Path>,
) -> Result<(), CommandError> {
    for key in ALWAYS_REPORTED {
        if counters.iter().all(|(other, _)| *other != key) {
            counters.push((key, 0.0));
        }
    }
    let Some(file) = file else {
        diagnostics::print(table(&counters));
        return Ok(());
    };
    output::write(file, &json(&counters))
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
