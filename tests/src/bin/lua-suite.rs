//! Runs the test suite of stock Lua, from a checkout that it leaves untouched.
//!
//! Each file runs in a process of its own, in a temporary copy of the folder, with `_port` and
//! `_soft` true.

use clap::{Parser, ValueEnum};
use perigord::Engine;
use perigord_lua::embed::{Error, LuaBuilder};
use perigord_osr::Jit;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{fs, io};

/// The files that need neither the C API nor a C compiler.
const FILES: &str = "attrib bitwise calls closure constructs coroutine cstack db errors events \
    files gc gengc goto literals locals math nextvar pm sort strings tpack utf8 vararg verybig";

/// Lines of v5.4.8 that are blanked in the copy, and why.
const LEFT_OUT: &[(&str, RangeInclusive<usize>, &str)] = &[
    ("calls", 331..=349, "binary chunks"),
    ("calls", 368..=372, "binary chunks"),
    ("calls", 391..=411, "binary chunks"),
    ("calls", 428..=434, "binary chunks"),
    ("calls", 464..=493, "binary chunks"),
    ("db", 54..=58, "binary chunks"),
    ("db", 410..=419, "temporaries"),
    ("db", 591..=591, "upvalues of builtins"),
    ("db", 728..=728, "upvalues of builtins"),
    ("db", 999..=1051, "binary chunks"),
    ("errors", 278..=290, "binary chunks"),
    ("files", 553..=580, "binary chunks"),
    ("gc", 477..=477, "the count includes inline caches"),
];

/// Runs the test suite of stock Lua on Perigord
#[derive(Parser)]
#[command(name = "lua-suite")]
struct Options {
    /// A checkout of github.com/lua/lua at v5.4.8, or its testes folder
    checkout: PathBuf,

    /// The files to run, such as strings or math [default: all that can]
    files: Vec<String>,

    /// How to run them
    #[arg(long, value_delimiter = ',', default_value = "no-jit,default")]
    modes: Vec<Mode>,

    /// The most seconds that one file may take
    #[arg(long, default_value_t = 300)]
    max_seconds: u64,

    /// Run one file of the given folder, in this process
    #[arg(long, hide = true)]
    in_place: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    NoJit,
    Default,
    StressCompile,
    StressDeopt,
    StressGc,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let outcome = if options.in_place {
        Ok(run_in_place(&options))
    } else {
        run_all(&options)
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("lua-suite: {}: {error}", options.checkout.display());
            ExitCode::from(2)
        }
    }
}

fn run_in_place(options: &Options) -> bool {
    let engine = Engine::builder().max_time(Duration::from_secs(options.max_seconds));
    let eager = Jit::new().synchronous(true).stress_compilation(true);
    let engine = match options.modes[0] {
        Mode::NoJit => engine,
        Mode::Default => engine.compiler(Jit::new()),
        Mode::StressCompile => engine.compiler(eager),
        Mode::StressDeopt => engine.compiler(eager.stress_deoptimization(true)),
        Mode::StressGc => engine.compiler(Jit::new()).gc_stress(true),
    };
    let lua = LuaBuilder::from(engine).build();
    let outcome = lua.load("_port, _soft = true, true").exec();
    let outcome = outcome.and_then(|()| {
        lua.load_file(format!("{}.lua", options.files[0]))?
            .call::<()>(())
    });
    match &outcome {
        Err(Error::Runtime {
            message,
            traceback: Some(traceback),
            ..
        }) => eprintln!("{message}\n{traceback}"),
        Err(error) => eprintln!("{error}"),
        Ok(()) => {}
    }
    outcome.is_ok()
}

fn run_all(options: &Options) -> io::Result<bool> {
    let nested = options.checkout.join("testes");
    let folder = if nested.is_dir() {
        &nested
    } else {
        &options.checkout
    };
    let mut files: Vec<&str> = options
        .files
        .iter()
        .map(|file| file.trim_end_matches(".lua"))
        .collect();
    if files.is_empty() {
        files.extend(FILES.split_whitespace());
    }
    let mut failures = 0;
    for file in &files {
        for &mode in &options.modes {
            failures += usize::from(!run_one(folder, file, mode, options.max_seconds)?);
        }
    }
    let runs = files.len() * options.modes.len();
    println!("{} of {runs} runs passed", runs - failures);
    Ok(failures == 0)
}

fn run_one(folder: &Path, file: &str, mode: Mode, max_seconds: u64) -> io::Result<bool> {
    let copy = working_copy(folder, file)?;
    let mode = mode.to_possible_value().expect("no mode is skipped");
    let start = Instant::now();
    let output = Command::new(std::env::current_exe()?)
        .args([".", file, "--in-place", "--modes", mode.get_name()])
        .arg(format!("--max-seconds={max_seconds}"))
        .current_dir(copy.path())
        .env("TMPDIR", copy.path())
        .output()?;
    let verdict = if output.status.success() {
        "ok"
    } else {
        "FAILED"
    };
    let notes: String = left_out_of(file)
        .map(|(_, lines, why)| format!("  without {}-{} ({why})", lines.start(), lines.end()))
        .collect();
    println!(
        "{file:<11} {:<15} {verdict:<6} {:6.2} s{notes}",
        mode.get_name(),
        start.elapsed().as_secs_f64()
    );
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        errors
            .lines()
            .take(12)
            .for_each(|line| println!("    {line}"));
        println!("    {}", output.status);
    }
    Ok(output.status.success())
}

fn left_out_of(file: &str) -> impl Iterator<Item = &(&str, RangeInclusive<usize>, &str)> {
    LEFT_OUT.iter().filter(move |(name, ..)| *name == file)
}

/// The Lua files of `folder`, with the lines that are left out of `file` made blank.
fn working_copy(folder: &Path, file: &str) -> io::Result<tempfile::TempDir> {
    let copy = tempfile::tempdir()?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "lua")
        {
            fs::write(copy.path().join(entry.file_name()), fs::read(entry.path())?)?;
        }
    }
    let path = copy.path().join(format!("{file}.lua"));
    let text = fs::read(&path).map_err(|error| io::Error::other(format!("{file}.lua: {error}")))?;
    let mut lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').collect();
    for (line, number) in lines.iter_mut().zip(1..) {
        if left_out_of(file).any(|(_, lines, _)| lines.contains(&number)) {
            *line = b"";
        }
    }
    fs::write(path, lines.join(&b'\n'))?;
    Ok(copy)
}
