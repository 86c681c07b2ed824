//! Facts: what branches and guards have shown of values, beyond the stamps of their definitions.
//!
//! Invariant: a fact includes the facts about its value that were visible when it was recorded,
//! so the newest visible one is enough. A contradiction is dropped, as its block never runs.

use super::{Builder, Key, scope::Dominators};
use crate::graph::*;
use crate::stamp::{Orderings, Stamp, members};
use cranelift_entity::SecondaryMap;
use perigord::lifted::{Binary, Kind};
use smallvec::SmallVec;

/// How many definitions deep a new fact is followed.
const DEPTH: u32 = 6;

/// A fact that this many hidden ones are newer than is recorded again.
const BURIED: usize = 16;

/// A lookup gives up after this many hidden facts, which keeps building linear. A long run of `if`s
/// on one value leaves a fact in each arm.
const PATIENCE: usize = 128;

struct Fact {
    value: Value,
    block: Block,
    older: Option<u32>,
    /// A constant or an older value that can stand for this one.
    equal: Option<Value>,
    stamp: Stamp,
}

#[derive(Default)]
pub struct Facts {
    newest: SecondaryMap<Value, Option<u32>>,
    entries: Vec<Fact>,
}

impl Facts {
    #[inline]
    fn get(&self, value: Value, dominators: &Dominators) -> Option<&Fact> {
        let mut fact = &self.entries[self.newest[value]? as usize];
        for _ in 0..PATIENCE {
            if dominators.is_visible(fact.block) {
                return Some(fact);
            }
            fact = &self.entries[fact.older? as usize];
        }
        None
    }

    fn is_buried(&self, value: Value, dominators: &Dominators) -> bool {
        let entry = |index: Option<u32>| index.map(|index| &self.entries[index as usize]);
        std::iter::successors(entry(self.newest[value]), |fact| entry(fact.older))
            .take_while(|fact| !dominators.is_visible(fact.block))
            .nth(BURIED)
            .is_some()
    }

    fn insert(&mut self, value: Value, block: Block, equal: Option<Value>, stamp: Stamp) {
        let older = self.newest[value].replace(self.entries.len() as u32);
        self.entries.push(Fact {
            value,
            block,
            older,
            equal,
            stamp,
        });
    }

    /// Makes room for the facts of so many values.
    pub fn reserve(&mut self, values: usize) {
        self.newest.resize(values);
        self.entries.reserve(values / 2);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn truncate(&mut self, length: usize) {
        for fact in self.entries.drain(length..).rev() {
            self.newest[fact.value] = fact.older;
        }
    }
}

impl Builder {
    /// What is known of `value` in the current block.
    #[inline]
    pub fn stamp(&self, value: Value) -> Stamp {
        match self.facts.get(value, &self.dominators) {
            Some(fact) => fact.stamp,
            None => self.graph.values[value].stamp,
        }
    }

    /// The bits of `value`, if they are known in the current block.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        let fact = self.facts.get(value, &self.dominators);
        self.constant_under(
            value,
            fact.map_or(&self.graph.values[value].stamp, |it| &it.stamp),
        )
    }

    /// The bits of `value`, which has `stamp` in the current block.
    #[inline]
    fn constant_under(&self, value: Value, stamp: &Stamp) -> Option<u64> {
        if stamp.min == 0 && stamp.max == 1 {
            // The operands of a comparison may have been narrowed since it was made.
            let (op, left, right) = self.graph.binary(value)?;
            return self.decide(Orderings::of(op)?, left, right).map(u64::from);
        }
        stamp.as_constant()
    }

    /// The constant or the older value that `value` is known to equal here, or else itself. A
    /// pointer that was compared equal to a constant takes the kind of that constant.
    #[inline]
    pub fn resolve(&mut self, value: Value) -> Value {
        match self.graph.values[value].def {
            Def::Const(_) | Def::Virtual(..) => value,
            _ => self.resolve_variable(value),
        }
    }

    fn resolve_variable(&mut self, value: Value) -> Value {
        let stamp = &self.graph.values[value].stamp;
        let known = match self.facts.get(value, &self.dominators) {
            Some(&Fact {
                equal: Some(equal), ..
            }) => return self.resolve(equal),
            Some(fact) => &fact.stamp,
            None => stamp,
        };
        let Some(bits) = self.constant_under(value, known) else {
            return value;
        };
        // A range that has shrunk to one number does not show that anything lives at that address.
        let is_address = matches!(stamp.kind, Kind::Ref | Kind::Ptr);
        if is_address && bits != 0 && stamp.as_constant().is_none() {
            return value;
        }
        self.constant(bits, stamp.kind)
    }

    /// Resolves `value`, and moves `scope` down the current block's dominators until the result
    /// holds in all that it dominates from now on.
    pub fn resolve_within(&mut self, value: Value, scope: &mut Block) -> Value {
        let resolved = self.resolve(value);
        if resolved != value {
            let shows_it = |fact: &&Fact| {
                fact.equal
                    .map_or(fact.stamp.as_constant().is_some(), |it| it == resolved)
            };
            let fact = self.facts.get(value, &self.dominators).filter(shows_it);
            let block = fact.map_or(self.current(), |fact| fact.block);
            *scope = self.dominators.deeper(*scope, block);
        }
        resolved
    }

    /// Records that `condition` has this outcome, for the rest of the current block and all that it
    /// dominates, together with what follows for the values it was computed from.
    pub fn assume(&mut self, condition: Value, outcome: bool) {
        self.narrow(condition, Stamp::constant(outcome.into(), Kind::Int), DEPTH);
    }

    /// Records that `value` has `stamp`, as [`Builder::assume`] does.
    pub fn refine(&mut self, value: Value, stamp: Stamp) {
        self.narrow(value, stamp, DEPTH);
    }

    /// Records a stamp for `value` alone. Returns the narrowed stamp if that is news.
    pub(super) fn record(&mut self, value: Value, stamp: Stamp) -> Option<Stamp> {
        let data = &self.graph.values[value];
        if matches!(data.def, Def::Const(_) | Def::Virtual(..)) {
            return None;
        }
        let fact = self.facts.get(value, &self.dominators);
        let (known, equal) = fact.map_or((data.stamp, None), |fact| (fact.stamp, fact.equal));
        let narrowed = known.join(stamp)?;
        // Each arm of a long chain of tests leaves a fact that lookups in the rest must pass.
        if narrowed == known && !self.facts.is_buried(value, &self.dominators) {
            return None;
        }
        self.facts.insert(value, self.current(), equal, narrowed);
        (narrowed != known).then_some(narrowed)
    }

    fn narrow(&mut self, value: Value, stamp: Stamp, depth: u32) {
        let (Some(stamp), Some(depth)) = (self.record(value, stamp), depth.checked_sub(1)) else {
            return;
        };
        let Some(inst) = self.graph.producer(value) else {
            return;
        };
        match (inst.op, &inst.args[..]) {
            (Op::Binary(op), &[left, right]) => {
                self.narrow_operands(op, left, right, stamp, depth);
                self.narrow_tag(value, stamp, depth);
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                for (excluded, chosen, outcome) in [(if_true, if_false, 0), (if_false, if_true, 1)]
                {
                    let [arm, result] =
                        [self.stamp(excluded), stamp].map(|stamp| stamp.with_kind(Kind::Int));
                    if arm.join(result).is_none() {
                        self.narrow_bits(condition, Stamp::constant(outcome, Kind::Int), depth);
                        self.narrow_bits(chosen, stamp, depth);
                    }
                }
            }
            _ => {}
        }
    }

    /// Narrows the possible words of `value`, and leaves its kind alone.
    fn narrow_bits(&mut self, value: Value, stamp: Stamp, depth: u32) {
        self.narrow(value, stamp.with_kind(self.graph.kind(value)), depth);
    }

    fn narrow_operands(
        &mut self,
        op: Binary,
        left: Value,
        right: Value,
        result: Stamp,
        depth: u32,
    ) {
        let (zeros, ones) = (result.known_zeros(), result.known_ones());
        let outcome = result.as_constant().map(|bits| bits != 0);
        match (op, outcome) {
            (Binary::And | Binary::Or | Binary::Xor, _) => {
                for (operand, other) in [(left, right), (right, left)] {
                    let other = self.stamp(other);
                    let (clear, set) = (other.known_zeros(), other.known_ones());
                    let (zeros, ones) = match op {
                        Binary::And => (zeros & set, ones),
                        Binary::Or => (zeros, ones & clear),
                        _ => (
                            (zeros & clear) | (ones & set),
                            (zeros & set) | (ones & clear),
                        ),
                    };
                    if let Some(stamp) = Stamp::of_bits(zeros, ones) {
                        self.narrow_bits(operand, stamp, depth);
                    }
                }
            }
            (Binary::Add, _) => {
                let stamp = Stamp::binary(Binary::Sub, result, self.stamp(right));
                self.narrow_bits(left, stamp, depth);
            }
            (Binary::AddOverflows, Some(false)) => self.narrow_checked(Binary::Add, left, right),
            (Binary::SubOverflows, Some(false)) => self.narrow_checked(Binary::Sub, left, right),
            (Binary::MulOverflows, Some(false)) => self.narrow_checked(Binary::Mul, left, right),
            (_, Some(outcome)) => self.narrow_compared(op, outcome, left, right, depth),
            _ => {}
        }
    }

    fn narrow_checked(&mut self, op: Binary, left: Value, right: Value) {
        if let Some(result) = self.find(Key::Binary(op, left, right)) {
            self.record(
                result,
                Stamp::without_overflow(op, self.stamp(left), self.stamp(right)),
            );
        }
    }

    fn narrow_compared(
        &mut self,
        op: Binary,
        outcome: bool,
        left: Value,
        right: Value,
        depth: u32,
    ) {
        let Some(test) = Orderings::of(op) else {
            return;
        };
        let Some(stamps) = Stamp::assuming(op, outcome, self.stamp(left), self.stamp(right)) else {
            return;
        };
        self.narrow(left, stamps.0, depth);
        self.narrow(right, stamps.1, depth);
        let orderings = if outcome { test } else { test.complement() };
        if self.decide(orderings, left, right).is_none() {
            self.relate(left, right, orderings);
        }
        if orderings == Orderings::EQUAL {
            self.equate(left, right);
        }
    }

    fn equate(&mut self, left: Value, right: Value) {
        let (value, equal) = match (self.def(left), self.def(right)) {
            (Def::Virtual(..), _) | (_, Def::Virtual(..)) | (Def::Const(_), Def::Const(_)) => {
                return;
            }
            (_, Def::Const(_)) => (left, right),
            (Def::Const(_), _) => (right, left),
            _ => (left.max(right), left.min(right)),
        };
        let (kind, equal_kind) = (self.graph.kind(value), self.graph.kind(equal));
        // Equal `Ptr`s may belong to different cells: one can lie just past the end of the other.
        let can_stand_in = match self.def(equal) {
            Def::Const(_) => kind != Kind::Int && equal_kind != Kind::Int,
            _ => kind == equal_kind && kind != Kind::Ptr && self.as_constant(value).is_none(),
        };
        if can_stand_in && value != equal {
            self.facts
                .insert(value, self.current(), Some(equal), self.stamp(value));
        }
    }

    /// Where `value` is computed from one tag and constants, as in `mask >> tag & 1`, keeps the tags
    /// for which it has `stamp`.
    fn narrow_tag(&mut self, value: Value, stamp: Stamp, depth: u32) {
        let mut steps = SmallVec::<[(Binary, Option<u64>, Option<u64>); 3]>::new();
        let mut source = value;
        while steps.len() < steps.inline_size()
            && let Some((op, left, right)) = self.graph.binary(source)
        {
            let constants = (self.graph.constant(left), self.graph.constant(right));
            source = match constants {
                (None, Some(_)) => left,
                (Some(_), None) => right,
                _ => break,
            };
            steps.push((op, constants.0, constants.1));
        }
        let Some(tags) = self.stamp(source).tags().filter(|_| !steps.is_empty()) else {
            return;
        };
        // A single comparison has been followed exactly already.
        if steps.len() == 1 && Orderings::of(steps[0].0).is_some() {
            return;
        }
        let compute = |tag| {
            steps
                .iter()
                .rev()
                .try_fold(tag, |bits, &(op, left, right)| {
                    op.evaluate(left.unwrap_or(bits), right.unwrap_or(bits))
                })
        };
        let kept = members(tags)
            .filter(|&tag| compute(tag).is_some_and(|bits| stamp.contains(bits)))
            .fold(0, |kept, tag| kept | 1 << tag);
        if kept != 0 {
            self.narrow_bits(source, Stamp::of_tags(kept), depth);
        }
    }
}
