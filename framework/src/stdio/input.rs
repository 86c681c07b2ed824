//! The guest's standard input.

use super::{OutputBuffer, StandardInput, with_output};
use crate::engine::{Context, context, terminate};
use crate::guest::error::Termination;
use crate::guest::value::Unwind;
use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, Read, Seek, SeekFrom};

pub(crate) struct Input {
    /// `None` for the standard input of the process.
    own: Option<RefCell<Box<dyn BufRead>>>,
    /// How many bytes the host's reader is known to have ready.
    buffered: Cell<usize>,
    reads_ahead: Cell<bool>,
    has_read_standard_input: Cell<bool>,
}

impl Input {
    pub fn new(reader: Option<Box<dyn BufRead>>) -> Input {
        Input {
            own: reader.map(RefCell::new),
            buffered: Cell::new(0),
            reads_ahead: Cell::new(true),
            has_read_standard_input: Cell::new(false),
        }
    }

    /// Whether the next read is sure not to wait. A filter then need not flush for each line.
    #[inline]
    fn has_bytes(&self) -> bool {
        match self.own {
            Some(_) => self.buffered.get() > 0,
            None => StandardInput::has_bytes(),
        }
    }

    #[inline]
    fn count_as_taken(&self, count: usize) {
        self.buffered.update(|bytes| bytes.saturating_sub(count));
    }

    #[inline]
    fn standard(&self) -> StandardInput {
        self.has_read_standard_input.set(true);
        StandardInput::lock(self.reads_ahead.get())
    }
}

impl Drop for Input {
    /// Whoever reads the same file next, such as the shell's next command, goes on where the guest
    /// stopped. A pipe cannot give anything back.
    fn drop(&mut self) {
        if self.has_read_standard_input.get() {
            _ = self.standard().stream_position();
        }
    }
}

/// The guest's input, which flushes the output before each wait, and lets an interrupt end the wait.
struct Attentive<'a> {
    reader: &'a mut dyn BufRead,
    context: &'a Context,
    was_stopped: &'a mut bool,
}

impl Attentive<'_> {
    /// The standard library's loops take up a read again that a signal has cut short. They come
    /// back here, and get an error of a kind that ends them.
    #[inline]
    fn prepare(&mut self) -> io::Result<()> {
        if self.context.input.has_bytes() {
            return Ok(());
        }
        let flush = |output: &mut OutputBuffer| {
            output.flush_quietly();
            output.postponed()
        };
        if with_output(flush) == Some(io::ErrorKind::BrokenPipe) {
            _ = terminate(Termination::OutputClosed);
        }
        if self.context.is_asked_to_stop() {
            *self.was_stopped = true;
            return Err(io::Error::other("interrupted"));
        }
        Ok(())
    }
}

impl Read for Attentive<'_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.prepare()?;
        let count = self.reader.read(target)?;
        self.context.input.count_as_taken(count);
        Ok(count)
    }
}

impl BufRead for Attentive<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.prepare()?;
        let bytes = self.reader.fill_buf()?;
        self.context.input.buffered.set(bytes.len());
        Ok(bytes)
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.reader.consume(count);
        self.context.input.count_as_taken(count);
    }
}

/// Lends the guest's input to `read`, which must not poll or run guest code.
///
/// Before a read that may wait, the output is flushed. An interrupt makes such a read fail, if it
/// has come before the wait or with a signal that cuts the wait short, and is then answered here.
#[inline]
pub fn read_input<R>(read: impl FnOnce(&mut dyn BufRead) -> R) -> Result<R, Unwind> {
    let (context, mut was_stopped) = (context(), false);
    if !context.input.has_bytes() {
        context.flush_output_quietly();
    }
    let result = read_buffered_input(|reader| {
        read(&mut Attentive {
            reader,
            context,
            was_stopped: &mut was_stopped,
        })
    });
    if was_stopped {
        crate::engine::check_limits()?;
    }
    Ok(result)
}

/// The plain reader under [`read_input`], which flushes nothing and answers no interrupt. It is for
/// a caller that knows that it will not wait.
#[inline]
pub fn read_buffered_input<R>(read: impl FnOnce(&mut dyn BufRead) -> R) -> R {
    let input = &context().input;
    match &input.own {
        Some(own) => read(&mut **own.borrow_mut()),
        None => read(&mut input.standard()),
    }
}

/// Whether the standard input of the process is read in blocks, as at first, or no further than
/// the guest asks, which leaves the rest to other processes.
pub fn set_input_read_ahead(reads_ahead: bool) {
    context().input.reads_ahead.set(reads_ahead);
}

/// Moves in the guest's input, and gives the new position. Only the standard input of the process
/// can, and only if it is a file.
pub fn seek_input(target: SeekFrom) -> io::Result<u64> {
    let input = &context().input;
    match input.own {
        Some(_) => Err(io::ErrorKind::NotSeekable.into()),
        None => input.standard().seek(target),
    }
}
