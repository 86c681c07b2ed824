//! What the framework needs of the operating system: memory, the standard files, helper threads
//! and timers.

pub(crate) mod alarm;
pub(crate) mod os;
pub(crate) mod process;
