//! Runs folders of SimpleLanguage programs that have their expected output beside them.
//!
//! The format is that of the reference implementation's tests: `Name.output` holds what `Name.sl`
//! prints, and then the message of the error that ends it. `Name.input` is its input, if it has any.

use perigord::{CapturedOutput, Engine, EngineBuilder, Error, Launch, Source, Termination};
use perigord_osr::Jit;
use perigord_sl::Sl;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A program that takes longer than this has hung.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Small, so that programs that overflow it do so quickly.
const STACK_BYTES: usize = 48 << 20;

/// A way to run a program. All must give the same output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// `--no-jit`
    NoJit,
    /// No option.
    Default,
    /// `--stress=compile`
    Compile,
    /// `--stress=compile,deopt`
    Deopt,
    /// `--stress=gc`
    Gc,
    /// `--stress=compile,deopt,gc`
    All,
}

impl Mode {
    /// A builder for an engine in this mode.
    pub fn builder(self) -> EngineBuilder<Sl> {
        let jit = Jit::new()
            .stress_compilation(matches!(self, Mode::Compile | Mode::Deopt | Mode::All))
            .stress_deoptimization(matches!(self, Mode::Deopt | Mode::All));
        let builder = Engine::builder().gc_stress(matches!(self, Mode::Gc | Mode::All));
        match self {
            Mode::NoJit => builder,
            _ => builder.compiler(jit),
        }
    }
}

/// A program and what it should print.
pub struct Case {
    /// The program's file.
    pub path: PathBuf,
    source: Source,
    input: Vec<u8>,
    expected: String,
}

/// What running a [`Case`] came to.
pub struct Verdict {
    /// The first line that differs, or `None` if the case passed.
    pub difference: Option<String>,
    /// How often the interpreter entered compiled code.
    pub compiled_entries: u64,
    /// How many compilations were given up.
    pub bailouts: u64,
}

impl Case {
    /// Every case in `folder` and below it, in order of path.
    pub fn find_all(folder: &Path) -> io::Result<Vec<Case>> {
        let mut cases = Vec::new();
        for entry in folder.read_dir()? {
            let path = entry?.path();
            if path.is_dir() {
                cases.extend(Case::find_all(&path)?);
            } else if path.extension().is_some_and(|extension| extension == "sl") {
                cases.push(Case::read(path)?);
            }
        }
        cases.sort_by(|first, second| first.path.cmp(&second.path));
        Ok(cases)
    }

    fn read(path: PathBuf) -> io::Result<Case> {
        let read = |extension| {
            let path = path.with_extension(extension);
            let named = |error: io::Error| format!("{}: {error}", path.display());
            std::fs::read(&path).map_err(|error| io::Error::new(error.kind(), named(error)))
        };
        let has_input = path.with_extension("input").exists();
        Ok(Case {
            source: Source::new(path.display().to_string(), read("sl")?),
            input: if has_input {
                read("input")?
            } else {
                Vec::new()
            },
            expected: String::from_utf8_lossy(&read("output")?).into_owned(),
            path,
        })
    }

    /// The file's name without its extension.
    pub fn name(&self) -> String {
        let name = self.path.file_stem().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }

    /// Runs it. With `until`, a line is compared only up to the end of what that finds in it.
    pub fn run(&self, mode: Mode, until: impl Fn(&str) -> Option<usize>) -> Verdict {
        let output = CapturedOutput::default();
        let builder = mode.builder().max_time(TIME_LIMIT).stack_size(STACK_BYTES);
        let builder = builder.input(Cursor::new(self.input.clone()));
        let engine = builder.output(output.clone()).build(Sl::create);
        let outcome = engine.enter(|sl| {
            sl.run_program(&self.source, &[])?;
            sl.shut_down()
        });
        let mut actual = output.take_text();
        match outcome {
            Ok(()) | Err(Error::Terminated(Termination::Exit(0))) => {}
            Err(error) => actual += &error.to_string(),
        }
        let cut = |line: &str| line[..until(line).unwrap_or(line.len())].to_owned();
        let [expected, actual] =
            [&self.expected, &actual].map(|text| text.lines().map(cut).collect::<Vec<_>>());
        let differs = |index: &usize| expected.get(*index) != actual.get(*index);
        let first = (0..expected.len().max(actual.len())).find(differs);
        let count = |key| engine.statistic(key) as u64;
        Verdict {
            difference: first.map(|index| {
                let (expected, actual) = (expected.get(index), actual.get(index));
                format!("line {}: expected {expected:?}, got {actual:?}", index + 1)
            }),
            compiled_entries: count("compiled_entries") + count("osr_entries"),
            bailouts: count("bailouts"),
        }
    }
}
