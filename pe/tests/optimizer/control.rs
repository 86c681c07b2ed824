//! Guards, jump threading, selects and sinking.

use crate::optimized;
use insta::assert_snapshot;

#[test]
fn branches_to_one_deoptimisation_become_guards() {
    let before = "
        b0(v0: int{0,1}, v1: int{0,1}):
          branch v0, b1, b2
        b1:
          branch v1, b3, b4
        b2:
          jump b5(1)
        b4:
          jump b5(2)
        b5(v2: int):
          deoptimize [v2]
        b3:
          return";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: int{0,1}):
          guard v0 [1]
          guard v1 [2]
          return
    ");
}

#[test]
fn an_exit_with_an_effect_stays_a_branch() {
    let before = "
        b0(v0: int{0,1}, v1: ref):
          branch v0, b1, b2
        b1:
          return
        b2:
          store v1+0 mut0, 1
          deoptimize";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: ref):
          branch v0, b1, b2
        b1:
          return
        b2:
          store v1+0 mut0, 1
          deoptimize
    ");
}

#[test]
fn a_guard_goes_only_where_an_equal_one_dominates() {
    let before = "
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2
        b1:
          v2 = eq v1, 3
          guard v2
          v3 = eq v1, 3
          guard v3
          jump b3
        b2:
          jump b3
        b3:
          v4 = eq v1, 3
          guard v4
          return v1";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2
        b1:
          v2 = eq v1, 3
          guard v2
          jump b3
        b2:
          jump b3
        b3:
          v3 = eq v1, 3
          guard v3
          return 3
    ");
}

#[test]
fn a_branch_with_nothing_to_do_goes() {
    let before = "
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2
        b1:
          v2 = add v1, 1
          jump b3(v1, v2)
        b2:
          jump b3(v1, 0)
        b3(v3: int, v4: int):
          return v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: int):
          return v1
    ");
}

#[test]
fn a_constant_tag_jumps_past_its_test_but_an_unknown_one_is_tested() {
    let before = "
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2
        b1:
          call all \"first\"()
          jump b3(2)
        b2:
          jump b3(v1)
        b3(v2: int):
          v3 = eq v2, 2
          branch v3, b4, b5
        b4:
          return v2
        b5:
          return 0";
    assert_snapshot!(optimized(before), @r#"
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2
        b1:
          call all "first"()
          jump b4
        b2:
          v2 = eq v1, 2
          branch v2, b3, b5
        b3:
          jump b4
        b4:
          return 2
        b5:
          return 0
    "#);
}

#[test]
fn an_edge_that_must_fail_a_guard_leaves_at_once() {
    let before = "
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2
        b1:
          jump b3(0, 0)
        b2:
          jump b3(2, v1)
        b3(v2: int, v3: word):
          v4 = eq v2, 2
          guard v4 [v2, v3]
          return v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: int):
          guard !v0 [0, 0]
          return v1
    ");
}

#[test]
fn an_even_branch_becomes_a_select() {
    let before = "
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2
        b1:
          v2 = add v1, 1
          jump b3(v2)
        b2:
          jump b3(v1)
        b3(v3: int):
          return v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: int):
          v2 = add v1, 1
          v3 = select v0, v2, v1
          return v3
    ");
}

#[test]
fn a_predictable_branch_stays() {
    let before = "
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2, 0.99
        b1:
          v2 = add v1, 1
          jump b3(v2)
        b2:
          jump b3(v1)
        b3(v3: int):
          return v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2, 0.99
        b1:
          v2 = add v1, 1
          jump b3(v2)
        b2:
          jump b3(v1)
        b3(v3: int):
          return v3
    ");
}

#[test]
fn a_division_is_not_speculated() {
    let before = "
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2
        b1:
          v2 = div 7, v1
          jump b3(v2)
        b2:
          jump b3(v1)
        b3(v3: int):
          return v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: int):
          branch v0, b1, b2
        b1:
          v2 = div 7, v1
          jump b3(v2)
        b2:
          jump b3(v1)
        b3(v3: int):
          return v3
    ");
}

#[test]
fn a_value_sinks_to_the_one_arm_that_needs_it() {
    let before = "
        b0(v0: int{0,1}, v1: int):
          v2 = mul v1, 3
          v3 = mul v1, 5
          branch v0, b1, b2
        b1:
          return v2, v3
        b2:
          return v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: int):
          v2 = mul v1, 5
          branch v0, b1, b2
        b1:
          v3 = mul v1, 3
          return v3, v2
        b2:
          return v2
    ");
}

#[test]
fn a_phi_takes_the_kind_of_its_inputs() {
    let before = "
        b0(v0: int{0,1}, v1: ref):
          branch v0, b1, b2, 0.99
        b1:
          jump b3(ref@0, v1)
        b2:
          jump b3(v1, 7)
        b3(v2: ptr, v3: ptr):
          return v2, v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: ref):
          branch v0, b1, b2, 0.99
        b1:
          jump b3(ref@0, v1)
        b2:
          jump b3(v1, 7)
        b3(v2: ref, v3: word):
          return v2, v3
    ");
}

/// The phases that run on a test that both edges of a merge decide, followed by so many stores.
fn phases_with_stores(stores: usize) -> String {
    let stores: String = (0..stores)
        .map(|index| format!("store v1+{} mut0, v0\n", 8 * index))
        .collect();
    let text = format!(
        "b0(v0: int, v1: ref):
           v2 = lt v0, 0
           branch v2, b1, b2
         b1:
           store v1+0 mut1, 1
           jump b3(1)
         b2:
           jump b3(0)
         b3(v3: int{{0,1}}):
           branch v3, b4, b5
         b4:
           return 1
         b5:
           {stores}
           return 2"
    );
    let (mut graph, mut phases) = (perigord_pe::text::parse(&text).unwrap(), Vec::new());
    perigord_pe::optimize::optimize(&mut graph, &mut |phase, _| phases.push(phase.to_owned()));
    assert_eq!(
        perigord_pe::cfg::reverse_postorder(&graph).len(),
        3,
        "{graph}"
    );
    phases.join(" ")
}

#[test]
fn only_a_small_graph_is_simplified_again_after_threading() {
    assert_eq!(
        phases_with_stores(10),
        "simplify thread simplify retype schedule"
    );
    assert_eq!(phases_with_stores(300), "simplify thread retype schedule");
}
