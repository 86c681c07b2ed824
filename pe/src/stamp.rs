//! Stamps: what is known of a value.

use perigord::lifted::Kind;

/// What is known of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// The sort of word.
    pub kind: Kind,
}
