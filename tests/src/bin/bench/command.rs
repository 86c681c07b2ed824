//! The options of the command, and the runs that they ask for.

use crate::cores::Cores;
use crate::measure::{Process, Sample};
use crate::peers::{Peer, PeerOptions, Tools};
use crate::real::table::RealProgram;
use crate::report::Row;
use crate::suite::{Benchmark, Set, Text, Work};
use crate::{Result, chart, real, report, suite, sweep};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// Measures Perigord against rustc -O on SL, and against lua5.4, LuaJIT and node on Lua
#[derive(Parser)]
#[command(name = "bench")]
struct Options {
    /// Run only the benchmarks whose SET/NAME holds one of these, such as sl/, sweep/string. or Havlak
    filter: Vec<String>,

    /// One repetition of three rounds, and no warm-up curve
    #[arg(long)]
    quick: bool,

    /// How many processes each peer runs for each benchmark [default: 5, and 2 for sweep/ and cliffs/]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    repetitions: Option<u32>,

    /// How many times each process runs its benchmark
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,

    /// A checkout of github.com/smarr/are-we-fast-yet, whose benchmarks then run too
    #[arg(long, value_name = "DIR")]
    awfy: Option<PathBuf>,

    /// The folder of checkouts that docs/performance.md lists; applications/ and kernels/ then run too
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,

    /// The numbers of cores that applications/ and kernels/ run on
    #[arg(
        long,
        value_name = "COUNTS",
        value_delimiter = ',',
        default_value = "2,1"
    )]
    cores: Vec<NonZeroUsize>,

    #[command(flatten)]
    peers: PeerOptions,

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

impl Options {
    fn repetitions(&self, set: Set) -> u32 {
        self.repetitions
            .unwrap_or(if set.is_sweep() { 2 } else { 5 })
    }
}

/// How many rounds the warm-up curve has.
const WARM_UP_ROUNDS: u32 = 300;

pub(crate) fn main() -> ExitCode {
    let mut options = Options::parse();
    if options.quick {
        (options.repetitions, options.rounds) = (Some(1), 3);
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
    let all = suite::all(options.awfy.as_deref(), options.programs.as_deref())?;
    let chosen: Vec<_> = (all.iter().filter(|it| it.is_chosen(&options.filter))).collect();
    if chosen.is_empty() {
        return Err("no benchmark matches the filter; \
            awfy/ needs --awfy, and applications/ and kernels/ need --programs"
            .into());
    }
    if !all.iter().any(|it| {
        it.full_name() == options.warm_up && it.set != Set::Awfy && !it.set.is_checked_by_output()
    }) {
        return Err(format!(
            "--warm-up: {} is none of our benchmarks",
            options.warm_up
        ));
    }
    let has_real = chosen.iter().any(|it| it.set.is_real());
    let cores = match has_real {
        true => Cores::for_counts(&options.cores)?,
        false => Vec::new(),
    };
    for benchmark in &chosen {
        if let Text::Real(program) = &benchmark.text {
            program.check_checkouts()?;
        }
    }
    let timeout = Duration::from_secs(options.timeout.into());
    let tools = Tools::find(&options.peers, &chosen, &options.output, timeout)?;
    if has_real {
        real::launch::set_up(&tools)?;
    }

    let runs = |benchmark: &&Benchmark| {
        let variants = if benchmark.set.is_real() {
            cores.len()
        } else {
            1
        };
        (tools.peers_of(benchmark).count() * variants) as u64
            * u64::from(options.repetitions(benchmark.set))
    };
    let total = chosen.iter().map(runs).sum::<u64>();
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}");
    let progress = ProgressBar::new(total).with_style(style.expect("the template is valid"));
    let mut rows = Vec::new();
    for benchmark in &chosen {
        rows.extend(match &benchmark.text {
            Text::Real(program) => {
                measure_real_program(benchmark, program, &cores, options, &tools, &progress)
            }
            Text::Script(script) => {
                let process_of = sweep::prepare(&tools, benchmark.set, &benchmark.name, script)?;
                let run = |peer| (process_of(peer), Row::new(benchmark, peer, None));
                take_turns(
                    tools.peers_of(benchmark).map(run).collect(),
                    options,
                    &progress,
                )
            }
            _ => measure_benchmark(benchmark, options, &tools, &progress)?,
        });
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
            Row::new(benchmark, peer, None),
        ));
    }
    Ok(take_turns(runs, options, progress))
}

/// Times each peer on each number of cores, between a run that gives the right output and one that
/// shows where Perigord's time goes. `cores` has the most first.
fn measure_real_program(
    benchmark: &Benchmark,
    program: &RealProgram,
    cores: &[Cores],
    options: &Options,
    tools: &Tools,
    progress: &ProgressBar,
) -> Vec<Row> {
    let reference = real::launch::record_reference(tools, program);
    let mut runs = Vec::new();
    for &cores in cores {
        for peer in tools.peers_of(benchmark) {
            let process = real::launch::timed(tools, program, peer, cores);
            let mut row = Row::new(benchmark, peer, Some(cores.count()));
            row.failure = reference.clone().err();
            runs.push((process, row));
        }
    }
    let mut rows = take_turns(runs, options, progress);
    let perigord = rows.iter_mut().find(|row| row.peer == Peer::Perigord);
    if let Some(row) = perigord.filter(|row| row.failure.is_none()) {
        match real::launch::profile(tools, program, cores[0]) {
            Ok(breakdown) => row.breakdown = Some(breakdown),
            Err(failure) => row.failure = Some(format!("under --profile, {failure}")),
        }
    }
    rows
}

/// Runs each process once in each repetition, starting with another each time, until it fails.
fn take_turns(
    mut runs: Vec<(Process, Row)>,
    options: &Options,
    progress: &ProgressBar,
) -> Vec<Row> {
    let repetitions = runs
        .first()
        .map_or(0, |(_, row)| options.repetitions(row.set));
    for repetition in 0..repetitions as usize {
        for turn in 0..runs.len() {
            let index = (turn + repetition) % runs.len();
            let (process, row) = &mut runs[index];
            progress.set_message(format!("{}/{} {}", row.set.name(), row.benchmark, row.peer));
            if row.failure.is_none() {
                match process.measure() {
                    Ok(sample) => row.samples.push(sample),
                    Err(failure) => row.failure = Some(failure),
                }
            }
            progress.inc(1);
        }
    }
    runs.into_iter().map(|(_, row)| row).collect()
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
