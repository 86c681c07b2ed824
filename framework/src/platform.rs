//! The operating system, for a language's library: what Rust's standard library leaves to `cfg`.
//!
//! ```
//! use perigord::platform::{files, shell};
//!
//! let guest_string: &[u8] = b"exit 3";
//! let status = shell::run_in_foreground(&files::os_text(guest_string)).unwrap();
//! assert_eq!(status.code(), Some(3));
//! ```

pub use perigord_platform::memory::page_bytes;
pub use perigord_platform::{files, shell, time};

/// Moves in the standard error of the process, and gives the new position.
pub fn seek_standard_error(target: std::io::SeekFrom) -> std::io::Result<u64> {
    use std::io::Seek;
    perigord_platform::standard_files::StandardFile::Error.seek(target)
}
