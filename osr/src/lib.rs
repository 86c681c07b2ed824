//! The optimising runtime of Perigord: tiering, on-stack replacement and deoptimisation.

pub mod lower;
mod host;
#[doc(hidden)]
pub mod interpreter;
