//! What a back end learns of an optimised graph before it selects instructions.

mod kinds;
mod order;
mod survey;

pub use kinds::Kinds;
pub use order::{Order, Placement};
pub use survey::{Survey, Uses, guarded_operation, overflowing};
