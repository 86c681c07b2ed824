//! The standard files of the process: using them without a buffer, and putting others in their place.

use crate::system::standard_files as system;
use std::fs::File;
use std::io::{self, PipeReader, Read, Seek, SeekFrom, Write};

/// A standard file of the process, without the standard library's buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StandardFile {
    /// Standard input.
    Input,
    /// Standard output.
    Output,
    /// Standard error.
    Error,
}

impl StandardFile {
    /// Runs `operation`, which uses this file. Another process that shares the file may have made it
    /// non-blocking, so an operation that would block is tried again when the file is ready.
    #[inline]
    pub fn when_ready<R>(self, mut operation: impl FnMut() -> io::Result<R>) -> io::Result<R> {
        loop {
            match operation() {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            system::wait_for(self)?;
        }
    }

    /// The file that it is now, which no process that is started later inherits.
    pub fn duplicate(self) -> io::Result<File> {
        system::borrow(self).try_clone()
    }

    /// Puts an empty file in its place, for this process and those that it starts.
    pub fn empty(self) -> io::Result<()> {
        system::replace(self, File::open(system::EMPTY_FILE)?)
    }

    /// Puts a pipe in its place, for this process and those that it starts.
    pub fn capture(self) -> io::Result<Capture> {
        let (reader, writer) = io::pipe()?;
        system::prepare_capture(&reader)?;
        system::replace(self, crate::system::files::into_file(writer))?;
        Ok(Capture(reader))
    }
}

impl Read for StandardFile {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.when_ready(|| system::borrow(*self).read(target))
    }
}

impl Write for StandardFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(|| system::write(*self, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for StandardFile {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        crate::files::seek(&system::borrow(*self), target)
    }
}

/// What is written to a standard file that has been [captured](StandardFile::capture).
pub struct Capture(PipeReader);

impl Capture {
    /// Reads what has been written so far, and never waits. One thread may do so at a time.
    pub fn read_written(&self, target: &mut [u8]) -> usize {
        system::read_written(&self.0, target).unwrap_or(0)
    }

    /// Waits until one of them may have something to read.
    pub fn wait_for_any<const N: usize>(captures: [&Capture; N]) {
        system::wait_for_any(captures.map(|it| &it.0));
    }
}
