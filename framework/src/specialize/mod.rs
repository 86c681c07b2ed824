//! What a node learns by running, so that compiled code can do less: the cases of `#[specialize]`,
//! profiles and assumptions. The items here serve the code that the macro generates.

mod cases;
mod inline_cache;
pub(crate) mod profile;
mod shared_cache;
pub(crate) mod table;

pub use cases::{activate, describe, test_first};
pub use inline_cache::{CaseEntry, InlineCache};
pub use shared_cache::SharedCache;
pub use table::hash_key;
