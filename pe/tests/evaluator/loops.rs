//! Which phis a loop gets, and how often its body is evaluated.

use crate::harness::*;
use crate::language::*;
use insta::assert_snapshot;

/// Leaves no code, and counts as one folded call each time that it is evaluated.
fn marker() -> Tree {
    apply(Operation::Square, literal(0))
}

/// How often the marker is evaluated in a function that has its argument in slot 0.
fn passes(body: &[Tree]) -> u32 {
    evaluated(function(&[set(0, add(argument(), 0)), sequence(body)])).pure_calls_folded
}

#[test]
fn a_sum_takes_one_pass() {
    in_engine(|| {
        let step = set(1, add(get(1), 3));
        assert_eq!(
            passes(&[set(1, literal(0)), repeat(0, &[marker(), step])]),
            1
        );
    });
}

#[test]
fn a_slot_that_is_written_before_it_is_read_takes_one_pass() {
    in_engine(|| {
        let body = [marker(), set(1, get(0)), add(get(1), 1)];
        assert_eq!(passes(&[repeat(0, &body)]), 1);
    });
}

#[test]
fn a_slot_that_only_some_iterations_write_takes_one_pass() {
    in_engine(|| {
        let sometimes = if_positive(add(get(0), -5), set(1, get(0)));
        assert_eq!(passes(&[repeat(0, &[marker(), sometimes])]), 1);
    });
}

#[test]
fn nested_loops_take_one_pass() {
    in_engine(|| {
        let inner = |slot, body| sequence(&[set(slot, get(0)), repeat(slot, &[body])]);
        let innermost = sequence(&[marker(), set(3, add(get(3), 1))]);
        let nest = repeat(0, &[inner(1, inner(2, innermost))]);
        assert_eq!(passes(&[set(3, literal(0)), nest]), 1);
    });
}

#[test]
fn a_tag_that_is_read_and_then_changed_takes_a_second_pass() {
    in_engine(|| {
        let body = [
            marker(),
            apply(Operation::Publish, get(1)),
            set(1, literal(9)),
        ];
        assert_eq!(passes(&[repeat(0, &body)]), 2);
        let function = function(&[set(0, add(argument(), 0)), repeat(0, &body)]);
        assert_snapshot!(text(&evaluated(function)), @r#"
          poll
          v12 = eq v2, 1
          guard v12
          jump b1(0, 0, v3)
        b1(v13: int{0,1}, v14: int, v15: word):
          poll
          v16 = le v15, 0
          branch v16, b2, b3
        b2:
          return 0, 0
        b3:
          v17 = add v15, -1
          call writes "publish"(v13, v14)
          jump b1(1, 9, v17)
        "#);
    });
}

/// The poll comes before the store, and the loop may end without it.
#[test]
fn snapshots_and_exits_get_the_phis_of_a_slot_that_was_not_read() {
    in_engine(|| {
        let function = function(&[
            set(0, add(argument(), 0)),
            set(2, literal(8)),
            repeat(0, &[set(1, literal(9))]),
            get(1),
        ]);
        assert_snapshot!(text_with_objects(&evaluated(function)), @"
          poll [o0 stack 128 {+8: ptr@0, +16: o1+0, +24: 1, +32: 4}; o1 stack 16 {+0: v2, +8: v3}]
          v12 = eq v2, 1
          guard v12 [o0 stack 128 {+8: ptr@0, +16: o1+0, +24: 1, +32: 4}; o1 stack 16 {+0: v2, +8: v3}]
          jump b1(v3, 0, 0)
        b1(v13: word, v14: int{0,1}, v15: word):
          poll [o0 stack 128 {+8: ptr@0, +16: o1+0, +24: 1, +32: 4, +64 mut0: 1, +72 mut0: v13, +80 mut0: v14, +88 mut0: v15, +96 mut0: 1, +104 mut0: 8}; o1 stack 16 {+0: v2, +8: v3}]
          v16 = le v13, 0
          branch v16, b2, b3
        b2:
          return v14, v15
        b3:
          v17 = add v13, -1
          jump b1(v17, 1, 9)
        ");
    });
}

#[test]
fn a_slot_that_the_loop_only_reads_is_still_a_constant_after_it() {
    in_engine(|| {
        let function = function(&[
            set(0, add(argument(), 0)),
            set(1, literal(8)),
            repeat(0, &[apply(Operation::Publish, get(1))]),
            get(1),
        ]);
        assert!(text(&evaluated(function)).contains("return 1, 8"));
    });
}

/// Slot 0 counts, 1 is only read, 2 is only written, and 3 is left alone.
#[test]
fn a_loop_root_takes_one_pass_and_writes_back_only_what_it_changes() {
    in_engine(|| {
        let repeat = countdown(0, &[marker(), set(2, add(get(1), 1))]);
        let evaluated = evaluated_loop(function(&[]), repeat);
        assert_eq!(evaluated.pure_calls_folded, 1);
        assert_eq!(evaluated.entry_tags, [(0, 2), (1, 2), (2, 2)]);
        assert_snapshot!(text_with_objects(&evaluated), @"
          v2: ptr = load v1+16
          v3: int[0..] = load v1+24
          v4: int = load v1+48 mut0
          v5: int = load v1+56 mut0
          v6: word = load v1+72 mut0
          v7: word = load v1+88 mut0
          v8: word = load v1+104 mut0
          v9: word = load v1+120 mut0
          jump b1(v6, v7, v8)
        b1(v10: word, v11: word, v12: word):
          poll [o0 at v1 {+72 mut0: v10, +104 mut0: v12}]
          v13 = le v10, 0
          branch v13, b2, b3
        b2:
          store v1+72 mut0, v10
          store v1+104 mut0, v12
          return 0, 0
        b3:
          v14 = add v10, -1
          v15 = add v11, 1
          jump b1(v14, v11, v15)
        ");
    });
}
