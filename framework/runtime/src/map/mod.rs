//! Hash tables keyed by guest values, with the language's own equality.
//!
//! [`Map`] is a whole table, strong or weak. [`Entries`] is its storage, for a language whose tables
//! have further parts and decide for themselves when to grow.
//!
//! The first variant of the value type stands for *nothing*: it is no key, and to store it removes a
//! key. A language whose `nil` may be stored puts a variant such as `Unset` before that.

mod entries;
mod key;
mod table;
mod weak;

pub use entries::{Entries, Entry};
pub use key::{MapKey, scatter};
pub use table::Map;
pub use weak::Weakness;
