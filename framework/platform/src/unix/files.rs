//! Names that are bytes, descriptors, and `errno`.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;

pub const SOURCE_FOLDERS: &[&str] = &[
    "/usr/local/share",
    "/usr/local/lib",
    #[cfg(target_os = "linux")]
    "/usr/share",
    #[cfg(target_os = "macos")]
    "/opt/homebrew/share",
];

pub const MODULE_FOLDERS: &[&str] = &[
    "/usr/local/lib",
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    "/usr/lib/x86_64-linux-gnu",
    #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
    "/usr/lib/aarch64-linux-gnu",
    #[cfg(target_os = "linux")]
    "/usr/lib",
    #[cfg(target_os = "macos")]
    "/opt/homebrew/lib",
];

pub const MODULE_EXTENSION: &str = "so";

pub const NOT_SEEKABLE: i32 = libc::ESPIPE;
pub const INVALID_ARGUMENT: i32 = libc::EINVAL;
pub const WRONG_DIRECTION: i32 = libc::EBADF;
pub const OUT_OF_DESCRIPTORS: &[i32] = &[libc::EMFILE, libc::ENFILE];

pub fn os_text(bytes: &[u8]) -> Cow<'_, OsStr> {
    OsStr::from_bytes(bytes).into()
}

pub fn into_file(open: impl Into<OwnedFd>) -> File {
    open.into().into()
}

pub fn seek(mut file: &File, target: SeekFrom) -> io::Result<u64> {
    file.seek(target)
}
