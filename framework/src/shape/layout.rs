//! Layouts: which keys some objects have, and in which slots. The shapes of different classes share
//! them, so one cache entry reads a field of all those classes.
//!
//! Invariant: a layout never changes, and no two live layouts of one [`Layouts`] are equal.

use super::model::ExtendedModel;
use crate::heap::{Gc, Tailed, Trace, WeakSet};
use crate::{Lift, lift};

/// How much a shape says of its objects' keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Lift, Trace)]
pub enum Openness {
    /// It lists them all.
    Closed,
    /// An object may have others elsewhere. No key is ever added to the list.
    Open,
    /// Like `Open`, and caches may hold cells for its properties, so no cache uses its slots.
    Bound,
}

/// The key of one slot.
#[derive(Trace)]
pub(super) struct ListedKey<M: ExtendedModel> {
    pub key: Gc<M::Key>,
    pub hash: u32,
    /// One more than the nearest earlier slot whose key is in the same bucket, or zero.
    earlier: u8,
}

#[derive(Trace)]
pub(super) struct LayoutHead {
    pub form: Form,
    /// For each bucket, one more than the last slot whose key is in it, or zero.
    last_slots: [u8; 64],
}

pub(super) type Layout<M> = Tailed<LayoutHead, ListedKey<M>>;

/// All that tells one layout from another, with a hash in place of the keys.
#[derive(Clone, Copy, PartialEq, Eq, Trace)]
pub(super) struct Form {
    pub key_count: usize,
    keys_hash: u64,
    pub inline_slots: usize,
    pub openness: Openness,
}

/// Folds a word into a hash. Both the lowest and the highest bits of the result depend on all of it.
pub(super) fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash.rotate_left(5) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    product ^ product >> 32
}

impl Form {
    pub fn empty(inline_slots: usize) -> Form {
        Form {
            key_count: 0,
            keys_hash: 1,
            inline_slots,
            openness: Openness::Closed,
        }
    }

    /// With one more key, which has this hash.
    pub fn with_key(self, hash: u32) -> Form {
        Form {
            key_count: self.key_count + 1,
            keys_hash: mix(self.keys_hash, hash.into()),
            ..self
        }
    }

    pub fn hash(&self) -> u64 {
        let rest = (self.inline_slots as u64) << 2 | self.openness as u64;
        mix(self.keys_hash, rest)
    }
}

#[lift]
#[inline(always)]
fn bucket_of(hash: u32) -> usize {
    (hash >> 26) as usize
}

#[lift]
impl LayoutHead {
    #[inline(always)]
    pub fn may_list(&self, hash: u32) -> bool {
        self.last_slots[bucket_of(hash)] != 0
    }
}

#[inline(always)]
pub(super) fn slot_of<M: ExtendedModel>(layout: &Layout<M>, key: Gc<M::Key>) -> Option<usize> {
    let hash = M::hash(key);
    let mut next = layout.head.last_slots[bucket_of(hash)];
    loop {
        let slot = usize::from(next).wrapping_sub(1);
        let listed = layout.get(slot)?;
        if listed.hash == hash && M::same_key(listed.key, key) {
            return Some(slot);
        }
        next = listed.earlier;
    }
}

/// The live layouts of one family of shapes.
#[derive(Trace)]
pub(super) struct Layouts<M: ExtendedModel>(WeakSet<Layout<M>>);

impl<M: ExtendedModel> Layouts<M> {
    pub fn new() -> Self {
        Layouts(WeakSet::new(|layout| layout.head.form.hash()))
    }

    /// The layout of this form. `key_at` gives the key of each slot, and its hash.
    pub fn find(
        &self,
        form: Form,
        key_at: &impl Fn(usize) -> (Gc<M::Key>, u32),
    ) -> Option<Gc<Layout<M>>> {
        let is_same = |(slot, listed): (_, &ListedKey<M>)| M::same_key(listed.key, key_at(slot).0);
        let is_equal = |it: &Layout<M>| it.head.form == form && it.iter().enumerate().all(is_same);
        self.0.find(form.hash(), is_equal)
    }

    /// Like [`Layouts::find`], and makes the layout if there is none.
    pub fn intern(
        &self,
        form: Form,
        key_at: &impl Fn(usize) -> (Gc<M::Key>, u32),
    ) -> Gc<Layout<M>> {
        if let Some(known) = self.find(form, key_at) {
            return known;
        }
        let (mut last_slots, mut earlier) = ([0; 64], [0; u8::MAX as usize]);
        for (slot, earlier) in earlier[..form.key_count].iter_mut().enumerate() {
            *earlier =
                std::mem::replace(&mut last_slots[bucket_of(key_at(slot).1)], slot as u8 + 1);
        }
        let listed = |slot| {
            let ((key, hash), earlier) = (key_at(slot), earlier[slot]);
            ListedKey { key, hash, earlier }
        };
        let layout = Tailed::from_fn(LayoutHead { form, last_slots }, form.key_count, listed);
        self.0.insert(layout);
        layout
    }
}
