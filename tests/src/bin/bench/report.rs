//! From samples to figures, tables and JSON. A ratio is a time or a size over the baseline's, so
//! lower is better.

use crate::cores;
use crate::measure::Sample;
use crate::peers::Peer;
use crate::real;
use crate::real::breakdown::Breakdown;
use crate::suite::{Benchmark, Set};
use crate::sweep;
use serde_json::json;
use std::fmt::{self, Write};

/// One peer on one benchmark.
pub(crate) struct Row {
    pub(crate) set: Set,
    pub(crate) benchmark: String,
    pub(crate) peer: Peer,
    /// How many cores it was confined to. Only real programs are confined.
    pub(crate) cores: Option<usize>,
    /// One for each repetition.
    pub(crate) samples: Vec<Sample>,
    /// Where Perigord's time went in a real program. Of a program's rows, at most one has it.
    pub(crate) breakdown: Option<Breakdown>,
    pub(crate) failure: Option<String>,
}

/// Reads one figure of a sample.
pub(crate) type Metric = fn(&Sample) -> Option<f64>;

/// The median round of the later half.
pub(crate) const PEAK: Metric =
    |sample| Some(Spread::of(sample.rounds[sample.rounds.len() / 2..].iter().copied())?.median);
pub(crate) const PROCESS: Metric = |sample| sample.process;
pub(crate) const PROCESSOR: Metric = |sample| sample.processor;
pub(crate) const MEMORY: Metric = |sample| Some(sample.megabytes);
const COMPILE: Metric = |sample| sample.statistics["compile_ms"].as_f64();
const DEOPTS: Metric = |sample| sample.statistics["deopts"].as_f64();
const CACHE_HITS: Metric = |sample| {
    let count = |name| sample.statistics[format!("graph_cache_{name}")].as_f64();
    let lookups = count("hits")? + count("misses")? + count("widenings")?;
    (lookups > 0.0).then_some(100.0 * count("hits")? / lookups)
};

/// A median, and the range around it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spread {
    pub(crate) median: f64,
    pub(crate) least: f64,
    pub(crate) most: f64,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64>) -> Option<Spread> {
        let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
        values.sort_by(f64::total_cmp);
        let (least, most) = (*values.first()?, *values.last()?);
        Some(Spread {
            median: values[values.len() / 2].midpoint(values[(values.len() - 1) / 2]),
            least,
            most,
        })
    }

    fn json(self) -> serde_json::Value {
        json!({ "median": self.median, "least": self.least, "most": self.most })
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.2}", self.median)?;
        if self.least < self.most {
            write!(formatter, " ({:.2}-{:.2})", self.least, self.most)?;
        }
        Ok(())
    }
}

impl Row {
    pub(crate) fn new(benchmark: &Benchmark, peer: Peer, cores: Option<usize>) -> Row {
        Row {
            set: benchmark.set,
            benchmark: benchmark.name.clone(),
            peer,
            cores,
            samples: Vec::new(),
            breakdown: None,
            failure: None,
        }
    }

    pub(crate) fn figure(&self, metric: Metric) -> Option<Spread> {
        Spread::of(self.samples.iter().filter_map(metric))
    }

    /// Over the repetitions, each against the baseline's run in that repetition.
    pub(crate) fn ratio(&self, metric: Metric, rows: &[Row]) -> Option<Spread> {
        self.ratio_over(Peer::baseline(self.set), metric, rows)
    }

    /// The row of `peer` for the same benchmark on the same cores.
    pub(crate) fn beside<'a>(&self, peer: Peer, rows: &'a [Row]) -> Option<&'a Row> {
        let wanted = (self.set, &self.benchmark, self.cores, peer);
        (rows.iter()).find(|row| (row.set, &row.benchmark, row.cores, row.peer) == wanted)
    }

    /// As `ratio`, against any peer. `None` if either has failed.
    pub(crate) fn ratio_over(&self, peer: Peer, metric: Metric, rows: &[Row]) -> Option<Spread> {
        let baseline = self.beside(peer, rows)?;
        let pairs = self.samples.iter().zip(&baseline.samples);
        let ratios = pairs.filter_map(|(own, base)| Some(metric(own)? / metric(base)?));
        Spread::of(ratios).filter(|_| self.failure.is_none() && baseline.failure.is_none())
    }
}

/// The peers that ran in `set`, in their usual order.
pub(crate) fn peers_in(set: Set, rows: &[Row]) -> Vec<Peer> {
    let mut peers: Vec<_> = rows
        .iter()
        .filter(|row| row.set == set)
        .map(|row| row.peer)
        .collect();
    peers.sort();
    peers.dedup();
    peers
}

/// `None` unless the peer has a ratio for every benchmark of the set.
pub(crate) fn geometric_mean(set: Set, peer: Peer, metric: Metric, rows: &[Row]) -> Option<f64> {
    let own = rows.iter().filter(|row| (row.set, row.peer) == (set, peer));
    mean_of(own.map(|row| row.ratio(metric, rows)))
}

/// The geometric mean of the medians. `None` if a ratio is missing, or if there are none.
pub(crate) fn mean_of(ratios: impl Iterator<Item = Option<Spread>>) -> Option<f64> {
    let logarithms = ratios.map(|ratio| Some(ratio?.median.ln()));
    let logarithms: Vec<_> = logarithms.collect::<Option<_>>()?;
    let count = logarithms.len();
    (count > 0).then(|| (logarithms.iter().sum::<f64>() / count as f64).exp())
}

const HEADINGS: [&str; 11] = [
    "Benchmark",
    "Peer",
    "Peak ms",
    "Peak ratio",
    "Process ms",
    "Process ratio",
    "MB",
    "MB ratio",
    "Compile ms",
    "Cache hits %",
    "Deopts",
];

type Line = [String; HEADINGS.len()];

/// The Markdown tables of each set, and then the failures.
pub(crate) fn tables(rows: &[Row], machine: &str) -> String {
    let mut text = format!("{machine}\n");
    for set in Set::ALL {
        if set.is_real() {
            text += &real::report::tables(set, rows);
            continue;
        }
        if set.is_sweep() {
            text += &sweep::tables(set, rows);
            continue;
        }
        let own = rows.iter().filter(|row| row.set == set);
        let mut lines: Vec<_> = own.map(|row| line(row, rows)).collect();
        if lines.is_empty() {
            continue;
        }
        let baseline = Peer::baseline(set);
        let peers = peers_in(set, rows)
            .into_iter()
            .filter(|peer| *peer != baseline);
        lines.extend(peers.map(|peer| mean_line(set, peer, rows)));
        lines.extend(first_tier_line(set, rows));
        _ = writeln!(text, "\n### {}, against {baseline}\n", set.title());
        text += &align(&HEADINGS.map(String::from), &lines);
    }
    for row in rows {
        if let Some(failure) = &row.failure {
            let (set, name) = (row.set.name(), &row.benchmark);
            let cores = row
                .cores
                .map(|count| format!(", on {}", cores::describe(count)));
            let (peer, cores) = (row.peer, cores.unwrap_or_default());
            _ = writeln!(text, "\nFAILED: {peer} on {set}/{name}{cores}: {failure}");
        }
    }
    text
}

fn line(row: &Row, rows: &[Row]) -> Line {
    let figure = |metric, decimals| {
        let figure = row.figure(metric);
        figure.map_or_else(String::new, |spread| {
            format!("{:.*}", decimals, spread.median)
        })
    };
    let ratio = |metric| match row.ratio(metric, rows) {
        Some(spread) if row.peer != Peer::baseline(row.set) => spread.to_string(),
        _ if row.failure.is_some() => "failed".into(),
        _ => String::new(),
    };
    let has_peak = row.set.has_peak();
    [
        row.benchmark.clone(),
        row.peer.to_string(),
        if has_peak {
            figure(PEAK, 1)
        } else {
            String::new()
        },
        if has_peak { ratio(PEAK) } else { String::new() },
        figure(PROCESS, 1),
        ratio(PROCESS),
        figure(MEMORY, 1),
        ratio(MEMORY),
        figure(COMPILE, 1),
        figure(CACHE_HITS, 0),
        figure(DEOPTS, 0),
    ]
}

fn mean_line(set: Set, peer: Peer, rows: &[Row]) -> Line {
    let mean = |metric| geometric_mean(set, peer, metric, rows);
    let show = |mean: Option<f64>| mean.map_or_else(String::new, |mean| format!("{mean:.2}"));
    let mut line = Line::default();
    (line[0], line[1]) = ("geometric mean".into(), peer.to_string());
    line[3] = show(mean(PEAK).filter(|_| set.has_peak()));
    (line[5], line[7]) = (show(mean(PROCESS)), show(mean(MEMORY)));
    line
}

/// The first tier's mean peak time over the interpreter's, if both ran.
fn first_tier_line(set: Set, rows: &[Row]) -> Option<Line> {
    let own = (rows.iter()).filter(|row| (row.set, row.peer) == (set, Peer::FirstTier));
    let mean = mean_of(own.map(|row| row.ratio_over(Peer::NoJit, PEAK, rows)))?;
    let mut line = Line::default();
    line[0] = "geometric mean".into();
    line[1] = format!("{} over {}", Peer::FirstTier, Peer::NoJit);
    line[3] = format!("{mean:.2}");
    set.has_peak().then_some(line)
}

/// A Markdown table. Every line has a cell for each heading.
pub(crate) fn align(headings: &[String], lines: &[impl AsRef<[String]>]) -> String {
    let lines = || lines.iter().map(AsRef::as_ref);
    let width = |column: usize| {
        let cells = lines().chain([headings]).map(|line| &line[column]);
        cells.map(|cell| cell.chars().count()).fold(0, usize::max)
    };
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    let rule: Vec<_> = widths.iter().map(|width| "-".repeat(*width)).collect();
    let mut text = String::new();
    for line in [headings, &rule].into_iter().chain(lines()) {
        for (cell, width) in line.iter().zip(&widths) {
            _ = write!(text, "| {cell:width$} ");
        }
        text += "|\n";
    }
    text
}

pub(crate) fn json(rows: &[Row], machine: &str) -> String {
    let result = |row: &Row| {
        let metric = |metric| {
            json!({
                "value": row.figure(metric).map(Spread::json),
                "ratio": row.ratio(metric, rows).map(Spread::json),
            })
        };
        json!({
            "set": row.set.name(),
            "benchmark": row.benchmark,
            "peer": row.peer.to_string(),
            "baseline": Peer::baseline(row.set).to_string(),
            "cores": row.cores,
            "failure": row.failure,
            "peak_ms": metric(PEAK),
            "process_ms": metric(PROCESS),
            "processor_ms": metric(PROCESSOR),
            "breakdown": row.breakdown.as_ref().map(Breakdown::json),
            "megabytes": metric(MEMORY),
            "compile_ms": row.figure(COMPILE).map(Spread::json),
            "rounds_ms": row.samples.iter().map(|sample| &sample.rounds).collect::<Vec<_>>(),
            "statistics": row.samples.last().map(|sample| &sample.statistics),
        })
    };
    let mean = |set: Set, peer: Peer| {
        json!({
            "set": set.name(),
            "peer": peer.to_string(),
            "peak": geometric_mean(set, peer, PEAK, rows),
            "process": geometric_mean(set, peer, PROCESS, rows),
            "memory": geometric_mean(set, peer, MEMORY, rows),
        })
    };
    let means = |set| {
        peers_in(set, rows)
            .into_iter()
            .map(move |peer| mean(set, peer))
    };
    let means_of = |set: Set| match set.is_real() {
        true => real::report::means(set, rows),
        false => means(set).collect(),
    };
    let report = json!({
        "machine": machine,
        "results": rows.iter().map(result).collect::<Vec<_>>(),
        "geometric_means": Set::ALL.into_iter().flat_map(means_of).collect::<Vec<_>>(),
    });
    format!("{report:#}\n")
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn row(benchmark: &str, peer: Peer, times: &[f64]) -> Row {
        let sample = |&time| Sample {
            rounds: vec![100.0 * time, time],
            process: Some(time),
            processor: Some(time),
            megabytes: 1.0,
            statistics: serde_json::Value::Null,
        };
        Row {
            set: Set::Sl,
            benchmark: benchmark.into(),
            peer,
            cores: None,
            samples: times.iter().map(sample).collect(),
            breakdown: None,
            failure: None,
        }
    }

    #[test]
    fn ratios_pair_the_runs_of_one_repetition() {
        let rows = [
            row("a", Peer::Perigord, &[2.0, 30.0, 1.0]),
            row("a", Peer::Rustc, &[1.0, 10.0, 1.0]),
        ];
        assert_eq!(
            rows[0].ratio(PEAK, &rows).unwrap().to_string(),
            "2.00 (1.00-3.00)"
        );
    }

    #[test]
    fn the_first_tier_is_compared_with_the_interpreter() {
        let rows = [
            row("a", Peer::FirstTier, &[2.0]),
            row("a", Peer::NoJit, &[8.0]),
            row("a", Peer::Rustc, &[1.0]),
        ];
        assert_eq!(first_tier_line(Set::Sl, &rows).unwrap()[3], "0.25");
        assert_eq!(first_tier_line(Set::Sl, &rows[1..]), None);
    }

    #[test]
    fn a_failure_leaves_no_mean() {
        let mut rows = [
            row("a", Peer::Perigord, &[2.0]),
            row("a", Peer::Rustc, &[1.0]),
            row("b", Peer::Perigord, &[8.0]),
            row("b", Peer::Rustc, &[1.0]),
        ];
        let mean = |rows: &[Row]| geometric_mean(Set::Sl, Peer::Perigord, PEAK, rows);
        assert!((mean(&rows).unwrap() - 4.0).abs() < 1e-9);
        rows[2].failure = Some("wrong".into());
        assert_eq!(mean(&rows), None);
    }
}
