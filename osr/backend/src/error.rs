//! Why a back end gives no code. The unit then stays in the tier below.

use crate::kind::Kind;
use perigord_pe::graph::Value;

/// Why there is no code.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The graph breaks an invariant.
    #[error("the graph cannot be lowered: {0}")]
    Malformed(String),
    /// The inputs of a phi contradict its stamp.
    #[error("phi {phi} has the stamp of a {expected}, but is given a {found}")]
    PhiKind {
        /// The phi.
        phi: Value,
        /// The kind of an input, or of all.
        found: Kind,
        /// The kind of its stamp.
        expected: Kind,
    },
    /// The function is beyond the register allocator's limits.
    #[error("the function has too many values")]
    TooLarge,
    /// The register allocator refused it, or its checker found a fault.
    #[error("register allocation failed: {0}")]
    Allocation(String),
    /// The processor is too old to have this extension.
    #[error("the processor lacks {0}")]
    Processor(&'static str),
    /// The back end is [`Absent`](crate::Absent).
    #[error("this platform has no back end")]
    NoBackend,
}
