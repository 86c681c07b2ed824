//! Immutable strings of bytes or of UTF-8.
//!
//! | Type | Is |
//! |---|---|
//! | [`Str`] | A string whose bytes lie together: for names, and for a language that indexes its strings |
//! | [`Rope`] | A string that may be a join of two others: for a language whose programs build strings with `+` |
//! | [`Strings`] | Makes both, and holds the interned ones. Keep one in the language's instance |
//! | [`Text`] | The cell behind a `Str`, for use as the key of a shape |
//!
//! No two *interned* strings have the same bytes, so comparing two of them compares their addresses.
//! Every `Str` of at most [`MAX_SHORT_LENGTH`] bytes is interned, and so is whatever
//! [`Strings::intern`] gives. A rope is interned only when it becomes a `Str`.

mod flat;
mod rope;
mod table;

pub use flat::{MAX_SHORT_LENGTH, Str, Text, copy_bytes, same_bytes};
pub use rope::{Rope, RopeBytes};
pub use table::Strings;
