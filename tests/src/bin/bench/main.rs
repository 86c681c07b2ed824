//! The benchmark command: Perigord and its peers, side by side in one run.
//!
//! Peers take turns within each repetition, and every ratio is taken within one repetition, so a
//! machine that speeds up or slows down meanwhile affects both sides alike.

mod chart;
mod measure;
mod peers;
mod report;
mod suite;

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use measure::Sample;
use peers::{Peer, Tools};
use report::Row;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use suite::{Benchmark, Set, Work};

/// A message for the user.
type Result<T> = std::result::Result<T, String>;

/// Measures Perigord against rustc -O on SL, and against lua5.4, LuaJIT and node on Lua
#[derive(Parser)]
#[command(name = "bench")]
struct Options {
    /// Run only the benchmarks whose SET/NAME holds one of these, such as sl/ or Havlak
    filter: Vec<String>,

    /// One repetition of three rounds, and no warm-up curve
    #[arg(long)]
    quick: bool,

    /// How many processes each peer runs for each benchmark
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repetitions: u32,

    /// How many times each process runs its benchmark
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,

    /// A checkout of github.com/smarr/are-we-fast-yet, whose benchmarks then run too
    #[arg(long, value_name = "DIR")]
    awfy: Option<PathBuf>,

    /// Whom to measure
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "perigord,rustc,lua5.4,luajit,node"
    )]
    peers: Vec<Peer>,

    /// The perigord command [default: build it with cargo build --release]
    #[arg(long, value_name = "FILE")]
    perigord: Option<PathBuf>,

    /// Where results.md, results.json, the charts and the generated programs go
    #[arg(long, value_name = "DIR", default_value = "target/bench")]
    output: PathBuf,

    /// The benchmark whose warm-up is drawn, at its small size
    #[arg(long, value_name = "SET/NAME", default_value = "lua/sorting")]
    warm_up: String,

    /// How many seconds one process may take
    #[arg(long, default_value_t = 600)]
    timeout: u32,
}

/// How many rounds the warm-up curve has.
const WARM_UP_ROUNDS: u32 = 300;

fn main() -> ExitCode {
    let mut options = Options::parse();
    if options.quick {
        (options.repetitions, options.rounds) = (1, 3);
    }
    match run(&options) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(message) => {
            eprintln!("bench: {message}");
            ExitCode::from(2)
        }
    }
}

/// Returns whether every run gave the right result.
fn run(options: &Options) -> Result<bool> {
    let all = suite::all(options.awfy.as_deref())?;
    let is_chosen = |benchmark: &&Benchmark| {
        let name = benchmark.full_name().to_lowercase();
        let mut filters = options.filter.iter();
        options.filter.is_empty() || filters.any(|part| name.contains(&part.to_lowercase()))
    };
    let chosen: Vec<_> = all.iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        return Err("no benchmark matches the filter".into());
    }
    if !all
        .iter()
        .any(|it| it.full_name() == options.warm_up && it.set != Set::Awfy)
    {
        return Err(format!(
            "--warm-up: {} is none of our benchmarks",
            options.warm_up
        ));
    }
    let timeout = Duration::from_secs(options.timeout.into());
    let tools = Tools::find(
        &options.peers,
        options.perigord.as_deref(),
        &options.output,
        timeout,
    )?;

    let runs = |benchmark: &&Benchmark| tools.peers_of(benchmark).count() as u64;
    let total = chosen.iter().map(runs).sum::<u64>() * u64::from(options.repetitions);
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}");
    let progress = ProgressBar::new(total).with_style(style.expect("the template is valid"));
    let mut rows = Vec::new();
    for benchmark in &chosen {
        rows.extend(measure_benchmark(benchmark, options, &tools, &progress)?);
    }
    progress.finish_and_clear();

    let table = report::tables(&rows, &tools.description());
    print!("{table}");
    tools.write("results.md", &table)?;
    tools.write("results.json", &report::json(&rows, &tools.description()))?;
    for set in Set::ALL {
        if let Some(chart) = chart::peak_ratios(set, &rows) {
            tools.write(&format!("{}.svg", set.name()), &chart)?;
        }
    }
    if let Some(benchmark) = chosen.iter().find(|it| it.full_name() == options.warm_up)
        && !options.quick
    {
        draw_warm_up(benchmark, &tools)?;
    }
    Ok(rows.iter().all(|row| row.failure.is_none()))
}

fn measure_benchmark(
    benchmark: &Benchmark,
    options: &Options,
    tools: &Tools,
    progress: &ProgressBar,
) -> Result<Vec<Row>> {
    let mut runs = Vec::new();
    for peer in tools.peers_of(benchmark) {
        let work = benchmark.full_work(peer, options.rounds);
        runs.push((
            tools.prepare(benchmark, peer, work)?,
            Row::new(benchmark, peer),
        ));
    }
    for repetition in 0..options.repetitions as usize {
        for turn in 0..runs.len() {
            let index = (turn + repetition) % runs.len();
            let (process, row) = &mut runs[index];
            progress.set_message(format!("{} {}", benchmark.full_name(), row.peer));
            if row.failure.is_none() {
                match process.measure() {
                    Ok(sample) => row.samples.push(sample),
                    Err(failure) => row.failure = Some(failure),
                }
            }
            progress.inc(1);
        }
    }
    Ok(runs.into_iter().map(|(_, row)| row).collect())
}

fn draw_warm_up(benchmark: &Benchmark, tools: &Tools) -> Result<()> {
    let work = Work {
        rounds: WARM_UP_ROUNDS,
        case: benchmark.small,
    };
    let measure = |peer| Ok((peer, tools.prepare(benchmark, peer, work)?.measure()?));
    let curves: Result<Vec<(Peer, Sample)>> = tools.peers_of(benchmark).map(measure).collect();
    tools.write(
        "warm-up.svg",
        &chart::warm_up(&benchmark.full_name(), &curves?),
    )
}
