//! The standard handles, which may be a console's.

use super::check;
use crate::standard_files::StandardFile;
use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, Read, Write};
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle, IntoRawHandle};
use std::ptr::null_mut;
use std::time::Duration;
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

pub const EMPTY_FILE: &str = "NUL";

/// No call waits for one of several pipes, so a reader looks again after so long.
const PIPE_INTERVAL: Duration = Duration::from_millis(2);

fn number_of(file: StandardFile) -> STD_HANDLE {
    match file {
        StandardFile::Input => STD_INPUT_HANDLE,
        StandardFile::Output => STD_OUTPUT_HANDLE,
        StandardFile::Error => STD_ERROR_HANDLE,
    }
}

pub fn borrow(file: StandardFile) -> ManuallyDrop<File> {
    // SAFETY: this never closes the handle. If the process has none, each use of the file fails.
    ManuallyDrop::new(unsafe { File::from_raw_handle(GetStdHandle(number_of(file))) })
}

/// A console would read bytes in its own code page. The standard library gives it UTF-8 as text.
pub fn write(file: StandardFile, bytes: &[u8]) -> io::Result<usize> {
    if !borrow(file).is_terminal() {
        return borrow(file).write(bytes);
    }
    let console: &mut dyn Write = match file {
        StandardFile::Error => &mut io::stderr(),
        StandardFile::Input | StandardFile::Output => &mut io::stdout(),
    };
    console.write_all(String::from_utf8_lossy(bytes).as_bytes())?;
    console.flush().map(|()| bytes.len())
}

pub fn wait_for(_: StandardFile) -> io::Result<()> {
    std::thread::sleep(PIPE_INTERVAL);
    Ok(())
}

/// The old handle stays open, since anyone may have kept it.
pub fn replace(file: StandardFile, other: File) -> io::Result<()> {
    // SAFETY: the handle is open, and is never closed.
    check(unsafe { SetStdHandle(number_of(file), other.into_raw_handle()) })
}

pub fn prepare_capture(_: &PipeReader) -> io::Result<()> {
    Ok(())
}

fn waiting_bytes(pipe: &PipeReader) -> io::Result<usize> {
    let (handle, mut count) = (pipe.as_raw_handle(), 0);
    // SAFETY: the handle is open, and only the count is asked for.
    check(unsafe { PeekNamedPipe(handle, null_mut(), 0, null_mut(), &mut count, null_mut()) })?;
    Ok(count as usize)
}

pub fn read_written(mut pipe: &PipeReader, target: &mut [u8]) -> io::Result<usize> {
    match waiting_bytes(pipe)? {
        0 => Ok(0),
        _ => pipe.read(target),
    }
}

pub fn wait_for_any<const N: usize>(pipes: [&PipeReader; N]) {
    while !pipes
        .iter()
        .any(|it| waiting_bytes(it).is_ok_and(|n| n > 0))
    {
        std::thread::sleep(PIPE_INTERVAL);
    }
}
