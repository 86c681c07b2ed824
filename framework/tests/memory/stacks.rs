//! The engine's stack: what the collector finds in frames of plain Rust, and its limit.

use crate::support::*;
use perigord::heap::{HeapOptions, HeapState};
use perigord::stack::with_scratch;
use perigord::{Array, Gc, Root, Tailed};
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;

#[test]
fn pointers_into_and_just_past_a_value_keep_it_alive() {
    for len in [0, 2, 100, 2045, 50_000] {
        for offset in [0, 3, 16 + len / 2 * 8, 16 + len * 8] {
            in_heap(|heap| {
                let census = Census::default();
                let pointer = out_of_sight(|| {
                    let cell = Tailed::<_, u64>::zeroed(census.witness(), len as usize);
                    Gc::address(cell).wrapping_add_signed(offset)
                });
                let pointer = black_box(pointer);
                heap.collect_young();
                heap.collect();
                assert_eq!(census.alive(), 1, "{len} words, at {offset}");
                black_box(pointer);
            });
        }
    }
}

#[test]
fn a_stale_pointer_to_a_freed_cell_revives_nothing() {
    in_heap(|heap| {
        let census = Census::default();
        let neighbour = census.node(0);
        let hidden = out_of_sight(|| {
            census.node(1);
            let node = census.node(2);
            node.link(census.node(3));
            black_box(!Gc::address(node))
        });
        heap.collect();
        let stale = black_box(!black_box(hidden));
        heap.collect_young();
        heap.collect();
        assert!(!heap.is_object(stale));
        assert_eq!((census.alive(), black_box(neighbour).number), (1, 0));
    });
}

fn depth_at_limit(heap: &HeapState) -> usize {
    if heap.is_stack_exhausted() {
        return 0;
    }
    with_scratch(100, |frame| {
        black_box(depth_at_limit(heap)) + black_box(frame).len() / 100
    })
}

#[test]
fn the_limit_stops_recursion_and_can_be_lowered_for_a_handler() {
    let stack_bytes = 1 << 20;
    in_heap_with(
        HeapOptions {
            stack_bytes,
            ..Default::default()
        },
        |heap| {
            let depth = depth_at_limit(heap);
            assert!((500..1311).contains(&depth), "{depth}");
            heap.set_stack_limit(heap.stack_limit() - (1 << 20));
            assert!(depth_at_limit(heap) > depth * 3 / 2);
            heap.set_stack_limit(0);
            assert!(depth_at_limit(heap) < depth * 10);
        },
    );
}

#[test]
fn a_request_for_a_poll_stands_until_it_is_acknowledged() {
    let heap = HeapState::standalone(&HeapOptions::default());
    let limit = || heap.machine.stack_limit.load(Ordering::SeqCst);
    heap.enter(|| heap.request_poll());
    heap.enter(|| {
        assert!(limit() > isize::MAX as usize);
        heap.acknowledge_poll();
        assert_eq!(limit(), heap.stack_limit());
    });
}

#[test]
fn a_heap_entered_again_through_another_still_sees_its_first_stack() {
    in_heap(|outer| {
        let census = Census::default();
        let node = census.node(7);
        in_heap(|inner| {
            let foreign = Root::new(Array::filled((), 3, 1u8));
            outer.enter(|| {
                outer.collect();
                assert!(foreign.try_get().is_none());
            });
            inner.collect();
            assert_eq!(foreign.get().as_slice(), [1, 1, 1]);
        });
        assert_eq!((census.alive(), black_box(node).number), (1, 7));
    });
}

#[test]
fn a_panic_leaves_the_heap_usable() {
    let heap = HeapState::standalone(&HeapOptions::default());
    let fail = || heap.enter(|| with_scratch(8, |_| panic!("in the guest")));
    assert!(catch_unwind(AssertUnwindSafe(fail)).is_err());
    assert!(HeapState::try_current().is_none());
    heap.enter(|| heap.check().unwrap());
}
