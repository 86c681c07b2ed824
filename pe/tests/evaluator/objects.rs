//! When objects come to exist.

use crate::harness::*;
use crate::language::*;
use insta::assert_snapshot;
use perigord_pe::cfg::Cfg;
use perigord_pe::graph::Op;

fn allocations(body: &[Tree]) -> usize {
    let graph = evaluated(function(body)).graph;
    count(&graph, |op| matches!(op, Op::Allocate(_)))
}

fn boxed(operand: Tree) -> Tree {
    apply(Operation::Box, operand)
}

fn unboxed(slot: u32) -> Tree {
    apply(Operation::Unbox, get(slot))
}

#[test]
fn an_object_that_only_a_guard_can_see_is_in_its_snapshot() {
    in_engine(|| {
        let function = function(&[set(0, boxed(literal(7))), add(argument(), 1), unboxed(0)]);
        assert_snapshot!(text_with_objects(&evaluated(function)), @"
        poll [o0 stack 128 {+8: ptr@0, +16: o1+0, +24: 1, +32: 4}; o1 stack 16 {+0: v2, +8: v3}]
        v12 = eq v2, 1
        guard v12 [o0 stack 128 {+8: ptr@0, +16: o1+0, +24: 1, +32: 4, +64 mut0: 2, +72 mut0: o2+0}; o2 heap @2 8 {+0: 7}; o1 stack 16 {+0: v2, +8: v3}]
        v13 = add v3, 1
        return 1, 7
        ");
    });
}

#[test]
fn an_object_is_allocated_once_however_often_it_escapes() {
    in_engine(|| {
        let publish = || apply(Operation::Publish, get(0));
        assert_eq!(
            allocations(&[set(0, boxed(argument())), publish(), publish(), get(0)]),
            1
        );
    });
}

#[test]
fn objects_of_one_shape_stay_virtual_across_a_merge() {
    in_engine(|| {
        let replace = |with| if_positive(argument(), set(0, with));
        let first = || set(0, boxed(literal(1)));
        assert_eq!(
            allocations(&[first(), replace(boxed(literal(2))), unboxed(0)]),
            0
        );
        assert_eq!(allocations(&[first(), replace(literal(2)), unboxed(0)]), 1);
    });
}

#[test]
fn an_object_that_each_iteration_replaces_stays_virtual() {
    in_engine(|| {
        let renew = || repeat(0, &[set(1, boxed(get(0)))]);
        let first = set(1, boxed(literal(0)));
        assert_eq!(
            allocations(&[set(0, argument()), first, renew(), unboxed(1)]),
            0
        );

        // The first iteration is peeled, and only the last object is made, where the exits meet.
        let graph = evaluated(function(&[set(0, argument()), renew(), get(1)])).graph;
        let cfg = Cfg::new(&graph);
        let made = (graph.insts.values()).filter(|inst| matches!(inst.op, Op::Allocate(_)));
        let is_in_loop: Vec<_> = made.map(|inst| cfg.loop_of(inst.block).is_some()).collect();
        assert_eq!(is_in_loop, [false]);
    });
}

#[test]
fn an_object_that_escapes_in_a_loop_is_allocated_before_it() {
    in_engine(|| {
        let function = function(&[
            set(0, argument()),
            set(1, boxed(literal(7))),
            repeat(0, &[apply(Operation::Publish, get(1))]),
        ]);
        let text = text(&evaluated(function));
        let (before, body) = text.split_once("jump").unwrap();
        assert!(
            before.contains("allocate") && !body.contains("allocate"),
            "{text}"
        );
    });
}
