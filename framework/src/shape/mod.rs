//! Objects whose properties are found through shapes, and inline caches for them.
//!
//! Objects that were given the same keys in the same order share a [`Shape`], which says where each
//! value lies. A [`ReadProperty`] or [`WriteProperty`] in a node remembers the shapes it has seen, so
//! compiled code is a comparison and a load, and an [`Object`] that does not escape is never
//! allocated. An object that is used as a map turns into a dictionary, which no cache remembers.

mod cache;
mod dictionary;
mod object;
mod tree;

pub use cache::{CacheState, ReadProperty, WriteProperty};
pub use object::{Object, Properties};
pub use tree::Shape;

use crate::{GuestValue, Trace};
use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

/// The types that a language's objects are made of.
pub trait ObjectModel: 'static {
    /// A property's name, which is passed as a `Gc<Key>`. Lookups compare contents. Inline caches
    /// compare addresses, so a name in the source text should be allocated once.
    type Key: Hash + Eq + 'static;
    /// A property's value.
    type Value: GuestValue;
    /// What all objects from one [`Shape::root`] have in common, such as their class or prototype.
    type Class: Trace + Clone + 'static;
}

fn hash_key<M: ObjectModel>(key: &M::Key) -> u64 {
    static HASHER: LazyLock<hashbrown::DefaultHashBuilder> = LazyLock::new(Default::default);
    HASHER.hash_one(key)
}
