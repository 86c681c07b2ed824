//! Guest code while it runs: the frame of a call, the loops and regions on that frame, and the walker that
//! visits every call in progress.

pub(crate) mod frame;
pub(crate) mod instructions;
pub(crate) mod loops;
pub(crate) mod regions;
pub(crate) mod walk;
