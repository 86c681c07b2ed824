//! The output of `--stats`.

use crate::diagnostics::{self, CommandError};
use crate::output;
use perigord_osr::Jit;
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

/// What every report says on a platform without a back end.
pub(crate) const NO_BACKEND: &str = "This platform has no back end, so everything was interpreted.";

/// The counter that is 1 if the platform has a back end, and otherwise 0.
const BACKEND: &str = "backend";

/// Whether the counters of a run say that its platform has no back end.
pub(crate) fn lacks_backend(counters: &[(&str, f64)]) -> bool {
    counters.contains(&(BACKEND, 0.0))
}

/// Writes JSON to `file`, or else a table to standard error.
pub(crate) fn write(
    mut counters: Vec<(&'static str, f64)>,
    file: Option<&Path>,
) -> Result<(), CommandError> {
    let backend = (BACKEND, u8::from(Jit::has_backend()).into());
    for (key, value) in ALWAYS_REPORTED
        .map(|key| (key, 0.0))
        .into_iter()
        .chain([backend])
    {
        if counters.iter().all(|(other, _)| *other != key) {
            counters.push((key, value));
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
    if lacks_backend(counters) {
        _ = writeln!(text, "{NO_BACKEND}");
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_says_when_there_is_no_back_end() {
        let last_line = |backend| {
            let text = table(&[(BACKEND, backend), ("compilations", 0.0)]);
            text.lines().last().unwrap().to_owned()
        };
        assert_eq!(last_line(0.0), NO_BACKEND);
        assert!(last_line(1.0).starts_with("compilations"));
    }
}
