//! Runs programs in another process, so that a crash or a hang is a finding and not the end.
//!
//! Requests and answers are JSON, one a line.

use super::modes::ERROR_MARK;
use super::timers;
use super::{Language, Mode, Run};
use clap::ValueEnum;
use perigord_test_support::command;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

const STOCK_LUA: &str = "lua5.4";

/// The command that [`serve`]s, started again whenever it dies.
pub struct Worker {
    command: PathBuf,
    process: Option<Child>,
}

impl Worker {
    pub fn new(command: &Path) -> Worker {
        Worker {
            command: command.into(),
            process: None,
        }
    }

    /// Runs `text`, or says how the process died.
    pub fn run(
        &mut self,
        language: Language,
        mode: Mode,
        text: &str,
        seed: u64,
    ) -> Result<Run, String> {
        if (language, mode) == (Language::Lua, Mode::Stock) {
            return run_stock_lua(text).map_err(|error| format!("{STOCK_LUA}: {error}"));
        }
        let process = self.process.get_or_insert_with(|| {
            let started = piped(command(&self.command).arg("worker")).spawn();
            started.expect("cannot start a worker")
        });
        let request = serde_json::json!([language as usize, mode as usize, text, seed]);
        exchange(process, &format!("{request}\n")).map_err(|_| {
            let ended = self.process.take().map(Child::wait_with_output);
            let ended = ended.expect("it was started").expect("it is a child");
            if timers::has_hung(ended.status) {
                return "it hung".into();
            }
            let last_words = String::from_utf8_lossy(&ended.stderr);
            let last_words: Vec<_> = last_words.trim().lines().take(2).collect();
            format!("{}\n{}", ended.status, last_words.join("\n"))
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.process.take().map(Child::wait_with_output);
    }
}

fn piped(command: &mut Command) -> &mut Command {
    (command.stdin(Stdio::piped()).stdout(Stdio::piped())).stderr(Stdio::piped())
}

fn exchange(process: &mut Child, request: &str) -> io::Result<Run> {
    let input = process.stdin.as_mut().expect("it is piped");
    input.write_all(request.as_bytes())?;
    let mut answer = String::new();
    BufReader::new(process.stdout.as_mut().expect("it is piped")).read_line(&mut answer)?;
    let (transcript, bailout, time, was_terminated, compilations, compiled_entries) =
        serde_json::from_str(&answer)?;
    Ok(Run {
        transcript,
        bailout,
        time,
        was_terminated,
        compilations,
        compiled_entries,
    })
}

/// Answers a [`Checker`](super::Checker)'s requests until the standard input ends.
pub fn serve() -> io::Result<()> {
    // A panic in the compiler is caught and reported. Too many messages would fill the pipe.
    let (print_panic, printed) = (
        std::panic::take_hook(),
        std::sync::atomic::AtomicU32::new(0),
    );
    std::panic::set_hook(Box::new(move |panic| {
        if printed.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < 4 {
            print_panic(panic);
        }
    }));
    for request in io::stdin().lines() {
        let (language, mode, text, seed): (usize, usize, String, u64) =
            serde_json::from_str(&request?)?;
        let language = Language::value_variants()[language];
        let mode = Mode::value_variants()[mode];
        let (run, time) = timers::watch(|| mode.run_and_explain(language, &text, seed))?;
        let answer = serde_json::json!([
            run.transcript,
            run.bailout,
            time,
            run.was_terminated,
            run.compilations,
            run.compiled_entries
        ]);
        io::stdout().write_all(format!("{answer}\n").as_bytes())?;
    }
    Ok(())
}

/// Whether [`Mode::Stock`] can be used.
pub fn has_stock_lua() -> bool {
    run_stock_lua("").is_ok()
}

fn run_stock_lua(text: &str) -> io::Result<Run> {
    let mut process = piped(Command::new(STOCK_LUA).args(["-E", "-"])).spawn()?;
    let input = process.stdin.as_mut().expect("it is piped");
    input.write_all(text.as_bytes())?;
    let ended = process.wait_with_output()?;
    let mut transcript = String::from_utf8_lossy(&ended.stdout).into_owned();
    if let Some(error) = String::from_utf8_lossy(&ended.stderr).lines().next() {
        transcript += &error.replacen(&format!("{STOCK_LUA}: "), ERROR_MARK, 1);
    }
    Ok(Run {
        transcript,
        ..Run::default()
    })
}
