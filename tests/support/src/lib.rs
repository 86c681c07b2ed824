//! What the tests of every crate need to run on each platform, and under an emulator.

mod launch;
mod process;

pub use launch::{command, command_words};
pub use perigord_test_macros::{backend_test, linux_test, unix_test};
pub use process::{in_own_process, in_own_process_with, process_status};
