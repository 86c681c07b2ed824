//! Stamps: what is known of a value.
//!
//! A stamp stands for a set of words, and stamps form a lattice whose `meet` is the union.
//!
//! Invariant: a stamp is never empty, and each component holds what the others imply, so that
//! `covers` can compare them one by one. `normalize` establishes this and `meet` preserves it.
//! A float's stamp is one constant or every float.

mod compare;
mod display;
mod transfer;

pub(crate) use compare::Orderings;

use perigord::lifted::{Kind, Scalar, Width};

/// For each of the six low bits, the numbers below 64 that have it set.
const WITH_BIT: [u64; 6] = [
    0xAAAA_AAAA_AAAA_AAAA,
    0xCCCC_CCCC_CCCC_CCCC,
    0xF0F0_F0F0_F0F0_F0F0,
    0xFF00_FF00_FF00_FF00,
    0xFFFF_0000_FFFF_0000,
    0xFFFF_FFFF_0000_0000,
];

/// What is known of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// The sort of word.
    pub kind: Kind,
    /// The least value, read as signed. Use [`Stamp::range`] to change it.
    pub min: i64,
    /// The greatest value, read as signed.
    pub max: i64,
    /// Bits that are always clear.
    zeros: u64,
    /// Bits that are always set.
    ones: u64,
    /// A bit for each possible value if all lie in `0..64`; otherwise zero.
    set: u64,
    /// The header of the cell that any value but null points to, or zero.
    header: usize,
    non_null: bool,
}

impl Stamp {
    /// Zero or one.
    pub const BOOL: Stamp = Stamp::of_tags(0b11);

    /// Any word of this kind.
    #[inline]
    pub const fn any(kind: Kind) -> Stamp {
        Stamp {
            kind,
            min: i64::MIN,
            max: i64::MAX,
            zeros: 0,
            ones: 0,
            set: 0,
            header: 0,
            non_null: false,
        }
    }

    /// These bits alone.
    #[inline]
    pub const fn constant(bits: u64, kind: Kind) -> Stamp {
        Stamp {
            kind,
            min: bits as i64,
            max: bits as i64,
            zeros: !bits,
            ones: bits,
            set: if bits < 64 { 1 << bits } else { 0 },
            header: 0,
            non_null: bits != 0,
        }
    }

    /// Any word of this kind but zero.
    #[inline]
    pub const fn non_null(kind: Kind) -> Stamp {
        Stamp {
            non_null: true,
            ..Stamp::any(kind)
        }
    }

    /// What a Rust type guarantees.
    #[inline]
    pub fn from_scalar(scalar: Scalar) -> Stamp {
        if scalar.kind == Kind::Float || (scalar.min, scalar.max) == (i64::MIN, i64::MAX) {
            return Stamp::any(scalar.kind);
        }
        Stamp::range(scalar.min, scalar.max).with_kind(scalar.kind)
    }

    /// The integers from `min` to `max`. An empty range gives any integer.
    pub fn range(min: i64, max: i64) -> Stamp {
        let any = Stamp::any(Kind::Int);
        Stamp { min, max, ..any }.normalize().unwrap_or(any)
    }

    /// The integers that a load of this width can give.
    pub fn of_width(width: Width) -> Stamp {
        let bits = width.bytes() * 8;
        match width {
            Width::U8 | Width::U16 | Width::U32 => Stamp::range(0, (1 << bits) - 1),
            _ => Stamp::range(i64::MIN >> (64 - bits), i64::MAX >> (64 - bits)),
        }
    }

    /// The integers whose bit is in `set`, which must not be empty.
    pub const fn of_tags(set: u64) -> Stamp {
        assert!(set != 0, "a stamp cannot be empty");
        let (mut zeros, mut ones, mut bit) = (!63, 0, 0);
        while bit < WITH_BIT.len() {
            zeros |= ((set & WITH_BIT[bit] == 0) as u64) << bit;
            ones |= ((set & !WITH_BIT[bit] == 0) as u64) << bit;
            bit += 1;
        }
        Stamp {
            kind: Kind::Int,
            min: set.trailing_zeros() as i64,
            max: set.ilog2() as i64,
            zeros,
            ones,
            set,
            header: 0,
            non_null: set & 1 == 0,
        }
    }

    /// A reference to a cell with this header.
    pub const fn object(header: usize) -> Stamp {
        Stamp {
            header,
            ..Stamp::non_null(Kind::Ref)
        }
    }

    /// The same words as another kind.
    #[inline]
    pub fn with_kind(self, kind: Kind) -> Stamp {
        if kind == Kind::Float && self.min != self.max {
            return Stamp::any(kind);
        }
        Stamp { kind, ..self }
    }

    /// The only possible value.
    #[inline]
    pub fn as_constant(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min as u64)
    }

    /// A bit for each possible value, if all lie in `0..64`.
    #[inline]
    pub fn tags(self) -> Option<u64> {
        (self.set != 0 && self.kind != Kind::Float).then_some(self.set)
    }

    /// Whether zero is impossible.
    #[inline]
    pub fn is_non_null(self) -> bool {
        self.non_null
    }

    /// Whether the value is zero or one.
    #[inline]
    pub fn is_bool(self) -> bool {
        self.min >= 0 && self.max <= 1
    }

    /// The header of the cell that the value points to, if that is certain.
    #[inline]
    pub fn exact_type(self) -> Option<usize> {
        (self.header != 0 && self.non_null).then_some(self.header)
    }

    /// The bits that are always clear.
    #[inline]
    pub fn known_zeros(self) -> u64 {
        self.zeros
    }

    /// The bits that are always set.
    #[inline]
    pub fn known_ones(self) -> u64 {
        self.ones
    }

    /// Whether `bits` is a possible value. The exact type plays no part.
    #[inline]
    pub fn contains(self, bits: u64) -> bool {
        (self.min..=self.max).contains(&(bits as i64))
            && bits & self.zeros == 0
            && !bits & self.ones == 0
            && (self.set == 0 || self.set >> bits & 1 == 1)
            && (bits != 0 || !self.non_null)
    }

    /// Whether meeting with `other` would change nothing.
    #[inline]
    pub fn covers(self, other: Stamp) -> bool {
        self.kind.meet(other.kind) == Some(self.kind)
            && self.min <= other.min
            && other.max <= self.max
            && self.zeros & !other.zeros == 0
            && self.ones & !other.ones == 0
            && (self.set == 0 || other.set & !self.set == 0)
            && (other.non_null || !self.non_null)
            && (self.header == other.header
                || other.is_null()
                || (self.header == 0 && !self.is_null()))
    }

    /// The union. Both must be floats, or neither.
    #[inline]
    pub fn meet(self, other: Stamp) -> Stamp {
        let kind = self
            .kind
            .meet(other.kind)
            .expect("a float meets only floats");
        if kind == Kind::Float && self != other {
            return Stamp::any(kind);
        }
        let header = match (self.header, other.header) {
            (header, _) if other.is_null() => header,
            (_, header) if self.is_null() => header,
            (left, right) if left == right => left,
            _ => 0,
        };
        Stamp {
            kind,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            set: if self.set != 0 && other.set != 0 {
                self.set | other.set
            } else {
                0
            },
            header,
            non_null: self.non_null && other.non_null,
        }
    }

    /// The intersection, with the narrower kind, or `None` if it is empty.
    pub fn join(self, other: Stamp) -> Option<Stamp> {
        if other.covers(self) {
            return Some(self);
        }
        if self.covers(other) {
            return Some(other);
        }
        let kind = narrower(self.kind, other.kind)?;
        if self.header != 0 && other.header != 0 && self.header != other.header {
            return (self.contains(0) && other.contains(0)).then(|| Stamp::constant(0, kind));
        }
        let set = match (self.set, other.set) {
            (0, set) | (set, 0) => set,
            (left, right) if left & right == 0 => return None,
            (left, right) => left & right,
        };
        Stamp {
            kind,
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            set,
            header: self.header.max(other.header),
            non_null: self.non_null || other.non_null,
        }
        .normalize()
    }

    /// A stamp that covers both, coarse enough that repeated widening soon ends.
    ///
    /// Tag sets are met exactly, unless they keep growing or grow in even steps as a counter does.
    /// [`Stamp::widen_within`] does not have to guess.
    pub fn widen(self, next: Stamp) -> Stamp {
        let union = self.meet(next);
        let is_exact = union.set != 0
            && match self.set.count_ones() {
                1 => true,
                2..=4 => !is_progression(union.set),
                _ => false,
            };
        if is_exact {
            union
        } else {
            self.widen_bounds(union)
        }
    }

    /// Widens a value that `bound` covers by its Rust type. If that is a tag, the sets are met
    /// exactly; otherwise each bound that moves goes to zero or to the end of the range.
    pub fn widen_within(self, next: Stamp, bound: Stamp) -> Stamp {
        let union = self.meet(next);
        if bound.set != 0 && union.set != 0 {
            return union;
        }
        let wide = self.widen_bounds(union);
        let bounded = wide.join(bound.with_kind(wide.kind));
        bounded.filter(|stamp| stamp.covers(union)).unwrap_or(wide)
    }

    fn widen_bounds(self, union: Stamp) -> Stamp {
        if union.with_kind(self.kind) == self || union.kind == Kind::Float {
            return union;
        }
        if union.kind != Kind::Int && (union.min < 0 || union.header != 0) {
            return Stamp {
                header: union.header,
                non_null: union.non_null,
                ..Stamp::any(union.kind)
            };
        }
        let min = match union.min {
            min if min == self.min => min,
            0.. => 0,
            _ => i64::MIN,
        };
        let max = if union.max == self.max {
            self.max
        } else {
            i64::MAX
        };
        Stamp::range(min, max).with_kind(union.kind)
    }

    #[inline]
    fn is_null(self) -> bool {
        self.set == 1
    }

    /// Tightens each component by the others. `None` if they contradict each other.
    fn normalize(mut self) -> Option<Stamp> {
        const SIGN: u64 = 1 << 63;
        loop {
            let least = self.ones | (SIGN & !self.zeros);
            let greatest = !self.zeros & !(SIGN & !self.ones);
            self.min = self.min.max(least as i64);
            self.max = self.max.min(greatest as i64);
            self.min += i64::from(self.non_null && self.min == 0);
            self.max -= i64::from(self.non_null && self.max == 0);
            if self.min > self.max || self.zeros & self.ones != 0 {
                return None;
            }
            if self.min >= 0 && self.max < 64 {
                return self.normalize_small();
            }
            let differing = (self.min ^ self.max) as u64;
            let prefix = !u64::MAX.checked_shr(differing.leading_zeros()).unwrap_or(0);
            let zeros = self.zeros | (prefix & !self.min as u64);
            let ones = self.ones | (prefix & self.min as u64);
            if (zeros, ones) == (self.zeros, self.ones) {
                self.non_null |= self.min > 0 || self.max < 0 || ones != 0;
                return Some(self);
            }
            (self.zeros, self.ones) = (zeros, ones);
        }
    }

    fn normalize_small(self) -> Option<Stamp> {
        let mut set = (u64::MAX << self.min) & (u64::MAX >> (63 - self.max));
        if self.set != 0 {
            set &= self.set;
        }
        for (bit, with_bit) in WITH_BIT.into_iter().enumerate() {
            if self.zeros >> bit & 1 == 1 {
                set &= !with_bit;
            } else if self.ones >> bit & 1 == 1 {
                set &= with_bit;
            }
        }
        (set != 0 && self.ones < 64).then(|| Stamp {
            kind: self.kind,
            header: if set == 1 { 0 } else { self.header },
            ..Stamp::of_tags(set)
        })
    }
}

/// The numbers whose bit is in `set`, in ascending order.
pub fn members(mut set: u64) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| u64::from(set.trailing_zeros()));
        set &= set.wrapping_sub(1);
        member
    })
}

/// A word that is both an `Int` and a `Ref` counts as an `Int`, through which nothing is read.
fn narrower(left: Kind, right: Kind) -> Option<Kind> {
    Some(match left.meet(right)? {
        wider if wider == left => right,
        wider if wider == right => left,
        _ => Kind::Int,
    })
}

/// Whether the members of `set`, of which there are two or more, are evenly spaced.
fn is_progression(set: u64) -> bool {
    let set = set >> set.trailing_zeros();
    let step = (set - 1).trailing_zeros();
    set >> step == set & !(1 << set.ilog2())
}
