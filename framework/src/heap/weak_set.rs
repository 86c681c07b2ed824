//! A hash set that does not keep its members alive, for interning.
//!
//! A large set is divided into many tables, so that growing one, or removing its dead members, stops
//! the program only briefly. The dead are removed after marking has ended, in as many pauses as that
//! takes. Meanwhile a search passes over them.
//!
//! Invariant: every member inserted since marking last ended is also in `young`, so that a minor
//! collection costs nothing for the old ones. No member is dead unless there is a `purge`.
#![allow(unsafe_code)]

use super::effort::Effort;
use super::{Contents, Gc, HeapState, Trace, Tracer, WeakContainer, write_barrier};
use hashbrown::HashTable;
use std::cell::RefCell;
use std::rc::Rc;

/// Removing a young member takes a look at its cell and a search, which count as so many units.
const REMOVAL_UNITS: usize = 4;

/// A set with more members than this is divided. Rehashing so many takes about a millisecond.
const MOST_UNDIVIDED: usize = 50_000;

/// A divided set has two to this power of tables: each stays that small up to 50 million members.
const TABLE_BITS: u32 = 10;

/// A set of cells, found by a hash of their contents, that drops those which are otherwise dead.
/// Keep it where it is traced: in a heap value or in a [`Root`](super::Root).
pub struct WeakSet<T>(Rc<RefCell<Members<T>>>);

/// The collector shares these while it removes the dead, since the set itself may move meanwhile.
struct Members<T> {
    /// Gives the hash of a member, and should be cheap: a stored one is best.
    hash_of: fn(&T) -> u64,
    /// Holds all members until the set is divided, and none after that.
    whole: HashTable<Gc<T>>,
    /// Empty until the set is divided.
    parts: Vec<HashTable<Gc<T>>>,
    len: usize,
    young: Vec<Gc<T>>,
    purge: Option<Purge<T>>,
}

/// Where dead members may still be.
enum Purge<T> {
    Among(Vec<Gc<T>>),
    /// In the tables from this index.
    FromTable(usize),
}

/// Mixes the hash, since each table uses both ends of it as they are.
#[inline(always)]
fn part_index(hash: u64) -> usize {
    (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - TABLE_BITS)) as usize
}

impl<T> Members<T> {
    #[inline(always)]
    fn table_for(&mut self, hash: u64) -> &mut HashTable<Gc<T>> {
        (self.parts.get_mut(part_index(hash))).unwrap_or(&mut self.whole)
    }

    #[inline(always)]
    fn place(&mut self, member: Gc<T>) {
        let hash_of = self.hash_of;
        let hash = hash_of(&member);
        (self.table_for(hash)).insert_unique(hash, member, |member| hash_of(member));
    }

    /// A purge has either not begun on the one table or is over, so it need not know of this.
    #[cold]
    fn divide(&mut self) {
        let room = (2 * MOST_UNDIVIDED) >> TABLE_BITS;
        (self.parts).resize_with(1 << TABLE_BITS, || HashTable::with_capacity(room));
        let members = std::mem::take(&mut self.whole);
        members.into_iter().for_each(|member| self.place(member));
    }
}

impl<T> WeakSet<T> {
    /// An empty set. `hash_of` gives the hash of a member, which must never change, and should vary
    /// in its lowest and its highest bits. It must not follow a `Gc`.
    pub fn new(hash_of: fn(&T) -> u64) -> Self {
        WeakSet(Rc::new(RefCell::new(Members {
            hash_of,
            whole: HashTable::new(),
            parts: Vec::new(),
            len: 0,
            young: Vec::new(),
            purge: None,
        })))
    }

    /// The member with this hash that `matches` accepts.
    #[inline]
    pub fn find(&self, hash: u64, mut matches: impl FnMut(&T) -> bool) -> Option<Gc<T>> {
        let members = self.0.borrow();
        let table = (members.parts.get(part_index(hash))).unwrap_or(&members.whole);
        let is_live = |member| members.purge.is_none() || !is_dead(member);
        let is_wanted = |member: &Gc<T>| is_live(*member) && matches(member);
        table.find(hash, is_wanted).copied()
    }

    /// Adds a member that is not in the set.
    #[inline]
    pub fn insert(&self, member: Gc<T>) {
        let members = &mut *self.0.borrow_mut();
        if members.whole.len() == MOST_UNDIVIDED {
            members.divide();
        }
        members.place(member);
        members.len += 1;
        members.young.push(member);
        write_barrier(std::ptr::from_ref(self) as usize);
    }

    /// All its members, in no particular order.
    pub fn members(&self) -> Vec<Gc<T>> {
        let members = self.0.borrow();
        let all = members.parts.iter().chain([&members.whole]).flatten();
        let is_live = |member: &Gc<T>| members.purge.is_none() || !is_dead(*member);
        all.copied().filter(is_live).collect()
    }

    /// The number of members, dead ones included until a collection has removed them.
    pub fn len(&self) -> usize {
        self.0.borrow().len
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[inline(never)]
fn is_dead<T>(member: Gc<T>) -> bool {
    HeapState::current().is_dead(Gc::address(member))
}

impl<T> Members<T> {
    /// Removes the dead among `suspects` until the effort is spent.
    fn purge_among(&mut self, suspects: &mut Vec<Gc<T>>, heap: &HeapState, effort: &mut Effort) {
        let marks = heap.space.borrow().marks;
        while let Some(member) = suspects.pop_if(|_| !effort.is_spent()) {
            effort.spend(REMOVAL_UNITS);
            if marks.get(Gc::address(member)) {
                continue;
            }
            // A dead cell is intact until the sets are purged, so it still gives its hash.
            let hash = (self.hash_of)(&member);
            if let Ok(entry) = self.table_for(hash).find_entry(hash, |&it| it == member) {
                entry.remove();
                self.len -= 1;
            }
        }
    }

    /// Removes the dead members of one table, and returns the work that this took.
    fn purge_table(&mut self, index: usize, heap: &HeapState) -> usize {
        let (marks, hash_of) = (heap.space.borrow().marks, self.hash_of);
        let table = self.parts.get_mut(index).unwrap_or(&mut self.whole);
        // Members that came after marking are unmarked too.
        let has_newcomers = !self.young.is_empty();
        let is_live = |cell| marks.get(cell) || has_newcomers && !heap.is_dead(cell);
        let peak = table.len();
        table.retain(|member| is_live(Gc::address(*member)));
        if peak < table.capacity() / 8 {
            table.shrink_to(peak * 2, |member| hash_of(member));
        }
        self.len -= peak - table.len();
        1 + peak
    }
}

/// A [`WeakSet`] of any type, as the collector sees it.
pub(super) trait Purgeable {
    /// Removes dead members until the effort is spent, and returns whether none is left.
    fn purge(&self, heap: &HeapState, effort: &mut Effort) -> bool;
}

impl<T> Purgeable for RefCell<Members<T>> {
    fn purge(&self, heap: &HeapState, effort: &mut Effort) -> bool {
        let members = &mut *self.borrow_mut();
        members.purge = match members.purge.take() {
            None => None,
            Some(Purge::Among(mut suspects)) => {
                members.purge_among(&mut suspects, heap, effort);
                (!suspects.is_empty()).then_some(Purge::Among(suspects))
            }
            Some(Purge::FromTable(mut index)) => {
                let table_count = members.parts.len().max(1);
                while index < table_count && !effort.is_spent() {
                    effort.spend(members.purge_table(index, heap));
                    index += 1;
                }
                (index < table_count).then_some(Purge::FromTable(index))
            }
        };
        members.purge.is_none()
    }
}

impl HeapState {
    /// Removes dead members from the sets until the effort is spent. Returns whether none is left.
    pub(super) fn purge_weak_sets(&self, effort: &mut Effort) -> bool {
        let sets = &mut *self.unpurged_sets.borrow_mut();
        while sets.pop_if(|set| set.purge(self, effort)).is_some() {}
        sets.is_empty()
    }
}

impl<T: 'static> WeakContainer for WeakSet<T> {
    fn clear_keys(&self, tracer: &mut Tracer) {
        let members = &mut *self.0.borrow_mut();
        if members.purge.is_some() {
            return;
        }
        let is_mostly_young =
            members.young.len() * REMOVAL_UNITS > members.len + members.parts.len();
        members.purge = Some(if tracer.is_full_collection() || is_mostly_young {
            members.young.clear();
            Purge::FromTable(0)
        } else {
            Purge::Among(std::mem::take(&mut members.young))
        });
        (tracer.heap().unpurged_sets.borrow_mut()).push(self.0.clone());
    }

    fn is_observable(&self) -> bool {
        false
    }
}

// SAFETY: dead members are never handed out, and are removed before they are dropped. `insert` runs
// the barrier so that young ones are looked at.
unsafe impl<T: 'static> Trace for WeakSet<T> {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.visit_weak(self);
    }

    fn contents() -> Contents {
        Contents::Barriered
    }
}
