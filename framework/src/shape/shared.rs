//! The shared table, in which sites that have seen too many shapes find their routes.
//!
//! Each shape has its own part of it, hashed by the address of the key. So a look-up takes a few
//! loads, and none at all where the compiler knows the shape, as it does that of a new object.

use super::model::ExtendedModel;
use super::route::Route;
use super::shapes::Shape;
use crate::cell::{CacheEntry, CacheState, State};
use crate::heap::{Array, Gc, Trace};
use crate::{Lift, lift};
use std::cell::Cell;
use std::iter::successors;

/// How often generic sites search a shape's objects before they share routes. A route costs as much
/// as a few searches, which a shape that is soon gone would not repay.
const SEARCHES_BEFORE_SHARING: u8 = 8;

/// The most routes that a shape takes in, counting those that replace others. This ends the cost of
/// a class that keeps changing, and of names that a program generates.
const MOST_SHARED: u16 = 1024;

const FIRST_BUCKETS: usize = 4;

/// What a site does with a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift)]
pub enum Access {
    /// It reads it.
    Read,
    /// It adds or overwrites it.
    Write,
}

/// The head of a list through [`Route::next`].
#[derive(Trace)]
struct Bucket<M: ExtendedModel>(State<Option<Gc<Route<M>>>>);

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

/// The bucket of the key at this address.
#[lift]
#[inline(always)]
fn bucket_of(address: usize, bucket_count: usize) -> usize {
    ((address as u64 * 0x9E37_79B9_7F4A_7C15) >> 40) as usize & (bucket_count - 1)
}

#[lift]
impl<M: ExtendedModel> Shape<M> {
    /// The route that generic sites share for a property of this shape's objects.
    #[inline(always)]
    pub fn shared_route(&self, access: Access, key: Gc<M::Key>) -> Option<Gc<Route<M>>> {
        let buckets = self.shared.buckets[access as usize].get()?;
        let mut next = buckets[bucket_of(Gc::address(key), buckets.len())].0.get();
        #[explode]
        while let Some(route) = next {
            if route.key() == key {
                return Some(route);
            }
            next = route.next;
        }
        None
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
        let route = plan();
        assert!(std::ptr::eq(&*route.shape(), self) && route.owner().is_none());

        let table = &shared.buckets[access as usize];
        let old = table.get();
        let routes_of = |bucket: &Bucket<M>| successors(bucket.0.get(), |route| route.next);
        let known = || old.iter().flat_map(|it| it.iter()).flat_map(routes_of);
        let size = (2 * (known().count() + 1)).next_power_of_two();
        match old {
            Some(old) if size <= old.len() && self.shared_route(access, route.key()).is_none() => {
                prepend(&old, route)
            }
            _ => {
                let empty = |_| Bucket(State::new(None));
                let buckets = Array::from_fn((), size.max(FIRST_BUCKETS), empty);
                let others = known().filter(|known| known.key() != route.key());
                others.for_each(|known| prepend(&buckets, *known));
                prepend(&buckets, route);
                table.set(Some(buckets));
            }
        }
    }
}

fn prepend<M: ExtendedModel>(buckets: &[Bucket<M>], mut route: Route<M>) {
    let head = &buckets[bucket_of(Gc::address(route.key()), buckets.len())].0;
    route.next = head.get();
    head.set(Some(Gc::new(route)));
}
