//! `perigord-lua`, which stands in for stock Lua's `lua`: the same flags, environment variables,
//! messages and exit statuses, with the JIT on.

mod options;
mod repl;

use options::{Action, Options};
use perigord::platform::files::os_text;
use perigord_lua::embed::{
    Error, Function, Lua, LuaString, Result, Table, Termination, Value, Variadic,
};
use perigord_osr::Jit;
use perigord_runner::{CtrlC, EnvironmentOptions};
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

const VERSION: &str = concat!("Lua 5.4 (Perigord ", env!("CARGO_PKG_VERSION"), ")");

/// What a shell reports for a process that a closed pipe has ended.
const BROKEN_PIPE_STATUS: u8 = 141;

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let program = words
        .first()
        .map_or("perigord-lua".into(), |name| name.to_string_lossy());
    let options = match Options::parse(&words) {
        Ok(options) => options,
        Err(problem) => {
            complain(format!("{program}: {problem}\n{}", options::usage(&program)).as_bytes());
            return ExitCode::FAILURE;
        }
    };
    let engine_options = options
        .reads_environment
        .then(|| EnvironmentOptions::read("perigord-lua"));
    let engine_options = match engine_options.transpose() {
        Ok(engine_options) => engine_options.flatten(),
        Err(problem) => {
            complain(format!("{program}: {problem}").as_bytes());
            return ExitCode::FAILURE;
        }
    };
    let builder = match &engine_options {
        Some(engine_options) => engine_options.engine_builder().into(),
        None => Lua::builder().compiler(Jit::new()),
    };
    let lua = builder
        .read_environment(options.reads_environment)
        .catchable_interrupts(true)
        .standalone(true)
        .try_build();
    let lua = match lua {
        Ok(lua) => lua,
        Err(error) => {
            complain(format!("{program}: {error}").as_bytes());
            return ExitCode::FAILURE;
        }
    };
    let session = Session {
        ctrl_c: CtrlC::new(lua.interrupt_handle()),
        lua,
    };
    let outcome = session.run(&words, &options);
    let status = outcome
        .as_ref()
        .map_or_else(|error| report(&program, error), |()| 0);
    let reports = engine_options.map(|options| (options, session.lua.statistics()));
    let status = if let Err(Error::Terminated(_)) = outcome {
        session.lua.abandon();
        status
    } else {
        (session.lua.close()).map_or_else(|error| report(&program, &error), |()| status)
    };
    let has_reported = reports.is_none_or(|(options, counters)| options.write_reports(counters));
    status.max(u8::from(!has_reported)).into()
}

/// Writes a line to standard error. If that fails there is nowhere left to say so.
fn complain(line: &[u8]) {
    let _ = io::stderr().write_all(&[line, b"\n"].concat());
}

/// Writes to standard output at once. As in stock Lua, only a closed pipe is a failure.
fn show(text: &[u8]) -> Result<()> {
    let written = io::stdout()
        .write_all(text)
        .and_then(|()| io::stdout().flush());
    match written.map_err(Termination::from) {
        Err(closed @ Termination::OutputClosed) => Err(closed.into()),
        _ => Ok(()),
    }
}

fn describe(error: &Error) -> Vec<u8> {
    match error {
        Error::Runtime {
            message,
            traceback: Some(traceback),
            ..
        } => [message.as_bytes(), b"\n", traceback.as_bytes()].concat(),
        Error::Runtime { message, .. } | Error::Syntax { message, .. } => {
            message.as_bytes().to_vec()
        }
        other => other.to_string().into_bytes(),
    }
}

/// Says what went wrong, if anything did, and gives the exit status.
fn report(program: &str, error: &Error) -> u8 {
    match error {
        Error::Terminated(Termination::Exit(status)) => *status as u8,
        Error::Terminated(Termination::OutputClosed) => BROKEN_PIPE_STATUS,
        _ => {
            complain(&[program.as_bytes(), b": ", &describe(error)].concat());
            1
        }
    }
}

struct Session {
    lua: Lua,
    ctrl_c: CtrlC,
}

impl Session {
    fn run(&self, words: &[OsString], options: &Options) -> Result<()> {
        if options.shows_version {
            show(format!("{VERSION}\n").as_bytes())?;
        }
        let first_key = -(options.script.unwrap_or(0) as i64);
        let texts = words
            .iter()
            .map(|word| LuaString::from(word.as_encoded_bytes()));
        self.lua
            .globals()
            .set("arg", self.lua.create_table_from((first_key..).zip(texts))?)?;
        if options.reads_environment {
            self.run_initialization()?;
        }
        options
            .actions
            .iter()
            .try_for_each(|action| self.perform(action))?;
        if let Some(script) = options.script {
            let is_standard_input = words[script] == "-" && words[script - 1] != "--";
            self.run_script((!is_standard_input).then_some(&words[script]))?;
        }
        if options.is_interactive {
            repl::run(self)
        } else if options.has_work() {
            Ok(())
        } else if io::stdin().is_terminal() {
            show(format!("{VERSION}\n").as_bytes())?;
            repl::run(self)
        } else {
            self.call(&self.lua.load_standard_input()?, Vec::new())
                .map(drop)
        }
    }

    /// Calls `function`, which Ctrl-C can interrupt.
    fn call(&self, function: &Function, arguments: Vec<Value>) -> Result<Vec<Value>> {
        let results: Variadic<Value> = self.ctrl_c.during(|| function.call(Variadic(arguments)))?;
        Ok(results.0)
    }

    fn run_text(&self, text: &[u8], name: &str) -> Result<()> {
        self.call(
            &self
                .lua
                .load(text)
                .set_name(format!("={name}"))
                .into_function()?,
            Vec::new(),
        )
        .map(drop)
    }

    fn run_initialization(&self) -> Result<()> {
        let variable = |name| Some((name, std::env::var_os(name)?));
        let Some((name, value)) = variable("LUA_INIT_5_4").or_else(|| variable("LUA_INIT")) else {
            return Ok(());
        };
        match value.as_encoded_bytes() {
            [b'@', path @ ..] => self
                .call(&self.lua.load_file(os_text(path))?, Vec::new())
                .map(drop),
            text => self.run_text(text, name),
        }
    }

    fn perform(&self, action: &Action) -> Result<()> {
        match *action {
            Action::Execute(text) => self.run_text(text, "(command line)"),
            Action::Require { global, module } => {
                let require = self.lua.globals().get("require")?;
                let results = self.call(&require, vec![Value::String(module.into())])?;
                self.lua
                    .globals()
                    .set(LuaString::from(global), results.first())
            }
            Action::Warn => {
                self.lua.set_warnings(true);
                Ok(())
            }
        }
    }

    /// The script's arguments are read from `arg`, which earlier code may have changed.
    fn run_script(&self, path: Option<&OsString>) -> Result<()> {
        let script = path.map_or_else(
            || self.lua.load_standard_input(),
            |path| self.lua.load_file(path),
        )?;
        let table: Table = self
            .lua
            .globals()
            .get("arg")
            .or(Err(Error::external("'arg' is not a table")))?;
        let arguments = (1..=table.raw_len()?)
            .map(|key| table.raw_get(key))
            .collect::<Result<_>>()?;
        self.call(&script, arguments).map(drop)
    }
}
