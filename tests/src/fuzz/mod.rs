//! Differential fuzzing: a generated program must print the same however it is run.

mod grammar;
mod modes;
mod program;
#[cfg_attr(not(unix), path = "no_timers.rs")]
mod timers;
mod worker;

pub use grammar::Grammar;
pub use modes::{Mode, Run};
pub use program::Program;
pub use timers::check_platform;
pub use worker::serve;

use clap::ValueEnum;
use perigord_osr::Jit;
use std::fmt;
use std::path::Path;
use std::time::Duration;
use worker::{Worker, has_stock_lua};

/// How many rules a program has beyond the simplest one's, unless another size is asked for.
pub const USUAL_SIZE: usize = 100;

/// A guest language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Language {
    /// SimpleLanguage
    Sl,
    /// Lua
    Lua,
    /// Lox
    Lox,
    /// The example stack machine
    Vm,
}

impl Language {
    /// The extension of its files.
    pub fn extension(self) -> &'static str {
        match self {
            Language::Sl => "sl",
            Language::Lua => "lua",
            Language::Lox => "lox",
            Language::Vm => "vm",
        }
    }

    /// The grammar of its programs.
    pub fn grammar(self) -> Grammar {
        Grammar::parse(match self {
            Language::Sl => include_str!("../../grammars/sl.grammar"),
            Language::Lox => include_str!("../../grammars/lox.grammar"),
            Language::Vm => include_str!("../../grammars/vm.grammar"),
            Language::Lua => concat!(
                include_str!("../../grammars/lua.grammar"),
                include_str!("../../grammars/lua_memory.grammar")
            ),
        })
    }

    /// What each of its programs prints first.
    fn opening(self) -> &'static str {
        match self {
            Language::Vm => "0\n",
            _ => "start\n",
        }
    }

    /// Every mode that can be compared with its interpreter here.
    pub fn modes(self) -> Vec<Mode> {
        let applies = |mode: &Mode| match mode {
            Mode::Interpreter => false,
            Mode::Stock => self == Language::Vm || self == Language::Lua && has_stock_lua(),
            Mode::Gc | Mode::Lifted => true,
            _ => Jit::has_backend(),
        };
        let modes = Mode::value_variants().iter().copied();
        modes.filter(applies).collect()
    }
}

/// How a mode went wrong.
#[derive(Debug)]
pub struct Failure {
    /// The mode.
    pub mode: Mode,
    /// The sort of failure.
    pub sort: Sort,
    /// What was seen.
    pub detail: String,
}

/// A sort of [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// It printed something else.
    Mismatch,
    /// A compilation was given up, or panicked.
    Bailout,
    /// The process died or hung.
    Crash,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Failure { mode, sort, detail } = self;
        write!(formatter, "{sort:?} in mode {mode:?}: {detail}")
    }
}

/// Totals over the programs that a [`Checker`] has been given.
#[derive(Clone, Default)]
pub struct Tally {
    /// Programs on which all modes agreed.
    pub agreed: u64,
    /// Programs that ran into a limit or a syntax error, and so were not compared.
    pub skipped: u64,
    /// By mode, in the order of their declaration.
    pub modes: [ModeTally; Mode::Stock as usize + 1],
}

impl Tally {
    /// Adds the totals of another checker.
    pub fn add(&mut self, other: &Tally) {
        self.agreed += other.agreed;
        self.skipped += other.skipped;
        for (mode, other) in self.modes.iter_mut().zip(other.modes) {
            mode.runs += other.runs;
            mode.entered += other.entered;
            mode.compilations += other.compilations;
            mode.time += other.time;
        }
    }
}

/// Totals for one mode.
#[derive(Clone, Copy, Default)]
pub struct ModeTally {
    /// Programs run.
    pub runs: u64,
    /// Those among them that entered compiled code.
    pub entered: u64,
    /// Code installed.
    pub compilations: u64,
    /// Processor time. That of stock Lua is not counted.
    pub time: Duration,
}

/// Compares the runs of programs in one language.
pub struct Checker {
    language: Language,
    worker: Worker,
    /// What has been seen.
    pub tally: Tally,
}

impl Checker {
    /// Programs run in a process of `command`, which must call [`serve`] when given `worker`.
    pub fn new(language: Language, command: &Path) -> Checker {
        Checker {
            language,
            worker: Worker::new(command),
            tally: Tally::default(),
        }
    }

    /// Checks that each of `modes` prints what the interpreter does.
    pub fn check(&mut self, text: &str, seed: u64, modes: &[Mode]) -> Result<(), Failure> {
        let expected = self.run(Mode::Interpreter, text, seed)?;
        // How deep a stack gets depends on the mode. How deep builtins nest does not.
        let transcript = expected.transcript.replace("C stack overflow", "");
        let overflowed = transcript.contains("tack overflow");
        let has_started = expected.transcript.starts_with(self.language.opening());
        if expected.was_terminated || overflowed || !has_started {
            self.tally.skipped += 1;
            return Ok(());
        }
        for &mode in modes {
            let actual = self.run(mode, text, seed)?;
            let mismatch = first_difference(mode, &expected.transcript, &actual.transcript);
            let mismatch = mismatch.map(|detail| (Sort::Mismatch, detail));
            if let Some((sort, detail)) = mismatch.or(actual.bailout.map(|it| (Sort::Bailout, it)))
            {
                return Err(Failure { mode, sort, detail });
            }
        }
        self.tally.agreed += 1;
        Ok(())
    }

    fn run(&mut self, mode: Mode, text: &str, seed: u64) -> Result<Run, Failure> {
        let sort = Sort::Crash;
        let run = self.worker.run(self.language, mode, text, seed);
        let run = run.map_err(|detail| Failure { mode, sort, detail })?;
        let tally = &mut self.tally.modes[mode as usize];
        tally.runs += 1;
        tally.entered += u64::from(run.compiled_entries > 0);
        tally.compilations += run.compilations;
        tally.time += run.time;
        Ok(run)
    }

    /// Makes `program` as small as it can be while it fails in the same way, and gives that failure.
    pub fn shrink(
        &mut self,
        grammar: &Grammar,
        program: &mut Program,
        seed: u64,
        mut failure: Failure,
    ) -> Failure {
        let tally = self.tally.clone();
        program.shrink(
            grammar,
            &mut |text| match self.check(text, seed, &[failure.mode]) {
                Err(other) if (other.mode, other.sort) == (failure.mode, failure.sort) => {
                    failure = other;
                    true
                }
                _ => false,
            },
        );
        self.tally = tally;
        failure
    }
}

fn first_difference(mode: Mode, expected: &str, actual: &str) -> Option<String> {
    let normalize = |line| match mode {
        Mode::Stock => without_division_lines(&normalize(line)),
        _ => normalize(line),
    };
    let [mut expected, mut actual] = [expected, actual].map(|text| text.lines().map(normalize));
    let pairs = std::iter::repeat_with(|| (expected.next(), actual.next()));
    let mut pairs = (1..).zip(pairs.take_while(|pair| *pair != (None, None)));
    let (line, (expected, actual)) = pairs.find(|(_, (expected, actual))| expected != actual)?;
    let [expected, actual] = [expected, actual].map(|text| text.unwrap_or("nothing".into()));
    Some(format!(
        "line {line}\nexpected {expected:.200}\n but got {actual:.200}"
    ))
}

/// Lua 5.4.4 gives a stale line for an integer division by zero.
fn without_division_lines(line: &str) -> String {
    match line.contains("attempt to perform 'n") || line.contains("divide by zero") {
        true => line.replace(|it: char| it.is_ascii_digit(), ""),
        false => line.into(),
    }
}

/// Leaves out what no language defines: addresses, and the sign of a NaN.
fn normalize(line: &str) -> String {
    let line = line.replace("-nan", "nan");
    let mut pieces = line.split(": 0x");
    let first = pieces.next();
    let rest = pieces.map(|piece| piece.trim_start_matches(|it: char| it.is_ascii_hexdigit()));
    first.into_iter().chain(rest).collect()
}
