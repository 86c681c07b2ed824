//! Lists, stored by the type of their elements.
//!
//! [`Elements`] is the storage: a fixed number of places, of 16 bytes for any values and 8 for integers
//! or floats alone. [`List`] is a growing list on top of that. A node reaches either through a
//! [`ReadElement`] or a [`WriteElement`], so that compiled code has only the types that it has seen.

mod access;
mod elements;
mod growing;
mod profile;

pub use access::{ReadElement, ScanElements, WriteElement};
pub use elements::{Elements, ListValue};
pub use growing::List;
pub use profile::StorageProfile;
