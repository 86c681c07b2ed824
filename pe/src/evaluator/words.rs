//! The evaluator's own view of values, and the instructions that it decides without any output.
//!
//! Nearly all that a method computes is a constant of the tree or an address in a frame. Those stay
//! out of the output graph until an instruction or a snapshot needs them.
//!
//! Invariant: a [`Word::Value`] is never a constant or a virtual address, so equal words are equal
//! values.

use super::objects::Objects;
use super::{Evaluator, Path};
use crate::cache::{CachedGraph, Home, Slot, Step};
use crate::graph::{Def, Object, Value, Values};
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

    /// What is at `home` in `env`.
    #[inline]
    pub fn at(env: &[Word], home: Home) -> Word {
        match home {
            Home::Constant(bits, kind) => Word::Constant(bits, kind),
            Home::Slot(slot) => env[slot as usize],
        }
    }

    /// What the cached `value` is in `env`.
    #[inline]
    pub fn of(cached: &CachedGraph, env: &[Word], value: Value) -> Word {
        Word::at(env, cached.home(value))
    }

    /// The object that it points into, if it is a virtual address.
    #[inline]
    pub fn target(self) -> Option<Object> {
        match self {
            Word::Address(object, _) => Some(object),
            _ => None,
        }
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
        let mut values = Values::with_capacity(words.len());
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

    /// Evaluates a step on constants and virtual objects. Returns false, having changed nothing, if
    /// it needs more than that.
    #[inline]
    pub(super) fn decide(&mut self, path: &mut Path, step: &Step) -> bool {
        let env = &mut path.env[..];
        // Each arm writes its own result. Passing words through an `Option` here is much slower.
        match *step {
            Step::Unary {
                op,
                operand,
                to,
                kind,
            } => {
                let Word::Constant(bits, _) = env[operand as usize] else {
                    return false;
                };
                env[to as usize] = Word::Constant(op.evaluate(bits), kind);
            }
            Step::Binary {
                op,
                left,
                right,
                to,
                kind,
            } => {
                let operands = constant_at(env, left).zip(constant_at(env, right));
                let Some(bits) = operands.and_then(|(left, right)| op.evaluate(left, right)) else {
                    return false;
                };
                env[to as usize] = Word::Constant(bits, kind);
            }
            Step::Offset { base, bytes, to } => return offset(env, base, bytes, to),
            Step::Index {
                base,
                index,
                stride,
                to,
            } => {
                let index = constant_at(env, Home::Slot(index));
                let bytes = index.and_then(|index| element_offset(index, stride));
                return bytes.is_some_and(|bytes| offset(env, base, bytes, to));
            }
            Step::Load {
                base,
                field,
                to,
                kind,
            } => match env[base as usize] {
                Word::Constant(base, base_kind) => {
                    let base = Word::Constant(base, base_kind);
                    let Some(Word::Constant(bits, kind)) = self.fold_load(base, field, kind) else {
                        return false;
                    };
                    env[to as usize] = Word::Constant(bits, kind);
                }
                Word::Address(object, offset) => {
                    let place = (object, offset);
                    let Some(value) = self.load_virtual(&path.objects, place, field, kind) else {
                        return false;
                    };
                    env[to as usize] = self.word(value);
                }
                Word::Value(_) => return false,
            },
            Step::Store { base, field, value } => {
                let Word::Address(object, offset) = env[base as usize] else {
                    return false;
                };
                let stored = self.value(Word::at(env, value));
                return self.store_virtual(&mut path.objects, (object, offset), field, stored);
            }
            Step::Barrier { base } => return place_of(&path.objects, env[base as usize]).is_some(),
            Step::Profile {
                condition,
                counts,
                to,
            } => {
                self.profile(Word::at(env, condition), Word::at(env, counts));
                env[to as usize] = Word::at(env, condition);
            }
            Step::Other => return false,
        }
        true
    }

    /// Notes how likely `condition` is to hold, for the branch that follows.
    fn profile(&mut self, condition: Word, counts: Word) {
        self.profiled = match (condition, self.counters::<2>(counts)) {
            (Word::Value(condition), Some(counts)) => {
                let [if_false, if_true] = counts.map(|count| count as f32 + 0.01);
                Some((
                    condition,
                    (if_true / (if_false + if_true)).clamp(0.001, 0.999),
                ))
            }
            _ => None,
        };
    }
}

/// The bits at `home`, if they are those of a constant.
#[inline]
pub fn constant_at(env: &[Word], home: Home) -> Option<u64> {
    match home {
        Home::Constant(bits, _) => Some(bits),
        Home::Slot(slot) => match env[slot as usize] {
            Word::Constant(bits, _) => Some(bits),
            _ => None,
        },
    }
}

/// As [`Builder::offset`](crate::builder::Builder::offset), where that emits nothing.
#[inline]
fn offset(env: &mut [Word], base: Slot, bytes: i32, to: Slot) -> bool {
    let to = to as usize;
    match env[base as usize] {
        Word::Value(_) => return false,
        Word::Constant(bits, kind) => {
            let kind = match kind {
                _ if bytes == 0 => kind,
                Kind::Ref | Kind::Ptr if bits != 0 => Kind::Ptr,
                _ => Kind::Int,
            };
            env[to] = Word::Constant(bits.wrapping_add_signed(bytes.into()), kind);
        }
        Word::Address(object, inner) => env[to] = Word::Address(object, inner.wrapping_add(bytes)),
    }
    true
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
