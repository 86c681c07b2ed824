//! Times Lox programs as whole processes, under `perigord-lox` and under the book's `clox`.
//!
//! The two take turns, and each ratio is taken within one repetition, so a machine that speeds up or
//! slows down meanwhile affects both alike.

use clap::Parser;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Measures perigord-lox against clox, and prints a Markdown table
#[derive(Parser)]
#[command(name = "lox-bench")]
struct Arguments {
    /// The programs
    #[arg(required = true)]
    programs: Vec<PathBuf>,
    /// A build of clox
    #[arg(long, value_name = "FILE")]
    clox: PathBuf,
    /// The perigord-lox to run [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    command: Option<PathBuf>,
    /// How often each program runs under each
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repetitions: u32,
    /// A program that runs for a fixed time, and whose first line says how much it has done
    #[arg(long, value_name = "NAME")]
    fixed_time: Vec<String>,
}

struct Run {
    seconds: f64,
    output: String,
}

impl Run {
    fn of(command: &Path, program: &Path) -> Result<Run> {
        let start = Instant::now();
        let mut process = Command::new(command);
        let finished = process.arg(program).stderr(Stdio::inherit()).output();
        let finished = finished.map_err(|error| format!("{}: {error}", command.display()))?;
        if !finished.status.success() {
            return Err(format!("{} failed under {}", program.display(), command.display()).into());
        }
        Ok(Run {
            seconds: start.elapsed().as_secs_f64(),
            output: String::from_utf8(finished.stdout)?,
        })
    }

    fn work(&self) -> Result<f64> {
        Ok(self.output.lines().next().unwrap_or_default().parse()?)
    }
}

fn main() -> ExitCode {
    match compare(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("lox-bench: {error}");
            ExitCode::FAILURE
        }
    }
}

fn compare(arguments: &Arguments) -> Result<()> {
    let beside = std::env::current_exe()?.with_file_name("perigord-lox");
    let command = arguments.command.as_ref().unwrap_or(&beside);
    println!("| Program | `clox`, ms | Perigord, ms | Ratio |\n|---|---|---|---|");
    for program in &arguments.programs {
        let name = program.file_stem().unwrap_or_default().to_string_lossy();
        let prints_times = std::fs::read_to_string(program)?.contains("clock()");
        let mut rows = Vec::new();
        for _ in 0..arguments.repetitions {
            let (theirs, ours) = (
                Run::of(&arguments.clox, program)?,
                Run::of(command, program)?,
            );
            if !prints_times && theirs.output != ours.output {
                return Err(format!("the two print different results for {name}").into());
            }
            let ratio = match arguments.fixed_time.iter().any(|it| *it == name) {
                true => theirs.work()? / ours.work()?,
                false => ours.seconds / theirs.seconds,
            };
            rows.push((ratio, theirs.seconds * 1e3, ours.seconds * 1e3));
        }
        rows.sort_by(|first, second| first.0.total_cmp(&second.0));
        let (ratio, theirs, ours) = rows[rows.len() / 2];
        println!("| `{name}` | {theirs:.0} | {ours:.0} | {ratio:.3} |");
    }
    Ok(())
}
