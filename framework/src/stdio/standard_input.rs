//! The standard input of the process, which can also seek and do without reading ahead.
//!
//! It reads ahead into the buffer of `io::stdin`, so a host and its guests can take turns.
//!
//! Invariant: the next bytes are the one in `PEEKED`, then those in that buffer, then the file's.

use perigord_platform::standard_files::StandardFile;
use std::io::{self, BufRead, Read, Seek, SeekFrom, StdinLock};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicUsize};

/// How many bytes were last seen in the buffer of `io::stdin`, which can be asked only by a call
/// that may wait. Like `PEEKED`, it is used only under that buffer's lock.
static BUFFERED: AtomicUsize = AtomicUsize::new(0);

/// A byte that was looked at without reading ahead, or else [`NO_BYTE`].
static PEEKED: AtomicU16 = AtomicU16::new(NO_BYTE);
const NO_BYTE: u16 = 256;

#[inline]
fn peeked() -> Option<u8> {
    PEEKED.load(Relaxed).try_into().ok()
}

/// The standard input of the process, locked. A REPL reads through this, so that it and the guest
/// each find what the other has left.
pub struct StandardInput {
    lock: StdinLock<'static>,
    reads_ahead: bool,
    /// What `fill_buf` lends when a byte has been peeked.
    byte: [u8; 1],
}

impl StandardInput {
    /// Without `reads_ahead`, it takes no more from the system than it is asked for, and one byte
    /// for each `fill_buf`.
    pub fn lock(reads_ahead: bool) -> StandardInput {
        StandardInput {
            lock: io::stdin().lock(),
            reads_ahead,
            byte: [0],
        }
    }

    /// Whether the next read needs no system call.
    #[inline]
    pub(super) fn has_bytes() -> bool {
        peeked().is_some() || BUFFERED.load(Relaxed) > 0
    }

    fn is_bypassing_buffer(&self) -> bool {
        !self.reads_ahead && !StandardInput::has_bytes()
    }
}

impl Read for StandardInput {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        if self.is_bypassing_buffer() {
            return StandardFile::Input.read(target);
        }
        let count = self.fill_buf()?.read(target)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for StandardInput {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.is_bypassing_buffer() {
            let mut byte = [0];
            if self.read(&mut byte)? == 0 {
                return Ok(&[]);
            }
            PEEKED.store(byte[0].into(), Relaxed);
        }
        if let Some(byte) = peeked() {
            self.byte = [byte];
            return Ok(&self.byte);
        }
        let count = StandardFile::Input.when_ready(|| Ok(self.lock.fill_buf()?.len()))?;
        BUFFERED.store(count, Relaxed);
        // At the end of a terminal's input, asking again would wait.
        if count == 0 {
            Ok(&[])
        } else {
            self.lock.fill_buf()
        }
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        if count > 0 && peeked().is_some() {
            PEEKED.store(NO_BYTE, Relaxed);
        } else {
            self.lock.consume(count);
            BUFFERED.store(BUFFERED.load(Relaxed).saturating_sub(count), Relaxed);
        }
    }
}

impl Seek for StandardInput {
    /// Any seek, even one by nothing, gives back to the file what has been read ahead.
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let seek = |target| StandardFile::Input.seek(target);
        seek(SeekFrom::Current(0))?;
        // A file that can seek never keeps a read waiting.
        let buffered = self.lock.fill_buf().map_or(0, <[u8]>::len);
        seek(SeekFrom::Current(
            -(buffered as i64) - i64::from(peeked().is_some()),
        ))?;
        self.lock.consume(buffered);
        BUFFERED.store(0, Relaxed);
        PEEKED.store(NO_BYTE, Relaxed);
        seek(target)
    }
}
