//! Indexing with a key that is computed, and `#`.

mod length;
mod read;
mod write;

pub use length::Length;
pub use read::GetIndex;
pub use write::IndexWriter;
pub(super) use write::store_handler;

use crate::state::Event;
use crate::table::Table;
use crate::value::Value;
use perigord::{BranchProfile, lift};

/// A table's metamethod, for a node that may never meet a metatable.
#[lift]
#[inline(always)]
fn metamethod_of(table: Table, event: Event, has_metatable: &BranchProfile) -> Value {
    if table.is_plain() {
        return Value::Nil;
    }
    has_metatable.exclude_until_entered();
    table.metamethod(event)
}
