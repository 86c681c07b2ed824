//! The buffer between a guest and its output.

use std::io::{self, SeekFrom, Write};
use std::time::Duration;

/// Large enough that the cost of a system call vanishes, and half of what a pipe holds.
const BUFFER_BYTES: usize = 32 * 1024;

/// How long bytes may wait in a buffer. The promise is 50 ms, which leaves time for a busy
/// scheduler. A system call this often costs nothing that can be measured.
pub(super) const LONGEST_WAIT: Duration = Duration::from_millis(15);

/// Where a buffer's bytes go.
pub trait Destination {
    /// Passes all of `bytes` on, through any buffer of its own.
    fn deliver(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Moves in it, and gives the new position.
    fn seek(&mut self, _target: SeekFrom) -> io::Result<u64> {
        Err(io::ErrorKind::NotSeekable.into())
    }
}

impl Destination for Box<dyn Write> {
    fn deliver(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)?;
        self.flush()
    }
}

/// The guest's output, as [`with_output`](crate::with_output) lends it. Bytes that could not be
/// written are dropped, and each failure is reported once.
pub struct OutputBuffer<D: ?Sized = dyn Destination> {
    bytes: Vec<u8>,
    /// A person is watching, and should see each line as it ends.
    is_interactive: bool,
    /// A failure that nobody has heard of yet.
    postponed: Option<io::Error>,
    destination: D,
}

impl<D> OutputBuffer<D> {
    pub(super) fn new(destination: D, is_interactive: bool) -> Self {
        OutputBuffer {
            bytes: Vec::new(),
            is_interactive,
            postponed: None,
            destination,
        }
    }
}

impl OutputBuffer {
    /// Whether nothing waits to be passed on.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Keeps a failure that the program cannot be told of now. The next flush reports it, which at
    /// the latest is the one that ends the run.
    pub fn postpone(&mut self, failure: io::Error) {
        self.postponed.get_or_insert(failure);
    }

    /// Flushes, and [postpones](OutputBuffer::postpone) a failure.
    #[inline]
    pub fn flush_quietly(&mut self) {
        if !self.is_empty() {
            self.postponed = self.flush().err();
        }
    }

    /// Flushes, moves, and gives the new position. Only the standard output of the process can.
    pub fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.flush()?;
        self.destination.seek(target)
    }

    /// The kind of the failure that has been postponed, if one has.
    #[inline]
    pub fn postponed(&self) -> Option<io::ErrorKind> {
        self.postponed.as_ref().map(io::Error::kind)
    }
}

impl Write for OutputBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.bytes.len() + bytes.len() > BUFFER_BYTES {
            self.flush()?;
            if bytes.len() > BUFFER_BYTES {
                return self.destination.deliver(bytes);
            }
        }
        self.bytes.extend_from_slice(bytes);
        if self.is_interactive && bytes.contains(&b'\n') {
            self.flush()?;
        }
        Ok(())
    }

    #[inline]
    fn flush(&mut self) -> io::Result<()> {
        let mut outcome = Ok(());
        if !self.is_empty() {
            // Taken out, so that a destination that panics is not given the same bytes again.
            let mut bytes = std::mem::take(&mut self.bytes);
            outcome = self.destination.deliver(&bytes);
            bytes.clear();
            self.bytes = bytes;
        }
        self.postponed.take().map_or(outcome, Err)
    }
}
