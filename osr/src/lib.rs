//! The optimising runtime of Perigord: tiering, on-stack replacement and deoptimisation.

mod host;
#[doc(hidden)]
pub mod interpreter;
pub mod lower;
