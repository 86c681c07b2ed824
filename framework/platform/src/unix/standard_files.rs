//! Descriptors 0, 1 and 2.

use crate::standard_files::StandardFile;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

pub const EMPTY_FILE: &str = "/dev/null";

#[inline]
pub fn borrow(file: StandardFile) -> ManuallyDrop<File> {
    let descriptor = match file {
        StandardFile::Input => libc::STDIN_FILENO,
        StandardFile::Output => libc::STDOUT_FILENO,
        StandardFile::Error => libc::STDERR_FILENO,
    };
    // SAFETY: Rust's I/O safety takes the standard descriptors to be open, and this never closes one.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) })
}

#[inline]
pub fn write(file: StandardFile, bytes: &[u8]) -> io::Result<usize> {
    borrow(file).write(bytes)
}

pub fn wait_for(file: StandardFile) -> io::Result<()> {
    let readiness = match file {
        StandardFile::Input => PollFlags::IN,
        StandardFile::Output | StandardFile::Error => PollFlags::OUT,
    };
    poll(&mut [PollFd::new(&*borrow(file), readiness)], None)?;
    Ok(())
}

pub fn replace(file: StandardFile, other: File) -> io::Result<()> {
    Ok(match file {
        StandardFile::Input => dup2_stdin(other),
        StandardFile::Output => dup2_stdout(other),
        StandardFile::Error => dup2_stderr(other),
    }?)
}

pub fn prepare_capture(pipe: &PipeReader) -> io::Result<()> {
    Ok(fcntl_setfl(pipe, OFlags::NONBLOCK)?)
}

pub fn read_written(mut pipe: &PipeReader, target: &mut [u8]) -> io::Result<usize> {
    pipe.read(target)
}

pub fn wait_for_any<const N: usize>(pipes: [&PipeReader; N]) {
    _ = poll(&mut pipes.map(|it| PollFd::new(it, PollFlags::IN)), None);
}
