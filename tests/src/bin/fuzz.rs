//! Runs generated programs in every mode, and saves those that differ, shrunk.

use clap::{Args, Parser, ValueEnum};
use perigord_osr::Jit;
use perigord_tests::fuzz::{Checker, Grammar, Language, Mode, Tally, USUAL_SIZE, Worker, serve};
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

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

impl Campaign {
    fn run(mut self) -> io::Result<ExitCode> {
        let (language, grammar) = (self.programs.language, self.programs.grammar()?);
        if self.modes.is_empty() {
            self.modes = language.modes();
        }
        let mut checker = Checker {
            language,
            worker: Worker::new(&std::env::current_exe()?),
            tally: Tally::default(),
        };
        let (start, mut failures) = (Instant::now(), 0);
        let progress = indicatif::ProgressBar::new(self.count);
        for seed in progress.wrap_iter((self.programs.seed..).take(self.count as usize)) {
            let is_late = |limit| start.elapsed().as_secs() >= limit;
            if failures == self.failures || self.seconds.is_some_and(is_late) {
                break;
            }
            let mut program = grammar.generate(seed, self.programs.size);
            let Err(mut failure) = checker.check(&program.text(&grammar), seed, &self.modes) else {
                continue;
            };
            failures += 1;
            if !self.no_shrink {
                failure = checker.shrink(&grammar, &mut program, seed, failure);
            }
            let file = self.output.join(format!("{seed}.{}", language.extension()));
            std::fs::create_dir_all(&self.output)?;
            std::fs::write(&file, program.text(&grammar))?;
            progress.suspend(|| println!("{}: {failure}", file.display()));
        }
        progress.finish_and_clear();
        report(&checker.tally, failures);
        Ok(ExitCode::from(u8::from(failures > 0)))
    }
}

fn report(tally: &Tally, failures: u64) {
    let (agreed, skipped) = (tally.agreed, tally.skipped);
    println!("{agreed} programs agreed, {failures} failed, {skipped} were skipped");
    println!("mode           runs  entered compiled code  compilations  seconds");
    let modes = Mode::value_variants().iter().zip(tally.modes);
    for (mode, tally) in modes.filter(|(_, tally)| tally.runs > 0) {
        println!(
            "{:11} {:7} {:21.1}% {:13} {:8.1}",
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
        if self.mode == Mode::Stock {
            return Err(io::Error::other("give the file to lua5.4 itself"));
        }
        let text = std::fs::read_to_string(&self.file)?;
        self.dump.iter().try_for_each(std::fs::create_dir_all)?;
        let adjust = |jit: Jit| {
            let jit = jit.on_event(|event| eprintln!("{event}"));
            self.dump.iter().fold(jit, Jit::dump)
        };
        let run = self.mode.run(self.language, &text, self.seed, &adjust);
        println!("{}", run.transcript.trim_end());
        Ok(())
    }
}
