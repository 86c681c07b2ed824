//! A hash set that does not keep its members alive, for interning.
//!
//! Invariant: every member inserted since the last collection is also in `young`, so that a minor
//! collection costs nothing for the old ones.
#![allow(unsafe_code)]

use super::{Contents, Gc, Trace, Tracer, WeakContainer, write_barrier};
use hashbrown::HashTable;
use std::cell::RefCell;

/// A set of cells, found by a hash of their contents, that drops those which are otherwise dead.
/// Keep it where it is traced: in a heap value or in a [`Root`](super::Root).
pub struct WeakSet<T> {
    /// Gives the hash of a member, and should be cheap: a stored one is best.
    hash_of: fn(&T) -> u64,
    members: RefCell<HashTable<Gc<T>>>,
    young: RefCell<Vec<Gc<T>>>,
}

impl<T> WeakSet<T> {
    /// An empty set. `hash_of` gives the hash of a member, which must never change, and should vary
    /// in its lowest and its highest bits. It must not follow a `Gc`.
    pub fn new(hash_of: fn(&T) -> u64) -> Self {
        WeakSet {
            hash_of,
            members: RefCell::default(),
            young: RefCell::default(),
        }
    }

    /// The member with this hash that `matches` accepts.
    #[inline]
    pub fn find(&self, hash: u64, mut matches: impl FnMut(&T) -> bool) -> Option<Gc<T>> {
        let members = self.members.borrow();
        members.find(hash, |member| matches(member)).copied()
    }

    /// Adds a member that is not in the set.
    #[inline]
    pub fn insert(&self, member: Gc<T>) {
        let hash_of = |member: &Gc<T>| (self.hash_of)(member);
        let mut members = self.members.borrow_mut();
        members.insert_unique(hash_of(&member), member, hash_of);
        self.young.borrow_mut().push(member);
        write_barrier(std::ptr::from_ref(self) as usize);
    }

    /// The number of members, dead ones included until a collection finds them.
    pub fn len(&self) -> usize {
        self.members.borrow().len()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T> WeakContainer for WeakSet<T> {
    fn clear_keys(&self, tracer: &mut Tracer) {
        let (mut members, mut young) = (self.members.borrow_mut(), self.young.borrow_mut());
        let is_live = |member: &Gc<T>| tracer.is_marked(Gc::address(*member));
        if tracer.is_full_collection() || young.len() > members.len() / 2 {
            let peak = members.len();
            members.retain(|member| is_live(member));
            if peak < members.capacity() / 8 {
                members.shrink_to(peak * 2, |member| (self.hash_of)(member));
            }
            young.clear();
        }
        // A dead cell is intact until the collection ends, so it still gives its hash.
        for dead in young.drain(..).filter(|member| !is_live(member)) {
            if let Ok(entry) = members.find_entry((self.hash_of)(&dead), |&it| it == dead) {
                entry.remove();
            }
        }
    }

    fn is_observable(&self) -> bool {
        false
    }
}

// SAFETY: dead members are removed, and `insert` runs the barrier so that young ones are looked at.
unsafe impl<T: 'static> Trace for WeakSet<T> {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.visit_weak(self);
    }

    fn contents() -> Contents {
        Contents::Barriered
    }
}
