//! What the partial evaluator relies on: scoped facts, rollback, and the kinds of constants.

use perigord::lifted::{Binary, Kind};
use perigord_pe::builder::Builder;
use perigord_pe::graph::{Graph, Terminator, Value};
use perigord_pe::stamp::Stamp;

fn with_param(stamp: Stamp) -> (Builder, Value) {
    let mut builder = Builder::new();
    let param = builder.add_param(Graph::ENTRY, stamp);
    (builder, param)
}

#[test]
fn facts_and_numbers_are_seen_where_their_block_dominates() {
    let (mut builder, x) = with_param(Stamp::any(Kind::Int));
    let is_small = builder.binary_with(Binary::ULt, x, 10);
    let [arm, sibling] = [(); 2].map(|()| builder.new_block(Graph::ENTRY));
    let below = builder.new_block(arm);
    builder.switch_to(arm);
    builder.assume(is_small, true);
    let square = builder.binary(Binary::Mul, x, x);

    builder.switch_to(sibling);
    assert_eq!(builder.stamp(x), Stamp::any(Kind::Int));
    assert_ne!(builder.binary(Binary::Mul, x, x), square);
    assert_eq!(builder.common_dominator(below, sibling), Graph::ENTRY);
    builder.switch_to(below);
    assert!(builder.is_visible(arm) && !builder.is_visible(sibling));
    assert_eq!(builder.stamp(x), Stamp::range(0, 9));
    assert_eq!(builder.binary(Binary::Mul, x, x), square);
}

#[test]
fn rollback_forgets_everything_since_the_checkpoint() {
    let (mut builder, x) = with_param(Stamp::any(Kind::Int));
    let checkpoint = builder.checkpoint();
    let is_seven = builder.binary_with(Binary::Eq, x, 7);
    builder.assume(is_seven, true);
    let next = builder.new_block(Graph::ENTRY);
    builder.terminate(Terminator::Jump(next, [].into_iter().collect()));
    builder.switch_to(next);
    assert_eq!(builder.as_constant(x), Some(7));

    builder.rollback(checkpoint);
    builder.binary_with(Binary::Add, x, 1);
    builder.binary_with(Binary::Eq, x, 7);
    assert_eq!(builder.graph().blocks.len(), 1);
    insta::assert_snapshot!(builder.graph(), @"
        b0(v0: int):
          v1 = add v0, 1
          v2 = eq v0, 7
          unreachable
    ");
}

#[test]
fn a_mask_test_narrows_a_tag() {
    let (mut builder, tag) = with_param(Stamp::range(0, 7));
    let mask = builder.constant(0b10_1100, Kind::Int);
    let shifted = builder.binary(Binary::Shr, mask, tag);
    let is_member = builder.binary_with(Binary::And, shifted, 1);
    builder.assume(is_member, true);
    assert_eq!(builder.stamp(tag).tags(), Some(0b10_1100));
}

#[test]
fn only_a_pointer_makes_a_word_a_constant_pointer() {
    for (kind, resolved, moved) in [
        (Kind::Ref, Kind::Ref, Kind::Ptr),
        (Kind::Int, Kind::Word, Kind::Int),
    ] {
        let (mut builder, payload) = with_param(Stamp::any(Kind::Word));
        let constant = builder.constant(0x1000, kind);
        let is_equal = builder.binary(Binary::Eq, payload, constant);
        builder.assume(is_equal, true);
        let (value, field) = (builder.resolve(payload), builder.offset(payload, 8));
        assert_eq!(builder.stamp(value), Stamp::constant(0x1000, resolved));
        assert_eq!(builder.stamp(field), Stamp::constant(0x1008, moved));
    }
}
