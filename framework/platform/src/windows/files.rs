//! Names that are Unicode, handles, and the system's error codes.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_INVALID_PARAMETER, ERROR_SEEK_ON_DEVICE, ERROR_TOO_MANY_OPEN_FILES,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileType};

// Those of Unix would lie at the root of a drive here, where any user may make them.
pub const SOURCE_FOLDERS: &[&str] = &[];
pub const MODULE_FOLDERS: &[&str] = &[];

pub const MODULE_EXTENSION: &str = "dll";

pub const NOT_SEEKABLE: i32 = ERROR_SEEK_ON_DEVICE as i32;
pub const INVALID_ARGUMENT: i32 = ERROR_INVALID_PARAMETER as i32;
pub const WRONG_DIRECTION: i32 = ERROR_ACCESS_DENIED as i32;
pub const OUT_OF_DESCRIPTORS: &[i32] = &[ERROR_TOO_MANY_OPEN_FILES as i32];

pub fn os_text(bytes: &[u8]) -> Cow<'_, OsStr> {
    match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(text) => Cow::Borrowed(text.as_ref()),
        Cow::Owned(text) => Cow::Owned(text.into()),
    }
}

pub fn into_file(open: impl Into<OwnedHandle>) -> File {
    open.into().into()
}

pub fn seek(mut file: &File, target: SeekFrom) -> io::Result<u64> {
    // SAFETY: the system checks the handle.
    match unsafe { GetFileType(file.as_raw_handle()) } {
        FILE_TYPE_DISK => file.seek(target),
        _ => Err(io::Error::from_raw_os_error(NOT_SEEKABLE)),
    }
}
