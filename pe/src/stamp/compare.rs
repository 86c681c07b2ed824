//! Integer comparisons: deciding them from stamps, and narrowing stamps by their outcome.

use super::Stamp;
use perigord::lifted::{Binary, Kind};

/// A set of the five ways in which two words can be ordered, as signed and as unsigned numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Orderings(u8);

const EQUAL: u8 = 1;
const LESS_BELOW: u8 = 2;
const LESS_ABOVE: u8 = 4;
const GREATER_ABOVE: u8 = 8;
const GREATER_BELOW: u8 = 16;

impl Orderings {
    pub const ALL: Orderings = Orderings(31);
    pub const EQUAL: Orderings = Orderings(EQUAL);

    /// Those for which `op` gives 1, if it compares integers.
    pub fn of(op: Binary) -> Option<Orderings> {
        Some(Orderings(match op {
            Binary::Eq => EQUAL,
            Binary::Ne => Orderings::ALL.0 & !EQUAL,
            Binary::Lt => LESS_BELOW | LESS_ABOVE,
            Binary::Le => LESS_BELOW | LESS_ABOVE | EQUAL,
            Binary::ULt => LESS_BELOW | GREATER_BELOW,
            Binary::ULe => LESS_BELOW | GREATER_BELOW | EQUAL,
            _ => return None,
        }))
    }

    /// Those that the stamps allow.
    pub fn between(left: Stamp, right: Stamp) -> Orderings {
        let mut possible = 0;
        let mut allow = |ordering, condition| possible |= if condition { ordering } else { 0 };
        allow(EQUAL, left.may_equal(right));
        allow(LESS_BELOW, left.may_be_less_with_equal_sign(right));
        allow(GREATER_ABOVE, right.may_be_less_with_equal_sign(left));
        allow(LESS_ABOVE, left.min < 0 && right.max >= 0);
        allow(GREATER_BELOW, right.min < 0 && left.max >= 0);
        Orderings(possible)
    }

    pub fn complement(self) -> Orderings {
        Orderings(Orderings::ALL.0 & !self.0)
    }

    pub fn intersect(self, other: Orderings) -> Orderings {
        Orderings(self.0 & other.0)
    }

    /// The same relation with the operands exchanged.
    pub fn swapped(self) -> Orderings {
        let less = LESS_BELOW | LESS_ABOVE;
        Orderings(self.0 & EQUAL | (self.0 & less) << 2 | (self.0 >> 2) & less)
    }

    /// Whether the operands, ordered in one of these ways, are always or never in `test`.
    pub fn decide(self, test: Orderings) -> Option<bool> {
        match self.0 & test.0 {
            0 => Some(false),
            common => (common == self.0).then_some(true),
        }
    }
}

impl Stamp {
    /// The operands of the integer comparison `op`, given its outcome, or `None` if that outcome is
    /// impossible. Each keeps its kind. Any other operation leaves them as they are.
    pub fn assuming(
        op: Binary,
        outcome: bool,
        left: Stamp,
        right: Stamp,
    ) -> Option<(Stamp, Stamp)> {
        let swap = |(first, second)| (second, first);
        match (op, outcome) {
            (Binary::Eq, true) | (Binary::Ne, false) => {
                let both = left.join(right.with_kind(left.kind))?;
                Some((both, both.with_kind(right.kind)))
            }
            (Binary::Eq, false) | (Binary::Ne, true) => {
                Some((left.without(right)?, right.without(left)?))
            }
            (Binary::Lt, true) => ordered(left, right, 1),
            (Binary::Le, true) => ordered(left, right, 0),
            (Binary::Lt, false) => ordered(right, left, 0).map(swap),
            (Binary::Le, false) => ordered(right, left, 1).map(swap),
            (Binary::ULt, true) => ordered_unsigned(left, right, 1),
            (Binary::ULe, true) => ordered_unsigned(left, right, 0),
            (Binary::ULt, false) => ordered_unsigned(right, left, 0).map(swap),
            (Binary::ULe, false) => ordered_unsigned(right, left, 1).map(swap),
            _ => Some((left, right)),
        }
    }

    /// The part of this stamp that lies from `min` to `max`.
    pub fn clamp(self, min: i64, max: i64) -> Option<Stamp> {
        if min <= self.min && self.max <= max {
            return Some(self);
        }
        Stamp {
            min: self.min.max(min),
            max: self.max.min(max),
            ..self
        }
        .normalize()
    }

    fn may_equal(self, other: Stamp) -> bool {
        match (self.as_constant(), other.as_constant()) {
            (_, Some(bits)) => self.contains(bits),
            (Some(bits), _) => other.contains(bits),
            _ => self
                .with_kind(Kind::Int)
                .join(other.with_kind(Kind::Int))
                .is_some(),
        }
    }

    fn may_be_less_with_equal_sign(self, other: Stamp) -> bool {
        (self.max >= 0 && self.min.max(0) < other.max)
            || (other.min < 0 && self.min < other.max.min(-1))
    }

    /// Removes `other` if it is a constant whose absence a stamp can express.
    fn without(self, other: Stamp) -> Option<Stamp> {
        let Some(bits) = other.as_constant().filter(|&bits| self.contains(bits)) else {
            return Some(self);
        };
        let mut rest = self;
        if self.min == self.max {
            return None;
        } else if self.set != 0 {
            rest.set &= !(1 << bits);
        } else {
            rest.min += i64::from(bits as i64 == self.min);
            rest.max -= i64::from(bits as i64 == self.max);
            rest.non_null |= bits == 0;
        }
        rest.normalize()
    }
}

/// Narrows both so that `low + gap <= high`.
fn ordered(low: Stamp, high: Stamp, gap: i64) -> Option<(Stamp, Stamp)> {
    Some((
        low.clamp(i64::MIN, high.max.checked_sub(gap)?)?,
        high.clamp(low.min.checked_add(gap)?, i64::MAX)?,
    ))
}

fn ordered_unsigned(low: Stamp, high: Stamp, gap: i64) -> Option<(Stamp, Stamp)> {
    if high.min >= 0 {
        ordered(low.clamp(0, i64::MAX)?, high, gap)
    } else if low.max < 0 {
        ordered(low, high.clamp(i64::MIN, -1)?, gap)
    } else if gap == 1 {
        Some((low, high.without(Stamp::constant(0, Kind::Int))?))
    } else {
        Some((low, high))
    }
}
