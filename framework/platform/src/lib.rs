//! All that Perigord and its languages need of a processor and an operating system. No other crate
//! names either, but for a back end.
//!
//! It is a part of `perigord`, which requires its exact version. What is stable of it is in
//! `perigord::platform`.
//!
//! Each public module says what holds on every platform. `unix` and `windows` have modules of the same
//! names that make it so, and `processor` has one for each calling convention.
#![allow(unsafe_code)]

#[cfg(not(any(
    all(
        any(target_os = "linux", target_os = "macos"),
        any(target_arch = "x86_64", target_arch = "aarch64"),
        target_pointer_width = "64",
        target_endian = "little",
    ),
    all(windows, target_arch = "x86_64"),
)))]
compile_error!(
    "Perigord runs on Linux and macOS for x86-64 and AArch64, and on Windows for x86-64"
);

pub mod files;
pub mod huge_pages;
pub mod memory;
pub mod processor;
pub mod shell;
pub mod signals;
pub mod stack;
pub mod standard_files;
pub mod terminal;
pub mod threads;
pub mod time;
pub mod timer;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
