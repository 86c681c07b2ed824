//! The read-eval-print loop. On a terminal it has prompts and line editing; on a pipe, neither.

use crate::diagnostics::{self, Status};
use crate::session::Session;
use crate::{CtrlC, Line, LineReader};
use perigord::{Error, Launch, Source, Termination};

pub(crate) fn run<L: Launch>(session: Session) -> Status {
    let engine = match session.engine::<L>() {
        Ok(engine) => engine,
        Err(status) => return status,
    };
    let ctrl_c = CtrlC::new(engine.interrupt_handle());
    let mut lines = LineReader::new(&ctrl_c);
    let mut outcome = Ok(());
    while let Some(entry) = read_entry::<L>(&mut lines) {
        let source = Source::new("repl", entry);
        match ctrl_c.during(|| engine.enter(|language| language.run_interactive(&source))) {
            Ok(()) => {}
            Err(error) if ends_session(&error) => {
                outcome = Err(error);
                break;
            }
            Err(error) => _ = session.report::<L>(&error),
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

/// Reads lines until they are a whole entry. One that the input cuts short is still evaluated, for
/// the language to say what is missing.
fn read_entry<L: Launch>(lines: &mut LineReader) -> Option<Vec<u8>> {
    let mut entry = Vec::new();
    loop {
        let prompt = match (lines.is_interactive(), entry.is_empty()) {
            (false, _) => "",
            (true, true) => "> ",
            (true, false) => ">> ",
        };
        match lines.read(prompt.as_bytes()) {
            Ok(Line::Text(line)) if entry.is_empty() && line.trim_ascii().is_empty() => {}
            Ok(Line::Text(line)) => {
                entry.extend(line);
                entry.push(b'\n');
                if !L::is_incomplete(&String::from_utf8_lossy(&entry)) {
                    return Some(entry);
                }
            }
            Ok(Line::Cancelled) => entry.clear(),
            Ok(Line::End) => return (!entry.is_empty()).then_some(entry),
            Err(error) => {
                diagnostics::print(format_args!("cannot read the input: {error}\n"));
                return None;
            }
        }
    }
}
