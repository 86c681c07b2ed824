//! Sharing out a table's keys between its array and a new hash part, when the old one is full.

use super::hash::{self, Entry};
use super::{Element, Elements, Table, unbox};
use crate::value::Value;
use perigord::Tailed;
use perigord::heap::{Heap, OutOfMemory};
use std::cell::Cell;

/// An array is worth its size while one element in this many is used: the hash part takes about
/// that much more for each key.
pub(super) const SPARSENESS: usize = 4;

/// The size of a first hash part. A number often stays the only key, as 0 does beside an array.
const FIRST_ROOM: usize = 4;

/// No array covers a key above two to this power.
const LARGEST_MAGNITUDE: usize = 40;

/// Gives up a store for which the table cannot grow. A store cannot throw, so it is dropped and the
/// next poll fails, before which no builtin can run.
#[cold]
pub(super) fn abandon_store(_: OutOfMemory) {
    Heap::current().fail_at_next_poll();
}

/// The size of the largest array that takes no more memory than one of `size`.
pub(super) fn filling_size(size: usize) -> usize {
    Tailed::<Cell<usize>, Element>::filling_len(size)
}

#[inline(always)]
fn index_of(key: Value, size: usize) -> Option<usize> {
    match key {
        Value::Int(key) => Some((key as usize).wrapping_sub(1)).filter(|index| *index < size),
        _ => None,
    }
}

fn count_used(elements: &[Element]) -> usize {
    elements.iter().filter(|it| !it.get().is_nil()).count()
}

/// How many keys lie between each two powers of two.
struct Census {
    by_magnitude: [usize; LARGEST_MAGNITUDE + 1],
    /// For each magnitude, one more than its highest index outside the array.
    ends: [usize; LARGEST_MAGNITUDE + 1],
}

impl Census {
    fn of(array: &[Element]) -> Census {
        let mut by_magnitude = [0; _];
        let mut start = 0;
        for (magnitude, count) in by_magnitude.iter_mut().enumerate() {
            let end = array.len().min(1 << magnitude);
            *count = count_used(&array[start..end]);
            start = end;
            if end == array.len() {
                break;
            }
        }
        let ends = [0; _];
        Census { by_magnitude, ends }
    }

    #[inline]
    fn count(&mut self, key: Value) {
        if let Some(index) = index_of(key, 1 << LARGEST_MAGNITUDE) {
            let magnitude = (usize::BITS - index.leading_zeros()) as usize;
            self.by_magnitude[magnitude] += 1;
            self.ends[magnitude] = self.ends[magnitude].max(index + 1);
        }
    }

    /// The size for the array, which is `current` if that will do.
    fn array_size(&self, current: usize) -> usize {
        let (mut best, mut needed, mut used, mut end) = (0, 0, 0, 0);
        for (magnitude, &count) in self.by_magnitude.iter().enumerate() {
            (used, end) = (used + count, end.max(self.ends[magnitude]));
            if count > 0 && used * SPARSENESS >= 1 << magnitude {
                (best, needed) = (1 << magnitude, end);
            }
        }
        match best {
            0 => 0,
            _ if needed <= current && current < 2 * best => current,
            _ => filling_size(best),
        }
    }
}

impl Table {
    /// Shares out all keys anew between the array and the hash part, with one more. If that
    /// fails, the table is unchanged.
    #[inline(never)]
    pub(super) fn rehash(self, key: Value, value: Value) -> Result<(), OutOfMemory> {
        let (old_hash, old_array) = (self.hash_part(), self.array());
        let entries: &[Entry] = old_hash.as_ref().map_or(&[], |hash| hash.as_slice());
        let is_kept = |entry: &&Entry| !unbox(entry.value.get()).is_nil();
        let kept = || entries.iter().filter(is_kept);
        let is_index = |key| matches!(key, Value::Int(1..));
        let (mut count, mut has_index) = (1, is_index(key));
        for entry in kept() {
            count += 1;
            has_index |= is_index(entry.key());
        }
        // Slack keeps a table that gains and loses keys from rehashing at each step. It also pays
        // for the pass over the array.
        let (mut size, mut slack) = (old_array.len(), 0);
        if has_index && !self.is_weak() {
            let mut census = Census::of(&old_array);
            census.count(key);
            kept().for_each(|entry| census.count(entry.key()));
            size = census.array_size(size);
            slack = size / 64;
            if size > 0 {
                count -= usize::from(index_of(key, size).is_some());
                count -= kept().filter_map(|it| index_of(it.key(), size)).count();
            }
            count += count_used(old_array.get(size..).unwrap_or_default());
        }
        let least = if key.is_number() { 1 } else { FIRST_ROOM };
        let (room, is_resized) = (
            (count + count / 4 + slack).max(least),
            size != old_array.len(),
        );
        let hash = hash::try_with_room(room)?;
        let array = if is_resized {
            resized(old_array, size)?
        } else {
            old_array
        };
        let place = |key, value| match index_of(key, size) {
            Some(index) => array[index].set(value),
            None => assert!(hash::add(&hash, key, value), "the keys were counted"),
        };
        for index in size..old_array.len() {
            if !old_array[index].get().is_nil() {
                place(Value::Int(index as i64 + 1), old_array[index].get());
            }
        }
        for entry in kept() {
            place(entry.key(), entry.value.get());
        }
        place(key, value);
        self.replace_array(array);
        match self.extras().head.weak.get() {
            Some(weak) => weak.replace_hash(hash),
            None => self.0.head.hash.set((count > 0).then_some(hash)),
        }
        Ok(())
    }
}

/// A copy of as many of its elements as fit in `size`.
fn resized(array: Elements, size: usize) -> Result<Elements, OutOfMemory> {
    let copy: Elements = Tailed::try_zeroed(Cell::new(0), size)?;
    let shared = size.min(array.len());
    Element::copy_all(&copy[..shared], &array[..shared]);
    Ok(copy)
}
