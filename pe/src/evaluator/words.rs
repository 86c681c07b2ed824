//! The evaluator's own view of values, and the instructions that it decides without any output.
//!
//! Nearly all that a method computes is a constant of the tree or an address in a frame. Those stay
//! out of the output graph until an instruction or a snapshot needs them.
//!
//! Invariant: a [`Word::Value`] is never a constant or a virtual address, so equal words are equal
//! values.

use super::objects::Objects;
use super::{Evaluator, Path};
use crate::cache::{CachedGraph, Home};
use crate::graph::{Def, InstData, Object, Op, Value, Values};
use perigord::lifted::Kind;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    Constant(u64, Kind),
    /// An address within an object that may not exist.
    Address(Object, i32),
    Value(Value),
}

pub type Words = SmallVec<[Word; 8]>;

/// The word in each slot of a cached graph. Slots that are not live hold anything.
pub type Env = Vec<Word>;

impl Word {
    pub const ZERO: Word = Word::Constant(0, Kind::Int);

    /// What the cached `value` is in `env`.
    #[inline]
    pub fn of(cached: &CachedGraph, env: &[Word], value: Value) -> Word {
        match cached.home(value) {
            Home::Constant(bits, kind) => Word::Constant(bits, kind),
            Home::Slot(slot) => env[slot as usize],
        }
    }

    pub fn all(cached: &CachedGraph, env: &[Word], values: &[Value]) -> Words {
        let mut words = Words::new();
        for &value in values {
            words.push(Word::of(cached, env, value));
        }
        words
    }

    /// The object that it points into, if it is a virtual address.
    #[inline]
    pub fn target(self) -> Option<Object> {
        match self {
            Word::Address(object, _) => Some(object),
            _ => None,
        }
    }

    /// As [`Builder::offset`](crate::builder::Builder::offset), where that emits nothing.
    #[inline]
    fn offset(self, bytes: i32) -> Option<Word> {
        Some(match self {
            Word::Value(_) => return None,
            _ if bytes == 0 => self,
            Word::Constant(bits, kind) => {
                let is_pointer = bits != 0 && matches!(kind, Kind::Ref | Kind::Ptr);
                let kind = if is_pointer { Kind::Ptr } else { Kind::Int };
                Word::Constant(bits.wrapping_add_signed(bytes.into()), kind)
            }
            Word::Address(object, inner) => Word::Address(object, inner.wrapping_add(bytes)),
        })
    }
}

impl Path {
    #[inline]
    pub(super) fn define(&mut self, cached: &CachedGraph, value: Value, word: Word) {
        self.env[cached.slot(value)] = word;
    }
}

impl Evaluator<'_> {
    #[inline]
    pub(super) fn word(&self, value: Value) -> Word {
        let data = &self.builder.graph().values[value];
        match data.def {
            Def::Const(bits) => Word::Constant(bits, data.stamp.kind),
            Def::Virtual(object, offset) => Word::Address(object, offset),
            _ => Word::Value(value),
        }
    }

    /// The output value for a word.
    #[inline]
    pub(super) fn value(&mut self, word: Word) -> Value {
        match word {
            Word::Constant(bits, kind) => self.builder.constant(bits, kind),
            Word::Address(object, offset) => self.builder.virtual_address(object, offset),
            Word::Value(value) => value,
        }
    }

    pub(super) fn values(&mut self, words: &[Word]) -> Values {
        let mut values = Values::new();
        for &word in words {
            values.push(self.value(word));
        }
        values
    }

    /// The bits of `word`, if they are known in the current block.
    #[inline]
    pub(super) fn known_bits(&self, word: Word) -> Option<u64> {
        match word {
            Word::Constant(bits, _) => Some(bits),
            Word::Address(..) => None,
            Word::Value(value) => self.builder.as_constant(value),
        }
    }

    /// Evaluates an instruction on constants and virtual objects. Returns false, having changed
    /// nothing, if it needs more than that.
    #[inline]
    pub(super) fn decide(
        &mut self,
        cached: &CachedGraph,
        path: &mut Path,
        inst: &InstData,
    ) -> bool {
        let args = &inst.args[..];
        let arg = |position: usize| Word::of(cached, &path.env, args[position]);
        let kind = || cached.graph.kind(inst.results[0]);
        let word = match inst.op {
            Op::Unary(op) => match arg(0) {
                Word::Constant(bits, _) => Some(Word::Constant(op.evaluate(bits), kind())),
                _ => None,
            },
            Op::Binary(op) => match (arg(0), arg(1)) {
                (Word::Constant(left, _), Word::Constant(right, _)) => {
                    (op.evaluate(left, right)).map(|bits| Word::Constant(bits, kind()))
                }
                _ => None,
            },
            Op::Select => match arg(0) {
                Word::Constant(condition, _) => Some(arg(if condition == 0 { 2 } else { 1 })),
                _ => None,
            },
            Op::Offset(bytes) => arg(0).offset(bytes),
            Op::Index(stride) => match arg(1) {
                Word::Constant(index, _) => {
                    element_offset(index, stride).and_then(|bytes| arg(0).offset(bytes))
                }
                _ => None,
            },
            Op::Load(field) => match arg(0) {
                base @ Word::Constant(..) => self.fold_load(base, field, kind()),
                Word::Address(object, offset) => self
                    .load_virtual(&path.objects, (object, offset), field, kind())
                    .map(|value| self.word(value)),
                Word::Value(_) => None,
            },
            Op::Store(field) => {
                let (Word::Address(object, offset), stored) = (arg(0), arg(1)) else {
                    return false;
                };
                let stored = self.value(stored);
                return self.store_virtual(&mut path.objects, (object, offset), field, stored);
            }
            Op::Barrier { .. } => return place_of(&path.objects, arg(0)).is_some(),
            _ => None,
        };
        if let Some(word) = word {
            path.define(cached, inst.results[0], word);
        }
        word.is_some()
    }
}

pub fn element_offset(index: u64, stride: u32) -> Option<i32> {
    (index as i64).checked_mul(stride.into())?.try_into().ok()
}

/// Where `word` points, if that is into an object that has not escaped.
#[inline]
pub fn place_of(objects: &Objects, word: Word) -> Option<(Object, i32)> {
    match word {
        Word::Address(object, offset) => objects.content(object).map(|_| (object, offset)),
        _ => None,
    }
}
