//! The shared table, in which sites that have seen too many shapes find their routes.
//!
//! Each shape has its own part of it, hashed by the address of the key. So a look-up takes a few
//! loads, and none at all where the compiler knows the shape, as it does that of a new object.
#![allow(unsafe_code)]

use super::model::ExtendedModel;
use super::route::Route;
use super::shapes::Shape;
use crate::cell::{CacheEntry, CacheState, State};
use crate::heap::{Array, Gc, Trace};
use crate::{Lift, lift};
use std::cell::Cell;
use std::ops::RangeInclusive;

/// How often generic sites search a shape's objects before they share routes. A route costs as much
/// as a few searches, which a shape that is soon gone would not repay.
const SEARCHES_BEFORE_SHARING: u8 = 8;

/// The most routes that a shape takes in, counting those that replace others. This ends the cost of
/// a class that keeps changing, and of names that a program generates.
const MOST_SHARED: u16 = 1024;

/// The least and the most buckets of one shape. A route that finds no place among the most is dropped.
const BUCKET_COUNTS: RangeInclusive<usize> = 4..=2048;

/// What a site does with a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift)]
pub enum Access {
    /// It reads it.
    Read,
    /// It adds or overwrites it.
    Write,
}

/// A route, and the address of its key or else zero. A key lies in its home or in the other bucket of
/// that pair, so a look-up has no loop.
#[derive(Trace)]
struct Bucket<M: ExtendedModel> {
    key: State<usize>,
    route: State<Option<Gc<Route<M>>>>,
}

impl<M: ExtendedModel> CacheEntry for Bucket<M> {
    fn is_part(cell: Gc<()>) -> bool {
        Route::<M>::is_part(cell)
    }
}

/// One shape's part of the table.
#[derive(Trace)]
pub(super) struct SharedRoutes<M: ExtendedModel> {
    /// By [`Access`]. The number of buckets is a power of two.
    buckets: [CacheState<Array<Bucket<M>>>; 2],
    searches: Cell<u8>,
    taken: Cell<u16>,
}

impl<M: ExtendedModel> Default for SharedRoutes<M> {
    fn default() -> Self {
        SharedRoutes {
            buckets: Default::default(),
            searches: Cell::new(0),
            taken: Cell::new(0),
        }
    }
}

/// The first bucket to try for the key at this address.
#[lift]
#[inline(always)]
fn home_of(address: usize, bucket_count: usize) -> usize {
    ((address as u64 * 0x9E37_79B9_7F4A_7C15) >> 40) as usize & (bucket_count - 1)
}

#[lift]
impl<M: ExtendedModel> Shape<M> {
    /// The route that generic sites share for a property of this shape's objects.
    #[inline(always)]
    pub fn shared_route(&self, access: Access, key: Gc<M::Key>) -> Option<Gc<Route<M>>> {
        let (table, key) = (
            self.shared.buckets[access as usize].get()?,
            Gc::address(key),
        );
        let (buckets, home) = (table.as_slice(), home_of(key, table.len()));
        // SAFETY: the number of buckets is a power of two above one, and `home` is below it.
        let bucket = unsafe {
            let is_away = buckets.get_unchecked(home).key.get() != key;
            buckets.get_unchecked(home ^ is_away as usize)
        };
        if bucket.key.get() == key {
            bucket.route.get()
        } else {
            None
        }
    }
}

impl<M: ExtendedModel> Shape<M> {
    /// Tells it that a generic site had to search for a key that the program's text spells out. If
    /// that is worth it, the result of `plan`, a route for this shape, is shared from now on.
    pub fn share(&self, access: Access, plan: impl FnOnce() -> Route<M>) {
        let shared = &self.shared;
        if shared.searches.get() < SEARCHES_BEFORE_SHARING {
            return shared.searches.update(|searches| searches + 1);
        } else if shared.taken.get() == MOST_SHARED {
            return;
        }
        shared.taken.update(|taken| taken + 1);
        let route = Gc::new(plan());
        assert!(std::ptr::eq(&*route.shape(), self) && route.owner().is_none());

        let table = &shared.buckets[access as usize];
        let old = table.get();
        if old.is_some_and(|old| place(&old, route)) {
            return;
        }
        let mut size = old.map_or(*BUCKET_COUNTS.start(), |old| old.len() * 2);
        while BUCKET_COUNTS.contains(&size) {
            let buckets = Array::from_fn((), size, |_| Bucket {
                key: State::new(0),
                route: State::new(None),
            });
            let known = old
                .iter()
                .flat_map(|old| old.iter().filter_map(|it| it.route.get()));
            if known.chain([route]).all(|route| place(&buckets, route)) {
                return table.set(Some(buckets));
            }
            size *= 2;
        }
    }
}

/// Puts a route in place of any to the same key. Returns false if both its buckets have other keys.
fn place<M: ExtendedModel>(buckets: &[Bucket<M>], route: Gc<Route<M>>) -> bool {
    let key = Gc::address(route.key());
    let home = home_of(key, buckets.len());
    let pair = [&buckets[home], &buckets[home ^ 1]];
    let with_key = |wanted| pair.into_iter().find(|bucket| bucket.key.get() == wanted);
    let Some(bucket) = with_key(key).or_else(|| with_key(0)) else {
        return false;
    };
    bucket.key.set(key);
    bucket.route.set(Some(route));
    true
}
