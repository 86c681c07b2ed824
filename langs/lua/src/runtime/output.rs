//! Standard output and standard error.
//!
//! A failure to write is the program's to see, with one exception: when the reader has gone away
//! the run ends, as `SIGPIPE` would end stock Lua.

use crate::state::lua;
use crate::value::Res;
use perigord::{OutputBuffer, Termination, flush_output_quietly, terminate, with_output};
use std::io::{self, ErrorKind, Write};

/// Ends the run if `outcome` says that the reader has gone away.
#[inline]
pub fn unless_closed<T>(outcome: io::Result<T>) -> Res<io::Result<T>> {
    match outcome {
        Err(failure) if failure.kind() == ErrorKind::BrokenPipe => {
            Err(terminate(Termination::OutputClosed))
        }
        outcome => Ok(outcome),
    }
}

/// Lends the standard output to `write`, whose outcome is for the program.
#[inline]
pub fn use_output<T>(write: impl FnOnce(&mut OutputBuffer) -> io::Result<T>) -> Res<io::Result<T>> {
    unless_closed(with_output(|output| {
        if output.postponed() == Some(ErrorKind::BrokenPipe) {
            output.flush()?;
        }
        write(output)
    }))
}

/// Like [`use_output`], where the program cannot be told of a failure. The host hears of it when
/// the run is over, except that the `lua` command ignores it.
#[inline]
pub fn use_output_unchecked(write: impl FnOnce(&mut OutputBuffer) -> io::Result<()>) -> Res<()> {
    if let Err(failure) = use_output(write)?
        && !lua().is_standalone.get()
    {
        with_output(|output| output.postpone(failure));
    }
    Ok(())
}

/// Writes to standard error, after all that has been printed.
pub fn write_error(bytes: &[u8]) -> Res<io::Result<()>> {
    flush_output_quietly();
    unless_closed(io::stderr().write_all(bytes))
}

/// Prints a warning, if they are on. If that ends the run, the next poll says so.
pub fn warn(message: &[u8]) {
    if lua().warnings.get() {
        _ = write_error(&[b"Lua warning: ", message, b"\n"].concat());
    }
}
