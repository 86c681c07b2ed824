//! The laws of the lattice, and the soundness of the transfer functions.

use perigord::lifted::{
    Binary::{self, *},
    Kind, Unary, Width,
};
use perigord_pe::stamp::Stamp;
use proptest::prelude::*;

pub const INTEGER_OPERATIONS: [Binary; 24] = [
    Add,
    Sub,
    Mul,
    MulHigh,
    UMulHigh,
    Div,
    Rem,
    UDiv,
    URem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Sar,
    AddOverflows,
    SubOverflows,
    MulOverflows,
    Eq,
    Ne,
    Lt,
    Le,
    ULt,
    ULe,
];

pub const FLOAT_OPERATIONS: [Binary; 8] = [FAdd, FSub, FMul, FDiv, FEq, FNe, FLt, FLe];

pub const UNARY_OPERATIONS: [Unary; 16] = {
    use {Unary::*, Width::*};
    [
        Extend(U8),
        Extend(I8),
        Extend(U16),
        Extend(I16),
        Extend(U32),
        Extend(I32),
        FNeg,
        FAbs,
        FSqrt,
        FFloor,
        FCeil,
        FTrunc,
        IntToFloat,
        FloatToInt,
        FloatToBits,
        BitsToFloat,
    ]
};

/// A [`word`], or the bits of a float.
pub fn word_or_float() -> impl Strategy<Value = u64> {
    const EDGES: [f64; 12] = [
        0.0,
        0.5,
        1.0,
        2.0,
        2.5,
        4.0,
        5e-324,
        f64::MIN_POSITIVE,
        8.98846567431158e307,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    let float = prop_oneof![3 => prop::sample::select(&EDGES[..]), 1 => word().prop_map(|word| word as f64)];
    let signed =
        (float, any::<bool>()).prop_map(|(float, sign)| float.to_bits() ^ u64::from(sign) << 63);
    prop_oneof![2 => word(), 1 => signed]
}

pub fn word() -> impl Strategy<Value = u64> {
    let near_power = (0..64u32, -2i64..3, any::<bool>()).prop_map(|(power, step, is_negative)| {
        let near = (1i64 << power).wrapping_add(step);
        if is_negative {
            near.wrapping_neg()
        } else {
            near
        }
    });
    prop_oneof![0i64..6, -70i64..70, near_power, any::<i64>()].prop_map(|word| word as u64)
}

fn int(bits: u64) -> Stamp {
    Stamp::constant(bits, Kind::Int)
}

/// A stamp, and some of its members.
fn sample() -> impl Strategy<Value = (Stamp, Vec<u64>)> {
    (prop::collection::vec(word(), 1..4), 0..4).prop_map(|(members, shape)| {
        let union = members
            .iter()
            .copied()
            .map(int)
            .reduce(Stamp::meet)
            .unwrap();
        let stamp = match shape {
            0 => Stamp::range(union.min, union.max),
            1 => int(members[0]).widen(union),
            _ => union,
        };
        (stamp, members)
    })
}

fn stamp() -> impl Strategy<Value = Stamp> {
    let references = [
        Stamp::object(8),
        Stamp::object(16),
        Stamp::constant(0, Kind::Ref),
        Stamp::any(Kind::Word),
        Stamp::non_null(Kind::Ptr),
    ];
    prop_oneof![3 => sample().prop_map(|sample| sample.0), 1 => prop::sample::select(references.to_vec())]
}

fn pairs(left: &[u64], right: &[u64]) -> Vec<(u64, u64)> {
    left.iter()
        .flat_map(|&first| right.iter().map(move |&second| (first, second)))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn meet_is_a_least_upper_bound(a in stamp(), b in stamp(), c in stamp()) {
        prop_assert_eq!(a.meet(a), a);
        prop_assert_eq!(a.meet(b), b.meet(a));
        prop_assert_eq!(a.meet(b).meet(c), a.meet(b.meet(c)));
        prop_assert!(a.meet(b).covers(a));
        prop_assert_eq!(a.covers(b), a.meet(b) == a);
        prop_assert_eq!(a.meet(b).join(a), Some(a));
    }

    #[test]
    fn join_keeps_exactly_the_common_members((a, first) in sample(), (b, second) in sample()) {
        let both = a.join(b);
        prop_assert_eq!(both, b.join(a));
        prop_assert!(both.is_none_or(|both| a.covers(both) && b.covers(both)));
        for member in first.into_iter().chain(second) {
            prop_assert_eq!(both.is_some_and(|both| both.contains(member)), a.contains(member) && b.contains(member));
        }
    }

    #[test]
    fn widening_covers_and_soon_ends(stamps in prop::collection::vec(sample(), 1..30)) {
        let (mut wide, mut steps) = (stamps[0].0, 0);
        for (next, _) in stamps {
            let wider = wide.widen(next);
            prop_assert!(wider.covers(wide) && wider.covers(next));
            steps += u32::from(wider != wide);
            wide = wider;
        }
        prop_assert!(steps <= 8);
    }

    #[test]
    fn results_lie_in_their_stamps((left, lefts) in sample(), (right, rights) in sample()) {
        for (a, b) in pairs(&lefts, &rights) {
            for op in INTEGER_OPERATIONS.into_iter().chain(FLOAT_OPERATIONS) {
                let stamp = Stamp::binary(op, left, right);
                prop_assert!(op.evaluate(a, b).is_none_or(|bits| stamp.contains(bits)), "{op:?} {a} {b}: {stamp}");
            }
            for (op, check) in [(Add, AddOverflows), (Sub, SubOverflows), (Mul, MulOverflows)] {
                let exact = Stamp::without_overflow(op, left, right);
                prop_assert!(check.evaluate(a, b) == Some(1) || exact.contains(op.evaluate(a, b).unwrap()));
            }
            for op in UNARY_OPERATIONS {
                prop_assert!(Stamp::unary(op, left).contains(op.evaluate(a)));
            }
        }
    }

    #[test]
    fn an_outcome_keeps_the_operands_that_gave_it((left, lefts) in sample(), (right, rights) in sample()) {
        for (a, b) in pairs(&lefts, &rights) {
            for op in [Eq, Ne, Lt, Le, ULt, ULe] {
                let narrowed = Stamp::assuming(op, op.evaluate(a, b) == Some(1), left, right);
                prop_assert!(narrowed.is_some_and(|(left, right)| left.contains(a) && right.contains(b)), "{op:?} {a} {b}");
            }
        }
    }
}

#[test]
fn a_counter_widens_to_a_range_and_a_tag_to_a_set() {
    let (tag, counter) = (Stamp::range(0, 9), Stamp::any(Kind::Int));
    assert_eq!(Stamp::BOOL.widen_within(int(2), tag).tags(), Some(0b111));
    assert_eq!(
        int(0).widen_within(int(1), counter),
        Stamp::range(0, i64::MAX)
    );
    assert_eq!(Stamp::BOOL.widen(int(2)), Stamp::range(0, i64::MAX));
    assert_eq!(Stamp::BOOL.widen(int(5)).tags(), Some(0b10_0011));
}

#[test]
fn an_exact_type_survives_null_but_not_another_type() {
    let optional = Stamp::object(8).meet(Stamp::constant(0, Kind::Ref));
    assert_eq!(optional.exact_type(), None);
    assert_eq!(
        optional.join(Stamp::non_null(Kind::Ref)),
        Some(Stamp::object(8))
    );
    assert_eq!(
        Stamp::object(8).meet(Stamp::object(16)),
        Stamp::non_null(Kind::Ref)
    );
    assert_eq!(Stamp::object(8).join(Stamp::object(16)), None);
}
