//! What a language says about its objects.

use super::dictionary::Dictionary;
use super::inherited::Inherited;
use super::shapes::Shape;
use crate::guest::value::GuestValue;
use crate::heap::{Gc, Trace};
use crate::lifted::Lift;
use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

/// The types that a language's objects are made of.
pub trait ObjectModel: 'static {
    /// A property's name, which is passed as a `Gc<Key>`. Lookups compare contents. Inline caches
    /// compare addresses, so a name in the source text should be allocated once.
    type Key: Hash + Eq + 'static;
    /// A property's value.
    type Value: GuestValue;
    /// What all objects from one [`Shape::root`] have in common, such as their class.
    type Class: Trace + Clone + 'static;

    /// See [`ExtendedModel::CACHE_LIMIT`].
    const CACHE_LIMIT: usize = 4;
    /// See [`ExtendedModel::IGNORES_START_UP`].
    const IGNORES_START_UP: bool = false;
}

/// An [`ObjectModel`] in full, for objects that have further parts or inherit by rules of their own.
/// Implement one of the two traits.
pub trait ExtendedModel: Sized + 'static {
    /// See [`ObjectModel::Key`].
    type Key: 'static;
    /// See [`ObjectModel::Value`].
    type Value: GuestValue;
    /// See [`ObjectModel::Class`]. Each shape has a copy, so that one load reaches it.
    type Class: Trace + Clone + 'static;
    /// What each object has besides its properties.
    type Head: Lift + Trace + 'static;
    /// What few objects have, in a cell that is made on demand. If it is a [`Dictionary`], that takes
    /// the keys that shapes do not list. Otherwise the language keeps those, and writes its own
    /// caches on [`Routes`](super::Routes).
    type Rare: Trace + Default + 'static;

    /// The most keys that a shape lists, up to 255. A shape takes 16 bytes for each.
    const MOST_KEYS: usize = 255;
    /// The most slots that an [`Origin`](super::Origin) adds for keys that it was not told of. This
    /// bounds what one large object makes its small successors waste.
    const MOST_SPARE_SLOTS: usize = 16;
    /// The most shapes that one site tells apart, before it goes on in the shared table. Each costs
    /// compiled code a comparison and a copy of the access.
    const CACHE_LIMIT: usize = 6;
    /// Whether a site takes no notice of its first run, and starts afresh the first time it is full.
    /// Code that runs once then costs less, and shapes from a program's start are forgotten.
    const IGNORES_START_UP: bool = true;

    /// A hash of the key's contents. All its bits should vary.
    fn hash(key: Gc<Self::Key>) -> u32;

    /// Whether two keys have the same contents.
    fn same_key(first: Gc<Self::Key>, second: Gc<Self::Key>) -> bool;

    /// Where the objects of a shape find a property that they lack.
    fn inherit(shape: Gc<Shape<Self>>, key: Gc<Self::Key>) -> Inherited<Self::Value>;
}

impl<M: ObjectModel> ExtendedModel for M {
    type Key = M::Key;
    type Value = M::Value;
    type Class = M::Class;
    type Head = ();
    type Rare = Dictionary<M>;

    const CACHE_LIMIT: usize = <M as ObjectModel>::CACHE_LIMIT;
    const IGNORES_START_UP: bool = <M as ObjectModel>::IGNORES_START_UP;

    #[inline]
    fn hash(key: Gc<M::Key>) -> u32 {
        static HASHER: LazyLock<hashbrown::DefaultHashBuilder> = LazyLock::new(Default::default);
        HASHER.hash_one(&*key) as u32
    }

    #[inline]
    fn same_key(first: Gc<M::Key>, second: Gc<M::Key>) -> bool {
        Gc::ptr_eq(first, second) || *first == *second
    }

    fn inherit(shape: Gc<Shape<M>>, key: Gc<M::Key>) -> Inherited<M::Value> {
        Shape::search_prototypes(shape, key)
    }
}

/// `hashbrown` takes the bucket from a hash's low bits and the tag from its top seven, so the 32 bits
/// go in both halves.
#[inline]
pub(super) fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
