//! The sweep and the cliffs: whole processes, compared with `lua5.4` in processor time and memory.
//!
//! Invariant: a run is counted only if it printed exactly what `lua5.4` printed.

use crate::Result;
use crate::measure::{OPTIONS_VARIABLE, Process, Protocol};
use crate::peers::{Peer, Tools};
use crate::report::{self, MEMORY, PROCESSOR, Row};
use crate::suite::Set;
use perigord_tests::sweep::{self, CLIFFS, Entry, Load};
use std::fmt::Write;

/// The most processor time that a program should take, over that of `lua5.4`.
const TIME_TARGET: f64 = 2.0;

/// The most memory that a program should take, given the megabytes of `lua5.4`.
fn memory_target(reference: f64) -> f64 {
    3.0 * reference + 20.0
}

/// A Lua program. Its text is made only when it is needed, because a child's peak memory is never
/// less than the heap that we have when we fork it.
pub(crate) enum Script {
    Entry(Entry, Load),
    Cliff {
        source: &'static str,
        mode: Option<&'static str>,
    },
}

/// Every program, with its set and its name.
pub(crate) fn scripts() -> Vec<(Set, String, Script)> {
    let mut scripts = Vec::new();
    for entry in sweep::entries() {
        for &load in &entry.loads {
            let name = format!("{}@{}", entry.name, load.size);
            scripts.push((Set::Sweep, name, Script::Entry(entry.clone(), load)));
        }
    }
    for cliff in CLIFFS {
        let mut add = |name, mode| {
            let source = cliff.source;
            scripts.push((Set::Cliffs, name, Script::Cliff { source, mode }));
        };
        if cliff.modes.is_empty() {
            add(cliff.name.to_owned(), None);
        }
        for &mode in cliff.modes {
            add(format!("{}@{mode}", cliff.name), Some(mode));
        }
    }
    scripts
}

/// Writes a program into the output folder, and runs it under `lua5.4` for its right output. Gives a
/// function that makes the process of a peer.
pub(crate) fn prepare(
    tools: &Tools,
    set: Set,
    name: &str,
    script: &Script,
) -> Result<impl Fn(Peer) -> Process> {
    let file = format!("{}-{}.lua", set.name(), name.replace('/', "-"));
    let (text, mode) = match *script {
        Script::Entry(ref entry, load) => (entry.program(load), None),
        Script::Cliff { source, mode } => (source.to_owned(), mode),
    };
    tools.write(&file, &text)?;
    let expected = tools.directory.join("expected.txt");
    let process_of = move |peer: Peer| {
        let mut process = tools.process_of(peer, set);
        process.arguments.push(file.clone().into());
        process.arguments.extend(mode.map(Into::into));
        let option = peer.engine_option();
        (process.environment).extend(option.map(|option| (OPTIONS_VARIABLE, option.into())));
        process.protocol = Protocol::SameAs(tools.directory.join("expected.txt"));
        process
    };
    let mut reference = process_of(Peer::Lua);
    (reference.output, reference.protocol) = (expected, Protocol::Reference);
    let failed = |failure| format!("{} failed on {}/{name}: {failure}", Peer::Lua, set.name());
    reference.measure().map_err(failed)?;
    Ok(process_of)
}

/// One peer's figures beside those of `lua5.4`.
struct Comparison<'a> {
    row: &'a Row,
    reference_milliseconds: f64,
    time_ratio: f64,
    megabytes: f64,
    reference_megabytes: f64,
}

impl Comparison<'_> {
    fn of<'a>(row: &'a Row, rows: &[Row]) -> Option<Comparison<'a>> {
        let reference = row.beside(Peer::Lua, rows)?;
        if row.failure.is_some() || reference.failure.is_some() {
            return None;
        }
        // Other work on the machine only adds time, so the least of few repetitions is the best guess.
        let reference_milliseconds = reference.figure(PROCESSOR)?.least;
        Some(Comparison {
            row,
            reference_milliseconds,
            time_ratio: row.figure(PROCESSOR)?.least / reference_milliseconds,
            megabytes: row.figure(MEMORY)?.median,
            reference_megabytes: reference.figure(MEMORY)?.median,
        })
    }

    fn time_over_target(&self) -> f64 {
        self.time_ratio / TIME_TARGET
    }

    fn memory_over_target(&self) -> f64 {
        self.megabytes / memory_target(self.reference_megabytes)
    }

    /// Memory counts only once it misses its target, since every process that compiles comes near that.
    fn badness(&self) -> f64 {
        match self.memory_over_target() {
            memory if memory > 1.0 => memory.max(self.time_over_target()),
            _ => self.time_over_target(),
        }
    }

    fn cells(&self) -> [String; 6] {
        let missed = match (
            self.time_over_target() > 1.0,
            self.memory_over_target() > 1.0,
        ) {
            (true, true) => "time, memory",
            (true, false) => "time",
            (false, true) => "memory",
            (false, false) => "",
        };
        [
            self.row.benchmark.clone(),
            format!("{:.0}", self.reference_milliseconds),
            format!("{:.2}", self.time_ratio),
            format!("{:.0}", self.megabytes),
            format!("{:.0}", self.reference_megabytes),
            missed.into(),
        ]
    }
}

const HEADINGS: [&str; 6] = [
    "Benchmark",
    "lua5.4, ms",
    "Processor ratio",
    "MB",
    "MB of lua5.4",
    "Misses the target in",
];

/// A Markdown table for each peer but `lua5.4`, with the worst program first.
pub(crate) fn tables(set: Set, rows: &[Row]) -> String {
    let mut text = String::new();
    for peer in report::peers_in(set, rows) {
        let own = rows.iter().filter(|row| (row.set, row.peer) == (set, peer));
        let mut all: Vec<_> = own.filter_map(|row| Comparison::of(row, rows)).collect();
        if peer == Peer::Lua || all.is_empty() {
            continue;
        }
        all.sort_by(|one, other| other.badness().total_cmp(&one.badness()));
        let lines: Vec<_> = all.iter().map(Comparison::cells).collect();
        _ = writeln!(text, "\n### {}: {peer} against lua5.4\n", set.title());
        text += &report::align(&HEADINGS.map(String::from), &lines);
        let logarithms = all.iter().map(|it| it.time_ratio.ln());
        _ = writeln!(
            text,
            "\nThe geometric mean of the ratios is {:.2}. {} of {} miss a target.",
            (logarithms.sum::<f64>() / all.len() as f64).exp(),
            all.iter().filter(|it| it.badness() > 1.0).count(),
            all.len()
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::Sample;

    fn row(benchmark: &str, peer: Peer, milliseconds: f64, megabytes: f64) -> Row {
        Row {
            set: Set::Sweep,
            benchmark: benchmark.into(),
            peer,
            cores: None,
            samples: vec![Sample {
                rounds: Vec::new(),
                process: None,
                processor: Some(milliseconds),
                megabytes,
                statistics: serde_json::Value::Null,
            }],
            breakdown: None,
            failure: None,
        }
    }

    #[test]
    fn the_worst_comes_first_in_time_or_in_memory() {
        let mut rows = Vec::new();
        for (name, milliseconds, megabytes) in [
            ("fast", 25.0, 49.0),
            ("slow", 300.0, 10.0),
            ("level", 100.0, 10.0),
            ("large", 50.0, 100.0),
        ] {
            rows.push(row(name, Peer::Perigord, milliseconds, megabytes));
            rows.push(row(name, Peer::Lua, 100.0, 10.0));
        }
        let text = tables(Set::Sweep, &rows);
        let lines = text.lines().filter(|line| line.starts_with('|')).skip(2);
        let ends = |line: &str| {
            let cells: Vec<_> = line.split('|').map(str::trim).collect();
            format!("{} {}", cells[1], cells[6])
        };
        let lines: Vec<_> = lines.map(ends).collect();
        assert_eq!(lines, ["large memory", "slow time", "level ", "fast "]);
        assert!(text.ends_with("is 0.78. 2 of 4 miss a target.\n"), "{text}");
    }
}
