//! Calls, frames, invalidation, unwinding and the heap.

use super::bench::{
    self, Event, LEFT, install, install_with, options, payload, peek, run, thunk, with_machine,
};
use super::sketch::{INT, POINTER, REFERENCE, Sketch, native};
use perigord::hook::{self, Arity};
use perigord::lifted::{Binary, Effects, Kind, PollSite, Unary, Width};
use perigord_backend::Entry;
use perigord_pe::graph::{Graph, Op, StackArea};
use std::cell::Cell;
use std::hint::black_box;

thunk!(invalidate, |[word]| {
    bench::walk();
    bench::invalidate_all();
    [word + 1, word + 2]
});
thunk!(fail, |[word]| -> [u64; 0] {
    std::panic::resume_unwind(Box::new(word))
});
thunk!(sum_of_pair, |[address]| [peek(address) + peek(address + 8)]);

/// Takes one word.
pub fn fibonacci(unit: usize) -> Graph {
    let (mut sketch, [n]) = Sketch::new([INT]);
    sketch.emit(Op::Poll(PollSite::Loop), &[], &[], Some(&[n]));
    let is_small = sketch.with_int(Binary::Lt, n, 2);
    let otherwise = sketch.branch(is_small, 0.5);
    sketch.give(n);
    sketch.block = otherwise;
    let less = sketch.with_int(Binary::Sub, n, 1);
    let first = sketch.call_guest(unit, &[less], &[n])[1];
    let less = sketch.with_int(Binary::Sub, n, 2);
    let second = sketch.call_guest(unit, &[less], &[first])[1];
    let sum = sketch.checked(Binary::Add, first, second, &[first, second]);
    sketch.give(sum);
    sketch.graph
}

/// Calls `unit` on its word, keeping ten times that word alive.
fn caller(unit: &Cell<usize>) -> Graph {
    let (mut sketch, [word]) = Sketch::new([INT]);
    let kept = sketch.with_int(Binary::Mul, word, 10);
    let results = sketch.call_guest(unit.as_ptr() as usize, &[word], &[kept]);
    let sum = sketch.binary(Binary::Add, kept, results[1]);
    sketch.give(sum);
    sketch.graph
}

#[test]
fn a_recursive_call_skips_the_unit_only_with_the_right_count() {
    with_machine(|| {
        let unit = Cell::new(bench::interpreter_entry());
        let function = |count| {
            options(Entry::Function {
                unit: unit.as_ptr() as usize,
                arity: Arity::Fixed(count),
            })
        };
        let graph = fibonacci(unit.as_ptr() as usize);
        assert_eq!(payload(install_with(&graph, &function(1)), &[20]), 6765);
        assert_eq!(
            run(install_with(&graph, &function(2)), &[2, 0]).1[0],
            Event::Interpreted(vec![1])
        );
    });
}

#[test]
fn another_count_goes_to_the_interpreter() {
    with_machine(|| {
        let (mut sketch, [first, _]) = Sketch::new([INT, INT]);
        sketch.give(first);
        let entry = install_with(
            &sketch.graph,
            &options(Entry::Function {
                unit: 8,
                arity: Arity::Fixed(2),
            }),
        );
        assert_eq!(payload(entry, &[5, 6]), 5);
        let unit = Cell::new(entry);
        let (result, events) = run(install(&caller(&unit)), &[5]);
        assert_eq!(
            events,
            [Event::Interpreted(vec![5]), Event::Walked(vec![50])]
        );
        assert_eq!(result[1], 50 + bench::interpreted(&[5])[1]);
    });
}

#[test]
fn a_computed_entry_is_called_with_every_argument_register_in_use() {
    with_machine(|| {
        let (mut sketch, [entry, word]) = Sketch::new([POINTER, INT]);
        let mut operands = vec![entry, word, sketch.int(10)];
        operands.extend((0..10).map(|index| sketch.with_int(Binary::Add, word, index)));
        let results = sketch.emit(Op::CallGuest, &operands, &[INT, INT], Some(&[]));
        sketch.give(results[0]);
        let (result, events) = run(
            install(&sketch.graph),
            &[bench::interpreter_entry() as u64, 100],
        );
        assert_eq!(
            (result[1], &events[0]),
            (10, &Event::Interpreted((100..110).collect()))
        );
    });
}

#[test]
fn invalidation_stops_each_running_frame_as_its_call_returns() {
    with_machine(|| {
        let (mut sketch, [word]) = Sketch::new([INT]);
        let float = sketch.unary(Unary::IntToFloat, word);
        let results = sketch.emit(
            native("invalidate", invalidate, Effects::All),
            &[word],
            &[INT, INT],
            Some(&[float]),
        );
        sketch.give(results[0]);
        let unit = Cell::new(install(&sketch.graph));
        let (result, events) = run(install(&caller(&unit)), &[4]);
        let four = 4f64.to_bits();
        let expected = [
            Event::Walked(vec![four]),
            Event::Walked(vec![40]),
            Event::Lazy(vec![four, 5, 6]),
            Event::Lazy(vec![40, LEFT[0], LEFT[1]]),
        ];
        assert_eq!((result, &events[..]), (LEFT, &expected[..]));
    });
}

#[test]
fn a_panic_unwinds_through_generated_frames() {
    with_machine(|| {
        let (mut sketch, [word]) = Sketch::new([INT]);
        sketch.emit(native("fail", fail, Effects::All), &[word], &[], Some(&[]));
        sketch.give(word);
        let unit = Cell::new(install(&sketch.graph));
        let entry = install(&caller(&unit));
        let panic = std::panic::catch_unwind(|| run(entry, &[42])).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&42_u64));
    });
}

#[test]
fn reserved_areas_do_not_overlap_each_other_or_arguments() {
    with_machine(|| {
        let (mut sketch, [word]) = Sketch::new([INT]);
        let areas = [None, Some(0), Some(16), None].map(|lent_at| {
            sketch.value(Op::Reserve(StackArea { bytes: 16, lent_at }), &[], POINTER)
        });
        for (index, area) in (0..).zip(areas) {
            let value = sketch.with_int(Binary::Shl, word, 8 * index);
            sketch.store(area, 0, Width::Word, value);
            sketch.store(area, 8, Width::Word, value);
        }
        let sums = areas
            .map(|area| sketch.value(native("sum", sum_of_pair, Effects::Allocates), &[area], INT));
        let inside = sketch.value(Op::Offset(8), &[areas[3]], POINTER);
        let address = sketch.with_int(Binary::Or, inside, 0);
        sketch.leave(&[&[inside, address], &sums[..]].concat());
        let [Event::Exit(values)] = &run(install(&sketch.graph), &[1]).1[..] else {
            panic!("no exit")
        };
        assert_eq!(
            values[..],
            [values[1], values[0], 2, 2 << 8, 2 << 16, 2 << 24]
        );
    });
}

#[test]
fn a_large_frame_is_not_made_below_the_limit() {
    with_machine(|| {
        let (mut sketch, [word]) = Sketch::new([INT]);
        let area = sketch.value(
            Op::Reserve(StackArea {
                bytes: 1 << 16,
                lent_at: None,
            }),
            &[],
            POINTER,
        );
        sketch.store(area, 0, Width::Word, word);
        sketch.give(word);
        let entry = install_with(
            &sketch.graph,
            &options(Entry::Function {
                unit: 8,
                arity: Arity::Varying,
            }),
        );
        assert_eq!(payload(entry, &[3]), 3);
        bench::set_stack_limit(std::ptr::from_ref(black_box(&entry)) as usize - (1 << 15));
        assert_eq!(run(entry, &[3]).1, [Event::Interpreted(vec![3])]);
    });
}

#[test]
fn allocation_gives_distinct_zeroed_cells_and_keeps_registers() {
    with_machine(|| {
        let header = hook::header_of::<u64>();
        for (bytes, is_constant) in [
            (24, true),
            (24, false),
            (0, false),
            (300, false),
            (20_000, true),
            (20_000, false),
        ] {
            let (mut sketch, [size, word]) = Sketch::new([INT, INT]);
            let size = if is_constant {
                sketch.int(bytes as i64)
            } else {
                size
            };
            let float = sketch.unary(Unary::IntToFloat, word);
            let cell = sketch.value(Op::Allocate(header), &[size], REFERENCE);
            sketch.store(cell, 0, Width::Word, float);
            sketch.give(cell);
            let entry = install(&sketch.graph);
            let cells: Vec<u64> = (0..40_000 / bytes.max(24) + 2)
                .map(|word| payload(entry, &[bytes, word]))
                .collect();
            for (word, cell) in cells.into_iter().enumerate() {
                assert!(perigord::heap::HeapState::current().is_object(cell as usize));
                assert_eq!(
                    [peek(cell - 8), peek(cell)],
                    [header as u64, (word as f64).to_bits()]
                );
                assert!((8..bytes).step_by(8).all(|offset| peek(cell + offset) == 0));
            }
        }
    });
}

#[test]
fn a_barrier_marks_the_card_of_its_slot_unless_the_tag_rules_a_reference_out() {
    with_machine(|| {
        let table = peek(std::ptr::from_ref(bench::machine()) as u64 + hook::CARDS_OFFSET as u64);
        for (tag, address, marked) in [
            (2, 0x7f00_1234_01f8_u64, true),
            (1, 0x7f00_2234_01f8, false),
        ] {
            let (mut sketch, [base]) = Sketch::new([POINTER]);
            let tag = sketch.constant(tag, Kind::Int);
            sketch.emit(
                Op::Barrier {
                    offset: 8,
                    tags: 0b100,
                },
                &[base, tag],
                &[],
                None,
            );
            sketch.give(base);
            payload(install(&sketch.graph), &[address]);
            let card = |address: u64| {
                peek(table + ((address >> hook::CARD_SHIFT) & hook::CARD_MASK as u64)) as u8
            };
            assert_eq!(
                [card(address), card(address + 8)],
                [0, u8::from(marked) * hook::CARD_DIRTY]
            );
        }
    });
}
