//! Where properties have lately been found: one table for each engine, in front of the routes of the
//! sites that see several shapes.
//!
//! Following a route takes four or five loads, each of which waits for the one before, and in a large
//! program most of them miss the processor's cache. A look-up here takes one.
//!
//! Invariant: an entry says only what is true of its shape and key for ever, so any may be dropped or
//! overwritten at any time. The table is forgotten when anything that it mentions dies.
#![allow(unsafe_code)]

use super::model::ExtendedModel;
use super::object::Object;
use super::route::{Route, Storage};
use crate::cell::{CacheEntry, CacheState, Var};
use crate::compilation::hook::Machine;
use crate::heap::{Array, Gc, Trace, Zeroable};
use crate::lifted::raw::machine;
use crate::{Lift, boundary, lift};

/// A power of two. A type checker of 15,000 lines uses 5,000 pairs of shape and key, most of them seldom.
const ENTRIES: usize = 4096;

/// The [`Entry::slot`] of a property that objects of the shape neither have nor inherit.
const ABSENT: usize = usize::MAX;

#[derive(Trace)]
struct Entry {
    shape: Var<Option<Gc<()>>>,
    key: Var<Option<Gc<()>>>,
    /// The index of an inline slot, or [`ABSENT`].
    slot: Var<usize>,
}

// SAFETY: zeros are an entry without a shape.
unsafe impl Zeroable for Entry {}

impl CacheEntry for Entry {}

/// An engine's table. It takes no memory until a site needs it.
#[derive(Default, Trace)]
pub(crate) struct MemoTable(CacheState<Array<Entry>>);

#[inline(always)]
#[boundary(pure)]
fn table_of(_machine: *const Machine) -> Gc<MemoTable> {
    crate::engine::context().memo_table()
}

/// What a [`Memo`] knows of a property of an object.
#[derive(Clone, Copy, Lift)]
#[repr(u8)]
pub enum Recalled {
    /// Nothing.
    Unknown,
    /// It is in the inline slot with this index.
    Inline(usize),
    /// The object lacks it, and is sure to inherit none.
    Absent,
}

/// The engine's table of recent look-ups, as one site sees it. [`Routes::memo`](super::Routes::memo)
/// gives it. It is for the interpreter, the first tier and boundaries. Optimised code must not use it.
#[derive(Clone, Copy, Lift)]
pub struct Memo {
    /// Decides, with the shape, which entry is used.
    salt: usize,
}

#[lift]
impl Memo {
    /// Sites that give the same address share their entries.
    #[inline(always)]
    pub(super) fn new(address: usize) -> Memo {
        Memo {
            salt: ((address as u64 * 0x9E37_79B9_7F4A_7C15) >> 48) as usize,
        }
    }

    /// Where `object` has the property, if that has been [noted](Memo::note) and not yet overwritten.
    #[inline(always)]
    pub fn recall<M: ExtendedModel>(self, object: &Object<M>, key: Gc<M::Key>) -> Recalled {
        let Some(entries) = table_of(machine()).0.get_unfolded() else {
            return Recalled::Unknown;
        };
        let shape = Gc::erase(object.shape());
        // SAFETY: the table has `ENTRIES` entries, and the index is below that.
        let entry = unsafe { entries.as_slice().get_unchecked(self.index(shape)) };
        if entry.shape.get() != Some(shape) || entry.key.get() != Some(Gc::erase(key)) {
            return Recalled::Unknown;
        }
        match entry.slot.get() {
            ABSENT => Recalled::Absent,
            slot => Recalled::Inline(slot),
        }
    }

    /// No two shapes start within 128 bytes.
    #[inline(always)]
    fn index(self, shape: Gc<()>) -> usize {
        ((Gc::address(shape) >> 7) + self.salt) & (ENTRIES - 1)
    }
}

impl Memo {
    /// Keeps what `route`, which admits `object`, says of that object's shape, if an entry can hold it.
    #[inline(always)]
    pub fn note<M: ExtendedModel>(self, object: &Object<M>, route: &Route<M>) {
        let slot = match *route.storage() {
            Storage::Inline(slot) if !route.adds() => slot,
            Storage::Nowhere if route.inherited.is_always_absent() => ABSENT,
            _ => return,
        };
        self.write(Gc::erase(object.shape()), Gc::erase(route.key()), slot);
    }

    #[inline(never)]
    fn write(self, shape: Gc<()>, key: Gc<()>, slot: usize) {
        let table = &table_of(machine()).0;
        let entries = table.get().unwrap_or_else(|| Array::zeroed((), ENTRIES));
        table.set(Some(entries));
        let entry = &entries[self.index(shape)];
        entry.shape.set(Some(shape));
        entry.key.set(Some(key));
        entry.slot.set(slot);
    }
}
