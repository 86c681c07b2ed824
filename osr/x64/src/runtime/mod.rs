//! What generated code runs on. Everything particular to Linux and the System V ABI is here.

mod cache;
mod frame;
mod perf_map;
mod stubs;
mod unwind;

pub use cache::{Cache, Installed};
pub use frame::{Frame, frames, return_address_slot};
pub use stubs::{enter, interpreter_entry, stubs};
