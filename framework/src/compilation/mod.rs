//! The framework's side of compilation: the interface that a compiler implements, and the functions
//! that it treats specially. The compiler itself is in other crates.

#[doc(hidden)]
pub mod declared;
#[doc(hidden)]
pub mod hook;
pub(crate) mod intrinsics;
pub(crate) mod primitives;
pub(crate) mod unit;
