//! An optimised graph from end to end: selection, allocation, layout and emission.
//!
//! Invariant: nothing here reads the heap or calls guest code, so it can run on any thread.

use crate::convention::RESULTS;
use crate::features::Features;
use crate::ir::{Origin, Recorded, Reg};
use crate::select::Selector;
use crate::{allocate, emit};
use perigord_backend::analysis::{Kinds, Order, Survey};
use perigord_backend::{Compiled, Error, Location, Options, Place, Site};
use perigord_pe::graph::Graph;

/// The most virtual registers that the allocator can name.
const MAXIMUM_REGISTERS: usize = regalloc2::VReg::MAX;

pub(crate) fn compile(graph: &Graph, options: &Options) -> Result<Compiled, Error> {
    let features = match (Features::detect()?, options.baseline) {
        (_, true) => Features::default(),
        (detected, false) => detected,
    };
    let order = Order::new(graph)?;
    let survey = Survey::new(graph, &order)?;
    let kinds = Kinds::new(graph, &order, &survey)?;
    let (mut function, stops) = Selector::run(graph, options, &order, &survey, &kinds)?;
    if function.kinds.len() >= MAXIMUM_REGISTERS {
        return Err(Error::TooLarge);
    }
    let spill_bytes = allocate::allocate(&mut function, features, options.check)?;
    let frame_size = (spill_bytes + function.stack_bytes).next_multiple_of(16);
    let emitted = emit::emit(&function, frame_size, features);

    let described = stops
        .sites
        .into_iter()
        .zip(emitted.stops)
        .zip(function.stops);
    let mut sites: Vec<Site> = described
        .map(|(((kind, snapshot), offset), locations)| Site {
            offset,
            kind,
            snapshot,
            locations,
        })
        .collect();
    sites.sort_unstable_by_key(|site| site.offset);
    let locations = function
        .recorded
        .iter()
        .map(|value| locate(value, frame_size as i32));
    Ok(Compiled {
        bytes: emitted.bytes,
        frame_size,
        areas: survey.extents,
        phi_kinds: kinds.phis.len() as u32,
        sites,
        locations: stops.values.into_iter().zip(locations).collect(),
        annotations: emitted.annotations,
    })
}

fn locate(
    &Recorded {
        origin,
        kind,
        addend,
    }: &Recorded,
    frame_size: i32,
) -> Location {
    let place = match origin {
        Origin::Register(Reg::General(number)) => Place::Register(number),
        Origin::Register(Reg::Float(number)) => Place::FloatRegister(number),
        Origin::Register(Reg::Spilled(offset)) => Place::Slot(offset),
        Origin::Register(Reg::Virtual(_)) => unreachable!("an instruction names each stop"),
        Origin::Stack => {
            return Location {
                place: Place::Base,
                kind,
                addend: addend - frame_size,
            };
        }
        Origin::StackWord(offset) => Place::Slot(offset - frame_size),
        Origin::Result(index) => Place::Register(RESULTS[usize::from(index)]),
        Origin::Zero => Place::Zero,
    };
    Location {
        place,
        kind,
        addend,
    }
}
