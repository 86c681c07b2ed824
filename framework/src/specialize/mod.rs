//! What a node learns by running, so that compiled code can do less: the cases of `#[specialize]`,
//! profiles and assumptions. The items here serve the code that the macro generates.

mod cases;
pub(crate) mod profile;

pub use cases::*;
