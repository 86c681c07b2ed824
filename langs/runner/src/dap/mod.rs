//! `dap`: a debugger for any language, which speaks the Debug Adapter Protocol on standard input and
//! output. All requests are answered on the program's own thread.
//!
//! | File | Job |
//! |---|---|
//! | `wire`, `streams`, `inbox` | Messages, and getting them in and out |
//! | `adapter`, `breakpoints` | The requests that need no running program |
//! | `debugger`, `watched`, `step` | The instrument: when to stop, and how to go on |
//! | `relay`, `shortcut` | What it leaves in compiled code |
//! | `stop`, `stack`, `evaluation` | Looking at a program that has stopped |

mod adapter;
mod breakpoints;
mod debugger;
mod evaluation;
mod inbox;
mod relay;
mod shortcut;
mod stack;
mod step;
mod stop;
mod streams;
mod watched;
mod wire;

use crate::Runner;
use crate::arguments::Options;
use crate::diagnostics::{CommandError, Status};
use adapter::{Adapter, Program};
use perigord::{Launch, Source};
use std::collections::BTreeSet;
use std::rc::Rc;

/// What the adapter needs of a language, without its types.
#[derive(Clone, Copy)]
pub(crate) struct Debuggable {
    run: fn(Rc<Adapter>, Program) -> Status,
    statement_lines: fn(&Source) -> BTreeSet<usize>,
}

impl Debuggable {
    pub(crate) fn of<L: Launch>() -> Debuggable {
        Debuggable {
            run: debugger::run::<L>,
            statement_lines: breakpoints::statement_lines::<L>,
        }
    }
}

/// Serves one session, in which the client launches one program.
pub(crate) fn serve(runner: Runner, options: Options) -> Result<Status, CommandError> {
    let cannot_start = |error| CommandError::File(format!("cannot start the debugger: {error}"));
    let (input, client, output) = streams::take_over().map_err(cannot_start)?;
    let inbox = inbox::Inbox::open(input, client.clone()).map_err(cannot_start)?;
    Rc::new(Adapter::new(runner, options, client, inbox, output)).serve();
    Ok(Status::SUCCESS)
}
