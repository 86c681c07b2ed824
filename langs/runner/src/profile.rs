//! The output of `--profile`.

use crate::diagnostics::{self, CommandError};
use crate::output::{self, one_line};
use perigord_osr::{Activity, Sample, SampledCall};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io;
use std::path::Path;
use std::time::Duration;

/// How many functions, and how many lines, the table shows.
const ROWS: usize = 20;

const OUTSIDE: &str = "(outside guest code)";

/// Writes folded stacks to `file`, or else a table to standard error.
pub(crate) fn write(
    samples: &io::Result<Vec<Sample>>,
    file: Option<&Path>,
) -> Result<(), CommandError> {
    let samples = (samples.as_ref())
        .map_err(|error| CommandError::File(format!("cannot profile: {error}")))?;
    match file {
        Some(file) => output::write(file, &folded(samples))?,
        None => diagnostics::print(table(samples)),
    }
    Ok(())
}

fn function_of(call: &SampledCall) -> String {
    one_line(format_args!("{} ({})", call.function, call.position))
}

fn line_of(call: &SampledCall) -> String {
    one_line(format_args!("{} ({})", call.function, call.line))
}

/// Names the first of `calls` by its line, or for a builtin by the line that has called it.
fn line_row(calls: &[SampledCall]) -> String {
    match calls.iter().find(|call| !call.is_builtin()) {
        Some(caller) if calls[0].is_builtin() => one_line(format_args!(
            "{} (builtin, from {})",
            calls[0].function, caller.line
        )),
        _ => line_of(&calls[0]),
    }
}

/// A line for each stack, outermost call first, with its microseconds. The suffix `_[j]` is how flame
/// graphs know compiled code. It marks the optimising tier, and `_[1]` the first.
fn folded(samples: &[Sample]) -> String {
    let mut stacks = BTreeMap::<String, Duration>::new();
    for sample in samples {
        let calls = sample.calls.iter().rev();
        let mut frames: Vec<_> = calls.map(|call| line_of(call).replace(';', ",")).collect();
        match (sample.activity, frames.last_mut()) {
            (Activity::Collector, _) => frames.push("(collector)".into()),
            (Activity::Compiler, _) => frames.push("(compiler)".into()),
            (_, None) => frames.push(OUTSIDE.into()),
            (Activity::Interpreted, _) => {}
            (activity, Some(innermost)) => {
                let is_first = matches!(activity, Activity::FirstTier | Activity::FirstTierNative);
                innermost.push_str(if is_first { "_[1]" } else { "_[j]" });
                let is_native = matches!(activity, Activity::Native | Activity::FirstTierNative);
                frames.extend(is_native.then(|| "(native)".into()));
            }
        }
        *stacks.entry(frames.join(";")).or_default() += sample.time;
    }
    let line = |(stack, time): (&String, &Duration)| format!("{stack} {}\n", time.as_micros());
    stacks.iter().map(line).collect()
}

#[derive(Default)]
struct Row {
    /// With the time of its callees.
    total: Duration,
    own: BTreeMap<Activity, Duration>,
}

impl Row {
    fn own_time(&self) -> Duration {
        self.own.values().sum()
    }
}

fn table(samples: &[Sample]) -> String {
    let all: Duration = samples.iter().map(|sample| sample.time).sum();
    if all.is_zero() {
        return "The run was too short for a profile.\n".into();
    }
    let mut text = format!("Profile of {} ms of CPU time\n", all.as_millis());
    section(
        &mut text,
        "function",
        &rows(samples, |calls| function_of(&calls[0])),
        all,
    );
    section(&mut text, "line", &rows(samples, line_row), all);
    text
}

/// `name` gives the row of a call, from that call and its callers.
fn rows(samples: &[Sample], name: fn(&[SampledCall]) -> String) -> Vec<(String, Row)> {
    let mut rows = BTreeMap::<String, Row>::new();
    for sample in samples {
        let innermost = match sample.activity {
            Activity::Collector => "(collector)".into(),
            Activity::Compiler => "(compiler)".into(),
            _ if sample.calls.is_empty() => OUTSIDE.into(),
            _ => name(&sample.calls),
        };
        let own = &mut rows.entry(innermost.clone()).or_default().own;
        *own.entry(sample.activity).or_default() += sample.time;
        let names = (0..sample.calls.len()).map(|depth| name(&sample.calls[depth..]));
        let names: BTreeSet<_> = names.chain([innermost]).collect();
        for name in names {
            rows.entry(name).or_default().total += sample.time;
        }
    }
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_key(|(_, row)| std::cmp::Reverse((row.own_time(), row.total)));
    rows
}

fn section(text: &mut String, heading: &str, rows: &[(String, Row)], all: Duration) {
    let share = |time: Duration| match time.is_zero() {
        true => "-".into(),
        false => format!("{:.1}%", 100.0 * time.div_duration_f64(all)),
    };
    _ = writeln!(
        text,
        "\n  total    self  interpreted  compiled  native  first tier  {heading}"
    );
    for (name, row) in rows.iter().take(ROWS) {
        let [interpreted, compiled, native, first] = [
            &[Activity::Interpreted][..],
            &[Activity::Compiled, Activity::FirstTier],
            &[Activity::Native, Activity::FirstTierNative],
            &[Activity::FirstTier, Activity::FirstTierNative],
        ]
        .map(|activities| share(activities.iter().filter_map(|it| row.own.get(it)).sum()));
        let (total, own) = (share(row.total), share(row.own_time()));
        _ = writeln!(
            text,
            "{total:>7}{own:>8}{interpreted:>13}{compiled:>10}{native:>8}{first:>12}  {name}"
        );
    }
    if rows.len() > ROWS {
        _ = writeln!(text, "  and {} more", rows.len() - ROWS);
    }
}
