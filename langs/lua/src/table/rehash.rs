//! Sharing out a table's keys between its array and a new hash part, when the old one is full.

use super::model::{Elements, Entry, Hash};
use super::{Table, unbox};
use crate::value::Value;
use perigord::heap::{Heap, OutOfMemory};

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

#[inline(always)]
fn index_of(key: Value, size: usize) -> Option<usize> {
    match key {
        Value::Int(key) => Some((key as usize).wrapping_sub(1)).filter(|index| *index < size),
        _ => None,
    }
}

/// How many keys lie between each two powers of two.
struct Census {
    by_magnitude: [usize; LARGEST_MAGNITUDE + 1],
    /// For each magnitude, one more than its highest index outside the array.
    ends: [usize; LARGEST_MAGNITUDE + 1],
    /// The sum of `by_magnitude`.
    total: usize,
}

impl Census {
    const EMPTY: Census = Census {
        by_magnitude: [0; _],
        ends: [0; _],
        total: 0,
    };

    fn count_elements(&mut self, array: Elements) {
        let mut start = 0;
        for (magnitude, count) in self.by_magnitude.iter_mut().enumerate() {
            let end = array.capacity().min(1 << magnitude);
            *count = array.count_present(start..end);
            self.total += *count;
            start = end;
            if end == array.capacity() {
                break;
            }
        }
    }

    #[inline]
    fn count(&mut self, key: Value) {
        if let Some(index) = index_of(key, 1 << LARGEST_MAGNITUDE) {
            let magnitude = (usize::BITS - index.leading_zeros()) as usize;
            self.by_magnitude[magnitude] += 1;
            self.total += 1;
            self.ends[magnitude] = self.ends[magnitude].max(index + 1);
        }
    }

    /// The size for the array, which is `current` if that will do.
    fn array_size(&self, current: usize) -> usize {
        let (mut best, mut needed, mut used, mut end) = (0, 0, 0, 0);
        let magnitudes = self.by_magnitude.iter().enumerate();
        for (magnitude, &count) in magnitudes.take_while(|it| 1 << it.0 <= self.total * SPARSENESS)
        {
            (used, end) = (used + count, end.max(self.ends[magnitude]));
            if count > 0 && used * SPARSENESS >= 1 << magnitude {
                (best, needed) = (1 << magnitude, end);
            }
        }
        match best {
            0 => 0,
            _ if needed <= current && current < 2 * best => current,
            _ => Elements::filling_capacity(best),
        }
    }
}

impl Table {
    /// Shares out all keys anew between the array and the hash part, with one more. If that
    /// fails, the table is unchanged.
    #[inline(never)]
    pub(super) fn rehash(self, key: Value, value: Value) -> Result<(), OutOfMemory> {
        let (old_hash, old_array) = (self.hash_part(), self.array());
        let entries: &[Entry] = old_hash.as_deref().unwrap_or_default();
        let is_kept = |(_, value): &(Value, Value)| !unbox(*value).is_nil();
        let kept = || entries.iter().filter_map(Entry::pair).filter(is_kept);
        // Without an array, only a small key can be reason to make one. An array that exists may have
        // emptied, as that of a queue does, and any integer key is reason to look.
        let reach = match old_array.capacity() {
            0 => (entries.len() + 1) * SPARSENESS,
            _ => i64::MAX as usize,
        };
        let is_index = |key| index_of(key, reach).is_some();
        let (mut count, mut has_index) = (1, is_index(key));
        for (key, _) in kept() {
            count += 1;
            has_index |= is_index(key);
        }
        // Slack keeps a table that gains and loses keys from rehashing at each step. It also pays
        // for the pass over the array.
        let old_size = old_array.capacity();
        let (mut size, mut slack) = (old_size, 0);
        if has_index && !self.is_weak() {
            let mut census = Census::EMPTY;
            census.count_elements(old_array);
            census.count(key);
            kept().for_each(|(key, _)| census.count(key));
            size = census.array_size(size);
            slack = size / 64;
            if size > 0 {
                count -= usize::from(index_of(key, size).is_some());
                count -= kept().filter_map(|(key, _)| index_of(key, size)).count();
            }
            count += old_array.count_present(size.min(old_size)..old_size);
        }
        let least = if key.is_number() && count <= 1 {
            1
        } else {
            FIRST_ROOM
        };
        let hash = Hash::try_with_room((count + count / 4 + slack).max(least))?;
        if !has_index {
            let has_room = kept().all(|(key, value)| hash.add(key, value)) && hash.add(key, value);
            assert!(has_room, "the keys were counted");
            self.replace_hash(hash, count);
            return Ok(());
        }
        let mut array = old_array;
        if size != old_size {
            // The array takes its type from an element, which the new value may not be.
            let is_element = |(key, _): &(Value, Value)| index_of(*key, size).is_some();
            let moved = kept().chain([(key, value)]).find(is_element).map(|it| it.1);
            let sample = moved.or_else(|| old_array.iter().find(|it| !it.is_nil()));
            array = old_array.resized(size, sample.unwrap_or_default())?;
            array.set_mark(0);
        }
        let mut place = |key, value| {
            match index_of(key, size) {
                Some(index) => array = array.with(index, value)?,
                None => assert!(hash.add(key, value), "the keys were counted"),
            }
            Ok(())
        };
        for index in size..old_size {
            if let Some(element) = old_array.get(index).filter(|it| !it.is_nil()) {
                place(Value::Int(index as i64 + 1), element)?;
            }
        }
        for (key, value) in kept() {
            place(key, value)?;
        }
        place(key, value)?;
        self.replace_array(array);
        self.replace_hash(hash, count);
        Ok(())
    }

    /// Takes a new hash part, which holds `count` keys.
    fn replace_hash(self, hash: Hash, count: usize) {
        match self.weak_part() {
            Some(weak) => weak.replace_hash(hash),
            None => self.set_own_hash((count > 0).then_some(hash)),
        }
    }
}
