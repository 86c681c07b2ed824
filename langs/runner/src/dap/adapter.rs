//! The course of a session, and the requests that mean the same before, during and after the run.

use super::Debuggable;
use super::breakpoints::{Breakpoint, Wish};
use super::inbox::{Ended, Inbox};
use super::streams::ProgramOutput;
use super::wire::{Answer, Client, Request};
use crate::arguments::Options;
use crate::diagnostics::CommandError;
use crate::session::Session;
use crate::{Runner, files, input};
use perigord::Source;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The thread that stands for whichever stack is running, and those that wait for it.
pub(super) const MAIN_THREAD: u64 = 1;

/// A program that is ready to run.
pub(super) struct Program {
    pub session: Session,
    pub source: Source,
    pub arguments: Vec<OsString>,
    pub stops_on_entry: bool,
    /// False if the client only wants it run.
    pub is_debugged: bool,
}

/// Which errors stop the program.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ErrorFilter {
    #[default]
    None,
    Uncaught,
    All,
}

pub(super) struct Adapter {
    runner: Runner,
    options: Options,
    pub client: Client,
    pub inbox: Inbox,
    pub output: ProgramOutput,
    /// The numbers that the client gives the first line, and the first column.
    pub first_line: Cell<usize>,
    pub first_column: Cell<usize>,
    breakpoints: RefCell<HashMap<Rc<Path>, Vec<Rc<Breakpoint>>>>,
    breakpoint_count: Cell<u64>,
    pub errors: Cell<ErrorFilter>,
    language: Cell<Option<Debuggable>>,
    /// From `launch` until it starts.
    program: RefCell<Option<Program>>,
    is_configured: Cell<bool>,
    /// Whether the client has asked for the program to end.
    pub is_terminating: Cell<bool>,
}

#[derive(Deserialize)]
struct SourceArgument {
    path: Option<PathBuf>,
}

impl Adapter {
    pub fn new(
        runner: Runner,
        options: Options,
        client: Client,
        inbox: Inbox,
        output: ProgramOutput,
    ) -> Adapter {
        Adapter {
            runner,
            options,
            client,
            inbox,
            output,
            first_line: Cell::new(1),
            first_column: Cell::new(1),
            breakpoints: RefCell::default(),
            breakpoint_count: Cell::new(0),
            errors: Cell::default(),
            language: Cell::new(None),
            program: RefCell::new(None),
            is_configured: Cell::new(false),
            is_terminating: Cell::new(false),
        }
    }

    /// Answers requests until the client leaves. The program runs once it has been launched and
    /// configured, in either order.
    pub fn serve(self: Rc<Self>) {
        let mut has_told_of_end = false;
        while self
            .inbox
            .next()
            .and_then(|request| self.answer(&request))
            .is_ok()
        {
            let is_ready = self.is_configured.get() && !self.is_terminating.get();
            if let Some(language) = self.language.get()
                && let Some(program) = is_ready.then(|| self.program.take()).flatten()
            {
                let status = (language.run)(self.clone(), program);
                self.output.forward();
                self.client.event("exited", json!({"exitCode": status.0}));
                self.is_terminating.set(true);
            }
            if self.is_terminating.get() && !std::mem::replace(&mut has_told_of_end, true) {
                self.client.event("terminated", json!({}));
            }
        }
    }

    /// Answers a request that needs no stopped program, and refuses any other.
    pub fn answer(&self, request: &Request) -> Result<(), Ended> {
        let done = |flag: &Cell<bool>| {
            flag.set(true);
            Ok(json!({}))
        };
        let answer = match &*request.command {
            "initialize" => self.initialize(request),
            "launch" => self.launch(request),
            "configurationDone" => done(&self.is_configured),
            "setBreakpoints" => self.set_breakpoints(request),
            "breakpointLocations" => self.breakpoint_locations(request),
            "setExceptionBreakpoints" => self.set_error_filter(request),
            "threads" => Ok(json!({"threads": [{"id": MAIN_THREAD, "name": "main"}]})),
            "terminate" | "disconnect" => done(&self.is_terminating),
            "pause" => Err("no program is running".into()),
            "continue" | "next" | "stepIn" | "stepOut" | "stackTrace" | "scopes" | "variables"
            | "setVariable" | "evaluate" | "exceptionInfo" | "source" => Err("notStopped".into()),
            other => Err(format!("the request '{other}' is not supported")),
        };
        let is_initialized = request.command == "initialize" && answer.is_ok();
        let ended = (request.command == "disconnect").then(|| self.inbox.end());
        self.client.respond(request, answer);
        if is_initialized {
            self.client.event("initialized", json!({}));
        }
        ended.map_or(Ok(()), Err)
    }

    fn initialize(&self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Arguments {
            lines_start_at1: Option<bool>,
            columns_start_at1: Option<bool>,
            path_format: Option<String>,
        }
        let arguments: Arguments = request.arguments()?;
        if arguments.path_format.is_some_and(|format| format != "path") {
            return Err("the only pathFormat is 'path'".into());
        }
        self.first_line
            .set(arguments.lines_start_at1.unwrap_or(true).into());
        self.first_column
            .set(arguments.columns_start_at1.unwrap_or(true).into());
        Ok(json!({
            "supportsConfigurationDoneRequest": true,
            "supportsConditionalBreakpoints": true,
            "supportsHitConditionalBreakpoints": true,
            "supportsLogPoints": true,
            "supportsBreakpointLocationsRequest": true,
            "supportsEvaluateForHovers": true,
            "supportsSetVariable": true,
            "supportsExceptionInfoRequest": true,
            "supportsDelayedStackTraceLoading": true,
            "supportsTerminateRequest": true,
            "exceptionBreakpointFilters": [
                {"filter": "uncaught", "label": "Uncaught errors", "default": true},
                {"filter": "all", "label": "All errors", "default": false},
            ],
        }))
    }

    fn launch(&self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Arguments {
            program: PathBuf,
            args: Option<Vec<String>>,
            cwd: Option<PathBuf>,
            stop_on_entry: Option<bool>,
            no_debug: Option<bool>,
        }
        let launch: Arguments = request.arguments()?;
        if self.language.get().is_some() {
            return Err("a program has been launched already".into());
        }
        if let Some(folder) = launch.cwd.filter(|it| !it.as_os_str().is_empty()) {
            let entered = std::env::set_current_dir(&folder);
            entered.map_err(|error| format!("cannot enter {}: {error}", folder.display()))?;
        }
        let arguments = Vec::from_iter(launch.args.into_iter().flatten().map(OsString::from));
        let prepared =
            (self.runner).prepare(&self.options, Some(&launch.program), &arguments, None);
        let (language, source, session) = prepared.map_err(describe)?;
        self.language.set(Some(language.debuggable));
        self.program.replace(Some(Program {
            session,
            source,
            arguments,
            stops_on_entry: launch.stop_on_entry.unwrap_or(false),
            is_debugged: !launch.no_debug.unwrap_or(false),
        }));
        Ok(json!({}))
    }

    /// The lines of a file on which a statement starts.
    fn statement_lines(&self, path: &Path) -> Result<BTreeSet<usize>, String> {
        let source = input::read_file(path).map_err(describe)?;
        let by_extension = || self.runner.choose_language(&self.options, Some(path));
        let language = match (by_extension(), self.language.get()) {
            (Ok(entry), _) => entry.debuggable,
            (_, Some(launched)) => launched,
            (Err(error), None) => return Err(describe(error)),
        };
        Ok((language.statement_lines)(&source))
    }

    /// A line as the client counts it, given one that is counted from 1.
    pub fn line_for_client(&self, line: usize) -> usize {
        line + self.first_line.get() - 1
    }

    fn line_of_client(&self, line: usize) -> usize {
        line.saturating_add(1 - self.first_line.get())
    }

    fn set_breakpoints(&self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        struct Arguments {
            source: SourceArgument,
            breakpoints: Option<Vec<Wish>>,
            lines: Option<Vec<usize>>,
        }
        let Arguments {
            source,
            breakpoints,
            lines,
        } = request.arguments()?;
        let plain = |line| Wish {
            line,
            condition: None,
            hit_condition: None,
            log_message: None,
        };
        let wishes =
            breakpoints.unwrap_or_else(|| lines.into_iter().flatten().map(plain).collect());
        let path = source
            .path
            .as_deref()
            .ok_or("a breakpoint needs a file".to_owned());
        let lines = path.clone().and_then(|path| self.statement_lines(path));
        let mut placed = Vec::new();
        let answers = Vec::from_iter(wishes.into_iter().map(|wish| {
            self.breakpoint_count.update(|count| count + 1);
            let (id, asked) = (self.breakpoint_count.get(), wish.line);
            match self.place(id, wish, &lines) {
                Ok(breakpoint) => {
                    let line = self.line_for_client(breakpoint.line);
                    placed.push(Rc::new(breakpoint));
                    json!({"id": id, "verified": true, "line": line})
                }
                Err(message) => {
                    json!({"id": id, "verified": false, "line": asked, "message": message})
                }
            }
        }));
        if let Some(file) = path.ok().and_then(files::identify) {
            self.breakpoints.borrow_mut().insert(file, placed);
        }
        Ok(json!({"breakpoints": answers}))
    }

    /// A breakpoint on the first of `lines` that is not before the one wished for.
    fn place(
        &self,
        id: u64,
        wish: Wish,
        lines: &Result<BTreeSet<usize>, String>,
    ) -> Result<Breakpoint, String> {
        let lines = lines.as_ref()?;
        let line =
            lines
                .range(self.line_of_client(wish.line)..)
                .next()
                .ok_or(match lines.is_empty() {
                    true => "the file has a syntax error, or no statement",
                    false => "no statement starts on this line or after it",
                })?;
        Breakpoint::new(id, *line, wish)
    }

    fn breakpoint_locations(&self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Arguments {
            source: SourceArgument,
            line: usize,
            end_line: Option<usize>,
        }
        let Arguments {
            source,
            line,
            end_line,
        } = request.arguments()?;
        let lines = source
            .path
            .and_then(|path| self.statement_lines(&path).ok());
        let lines = lines
            .into_iter()
            .flatten()
            .map(|it| self.line_for_client(it));
        let within = lines.filter(|it| (line..=end_line.unwrap_or(line)).contains(it));
        Ok(json!({"breakpoints": Json::from_iter(within.map(|line| json!({"line": line})))}))
    }

    /// The breakpoints on a line, counted from 1.
    pub fn breakpoints_at(&self, file: &Path, line: impl FnOnce() -> usize) -> Vec<Rc<Breakpoint>> {
        let all = self.breakpoints.borrow();
        let in_file = all.get(file).map(|in_file| (in_file, line()));
        in_file.map_or(Vec::new(), |(all, line)| {
            all.iter().filter(|it| it.line == line).cloned().collect()
        })
    }

    fn set_error_filter(&self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        struct Arguments {
            filters: Vec<String>,
        }
        let filters = request.arguments::<Arguments>()?.filters;
        let filters = filters.iter().map(|name| match &**name {
            "uncaught" => ErrorFilter::Uncaught,
            "all" => ErrorFilter::All,
            _ => ErrorFilter::None,
        });
        self.errors.set(filters.clone().max().unwrap_or_default());
        let verdicts = filters.map(|it| json!({"verified": it != ErrorFilter::None}));
        Ok(json!({"breakpoints": Json::from_iter(verdicts)}))
    }
}

fn describe(error: CommandError) -> String {
    error.message().into()
}
