//! What the framework needs of the operating system: memory, the standard files and helper
//! threads.

pub(crate) mod huge_pages;
pub(crate) mod os;
pub(crate) mod process;
