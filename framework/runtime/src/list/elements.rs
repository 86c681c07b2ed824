//! The storage of a list.
//!
//! It is always a cell of whole values, so that reading one takes a single comparison with its length.
//! If it holds numbers, that cell has no places, and leads to another cell that has them.
#![allow(unsafe_code)]

use perigord::heap::{OutOfMemory, Zeroable};
use perigord::{Float, Gc, GuestValue, Lift, Tailed, Trace, Var, boundary, lift};
use std::cell::Cell;

/// The places that growth gives to storage without any.
const FIRST_CAPACITY: usize = 4;

/// A cell takes as much besides its places as so many numbers do.
const HEAD_PLACES: usize = 4;

/// The fewest places that are stored as numbers. Fewer would save little, and code that uses a short
/// list while it grows would have to serve both kinds of storage: at 12, that cost some programs 15%.
const FEWEST_NUMBERS: usize = 128;

/// A number is stored as its bits xor these, so that zeroed memory is all holes, and the number with
/// these very bits cannot be stored. As a float they are a NaN that no arithmetic makes, and as an
/// integer an unlikely one. They fit the 32-bit constant of an instruction.
const HOLE_BITS: u64 = -0x7A5B_3C1Di64 as u64;

/// A value type that lists can hold. A language without integers, or without floats, leaves that
/// type's two methods out.
#[lift]
pub trait ListValue: GuestValue {
    /// The integer that it is.
    #[inline(always)]
    fn as_integer(self) -> Option<i64> {
        None
    }

    /// The value of an integer that [`ListValue::as_integer`] has given.
    #[inline(always)]
    fn from_integer(_integer: i64) -> Self {
        unreachable!("a list holds an integer")
    }

    /// The float that it is.
    #[inline(always)]
    fn as_float(self) -> Option<Float> {
        None
    }

    /// The value of a float that [`ListValue::as_float`] has given.
    #[inline(always)]
    fn from_float(_float: Float) -> Self {
        unreachable!("a list holds a float")
    }
}

/// Cells of different types never overlap. So with this type and the next, compiled code keeps what
/// it knows of fields across a store to an element.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(transparent)]
struct Element<V: GuestValue>(V);

/// A number xor [`HOLE_BITS`].
#[derive(Clone, Copy, Lift, Trace)]
#[repr(transparent)]
struct Word(u64);

// SAFETY: it is laid out as a `V`.
unsafe impl<V: GuestValue> Zeroable for Element<V> {}
// SAFETY: it is laid out as a `u64`.
unsafe impl Zeroable for Word {}

/// One count is the length of the cell, and the other is zero. So one comparison checks both the type
/// and the index.
#[derive(Clone, Copy, Trace)]
struct Counts {
    integers: usize,
    floats: usize,
}

type Numbers = Tailed<Counts, Cell<Word>>;

#[derive(Lift, Trace)]
struct Head {
    mark: Cell<usize>,
    numbers: Option<Gc<Numbers>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Values,
    Integers,
    Floats,
}

impl Kind {
    /// The narrowest kind that holds a value which is no hole.
    #[inline]
    fn of(value: impl ListValue) -> Kind {
        match (value.as_integer(), value.as_float()) {
            (Some(integer), _) if integer as u64 != HOLE_BITS => Kind::Integers,
            (_, Some(float)) if float.bits() != HOLE_BITS => Kind::Floats,
            _ => Kind::Values,
        }
    }
}

/// A fixed number of places. One that holds the first variant of `V` is a *hole*, and every type of
/// storage can have those. A method that may change the type gives new storage, which replaces this.
#[derive(Clone, Copy, Lift, Trace)]
pub struct Elements<V: GuestValue>(Gc<Tailed<Head, Var<Element<V>>>>);

#[lift]
impl<V: ListValue> Elements<V> {
    /// Holes, with room for any values. Their number is also the [mark](Elements::mark).
    #[inline(always)]
    pub fn holes(count: usize) -> Self {
        let head = Head {
            mark: Cell::new(count),
            numbers: None,
        };
        Elements(Tailed::zeroed(head, count))
    }

    /// A copy of these values, with room for any others. Their number is the mark.
    #[inline]
    pub fn of(values: &[V]) -> Self {
        let head = Head {
            mark: Cell::new(values.len()),
            numbers: None,
        };
        Elements(Tailed::from_fn(head, values.len(), |index| {
            Var::new(Element(values[index]))
        }))
    }

    /// Like [`Elements::of`], and many values are [compacted](Elements::compacted).
    #[inline]
    pub fn of_any_size(values: &[V]) -> Self {
        if values.len() >= FEWEST_NUMBERS {
            Self::of_many(values)
        } else {
            Self::of(values)
        }
    }

    /// Whether it holds any values, and has enough places to be [compacted](Elements::compacted).
    #[inline(always)]
    pub fn is_worth_compacting(self) -> bool {
        self.value_count() >= FEWEST_NUMBERS
    }

    /// A number for the owner's use, such as its length. New storage inherits it.
    #[inline(always)]
    pub fn mark(self) -> usize {
        self.0.head.mark.get()
    }

    /// Sets that number.
    #[inline(always)]
    pub fn set_mark(self, mark: usize) {
        self.0.head.mark.set(mark);
    }

    /// How many places it has.
    #[inline(always)]
    pub fn capacity(self) -> usize {
        self.value_count() + self.number_count()
    }

    /// How many places it has for any values: all or none.
    #[inline(always)]
    pub fn value_count(self) -> usize {
        self.0.len()
    }

    /// How many places it has for numbers alone: all or none.
    #[inline(always)]
    pub fn number_count(self) -> usize {
        match self.numbers() {
            Some(numbers) => numbers.len(),
            None => 0,
        }
    }

    /// Whether it holds numbers alone.
    #[inline(always)]
    pub fn has_numbers(self) -> bool {
        self.numbers().is_some()
    }

    #[inline(always)]
    fn numbers(self) -> Option<Gc<Numbers>> {
        self.0.head.numbers
    }

    /// Whether there is a place with this index, and it is no hole.
    #[inline(always)]
    pub fn has_element_at(self, index: usize) -> bool {
        match self.value_at(index) {
            Some(value) => value.tag() != 0,
            None => self.has_number_at(index),
        }
    }

    /// What a place below [`Elements::value_count`] holds.
    #[inline(always)]
    pub fn value_at(self, index: usize) -> Option<V> {
        if index < self.0.len() {
            Some(self.0.as_slice()[index].get().0)
        } else {
            None
        }
    }

    /// The integer at `index`, if it holds integers alone and that is no hole.
    #[inline(always)]
    pub fn integer_at(self, index: usize) -> Option<i64> {
        let numbers = self.numbers()?;
        Some(bits_at(numbers, index, numbers.head.integers)? as i64)
    }

    /// The float at `index`, if it holds floats alone and that is no hole.
    #[inline(always)]
    pub fn float_at(self, index: usize) -> Option<Float> {
        let numbers = self.numbers()?;
        let bits = bits_at(numbers, index, numbers.head.floats)?;
        Some(Float::new(f64::from_bits(bits)))
    }

    /// Whether a place below [`Elements::number_count`] holds a number.
    #[inline(always)]
    pub fn has_number_at(self, index: usize) -> bool {
        match self.numbers() {
            Some(numbers) => bits_at(numbers, index, numbers.len()).is_some(),
            None => false,
        }
    }

    /// What a place holds, or `None` beyond the last.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<V> {
        if index < self.value_count() {
            return self.value_at(index);
        }
        let numbers = self.numbers()?;
        if index >= numbers.len() {
            return None;
        }
        Some(match bits_at(numbers, index, numbers.len()) {
            None => V::ZERO,
            Some(bits) if numbers.head.floats == 0 => V::from_integer(bits as i64),
            Some(bits) => V::from_float(Float::new(f64::from_bits(bits))),
        })
    }

    /// Writes a place below [`Elements::value_count`], and returns whether it is one.
    #[inline(always)]
    pub fn set_value(self, index: usize, value: V) -> bool {
        if index >= self.0.len() {
            return false;
        }
        self.0.as_slice()[index].set(Element(value));
        true
    }

    /// Writes a place if it holds integers alone, and returns whether it did.
    #[inline(always)]
    pub fn set_integer(self, index: usize, integer: i64) -> bool {
        matches!(self.numbers(), Some(numbers)
            if integer as u64 != HOLE_BITS && set_bits(numbers, index, numbers.head.integers, integer as u64))
    }

    /// Writes a place if it holds floats alone, and returns whether it did.
    #[inline(always)]
    pub fn set_float(self, index: usize, float: Float) -> bool {
        matches!(self.numbers(), Some(numbers)
            if float.bits() != HOLE_BITS && set_bits(numbers, index, numbers.head.floats, float.bits()))
    }

    /// Makes a hole of a place if it holds numbers alone, and returns whether it did.
    #[inline(always)]
    pub fn clear_number(self, index: usize) -> bool {
        matches!(self.numbers(), Some(numbers) if set_bits(numbers, index, numbers.len(), HOLE_BITS))
    }

    /// Writes a place. Returns false if there is none, or the value is of another type than it holds.
    #[inline]
    pub fn set(self, index: usize, value: V) -> bool {
        self.set_value(index, value)
            || matches!(value.as_integer(), Some(integer) if self.set_integer(index, integer))
            || matches!(value.as_float(), Some(float) if self.set_float(index, float))
            || value.tag() == 0 && self.clear_number(index)
    }
}

/// Writes a number at `index`, unless that is not below `count`, which is at most the length. Returns
/// whether it did.
#[lift]
#[inline(always)]
fn set_bits(numbers: Gc<Numbers>, index: usize, count: usize, bits: u64) -> bool {
    if index >= count {
        return false;
    }
    // SAFETY: each caller passes the length, or one of the counts.
    unsafe { numbers.as_slice().get_unchecked(index) }.set(Word(bits ^ HOLE_BITS));
    true
}

/// The bits of the number at `index`, unless that is a hole or not below `count`, which is at most the
/// length.
#[lift]
#[inline(always)]
fn bits_at(numbers: Gc<Numbers>, index: usize, count: usize) -> Option<u64> {
    if index >= count {
        return None;
    }
    // SAFETY: each caller passes the length, or one of the counts.
    let word = unsafe { numbers.as_slice().get_unchecked(index) }.get().0;
    if word == 0 {
        None
    } else {
        Some(word ^ HOLE_BITS)
    }
}

#[boundary(allocates)]
impl<V: ListValue> Elements<V> {
    /// The same values in as few bytes as their types allow. That is this storage itself, if there
    /// is nothing to gain or no room for a copy.
    pub fn compacted(self) -> Self {
        match self.iter().find(|value| value.tag() != 0) {
            Some(first)
                if let kind = self.kind_for(self.capacity(), first)
                    && kind != self.kind() =>
            {
                self.converted(kind, self.capacity()).unwrap_or(self)
            }
            _ => self,
        }
    }

    /// A copy of these values in as few bytes as their types allow.
    fn of_many(values: &[V]) -> Self {
        let present = || values.iter().filter(|value| value.tag() != 0);
        let kind = present().next().map_or(Kind::Values, |&it| Kind::of(it));
        if kind != Kind::Values
            && present().all(|&it| Kind::of(it) == kind)
            && let Ok(copy) = Self::of_kind(kind, values.len(), values.len())
        {
            copy.fill_numbers(values.iter().copied());
            return copy;
        }
        Self::of(values)
    }
}

impl<V: ListValue> Elements<V> {
    /// What each place holds.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = V> + ExactSizeIterator {
        (0..self.capacity()).map(move |index| self.get(index).unwrap_or(V::ZERO))
    }

    /// How many of these places are no holes.
    #[inline]
    pub fn count_present(self, places: std::ops::Range<usize>) -> usize {
        match self.numbers() {
            Some(numbers) => numbers[places].iter().filter(|it| it.get().0 != 0).count(),
            None => self.0[places]
                .iter()
                .filter(|it| it.get().0.tag() != 0)
                .count(),
        }
    }

    #[inline]
    fn kind(self) -> Kind {
        match self.numbers() {
            None => Kind::Values,
            Some(numbers) if numbers.head.floats == 0 => Kind::Integers,
            Some(_) => Kind::Floats,
        }
    }

    /// The narrowest kind for `capacity` places that hold its values and then `next`.
    #[inline]
    fn kind_for(self, capacity: usize, next: V) -> Kind {
        let kind = Kind::of(next);
        let fits = |value: V| value.tag() == 0 || Kind::of(value) == kind;
        let is_narrow = match self.kind() {
            _ if capacity < FEWEST_NUMBERS || kind == Kind::Values => false,
            Kind::Values => self.0.iter().all(|element| fits(element.get().0)),
            own => own == kind,
        };
        if is_narrow { kind } else { Kind::Values }
    }

    /// A copy with `capacity` places, of the narrowest type that also holds `next`. Any values beyond
    /// its last place are left out.
    pub fn resized(self, capacity: usize, next: V) -> Result<Self, OutOfMemory> {
        self.converted(self.kind_for(capacity, next), capacity)
    }

    /// Like [`Elements::resized`], with about twice its places: the next power of two that is half as
    /// many again, and as many more as then take no memory.
    #[inline]
    pub fn grown(self, next: V) -> Result<Self, OutOfMemory> {
        let least = match (self.capacity() * 3 / 2 + 1).next_power_of_two() {
            // With its head, such a cell would just miss a size of the heap, where those are far apart.
            places @ 256..=2048 => places - HEAD_PLACES,
            places => places.max(FIRST_CAPACITY),
        };
        match self.kind_for(least, next) {
            Kind::Values => self.converted(Kind::Values, Self::filling_capacity(least)),
            numbers => self.converted(numbers, Numbers::filling_len(least)),
        }
    }

    /// The most places for any values that take no more memory than `capacity` of them.
    pub fn filling_capacity(capacity: usize) -> usize {
        Tailed::<Head, Var<Element<V>>>::filling_len(capacity)
    }

    #[inline]
    fn converted(self, kind: Kind, capacity: usize) -> Result<Self, OutOfMemory> {
        if kind != Kind::Values || self.has_numbers() {
            return self.converted_with_numbers(kind, capacity);
        }
        let (mark, shared) = (Cell::new(self.mark()), capacity.min(self.value_count()));
        let copy = Tailed::try_zeroed(
            Head {
                mark,
                numbers: None,
            },
            capacity,
        )?;
        Var::copy_all(&copy[..shared], &self.0[..shared]);
        Ok(Elements(copy))
    }

    /// Holes, in storage of this kind.
    fn of_kind(kind: Kind, capacity: usize, mark: usize) -> Result<Self, OutOfMemory> {
        let counts = |integers, floats| Numbers::try_zeroed(Counts { integers, floats }, capacity);
        let (numbers, value_count) = match kind {
            Kind::Values => (None, capacity),
            Kind::Integers => (Some(counts(capacity, 0)?), 0),
            Kind::Floats => (Some(counts(0, capacity)?), 0),
        };
        let mark = Cell::new(mark);
        Tailed::try_zeroed(Head { mark, numbers }, value_count).map(Elements)
    }

    /// Writes the first places of storage for numbers. Each value is a hole or a number that it can hold.
    #[inline]
    fn fill_numbers(self, values: impl Iterator<Item = V>) {
        let numbers = self.numbers().expect("it holds numbers");
        for (place, value) in numbers.iter().zip(values) {
            let bits = match (value.as_integer(), value.as_float()) {
                (Some(integer), _) => integer as u64,
                (_, Some(float)) => float.bits(),
                _ => HOLE_BITS,
            };
            place.set(Word(bits ^ HOLE_BITS));
        }
    }

    #[inline(never)]
    fn converted_with_numbers(self, kind: Kind, capacity: usize) -> Result<Self, OutOfMemory> {
        let copy = Self::of_kind(kind, capacity, self.mark())?;
        let shared = capacity.min(self.capacity());
        if !self.has_numbers() {
            copy.fill_numbers(self.0.iter().map(|element| element.get().0));
        } else if !copy.copy_from(0, self, 0, shared) {
            let present = self.iter().take(shared).enumerate();
            for (index, value) in present.filter(|(_, value)| value.tag() != 0) {
                assert!(copy.set(index, value), "the kind holds every value");
            }
        }
        Ok(copy)
    }

    /// Writes a place, in a copy for any values if this storage cannot take the value.
    ///
    /// # Panics
    /// If there is no such place.
    #[inline]
    pub fn with(self, index: usize, value: V) -> Result<Self, OutOfMemory> {
        if self.set_value(index, value) || self.set(index, value) {
            return Ok(self);
        }
        let general = self.converted(Kind::Values, self.capacity())?;
        assert!(general.set_value(index, value), "there is no such place");
        Ok(general)
    }

    /// Copies `count` places, which may overlap. Does nothing and returns false unless both storages
    /// hold the same type, and have all those places.
    #[inline]
    pub fn copy_from(self, to: usize, source: Self, from: usize, count: usize) -> bool {
        let fits = |start: usize, of: Self| {
            start
                .checked_add(count)
                .is_some_and(|end| end <= of.capacity())
        };
        if self.kind() != source.kind() || !fits(to, self) || !fits(from, source) {
            return false;
        }
        match (self.numbers(), source.0.head.numbers) {
            (Some(target), Some(source)) => {
                let (target, source) = (target[to..].as_ptr().cast_mut(), source[from..].as_ptr());
                // SAFETY: both ranges were checked, and cells may be written through a shared reference.
                unsafe { target.copy_from(source, count) };
            }
            _ => Var::copy_all(&self.0[to..to + count], &source.0[from..from + count]),
        }
        true
    }
}
