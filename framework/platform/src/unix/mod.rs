//! Linux and macOS. The modules of the same names one level up say what each item does.

#[cfg(target_os = "linux")]
mod cgroup;
pub mod files;
pub mod memory;
pub mod shell;
pub mod signals;
pub mod stack;
pub mod standard_files;
pub mod terminal;
pub mod threads;
pub mod time;
#[cfg_attr(target_os = "linux", path = "linux_timer.rs")]
#[cfg_attr(target_os = "macos", path = "macos_timer.rs")]
pub mod timer;
