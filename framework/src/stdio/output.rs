//! The guest's standard output.
//!
//! Invariant: nothing stays in the buffer once control has left the engine, nor for longer than
//! [`LONGEST_WAIT`] while it runs. A thread sees to that for the standard output of the process.
//! A host's writer belongs to the engine's thread, so an alarm has the next poll flush it.

use super::buffer::{LONGEST_WAIT, OutputBuffer};
use super::standard_output;
use crate::engine::{Context, context, terminate};
use crate::guest::error::Termination;
use crate::guest::value::Unwind;
use crate::heap::alarm::Alarm;
use std::cell::{Cell, RefCell};
use std::io::Write;

pub(crate) struct Output {
    /// `None` for the standard output of the process.
    own: Option<RefCell<OutputBuffer<Box<dyn Write>>>>,
    /// Whether the engine has used it since it was last left. One that has not takes no lock.
    is_in_use: Cell<bool>,
    /// Whether nothing has been written since the last flush. The host may have left text in the
    /// buffer of `io::stdout` since then.
    may_follow_host: Cell<bool>,
}

impl Output {
    pub fn new(writer: Option<Box<dyn Write>>) -> Output {
        Output {
            own: writer.map(|writer| RefCell::new(OutputBuffer::new(writer, false))),
            is_in_use: Cell::new(false),
            may_follow_host: Cell::new(true),
        }
    }

    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.is_in_use.get()
    }
}

impl Context {
    #[inline]
    fn with_output<R>(&self, write: impl FnOnce(&mut OutputBuffer) -> R) -> R {
        self.output.is_in_use.set(true);
        let may_follow_host = self.output.may_follow_host.take();
        let (result, needs_alarm) = match &self.output.own {
            None => {
                if may_follow_host {
                    // Its text comes first. A failure is the host's to find.
                    _ = std::io::stdout().flush();
                }
                standard_output::with_buffer(write)
            }
            Some(own) => {
                let buffer: &mut OutputBuffer = &mut *own.borrow_mut();
                (write(buffer), !buffer.is_empty())
            }
        };
        if needs_alarm && !self.heap.is_alarm_set(Alarm::Output) {
            self.heap.set_alarm(Alarm::Output, LONGEST_WAIT);
        }
        result
    }

    /// A poll's part.
    #[inline]
    pub(crate) fn flush_output_if_due(&self) {
        if self.heap.has_rung(Alarm::Output) {
            self.heap.cancel_alarm(Alarm::Output);
            self.flush_output_quietly();
        }
    }

    #[inline]
    pub(crate) fn flush_output_quietly(&self) {
        if !self.output.may_follow_host.get() {
            self.flush_written_quietly();
        }
    }

    #[inline(never)]
    fn flush_written_quietly(&self) {
        self.with_output(OutputBuffer::flush_quietly);
        self.output.may_follow_host.set(true);
    }

    /// Flushes, and gives any failure that nobody has heard of.
    #[inline]
    pub(crate) fn finish_output(&self) -> Result<(), Termination> {
        if !self.output.is_in_use.get() {
            return Ok(());
        }
        self.finish_used_output()
    }

    #[inline(never)]
    fn finish_used_output(&self) -> Result<(), Termination> {
        let flushed = self.with_output(|output| output.flush());
        self.heap.cancel_alarm(Alarm::Output);
        self.output.is_in_use.set(false);
        self.output.may_follow_host.set(true);
        Ok(flushed?)
    }
}

/// Lends the guest's output to `write`, for a language whose programs see failures themselves.
/// `write` must not poll, run guest code or use the output in another way.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use std::io::Write;
///
/// let full = std::io::Cursor::new([0; 2]);
/// let engine = perigord::Engine::builder().output(full).build(|| Calc);
/// let print = |output: &mut perigord::OutputBuffer| writeln!(output, "hello").and(output.flush());
/// let printed = engine.enter(|_| Ok(perigord::with_output(print))).unwrap();
/// assert_eq!(printed.unwrap_err().kind(), std::io::ErrorKind::WriteZero);
/// ```
#[inline]
pub fn with_output<R>(write: impl FnOnce(&mut OutputBuffer) -> R) -> R {
    context().with_output(write)
}

/// Writes to the guest's output, through a buffer. The bytes are passed on within 50 ms, and before
/// [`read_input`](crate::read_input) waits. A failure terminates the run.
pub fn write_output(bytes: &[u8]) -> Result<(), Unwind> {
    let written = with_output(|output| match output.postponed() {
        Some(_) => output.flush(),
        None => output.write_all(bytes),
    });
    written.map_err(|failure| terminate(failure.into()))
}

/// Empties the buffer of [`write_output`]. Call it before writing to standard error or starting a
/// process, to keep their order.
#[inline]
pub fn flush_output() -> Result<(), Unwind> {
    context().finish_output().map_err(terminate)
}

/// Like [`flush_output`], except that a failure is [postponed](OutputBuffer::postpone).
#[inline]
pub fn flush_output_quietly() {
    context().flush_output_quietly();
}
