//! The partial evaluator: from a hot unit and the heap as it is now to one SSA graph.

mod request;

pub use request::*;
