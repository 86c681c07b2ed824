//! Loads, stores, allocations and barriers.

use crate::optimized;
use insta::assert_snapshot;

#[test]
fn a_load_is_reused_until_a_store_may_hit_it() {
    let before = "
        b0(v0: ref, v1: ref):
          v2: int = load v0+8 mut0
          store v1+16 mut0, 1
          store v1+8 mut1, 2
          v3: int = load v0+8 mut0
          store v1+8 mut0, 3
          v4: int = load v0+8 mut0
          return v2, v3, v4";
    assert_snapshot!(optimized(before), @"
        b0(v0: ref, v1: ref):
          v2: int = load v0+8 mut0
          store v1+16 mut0, 1
          store v1+8 mut1, 2
          store v1+8 mut0, 3
          v3: int = load v0+8 mut0
          return v2, v2, v3
    ");
}

#[test]
fn an_interior_pointer_may_hit_any_offset() {
    let before = "
        b0(v0: ref, v1: ptr):
          store v0+8 mut0, 1
          store v1+0 mut0, 2
          v2: int = load v0+8 mut0
          return v2";
    assert_snapshot!(optimized(before), @"
        b0(v0: ref, v1: ptr):
          store v0+8 mut0, 1
          store v1+0 mut0, 2
          v2: int = load v0+8 mut0
          return v2
    ");
}

#[test]
fn a_store_is_forwarded_as_its_width_reads_it() {
    let before = "
        b0(v0: ref, v1: int):
          store v0+0 mut0, v1
          store v0+8 u8 mut1, v1
          v2: int = load v0+0 mut0
          v3: int = load v0+8 u8 mut1
          return v2, v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: ref, v1: int):
          store v0+0 mut0, v1
          v2 = u8 v1
          store v0+8 u8 mut1, v1
          return v1, v2
    ");
}

#[test]
fn only_a_call_that_writes_forgets_mutable_memory() {
    let before = "
        b0(v0: ref):
          v1: int = load v0+0 mut0
          v2: int = load v0+8
          poll
          call allocates \"new\"()
          v3: int = load v0+0 mut0
          call writes \"set\"()
          v4: int = load v0+0 mut0
          v5: int = load v0+8
          return v1, v2, v3, v4, v5";
    assert_snapshot!(optimized(before), @r#"
        b0(v0: ref):
          v1: int = load v0+0 mut0
          v2: int = load v0+8
          poll
          call allocates "new"()
          call writes "set"()
          v3: int = load v0+0 mut0
          return v1, v2, v1, v3, v2
    "#);
}

#[test]
fn neighbouring_elements_are_distinct_but_unrelated_ones_are_not() {
    let before = "
        b0(v0: ref, v1: int, v2: int):
          v3 = index v0, v1*8
          store v3+16 mut0, 1
          v4 = add v1, 1
          v5 = index v0, v4*8
          store v5+16 mut0, 2
          v6: int = load v3+16 mut0
          v7 = index v0, v2*8
          v8: int = load v7+16 mut0
          return v6, v8";
    assert_snapshot!(optimized(before), @"
        b0(v0: ref, v1: int, v2: int):
          v3 = index v0, v1*8
          store v3+16 mut0, 1
          v4 = add v1, 1
          v5 = index v0, v4*8
          store v5+16 mut0, 2
          v6 = index v0, v2*8
          v7: int = load v6+16 mut0
          return 1, v7
    ");
}

#[test]
fn contents_merge_where_every_arm_knows_them() {
    let before = "
        b0(v0: int{0,1}, v1: ref):
          branch v0, b1, b2
        b1:
          store v1+0 mut0, 1
          store v1+8 mut0, 2
          jump b3
        b2:
          store v1+0 mut0, 3
          jump b3
        b3:
          v2: int = load v1+0 mut0
          v3: int = load v1+8 mut0
          return v2, v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int{0,1}, v1: ref):
          branch v0, b1, b2
        b1:
          store v1+0 mut0, 1
          store v1+8 mut0, 2
          jump b3(1)
        b2:
          store v1+0 mut0, 3
          jump b3(3)
        b3(v2: int{1,3}):
          v3: int = load v1+8 mut0
          return v2, v3
    ");
}

#[test]
fn a_store_is_dead_unless_an_exit_can_see_it() {
    let before = "
        b0(v0: ref, v1: int{0,1}):
          store v0+0 mut0, 1
          store v0+0 mut0, 2
          guard v1
          store v0+0 mut0, 3
          store v0+0 mut0, 3
          return";
    assert_snapshot!(optimized(before), @"
        b0(v0: ref, v1: int{0,1}):
          store v0+0 mut0, 2
          guard v1
          store v0+0 mut0, 3
          return
    ");
}

#[test]
fn a_cell_that_is_only_written_is_not_allocated() {
    let before = "
        b0(v0: int):
          v1 = allocate @0, 16
          store v1+0 mut0, v0
          v2 = allocate @0, 16
          store v2+0 mut0, 7
          store v2+8 mut0, 0
          v3: int = load v1+0 mut0
          return v2, v3";
    assert_snapshot!(optimized(before), @"
        b0(v0: int):
          v1 = allocate @0, 16
          store v1+0 mut0, 7
          return v1, v0
    ");
}

#[test]
fn a_barrier_goes_for_a_tag_that_is_no_reference() {
    let before = "
        b0(v0: ref, v1: int{1,2}, v2: int{2,4}, v3: int{4,5}):
          barrier v0+0, v1 in 0x30
          barrier v0+16, v2 in 0x30
          barrier v0+32, v3 in 0x30
          return";
    assert_snapshot!(optimized(before), @"
        b0(v0: ref, v1: int{1,2}, v2: int{2,4}, v3: int{4,5}):
          barrier v0+16, v2 in 0x30
          barrier v0+32
          return
    ");
}

#[test]
fn barriers_for_fresh_cells_and_repeats_go_until_the_next_poll() {
    let before = "
        b0(v0: ref):
          v1 = allocate @0, 16
          barrier v1+0
          barrier v0+0
          barrier v0+0
          poll
          barrier v1+0
          barrier v0+0
          return v1";
    assert_snapshot!(optimized(before), @"
        b0(v0: ref):
          v1 = allocate @0, 16
          barrier v0+0
          poll
          barrier v1+0
          barrier v0+0
          return v1
    ");
}
