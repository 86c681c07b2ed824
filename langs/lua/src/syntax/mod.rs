//! From source bytes to a resolved syntax tree. Nothing here knows the runtime.

mod tree;

pub use tree::*;
