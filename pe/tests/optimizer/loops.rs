//! Peeling, hoisting, induction variables, float phis and polls.

use crate::optimized;
use insta::assert_snapshot;

#[test]
fn phis_that_never_change_or_repeat_another_go() {
    let before = "
        b0(v0: int):
          jump b1(v0, 0, 0, 1)
        b1(v1: int, v2: int, v3: int, v4: int):
          v5 = xor v2, v1
          v6 = xor v3, v1
          v7 = xor v4, v1
          v8 = lt v6, v7
          branch v8, b2, b3
        b2:
          jump b1(v1, v5, v5, v7)
        b3:
          return v2";
    assert_snapshot!(optimized(before), @"
        b0(v0: int):
          jump b1(0, 1)
        b1(v1: int[..9223372036854775806], v2: int[-9223372036854775807..]):
          v3 = xor v0, v1
          v4 = xor v0, v2
          v5 = lt v3, v4
          branch v5, b2, b3
        b2:
          jump b1(v3, v4)
        b3:
          return v1
    ");
}

#[test]
fn peeling_takes_an_invariant_load_and_guard_out() {
    let before = "
        b0(v0: int, v1: ref):
          jump b1(0)
        b1(v10: int):
          v2: int = load v1+0 mut0
          v3 = eq v2, 5
          guard v3 [v10]
          store v1+8 mut0, v10
          v11 = add v10, 1
          v12 = lt v11, v0
          branch v12, b2, b3
        b2:
          jump b1(v11)
        b3:
          return v10";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: ref):
          v2: int = load v1+0 mut0
          v3 = eq v2, 5
          guard v3 [0]
          store v1+8 mut0, 0
          v4 = lt 1, v0
          branch v4, b1, b5
        b1:
          jump b2(1)
        b2(v5: int[1..9223372036854775806]):
          store v1+8 mut0, v5
          v6 = add v5, 1
          v7 = lt v6, v0
          branch v7, b3, b4
        b3:
          jump b2(v6)
        b4:
          jump b6(v5)
        b5:
          jump b6(0)
        b6(v8: int[0..9223372036854775806]):
          return v8
    ");
}

#[test]
fn a_loop_with_a_call_reloads_and_is_not_peeled() {
    let before = "
        b0(v0: int, v1: ref):
          jump b1(0)
        b1(v10: int):
          v2: int = load v1+0 mut0
          call all \"f\"(v2)
          v11 = add v10, 1
          v12 = lt v11, v0
          branch v12, b2, b3
        b2:
          jump b1(v11)
        b3:
          return v10";
    assert_snapshot!(optimized(before), @r#"
        b0(v0: int, v1: ref):
          jump b1(0)
        b1(v2: int[0..9223372036854775806]):
          v3: int = load v1+0 mut0
          call all "f"(v3)
          v4 = add v2, 1
          v5 = lt v4, v0
          branch v5, b2, b3
        b2:
          jump b1(v4)
        b3:
          return v2
    "#);
}

#[test]
fn a_field_that_the_loop_updates_is_loaded_once() {
    let before = "
        b0(v0: int, v1: ref):
          jump b1(0)
        b1(v10: int):
          v2: int = load v1+0 mut0
          v3 = xor v2, v10
          store v1+0 mut0, v3
          v11 = add v10, 1
          v12 = lt v11, v0
          branch v12, b2, b3
        b2:
          jump b1(v11)
        b3:
          return";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: ref):
          v2: int = load v1+0 mut0
          v3 = lt 1, v0
          branch v3, b1, b5
        b1:
          jump b2(1, v2)
        b2(v4: int[1..9223372036854775806], v5: int):
          v6 = xor v4, v5
          store v1+0 mut0, v6
          v7 = add v4, 1
          v8 = lt v7, v0
          branch v8, b3, b4
        b3:
          jump b2(v7, v6)
        b4:
          jump b6
        b5:
          jump b6
        b6:
          return
    ");
}

#[test]
fn a_field_that_another_store_may_hit_is_reloaded() {
    let before = "
        b0(v0: int, v1: ref, v4: ref):
          store v1+0 mut0, 1
          jump b1(0)
        b1(v10: int):
          v2: int = load v1+0 mut0
          store v4+0 mut0, v10
          v3 = ne v2, 9
          guard v3
          v11 = add v10, 1
          v12 = lt v11, v0
          branch v12, b2, b3
        b2:
          jump b1(v11)
        b3:
          return";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: ref, v2: ref):
          store v1+0 mut0, 1
          store v2+0 mut0, 0
          v3 = lt 1, v0
          branch v3, b1, b5
        b1:
          jump b2(1)
        b2(v4: int[1..9223372036854775806]):
          v5: int = load v1+0 mut0
          store v2+0 mut0, v4
          v6 = ne v5, 9
          guard v6
          v7 = add v4, 1
          v8 = lt v7, v0
          branch v8, b3, b4
        b3:
          jump b2(v7)
        b4:
          jump b6
        b5:
          jump b6
        b6:
          return
    ");
}

#[test]
fn a_counter_below_a_length_needs_no_checks() {
    let before = "
        b0(v0: ref, v1: int[0..]):
          jump b1(0)
        b1(v2: int):
          v3 = lt v2, v1
          branch v3, b2, b3
        b2:
          v4 = ult v2, v1
          guard v4
          v5 = add_overflows v2, 1
          guard !v5
          v6 = add v2, 1
          jump b1(v6)
        b3:
          return v2";
    assert_snapshot!(optimized(before), @"
        b0(v0: ref, v1: int[0..]):
          jump b1(0)
        b1(v2: int[0..]):
          v3 = lt v2, v1
          branch v3, b2, b3
        b2:
          v4 = add v2, 1
          jump b1(v4)
        b3:
          return v2
    ");
}

#[test]
fn a_counter_that_may_wrap_keeps_its_bounds_check() {
    let before = "
        b0(v0: ref, v1: int[0..]):
          jump b1(0)
        b1(v2: int):
          v3 = lt v2, v1
          branch v3, b2, b3
        b2:
          v4 = ult v2, v1
          guard v4
          v6 = add v2, 2
          jump b1(v6)
        b3:
          return v2";
    assert_snapshot!(optimized(before), @"
        b0(v0: ref, v1: int[0..]):
          jump b1(0)
        b1(v2: int):
          v3 = lt v2, v1
          branch v3, b2, b3
        b2:
          v4 = ult v2, v1
          guard v4
          v5 = add v2, 2
          jump b1(v5)
        b3:
          return v2
    ");
}

#[test]
fn invariant_arithmetic_is_hoisted_but_varying_is_not() {
    let before = "
        b0(v0: int, v1: int):
          jump b1(0)
        b1(v10: int):
          v2 = mul v1, v1
          v3 = mul v10, v1
          call all \"f\"(v2, v3)
          v11 = add v10, 1
          v12 = lt v11, v0
          branch v12, b2, b3
        b2:
          jump b1(v11)
        b3:
          return v10";
    assert_snapshot!(optimized(before), @r#"
        b0(v0: int, v1: int):
          v2 = mul v1, v1
          jump b1(0)
        b1(v3: int[0..9223372036854775806]):
          v4 = mul v1, v3
          call all "f"(v2, v4)
          v5 = add v3, 1
          v6 = lt v5, v0
          branch v6, b2, b3
        b2:
          jump b1(v5)
        b3:
          return v3
    "#);
}

#[test]
fn what_only_an_exit_needs_is_computed_there() {
    let before = "
        b0(v0: int):
          jump b1(0)
        b1(v10: int):
          v2 = mul v10, 3
          v3 = ne v10, 100
          guard v3 [v2]
          v11 = add v10, 1
          v12 = lt v11, v0
          branch v12, b2, b3
        b2:
          jump b1(v11)
        b3:
          return v10";
    assert_snapshot!(optimized(before), @"
        b0(v0: int):
          jump b1(0)
        b1(v1: int[0..9223372036854775806]):
          v2 = ne v1, 100
          branch v2, b2, b5, 1.00
        b2:
          v3 = add v1, 1
          v4 = lt v3, v0
          branch v4, b3, b4
        b3:
          jump b1(v3)
        b4:
          return v1
        b5:
          v5 = mul v1, 3
          deoptimize [v5]
    ");
}

#[test]
fn a_payload_of_floats_becomes_a_float() {
    let before = "
        b0(v0: word, v1: ref):
          jump b1(v0)
        b1(v2: word):
          v3 = bits_to_float v2
          v4 = fadd v3, 1.5
          v5 = float_to_bits v4
          store v1+0 mut0, v5
          poll [v2, v5]
          v6 = flt v4, 9.0
          branch v6, b2, b3
        b2:
          jump b1(v5)
        b3:
          return v2";
    assert_snapshot!(optimized(before), @"
        b0(v0: word, v1: ref):
          v2 = bits_to_float v0
          jump b1(v2)
        b1(v3: float):
          v4 = fadd v3, 1.5
          store v1+0 mut0, v4
          poll [v3, v4]
          v5 = flt v4, 9.0
          branch v5, b2, b3
        b2:
          jump b1(v4)
        b3:
          v6 = float_to_bits v3
          return v6
    ");
}

#[test]
fn a_payload_that_may_be_an_integer_stays_a_word() {
    let before = "
        b0(v0: word):
          jump b1(v0)
        b1(v2: word):
          v3 = bits_to_float v2
          v4 = flt v3, 9.0
          branch v4, b2, b3
        b2:
          v5 = float_to_int v3
          jump b1(v5)
        b3:
          return v2";
    assert_snapshot!(optimized(before), @"
        b0(v0: word):
          jump b1(v0)
        b1(v1: word):
          v2 = bits_to_float v1
          v3 = flt v2, 9.0
          branch v3, b2, b3
        b2:
          v4 = float_to_int v2
          jump b1(v4)
        b3:
          return v1
    ");
}

#[test]
fn a_guest_call_on_every_path_makes_a_poll_needless() {
    let before = "
        b0(v0: int, v1: ptr):
          jump b1(0)
        b1(v10: int):
          v2: int, v3: word = call_guest(v1, v1, 0)
          poll
          v11 = add v10, 1
          v12 = lt v11, v0
          branch v12, b2, b3
        b2:
          jump b1(v11)
        b3:
          return v10";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: ptr):
          jump b1(0)
        b1(v2: int[0..9223372036854775806]):
          v3: int, v4: word = call_guest(v1, v1, 0)
          v5 = add v2, 1
          v6 = lt v5, v0
          branch v6, b2, b3
        b2:
          jump b1(v5)
        b3:
          return v2
    ");
}

#[test]
fn an_explicit_poll_stays_where_it_is() {
    let before = "
        b0(v0: int, v1: ptr):
          jump b1(0)
        b1(v10: int):
          poll
          v2: int, v3: word = call_guest(v1, v1, 0)
          explicit_poll
          v11 = add v10, 1
          v12 = lt v11, v0
          branch v12, b2, b3
        b2:
          jump b1(v11)
        b3:
          return v10";
    let after = optimized(before);
    let polls = after.lines().filter(|line| line.contains("poll"));
    assert_eq!(polls.map(str::trim).collect::<Vec<_>>(), ["explicit_poll"]);
}

#[test]
fn a_guest_call_on_some_paths_does_not() {
    let before = "
        b0(v0: int, v1: ptr):
          jump b1(0)
        b1(v10: int):
          v4 = eq v10, 7
          branch v4, b4, b5
        b4:
          v2: int, v3: word = call_guest(v1, v1, 0)
          jump b6
        b5:
          jump b6
        b6:
          poll
          v11 = add v10, 1
          v12 = lt v11, v0
          branch v12, b2, b3
        b2:
          jump b1(v11)
        b3:
          return v10";
    assert_snapshot!(optimized(before), @"
        b0(v0: int, v1: ptr):
          jump b1(0)
        b1(v2: int[0..9223372036854775806]):
          v3 = eq v2, 7
          branch v3, b2, b3
        b2:
          v4: int, v5: word = call_guest(v1, v1, 0)
          jump b4
        b3:
          jump b4
        b4:
          poll
          v6 = add v2, 1
          v7 = lt v6, v0
          branch v7, b5, b6
        b5:
          jump b1(v6)
        b6:
          return v2
    ");
}
