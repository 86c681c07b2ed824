//! Folding, value numbering, ranges and division.

use crate::optimized;
use crate::{machine, stamps::word};
use insta::assert_snapshot;
use perigord_pe::text::parse;
use proptest::prelude::*;

#[test]
fn identities_fold_for_integers_but_not_floats() {
    let before = "
        b0(v0: int, v1: float):
          v2 = add v0, 0
          v3 = mul 1, v2
          v4 = fadd v1, 0.0
          return v3, v4";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: float):
          v2 = fadd v1, 0.0
          return v0, v2
    ");
}

#[test]
fn equal_operations_are_shared_if_they_commute() {
    let before = "
        b0(v0: int, v1: int):
          v2 = add v0, v1
          v3 = add v1, v0
          v4 = sub v0, v1
          v5 = sub v1, v0
          return v2, v3, v4, v5";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: int):
          v2 = add v0, v1
          v3 = sub v0, v1
          v4 = sub v1, v0
          return v2, v2, v3, v4
    ");
}

#[test]
fn a_float_division_is_a_product_only_if_that_is_exact() {
    let before = "
        b0(v0: float):
          v1 = fdiv v0, 4.0
          v2 = fdiv v0, 3.0
          return v1, v2";
    assert_snapshot!(optimized(before), @"
        b0(v0: float):
          v1 = fmul v0, 0.25
          v2 = fdiv v0, 3.0
          return v1, v2
    ");
}

#[test]
fn a_negated_comparison_flips_unless_it_orders_floats() {
    let before = "
        b0(v0: int, v1: float):
          v2 = lt v0, 5
          v3 = eq v2, 0
          v4 = flt v1, 5.0
          v5 = eq v4, 0
          return v3, v5";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: float):
          v2 = le 5, v0
          v3 = flt v1, 5.0
          v4 = xor v3, 1
          return v2, v4
    ");
}

#[test]
fn a_range_drops_the_overflow_checks_that_it_covers() {
    let before = "
        b0(v0: int, v1: int):
          v2 = lt v0, v1
          guard v2
          v3 = add_overflows v0, 1
          guard !v3
          v4 = add_overflows v0, 2
          guard !v4
          return";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: int):
          v2 = lt v0, v1
          guard v2
          v3 = add_overflows v0, 2
          guard !v3
          return
    ");
}

#[test]
fn a_known_order_decides_weaker_tests_only() {
    let before = "
        b0(v0: int, v1: int):
          v2 = lt v0, v1
          guard v2
          v3 = ne v1, v0
          guard v3
          v4 = le v1, v0
          guard !v4
          v5 = ult v0, v1
          guard v5
          return";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: int):
          v2 = lt v0, v1
          guard v2
          v3 = ult v0, v1
          guard v3
          return
    ");
}

#[test]
fn division_by_a_constant_multiplies() {
    let before = "
        b0(v0: int, v1: int[0..]):
          v2 = div v0, 10
          v3 = rem v1, 8
          v4 = div v0, v1
          return v2, v3, v4";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: int[0..]):
          v2 = mul_high v0, 7378697629483820647
          v3 = sar v2, 2
          v4 = shr v0, 63
          v5 = add v3, v4
          v6 = and v1, 7
          v7 = div v0, v1
          return v5, v6, v7
    ");
}

#[test]
fn divisibility_by_a_power_of_two_is_a_mask() {
    let before = "
        b0(v0: int):
          v1 = rem v0, 2
          v2 = eq v1, 0
          v3 = eq v1, 1
          return v2, v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int):
          v1 = shr v0, 63
          v2 = add v0, v1
          v3 = sar v2, 1
          v4 = shl v3, 1
          v5 = sub v0, v4
          v6 = and v0, 1
          v7 = xor v6, 1
          v8 = eq v5, 1
          return v7, v8
    ");
}

#[test]
fn a_quotient_times_its_own_divisor_leaves_a_remainder() {
    let before = "
        b0(v0: int, v1: int[1..], v2: int):
          v3 = div v0, v1
          v4 = mul v3, v1
          v5 = mul_overflows v3, v1
          v6 = sub v0, v4
          v7 = sub_overflows v0, v4
          v8 = eq v4, v0
          v9 = sub v2, v4
          v10 = mul_overflows v3, v2
          return v5, v6, v7, v8, v9, v10";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: int[1..], v2: int):
          v3 = div v0, v1
          v4 = mul v1, v3
          v5 = rem v0, v1
          v6 = eq v5, 0
          v7 = sub v2, v4
          v8 = mul_overflows v2, v3
          return 0, v5, 0, v6, v7, v8
    ");
}

#[test]
fn an_even_number_is_halved_by_a_shift_but_not_quartered() {
    let before = "
        b0(v0: int):
          v1 = shl v0, 1
          v2 = div v1, 2
          v3 = div v1, 4
          return v2, v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int):
          v1 = shl v0, 1
          v2 = sar v1, 1
          v3 = sar v1, 63
          v4 = shr v3, 62
          v5 = add v1, v4
          v6 = sar v5, 2
          return v2, v6
    ");
}

#[test]
fn pure_calls_are_shared_and_dropped_unlike_others() {
    let before = "
        b0(v0: int):
          v1: int = call pure \"f\"(v0)
          v2: int = call pure \"f\"(v0)
          v3: int = call pure \"unused\"(v0)
          v4: int = call writes \"g\"(v0)
          v5: int = call writes \"g\"(v0)
          return v1, v2";
    assert_snapshot!(optimized(before), @r#"
        b0(v0: int):
          v1: int = call pure "f"(v0)
          v2: int = call writes "g"(v0)
          v3: int = call writes "g"(v0)
          return v1, v1
    "#);
}

proptest! {
    #[test]
    fn expanded_division_is_exact(divisor in word(), shift in 0..64u32, dividends in prop::collection::vec(word(), 8)) {
        prop_assume!(!matches!(divisor as i64, 0 | -1));
        let before = format!(
            "b0(v0: int):
              v1 = shr v0, {shift}
              v2 = div v0, {divisor}
              v3 = rem v0, {divisor}
              v4 = udiv v0, {divisor}
              v5 = urem v0, {divisor}
              v6 = div v1, {divisor}
              v7 = urem v1, {divisor}
              return v2, v3, v4, v5, v6, v7"
        );
        let (mut after, before) = (parse(&before).unwrap(), parse(&before).unwrap());
        perigord_pe::optimize::optimize(&mut after, &mut |_, _| {});
        for dividend in dividends {
            let multiple = dividend - dividend % divisor;
            for dividend in [dividend, multiple, multiple.wrapping_sub(1)] {
                prop_assert_eq!(machine::run(&after, &[dividend]), machine::run(&before, &[dividend]));
            }
        }
    }
}
