//! Guest code while it runs: the frame of a call, the loops on that frame, and the walker that
//! visits every call in progress.

pub(crate) mod frame;
pub(crate) mod loops;
pub(crate) mod walk;
