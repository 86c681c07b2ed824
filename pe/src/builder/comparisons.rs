//! Rules for integer comparisons, and the known order between pairs of values.

use super::Builder;
use crate::graph::*;
use crate::stamp::Orderings;
use perigord::lifted::{Binary, Kind};

impl Builder {
    /// Whether `left` and `right` are always or never ordered as `test` asks.
    pub(super) fn decide(&self, test: Orderings, left: Value, right: Value) -> Option<bool> {
        if left == right {
            return Orderings::EQUAL.decide(test);
        }
        let possible = Orderings::between(self.stamp(left), self.stamp(right));
        possible
            .decide(test)
            .or_else(|| possible.intersect(self.relation(left, right)).decide(test))
    }

    fn relation(&self, left: Value, right: Value) -> Orderings {
        let pair = (left.min(right), left.max(right));
        let known = self
            .relations
            .get(pair, &self.dominators)
            .unwrap_or(Orderings::ALL);
        if left < right { known } else { known.swapped() }
    }

    pub(super) fn relate(&mut self, left: Value, right: Value, orderings: Orderings) {
        let known = orderings.intersect(self.relation(left, right));
        let known = if left < right { known } else { known.swapped() };
        self.relations
            .insert((left.min(right), left.max(right)), known, self.current());
    }

    pub(super) fn simplify_comparison(
        &mut self,
        op: Binary,
        left: Value,
        right: Value,
    ) -> Option<Value> {
        let decided = self.decide(Orderings::of(op)?, left, right);
        if let Some(outcome) = decided.or_else(|| self.decide_stepped(op, left, right)) {
            return Some(self.constant(outcome.into(), Kind::Int));
        }
        let constant = self.graph.constant(right)?;
        if self.stamp(left).is_bool() && self.graph.kind(left) == Kind::Int {
            // The test is undecided, so it tells 0 from 1.
            return Some(if op.evaluate(1, constant)? == 1 {
                left
            } else {
                self.not(left)
            });
        }
        let inst = self.graph.producer(left)?;
        match (inst.op, &inst.args[..]) {
            (Op::Select, &[condition, if_true, if_false]) => {
                let test = Orderings::of(op)?;
                let outcomes = [
                    self.decide(test, if_true, right)?,
                    self.decide(test, if_false, right)?,
                ];
                let [if_true, if_false] =
                    outcomes.map(|outcome| self.constant(outcome.into(), Kind::Int));
                Some(self.select(condition, if_true, if_false))
            }
            (Op::Binary(Binary::Xor), &[first, second]) if constant == 0 && is_equality(op) => {
                Some(self.binary(op, first, second))
            }
            // The sign of a dividend has no bearing on whether a power of two divides it.
            (Op::Binary(Binary::Rem), &[dividend, divisor]) if constant == 0 && is_equality(op) => {
                let divisor = self
                    .graph
                    .constant(divisor)
                    .filter(|bits| bits.is_power_of_two())?;
                let low_bits = self.binary_with(Binary::And, dividend, divisor - 1);
                Some(self.binary(op, low_bits, right))
            }
            _ => None,
        }
    }

    /// Proves `x - k < y` from `x <= y`, and `x + 1 <= y` from `x < y`.
    fn decide_stepped(&self, op: Binary, left: Value, right: Value) -> Option<bool> {
        let (Binary::Add, base, step) = self.graph.binary(left)? else {
            return None;
        };
        let step = self.graph.constant(step)? as i64;
        let least = self.stamp(base).min.checked_add(step)?;
        let premise = match (op, step) {
            (Binary::Lt | Binary::Le, i64::MIN..=-1) => Binary::Le,
            (Binary::ULt | Binary::ULe, i64::MIN..=-1) if least >= 0 => Binary::ULe,
            (Binary::Le, 1) => Binary::Lt,
            (Binary::ULe, 1) => Binary::ULt,
            _ => return None,
        };
        self.decide(Orderings::of(premise)?, base, right)
            .filter(|&holds| holds)
    }

    /// The opposite of a value that is 0 or 1.
    pub fn not(&mut self, condition: Value) -> Value {
        self.binary_with(Binary::Xor, condition, 1)
    }

    /// The comparison with the opposite outcome. Ordering floats has none, because of NaN.
    pub(super) fn invert(&mut self, condition: Value) -> Option<Value> {
        let (op, left, right) = self.graph.binary(condition)?;
        Some(match op {
            Binary::Eq => self.binary(Binary::Ne, left, right),
            Binary::Ne => self.binary(Binary::Eq, left, right),
            Binary::FEq => self.binary(Binary::FNe, left, right),
            Binary::FNe => self.binary(Binary::FEq, left, right),
            Binary::Lt => self.binary(Binary::Le, right, left),
            Binary::Le => self.binary(Binary::Lt, right, left),
            Binary::ULt => self.binary(Binary::ULe, right, left),
            Binary::ULe => self.binary(Binary::ULt, right, left),
            _ => return None,
        })
    }
}

fn is_equality(op: Binary) -> bool {
    matches!(op, Binary::Eq | Binary::Ne)
}
