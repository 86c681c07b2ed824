//! Files, their names and their errors, where the standard library differs between systems.

use crate::system::files as system;
use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, SeekFrom};
use std::path::Path;

/// The folders in which installed packages keep source files, the local ones first. Windows has none.
pub const SOURCE_FOLDERS: &[&str] = system::SOURCE_FOLDERS;

/// The folders in which they keep native modules, in the same order.
pub const MODULE_FOLDERS: &[&str] = system::MODULE_FOLDERS;

/// The extension of a native module, without its dot.
pub const MODULE_EXTENSION: &str = system::MODULE_EXTENSION;

/// A guest's string as a path, a command or the name of a variable. [`OsStr::as_encoded_bytes`] is
/// the way back. Unix takes any bytes. Windows takes UTF-8, and gets U+FFFD for the rest.
pub fn os_text(bytes: &[u8]) -> Cow<'_, OsStr> {
    system::os_text(bytes)
}

/// A pipe's end for reading and its end for writing, as files.
pub fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    Ok((system::into_file(reader), system::into_file(writer)))
}

/// Moves in a file. For a pipe or a terminal it fails, which [`std::io::Seek`] on Windows does not.
pub fn seek(file: &File, target: SeekFrom) -> io::Result<u64> {
    system::seek(file, target)
}

/// Removes a file or an empty directory, as C's `remove` does.
pub fn remove(path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    match std::fs::remove_file(path) {
        Err(_) if path.symlink_metadata().is_ok_and(|it| it.is_dir()) => std::fs::remove_dir(path),
        outcome => outcome,
    }
}

/// An error's text as the system words it, and the system's number for it.
pub fn describe_error(error: &io::Error) -> (String, i32) {
    if error.kind() == io::ErrorKind::NotSeekable && error.raw_os_error().is_none() {
        return describe_error(&io::Error::from_raw_os_error(system::NOT_SEEKABLE));
    }
    let code = error.raw_os_error().unwrap_or(system::INVALID_ARGUMENT);
    let (text, suffix) = (error.to_string(), format!(" (os error {code})"));
    (text.strip_suffix(&suffix).unwrap_or(&text).to_owned(), code)
}

/// The error for reading what is open for writing, or the reverse.
pub fn wrong_direction() -> io::Error {
    io::Error::from_raw_os_error(system::WRONG_DIRECTION)
}

/// Whether `error` says that too many files are open.
pub fn is_out_of_descriptors(error: &io::Error) -> bool {
    let code = error.raw_os_error();
    code.is_some_and(|code| system::OUT_OF_DESCRIPTORS.contains(&code))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::{Read, Write};

    #[test]
    fn a_pipe_passes_bytes_on_and_cannot_seek() {
        let (mut reader, mut writer) = pipe().unwrap();
        writer.write_all(b"ab").unwrap();
        drop(writer);
        let error = seek(&reader, SeekFrom::Current(0)).unwrap_err();
        assert_eq!(describe_error(&error).1, system::NOT_SEEKABLE);
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        assert_eq!(bytes, b"ab");
    }

    #[test]
    fn text_comes_back_as_it_was_given() {
        let text = "héllo 世界".as_bytes();
        assert_eq!(os_text(text).as_encoded_bytes(), text);
    }
}
