//! Runs generated programs in every mode, and saves those that differ, shrunk.

use clap::{Args, Parser, ValueEnum};
use indicatif::ProgressBar;
use perigord_osr::Jit;
use perigord_tests::fuzz::{Checker, Grammar, Language, Mode, Tally, USUAL_SIZE};
use perigord_tests::fuzz::{check_platform, serve};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use std::{io, thread};

/// Differential fuzzing of the compiler.
#[derive(Parser)]
enum Command {
    /// Compare the modes on generated programs
    Run(Campaign),
    /// Print the program of a seed
    Show {
        #[command(flatten)]
        programs: Programs,
    },
    /// Run a file in one mode, in this process, and show what the compiler does
    Replay(Replay),
    #[command(hide = true)]
    Worker,
}

#[derive(Args)]
struct Programs {
    language: Language,
    /// The seed of the first program. Each one after it has the next
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How large programs may be, in rules of the grammar
    #[arg(long, default_value_t = USUAL_SIZE)]
    size: usize,
    /// A grammar to use in place of the language's own
    #[arg(long, value_name = "FILE")]
    grammar: Option<PathBuf>,
}

#[derive(Args)]
struct Campaign {
    #[command(flatten)]
    programs: Programs,
    /// How many programs to run
    #[arg(long, default_value_t = 50_000)]
    count: u64,
    /// Stop after this many seconds
    #[arg(long)]
    seconds: Option<u64>,
    /// Stop after this many failures
    #[arg(long, default_value_t = 10)]
    failures: u64,
    /// The modes to compare with the interpreter [default: all]
    #[arg(long, value_delimiter = ',')]
    modes: Vec<Mode>,
    /// Run each program in only one of those modes. In a given time, that finds more
    #[arg(long)]
    in_turn: bool,
    /// How many programs to run at once [default: one for each processor]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// Save failing programs as they are
    #[arg(long)]
    no_shrink: bool,
    /// Where failing programs are saved
    #[arg(long, value_name = "DIR", default_value = "target/fuzz")]
    output: PathBuf,
}

#[derive(Args)]
struct Replay {
    language: Language,
    mode: Mode,
    file: PathBuf,
    /// The seed that the program had, which the stress modes draw from
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the IR after each phase to this folder
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
}

fn main() -> io::Result<ExitCode> {
    match Command::parse() {
        Command::Run(campaign) => return campaign.run(),
        Command::Show { programs } => {
            let grammar = programs.grammar()?;
            let program = grammar.generate(programs.seed, programs.size);
            print!("{}", program.text(&grammar));
        }
        Command::Replay(replay) => replay.run()?,
        Command::Worker => serve()?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Programs {
    fn grammar(&self) -> io::Result<Grammar> {
        Ok(match &self.grammar {
            Some(file) => Grammar::parse(&std::fs::read_to_string(file)?),
            None => self.language.grammar(),
        })
    }
}

/// What the jobs of a campaign share.
struct Progress {
    start: Instant,
    drawn: AtomicU64,
    failures: AtomicU64,
    bar: ProgressBar,
}

impl Campaign {
    fn run(mut self) -> io::Result<ExitCode> {
        check_platform()?;
        let grammar = self.programs.grammar()?;
        if self.modes.is_empty() {
            self.modes = self.programs.language.modes();
        }
        let progress = Progress {
            start: Instant::now(),
            drawn: AtomicU64::new(0),
            failures: AtomicU64::new(0),
            bar: ProgressBar::new(self.count),
        };
        let jobs = self.jobs.map_or_else(thread::available_parallelism, Ok)?;
        let mut tally = Tally::default();
        thread::scope(|scope| -> io::Result<()> {
            let start = |_| scope.spawn(|| self.job(&grammar, &progress));
            for job in (0..jobs.get()).map(start).collect::<Vec<_>>() {
                tally.add(&job.join().expect("a job panicked")?);
            }
            Ok(())
        })?;
        progress.bar.finish_and_clear();
        let failures = progress.failures.into_inner();
        report(&tally, failures);
        Ok(ExitCode::from(u8::from(failures > 0)))
    }

    fn job(&self, grammar: &Grammar, progress: &Progress) -> io::Result<Tally> {
        let language = self.programs.language;
        let mut checker = Checker::new(language, &std::env::current_exe()?);
        let is_late = |limit| progress.start.elapsed().as_secs() >= limit;
        let draw = |drawn| (drawn < self.count).then_some(drawn + 1);
        while progress.failures.load(Relaxed) < self.failures
            && !self.seconds.is_some_and(is_late)
            && let Ok(index) = progress.drawn.fetch_update(Relaxed, Relaxed, draw)
        {
            let seed = self.programs.seed + index;
            let modes = match self.in_turn {
                true => &self.modes[seed as usize % self.modes.len()..][..1],
                false => &self.modes,
            };
            let mut program = grammar.generate(seed, self.programs.size);
            let outcome = checker.check(&program.text(grammar), seed, modes);
            progress.bar.inc(1);
            let Err(mut failure) = outcome else {
                continue;
            };
            progress.failures.fetch_add(1, Relaxed);
            if !self.no_shrink {
                failure = checker.shrink(grammar, &mut program, seed, failure);
            }
            let file = self.output.join(format!("{seed}.{}", language.extension()));
            std::fs::create_dir_all(&self.output)?;
            std::fs::write(&file, program.text(grammar))?;
            (progress.bar).suspend(|| println!("{}: {failure}", file.display()));
        }
        Ok(checker.tally)
    }
}

fn report(tally: &Tally, failures: u64) {
    let (agreed, skipped) = (tally.agreed, tally.skipped);
    println!("{agreed} programs agreed, {failures} failed, {skipped} were skipped");
    println!("mode           runs  entered compiled code  compilations  CPU seconds");
    let modes = Mode::value_variants().iter().zip(tally.modes);
    for (mode, tally) in modes.filter(|(_, tally)| tally.runs > 0) {
        println!(
            "{:11} {:7} {:21.1}% {:13} {:12.1}",
            format!("{mode:?}").to_lowercase(),
            tally.runs,
            100.0 * tally.entered as f64 / tally.runs as f64,
            tally.compilations,
            tally.time.as_secs_f64()
        );
    }
}

impl Replay {
    fn run(&self) -> io::Result<()> {
        if (self.language, self.mode) == (Language::Lua, Mode::Stock) {
            return Err(io::Error::other("give the file to lua5.4 itself"));
        }
        let text = std::fs::read_to_string(&self.file)?;
        self.dump.iter().try_for_each(std::fs::create_dir_all)?;
        let jit = Jit::new().on_event(|event| eprintln!("{event}"));
        let jit = self.dump.iter().fold(jit, Jit::dump);
        let run = self.mode.run(self.language, &text, self.seed, jit);
        println!("{}", run.transcript.trim_end());
        Ok(())
    }
}
