//! What the `io` and `os` libraries need of the operating system. Nothing here knows the runtime,
//! and nothing elsewhere in this crate is particular to Unix.

pub mod file;
pub mod process;
pub mod time;

use std::ffi::{OsStr, OsString};
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// A Lua string as a path, command or variable name.
pub fn os_text(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// The value of an environment variable.
pub fn environment_variable(name: &[u8]) -> Option<Vec<u8>> {
    std::env::var_os(os_text(name)).map(OsString::into_vec)
}

/// An error's text as C's `strerror` gives it, and its number.
pub fn describe_error(error: &io::Error) -> (String, i32) {
    if error.kind() == io::ErrorKind::NotSeekable && error.raw_os_error().is_none() {
        return describe_error(&io::Error::from_raw_os_error(libc::ESPIPE));
    }
    let (text, code) = (
        error.to_string(),
        error.raw_os_error().unwrap_or(libc::EINVAL),
    );
    let suffix = format!(" (os error {code})");
    (text.strip_suffix(&suffix).unwrap_or(&text).to_owned(), code)
}

/// The error for reading what is open for writing, or the reverse.
pub fn wrong_direction() -> io::Error {
    io::Error::from_raw_os_error(libc::EBADF)
}

/// Moves in the standard error of the process, and gives the new position.
pub fn seek_standard_error(target: SeekFrom) -> io::Result<u64> {
    std::fs::File::from(io::stderr().as_fd().try_clone_to_owned()?).seek(target)
}

/// Whether `error` says that too many files are open.
pub fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// Removes a file or an empty directory.
pub fn remove(path: &[u8]) -> io::Result<()> {
    match std::fs::remove_file(os_text(path)) {
        Err(error) if error.kind() == io::ErrorKind::IsADirectory => {
            std::fs::remove_dir(os_text(path))
        }
        outcome => outcome,
    }
}

/// Makes a new empty file in the temporary directory, and gives its path.
pub fn create_temporary_file() -> io::Result<Vec<u8>> {
    let (_, path) = tempfile::Builder::new().prefix("lua_").tempfile()?.keep()?;
    Ok(path.into_os_string().into_vec())
}
