//! The places where installed code can stop, read in one way whichever tier has made it.

use super::{Contents, Exits, MethodState};
use crate::backend::Target;
use crate::first::{self, Sites, Why};
use either::Either;
use perigord_backend::{Compiled, Location, Site, SiteKind};
use perigord_pe::graph::{Def, Object, Value, Values};
use std::cell::Cell;
use std::ops::Range;

#[allow(
    clippy::large_enum_variant,
    reason = "a code object holds one, in place"
)]
pub(crate) enum Stops {
    First {
        sites: Sites,
        /// For the profiler.
        provenance: Option<Box<first::Provenance>>,
        /// The code counts this down, so it must not move.
        _allowance: Box<Cell<i64>>,
    },
    Optimized {
        /// Its `bytes` have been given up.
        compiled: Compiled,
        exits: Exits,
    },
}

/// One place where code stops, and how to go on in the interpreter from there.
#[derive(Clone, Copy)]
pub(crate) enum Stop<'a> {
    First(&'a first::Snapshot),
    Optimized(&'a Site, &'a Compiled, &'a Exits),
}

/// Where a stopped frame has a value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Located {
    Constant(u64),
    /// It is an address within an object whose memory is missing or out of date.
    Inside(Object, i32),
    At(Location),
    /// In the word of the stack whose address is there.
    Behind(Location),
}

impl Stops {
    /// The stop of a return address, given relative to the entry.
    pub(crate) fn at(&self, offset: u32) -> Option<Stop<'_>> {
        Some(match self {
            Stops::First { sites, .. } => Stop::First(sites.snapshot_at(offset)?),
            Stops::Optimized { compiled, exits } => {
                Stop::Optimized(compiled.site_at::<Target>(offset)?, compiled, exits)
            }
        })
    }

    /// What to patch to invalidate the code.
    pub(super) fn patch_points(&self) -> Vec<u32> {
        match self {
            Stops::First { sites, .. } => sites.patch_points().collect(),
            Stops::Optimized { compiled, .. } => compiled.patch_points().collect(),
        }
    }

    /// How many bytes its tables take.
    pub(super) fn footprint(&self) -> usize {
        match self {
            Stops::First { sites, .. } => sites.footprint(),
            Stops::Optimized { compiled, exits } => compiled.footprint() + exits.footprint(),
        }
    }
}

impl<'a> Stop<'a> {
    pub(crate) fn is_poll(self) -> bool {
        match self {
            Stop::First(snapshot) => snapshot.why == Why::Poll,
            Stop::Optimized(site, ..) => site.kind == SiteKind::Poll,
        }
    }

    /// The methods in progress, innermost first.
    pub(crate) fn methods(self) -> impl Iterator<Item = MethodState<'a>> {
        match self {
            Stop::First(snapshot) => Either::Left(snapshot.methods()),
            Stop::Optimized(site, _, exits) => Either::Right(exits.methods(site.snapshot)),
        }
    }

    /// The objects whose memory is missing or out of date. The first tier has none.
    pub(crate) fn objects(self) -> impl Iterator<Item = Contents<'a>> {
        match self {
            Stop::First(_) => Either::Left(std::iter::empty()),
            Stop::Optimized(site, _, exits) => Either::Right(exits.objects(site.snapshot)),
        }
    }

    /// The frame of each guest activation that the methods have entered, newest first.
    pub(crate) fn frames(self) -> Values {
        match self {
            Stop::First(snapshot) => snapshot.own_frame.into_iter().collect(),
            Stop::Optimized(site, _, exits) => exits.frames(site.snapshot),
        }
    }

    /// The stack memory that may be in use, as offsets from the stack pointer.
    pub(crate) fn areas(self) -> impl Iterator<Item = Range<u32>> {
        match self {
            Stop::First(snapshot) => Either::Left(snapshot.areas.iter().cloned()),
            Stop::Optimized(site, compiled, _) => Either::Right(compiled.areas(site)),
        }
    }

    /// The results of the call that the innermost method waits in, if it does. They can be read
    /// only once that has returned.
    pub(crate) fn results(self) -> Option<&'a [Value]> {
        match self {
            Stop::First(snapshot) => snapshot.results.as_deref(),
            Stop::Optimized(site, _, exits) => match site.kind {
                SiteKind::Call(call) => Some(exits.call_results(call)),
                _ => None,
            },
        }
    }

    pub(crate) fn locate(self, value: Value) -> Located {
        match self {
            Stop::First(snapshot) => snapshot.locate(value),
            Stop::Optimized(site, compiled, exits) => match exits.unlocated(value) {
                Some(Def::Const(bits)) => Located::Constant(bits),
                Some(Def::Virtual(object, offset)) => Located::Inside(object, offset),
                _ => {
                    let location = compiled.location(site, value);
                    Located::At(location.expect("each value of a snapshot has a location"))
                }
            },
        }
    }
}
