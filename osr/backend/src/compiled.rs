//! Machine code, and what the runtime needs to know of the places where it can stop.

use crate::backend::Backend;
use crate::location::Location;
use perigord_pe::graph::{Inst, Reason, Snapshot, Value};
use std::ops::Range;

/// A compiled graph. The bytes are position independent and start with the entry.
#[derive(Debug)]
pub struct Compiled {
    /// The instructions and their constants.
    pub bytes: Vec<u8>,
    /// How far the stack pointer is below the frame base.
    pub frame_size: u32,
    /// How many phis were given a kind and verified.
    pub phi_kinds: u32,
    /// By ascending offset.
    pub sites: Vec<Site>,
    /// Each site's part is sorted by value.
    pub locations: Vec<(Value, Location)>,
    /// Sorted, so those that are not lent come first.
    pub areas: Vec<Extent>,
    /// For disassemblies and profiles.
    pub annotations: Annotations,
}

/// What the bytes of a function do not say.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    /// Where the instructions end and the constant pool starts.
    pub text_bytes: u32,
    /// Remarks, each with the offset at which its instruction ends, in ascending order.
    pub remarks: Vec<(u32, &'static str)>,
    /// Where the blocks end, and the code that was put out of line starts.
    pub inline_bytes: u32,
    /// The offset and the number of each marked instruction, in ascending order.
    pub marks: Vec<(u32, u32)>,
}

/// Memory that a compiled frame has reserved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extent {
    /// The call for which alone it is in use.
    pub lent_to: Option<Inst>,
    /// From the stack pointer.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
}

/// A place where compiled code stops with a snapshot.
#[derive(Clone, Debug)]
pub struct Site {
    /// The return address, relative to the entry.
    pub offset: u32,
    /// Why it stops.
    pub kind: SiteKind,
    /// How to go on in the interpreter.
    pub snapshot: Snapshot,
    /// Its part of [`Compiled::locations`].
    pub locations: Range<u32>,
}

/// Why compiled code stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    /// A guard has failed, or a block ends in `Deoptimize`. It cannot resume.
    Exit(Reason),
    /// A poll is due.
    Poll,
    /// This call is in progress or, if it traps, has returned into patched code and cannot resume.
    /// Only then may the locations of its results be read.
    Call(Inst),
}

impl Compiled {
    /// How many bytes its sites and their locations take.
    pub fn footprint(&self) -> usize {
        size_of_val(&self.sites[..])
            + size_of_val(&self.locations[..])
            + size_of_val(&self.areas[..])
    }

    /// The site of a return address, given relative to the entry.
    pub fn site_at<B: Backend>(&self, offset: u32) -> Option<&Site> {
        let site = self.sites[..self.sites.partition_point(|site| site.offset <= offset)].last()?;
        let patched =
            matches!(site.kind, SiteKind::Call(_)) && site.offset + B::PATCH_BYTES == offset;
        (site.offset == offset || patched).then_some(site)
    }

    /// Where `value` is at `site`. Each value that the snapshot mentions has a location, and so has
    /// each result of a call, except for `Def::Const` and `Def::Virtual`.
    #[inline]
    pub fn location(&self, site: &Site, value: Value) -> Option<Location> {
        let locations = &self.locations[site.locations.start as usize..site.locations.end as usize];
        let index = locations
            .binary_search_by_key(&value, |(value, _)| *value)
            .ok()?;
        Some(locations[index].1)
    }

    /// The stack memory that may be in use at `site`, as offsets from the stack pointer.
    pub fn areas(&self, site: &Site) -> impl Iterator<Item = Range<u32>> {
        let lent_to = |call| {
            let first = self.areas.partition_point(|area| area.lent_to < call);
            (self.areas[first..].iter()).take_while(move |area| area.lent_to == call)
        };
        let lent = match site.kind {
            SiteKind::Call(call) => Some(lent_to(Some(call))),
            _ => None,
        };
        let areas = lent_to(None).chain(lent.into_iter().flatten());
        areas.map(|area| area.offset..area.offset + area.bytes)
    }

    /// What to give [`CodeCache::patch`](crate::CodeCache::patch) to invalidate the code.
    pub fn patch_points(&self) -> impl Iterator<Item = u32> {
        let calls = self
            .sites
            .iter()
            .filter(|site| matches!(site.kind, SiteKind::Call(_)));
        calls.map(|site| site.offset)
    }

    /// The instruction of the graph that the code at `offset` belongs to, if marks were kept.
    pub fn inst_at(&self, offset: u32) -> Option<Inst> {
        let marks = &self.annotations.marks;
        let &(_, mark) = marks[..marks.partition_point(|mark| mark.0 <= offset)].last()?;
        (offset < self.annotations.inline_bytes).then(|| Inst::from_u32(mark))
    }

    /// A copy of what a disassembly needs.
    pub fn without_sites(&self) -> Compiled {
        Compiled {
            bytes: self.bytes.clone(),
            sites: Vec::new(),
            locations: Vec::new(),
            areas: Vec::new(),
            annotations: self.annotations.clone(),
            ..*self
        }
    }

    /// The instructions as text, with their offsets if asked.
    pub fn disassembly<B: Backend>(&self, offsets: bool) -> String {
        B::disassemble(&self.bytes, &self.annotations, offsets)
    }
}
