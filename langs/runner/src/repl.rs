//! The read-eval-print loop. On a terminal it has prompts and line editing; on a pipe, neither.

use crate::CtrlC;
use crate::diagnostics::{self, Status};
use crate::session::Session;
use perigord::{Error, Launch, Source, Termination};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use std::io::{self, BufRead, IsTerminal};

pub(crate) fn run<L: Launch>(session: Session) -> Status {
    let engine = session.engine::<L>();
    let ctrl_c = CtrlC::new(engine.interrupt_handle());
    let mut lines = Lines::new();
    let mut outcome = Ok(());
    while let Some(entry) = lines.entry::<L>() {
        let source = Source::new("repl", entry);
        match ctrl_c.during(|| engine.enter(|language| language.run_interactive(&source))) {
            Ok(()) => {}
            Err(error) if ends_session(&error) => {
                outcome = Err(error);
                break;
            }
            Err(error) => _ = session.report(&error),
        }
    }
    session.finish(engine, outcome)
}

/// After a guest error or a limit, the engine is ready for the next entry.
fn ends_session(error: &Error) -> bool {
    use Termination::{Exit, OutputClosed, OutputFailed};
    matches!(
        error,
        Error::Terminated(Exit(_) | OutputClosed | OutputFailed(_))
    )
}

enum Lines {
    Terminal(Box<DefaultEditor>),
    Pipe,
}

impl Lines {
    fn new() -> Lines {
        let editor = io::stdin().is_terminal().then(DefaultEditor::new);
        match editor {
            Some(Ok(editor)) => Lines::Terminal(Box::new(editor)),
            _ => Lines::Pipe,
        }
    }

    /// Reads lines until they are a whole entry. One that the input cuts short is still evaluated,
    /// for the language to say what is missing.
    fn entry<L: Launch>(&mut self) -> Option<Vec<u8>> {
        let mut entry = Vec::new();
        loop {
            let prompt = if entry.is_empty() { "> " } else { ">> " };
            match self.line(prompt) {
                Ok(line) if entry.is_empty() && line.trim_ascii().is_empty() => {}
                Ok(line) => {
                    entry.extend(line);
                    if !L::is_incomplete(&String::from_utf8_lossy(&entry)) {
                        return Some(entry);
                    }
                }
                Err(ReadlineError::Interrupted) => entry.clear(),
                Err(ReadlineError::Eof) => return (!entry.is_empty()).then_some(entry),
                Err(error) => {
                    diagnostics::print(format_args!("cannot read the input: {error}\n"));
                    return None;
                }
            }
        }
    }

    fn line(&mut self, prompt: &str) -> Result<Vec<u8>, ReadlineError> {
        match self {
            Lines::Terminal(editor) => {
                let line = editor.readline(prompt)?;
                editor.add_history_entry(&line)?;
                Ok((line + "\n").into_bytes())
            }
            Lines::Pipe => {
                let mut line = Vec::new();
                match io::stdin().lock().read_until(b'\n', &mut line)? {
                    0 => Err(ReadlineError::Eof),
                    _ => Ok(line),
                }
            }
        }
    }
}
