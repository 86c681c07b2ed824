//! The guest's standard output and input.
//!
//! Invariant: nothing stays in the buffer once control has left the engine.

use super::context::context;
use crate::{Termination, Unwind, terminate};
use parking_lot::Mutex;
use std::io::{self, BufRead, BufWriter, IsTerminal, Write};
use std::sync::Arc;

const BUFFER_BYTES: usize = 32 * 1024;

pub(super) struct Output {
    writer: BufWriter<Box<dyn Write>>,
    /// A person is watching, and should see each line as it ends.
    interactive: bool,
}

impl Output {
    /// Buffers `writer`, or else the standard output of the process.
    pub(super) fn new(writer: Option<Box<dyn Write>>) -> Output {
        let interactive = writer.is_none() && io::stdout().is_terminal();
        let writer = writer.unwrap_or_else(|| Box::new(io::stdout()));
        Output {
            writer: BufWriter::with_capacity(BUFFER_BYTES, writer),
            interactive,
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Termination> {
        self.writer.write_all(bytes).map_err(to_termination)?;
        if self.interactive && bytes.contains(&b'\n') {
            self.flush()?;
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<(), Termination> {
        self.writer.flush().map_err(to_termination)
    }
}

fn to_termination(error: io::Error) -> Termination {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Termination::OutputClosed,
        kind => Termination::OutputFailed(kind),
    }
}

/// Writes to the guest's output, through a buffer. A failure terminates the run.
pub fn write_output(bytes: &[u8]) -> Result<(), Unwind> {
    let written = context().output.borrow_mut().write(bytes);
    written.map_err(terminate)
}

/// Empties the buffer of [`write_output`]. Call it before writing to standard error or starting a
/// process, to keep their order.
pub fn flush_output() -> Result<(), Unwind> {
    let flushed = context().output.borrow_mut().flush();
    flushed.map_err(terminate)
}

/// Lends the guest's input to `read`, once any prompt has been flushed.
pub fn read_input<R>(read: impl FnOnce(&mut dyn BufRead) -> R) -> Result<R, Unwind> {
    flush_output()?;
    Ok(read_buffered_input(read))
}

/// Like [`read_input`], without the flush. It is for a caller that left bytes in the input's buffer,
/// and so will not wait: a filter then need not make a system call for each line.
pub fn read_buffered_input<R>(read: impl FnOnce(&mut dyn BufRead) -> R) -> R {
    match context().input.borrow_mut().as_mut() {
        Some(input) => read(input),
        None => read(&mut io::stdin().lock()),
    }
}

/// Collects a guest's output in memory. Give a clone to
/// [`EngineBuilder::output`](crate::EngineBuilder::output).
#[derive(Clone, Debug, Default)]
pub struct CapturedOutput(Arc<Mutex<Vec<u8>>>);

impl CapturedOutput {
    /// Removes and returns what has been written so far.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.0.lock())
    }

    /// Like [`CapturedOutput::take`], as text. Invalid UTF-8 is replaced.
    pub fn take_text(&self) -> String {
        String::from_utf8_lossy(&self.take()).into_owned()
    }
}

impl Write for CapturedOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
