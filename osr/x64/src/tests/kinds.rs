//! The kinds of phis, as the locations of a snapshot report them.

use super::sketch::{FLOAT, INT, POINTER, REFERENCE, Sketch, field};
use crate::generate::compile;
use perigord::lifted::{self, Binary, PollSite, Unary, Width};
use perigord_backend::{Entry, Error, Kind, Location, Options, Place};
use perigord_pe::graph::{Op, Value};
use perigord_pe::stamp::Stamp;

const WORD: Stamp = Stamp::any(lifted::Kind::Word);

fn location(sketch: &Sketch, value: Value) -> Result<Location, Error> {
    let compiled = compile(
        &sketch.graph,
        &Options {
            check: true,
            ..Options::new(0, Entry::Loop)
        },
    )?;
    assert_eq!(compiled.phi_kinds, 1);
    Ok(compiled.location(&compiled.sites[0], value).unwrap())
}

/// The kind of a phi of a constant and a loaded value.
fn merge(constant: (u64, lifted::Kind), loaded: Stamp, stamp: Stamp) -> Result<Kind, Error> {
    let (mut sketch, [condition, base]) = Sketch::new([Stamp::BOOL, POINTER]);
    let (merge, [phi]) = sketch.block_with([stamp]);
    let otherwise = sketch.branch(condition, 0.5);
    let constant = sketch.constant(constant.0, constant.1);
    sketch.jump(merge, &[constant]);
    sketch.block = otherwise;
    let loaded = sketch.value(Op::Load(field(0, Width::Word)), &[base], loaded);
    sketch.jump(merge, &[loaded]);
    sketch.block = merge;
    sketch.leave(&[phi]);
    Ok(location(&sketch, phi)?.kind)
}

/// The location of a loop's phi, which starts as a constant and goes on as `next` says.
fn carried(
    start: (u64, lifted::Kind),
    stamp: Stamp,
    next: fn(&mut Sketch, Value) -> Value,
) -> Location {
    let (mut sketch, []) = Sketch::new([]);
    let (head, [phi]) = sketch.block_with([stamp]);
    let start = sketch.constant(start.0, start.1);
    sketch.jump(head, &[start]);
    sketch.block = head;
    sketch.emit(Op::Poll(PollSite::Loop), &[], &[], Some(&[phi]));
    let next = next(&mut sketch, phi);
    sketch.jump(head, &[next]);
    location(&sketch, phi).unwrap()
}

#[test]
fn a_node_pointer_and_a_loaded_reference_merge_to_a_reference() {
    // The address would fit 32 bits, and must not be taken for a small number.
    let node = (0x1000, lifted::Kind::Ref);
    assert_eq!(merge(node, REFERENCE, REFERENCE).unwrap(), Kind::REFERENCE);
    assert_eq!(merge(node, REFERENCE, WORD).unwrap(), Kind::REFERENCE);
    assert_eq!(
        merge((0, lifted::Kind::Int), REFERENCE, REFERENCE).unwrap(),
        Kind::REFERENCE
    );
}

#[test]
fn a_number_and_a_reference_merge_to_an_unknown_word() {
    assert_eq!(
        merge((0x1000, lifted::Kind::Int), REFERENCE, WORD).unwrap(),
        Kind::UNKNOWN
    );
}

#[test]
fn a_phi_is_as_wide_as_its_widest_input() {
    let byte = Stamp::of_width(Width::U8);
    assert_eq!(
        merge((7, lifted::Kind::Int), byte, INT).unwrap(),
        Kind::HALF
    );
    assert_eq!(
        merge((u64::MAX, lifted::Kind::Int), byte, INT).unwrap(),
        Kind::INTEGER
    );
    assert_eq!(
        merge((7, lifted::Kind::Int), INT, INT).unwrap(),
        Kind::INTEGER
    );
}

#[test]
fn a_back_edge_takes_its_kind_from_its_stamp() {
    let counter = carried((1, lifted::Kind::Int), INT, |sketch, phi| {
        sketch.with_int(Binary::Add, phi, 1)
    });
    assert_eq!(counter.kind, Kind::INTEGER);
    let cursor = carried((0x1000, lifted::Kind::Ref), REFERENCE, |sketch, phi| {
        sketch.value(Op::Load(field(0, Width::Word)), &[phi], REFERENCE)
    });
    assert_eq!(cursor.kind, Kind::REFERENCE);
    let float = carried((1, lifted::Kind::Float), FLOAT, |sketch, phi| {
        sketch.unary(Unary::FSqrt, phi)
    });
    assert!(matches!(
        float,
        Location {
            kind: Kind::FLOAT,
            place: Place::FloatRegister(_),
            ..
        }
    ));
}

#[test]
fn inputs_that_contradict_the_stamp_are_refused() {
    let refused = |result: Result<Kind, Error>| matches!(result, Err(Error::PhiKind { .. }));
    assert!(refused(merge((0x1000, lifted::Kind::Ref), REFERENCE, INT)));
    assert!(refused(merge((7, lifted::Kind::Int), INT, REFERENCE)));
    assert!(refused(merge((7, lifted::Kind::Int), FLOAT, WORD)));
}
