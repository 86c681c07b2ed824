//! What first-tier code remembers of the places where it can stop.
//!
//! Few of them are ever reached, so each is a few packed words beside its plan's static state.
//! A [`Snapshot`] is unpacked from them when a frame is first found there.

use super::roots::GuestFrame;
use super::snapshot::Snapshot;
use super::words::{CONVENTION, Place, Region, Word};
use crate::backend::{Condition, Direct, Target};
use crate::code::Located;
use perigord_backend::direct::{Assembler, Layout, Mark, Register};
use perigord_backend::{self as backend, Backend, Kind, Location};
use perigord_pe::graph::Value;
use perigord_pe::plan::{Source, State};
use std::cell::OnceCell;
use std::ops::Range;

/// Why first-tier code is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// A `deoptimize()` on this line, with a name that is the same in every compilation.
    Requested { line: u32, name: u32 },
    /// A call has ended in an error.
    Error,
    /// Lifted code is about to panic.
    Trap,
    /// The deoptimisation stress mode.
    Stress,
    /// Paths that were rare when it was compiled have used up its allowance.
    Outgrown,
}

/// Where a call leaves its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Results {
    InRegisters,
    InAreas { offset: u32, count: u8 },
}

/// Why first-tier code stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Why {
    Exit(Exit),
    Poll,
    /// A call is in progress, or has returned into patched code.
    Call(Results),
    /// An exit straight after a call.
    Returned(Exit, Results),
}

struct Site {
    /// The return address, relative to the entry.
    offset: u32,
    record: u32,
    why: Why,
    snapshot: OnceCell<Box<Snapshot>>,
}

/// The words of a state, and for the innermost one then the carried words.
struct Record {
    state: &'static State,
    first_word: u32,
    caller: Link,
    newest_area: Link,
}

/// An optional index in four bytes.
#[derive(Clone, Copy)]
struct Link(u32);

impl Link {
    fn new(index: Option<u32>) -> Link {
        Link(index.unwrap_or(u32::MAX))
    }

    fn get(self) -> Option<usize> {
        (self.0 != u32::MAX).then_some(self.0 as usize)
    }
}

/// A [`Word`] in four bytes: a sort in the low bits, and a signed number above them.
#[derive(Clone, Copy)]
struct Packed(i32);

const SORT_BITS: u32 = 4;
const SMALL: i32 = 0;
const NEAR_ANCHOR: i32 = 1;
const POOLED: i32 = 2;
const REGISTER: i32 = 3;
const CARRIED: i32 = 4;
/// These two have a [`Region`] added.
const ADDRESS: i32 = 4;
const MEMORY: i32 = 8;

pub(crate) struct Sites {
    /// By ascending offset, once the code has been laid out.
    sites: Vec<Site>,
    /// Until then, the place of each.
    marks: Vec<Mark>,
    records: Vec<Record>,
    words: Vec<Packed>,
    pool: Vec<u64>,
    /// Each with the one that was reserved before it and is still in use.
    areas: Vec<(Range<u32>, Link)>,
    anchor: u64,
    frame: GuestFrame,
    frame_size: u32,
}

impl Sites {
    pub(super) fn new(anchor: u64, frame: GuestFrame, nodes: usize) -> Sites {
        Sites {
            sites: Vec::with_capacity(2 * nodes),
            marks: Vec::with_capacity(2 * nodes),
            records: Vec::with_capacity(4 * nodes),
            words: Vec::with_capacity(16 * nodes),
            pool: Vec::new(),
            areas: Vec::new(),
            anchor,
            frame,
            frame_size: 0,
        }
    }

    pub(super) fn add(&mut self, mark: Mark, record: u32, why: Why) {
        self.marks.push(mark);
        self.sites.push(Site {
            offset: 0,
            record,
            why,
            snapshot: OnceCell::new(),
        });
    }

    pub(super) fn add_area(&mut self, range: Range<u32>, older: Option<u32>) -> u32 {
        self.areas.push((range, Link::new(older)));
        self.areas.len() as u32 - 1
    }

    #[inline]
    pub(super) fn add_record(
        &mut self,
        state: &'static State,
        words: impl Iterator<Item = Word>,
        caller: Option<u32>,
        newest_area: Option<u32>,
    ) -> u32 {
        self.records.push(Record {
            state,
            first_word: self.words.len() as u32,
            caller: Link::new(caller),
            newest_area: Link::new(newest_area),
        });
        words.for_each(|word| {
            let packed = self.pack(word);
            self.words.push(packed);
        });
        self.records.len() as u32 - 1
    }

    #[inline(always)]
    fn pack(&mut self, word: Word) -> Packed {
        let small = |bits: u64| {
            Some(bits as i32).filter(|&it| i64::from(it << SORT_BITS >> SORT_BITS) == bits as i64)
        };
        let (sort, number) = match word {
            Word::Number(bits) | Word::Pointer(bits) => {
                match (small(bits), small(bits.wrapping_sub(self.anchor))) {
                    (Some(number), _) => (SMALL, number),
                    (_, Some(distance)) => (NEAR_ANCHOR, distance),
                    _ => {
                        self.pool.push(bits);
                        (POOLED, self.pool.len() as i32 - 1)
                    }
                }
            }
            Word::Register(register) => (REGISTER, register as i32),
            Word::Carried(index) => (CARRIED, index as i32),
            Word::Address(place) => (ADDRESS + place.region() as i32, place.offset()),
            Word::Memory(place) => (MEMORY + place.region() as i32, place.offset()),
            Word::Pending(_) => unreachable!("the comparison is settled where code stops"),
        };
        Packed(number << SORT_BITS | sort)
    }

    /// The code has been laid out. That drops a label which nothing jumps to, and so its sites go too.
    pub(super) fn settle(&mut self, layout: &Layout<Condition>, frame_size: u32) {
        let mut marks = std::mem::take(&mut self.marks).into_iter();
        self.sites.retain_mut(|site| {
            let offset = layout.offset(marks.next().expect("each site has a mark"));
            offset.inspect(|&offset| site.offset = offset).is_some()
        });
        self.sites.sort_unstable_by_key(|site| site.offset);
        self.frame_size = frame_size;
        self.sites.shrink_to_fit();
        self.records.shrink_to_fit();
        self.words.shrink_to_fit();
    }

    /// How many bytes its tables take.
    pub(crate) fn footprint(&self) -> usize {
        size_of_val(&self.sites[..])
            + size_of_val(&self.records[..])
            + size_of_val(&self.words[..])
            + size_of_val(&self.pool[..])
            + size_of_val(&self.areas[..])
    }

    /// What to patch to invalidate the code.
    pub(crate) fn patch_points(&self) -> impl Iterator<Item = u32> {
        let calls = self
            .sites
            .iter()
            .filter(|it| matches!(it.why, Why::Call(_)));
        calls.map(|site| site.offset)
    }

    /// The snapshot at a return address, given relative to the entry.
    pub(crate) fn snapshot_at(&self, offset: u32) -> Option<&Snapshot> {
        let site = self.sites[..self.sites.partition_point(|it| it.offset <= offset)].last()?;
        let is_patched =
            matches!(site.why, Why::Call(_)) && site.offset + Target::PATCH_BYTES == offset;
        (site.offset == offset || is_patched)
            .then(|| &**site.snapshot.get_or_init(|| Box::new(self.unpack(site))))
    }

    fn unpack(&self, site: &Site) -> Snapshot {
        let innermost = &self.records[site.record as usize];
        let carried =
            &self.words[(innermost.first_word + innermost.state.live.count_ones()) as usize..];
        let mut values = Vec::new();
        let mut add = |located| {
            values.push(located);
            Value::from_u32(values.len() as u32 - 1)
        };
        let mut methods = Vec::new();
        let caller = |record: &&Record| Some(&self.records[record.caller.get()?]);
        for record in std::iter::successors(Some(innermost), caller) {
            let words = &self.words[record.first_word as usize..];
            for method in &record.state.methods {
                let registers = method
                    .registers
                    .iter()
                    .map(|&(register, source)| match source {
                        Source::Constant(bits) => (register, add(Located::Constant(bits))),
                        Source::Live(index) => (
                            register,
                            add(self.locate(words[usize::from(index)], carried)),
                        ),
                    });
                methods.push((method.method, method.position, registers.collect()));
            }
        }
        let results = match site.why {
            Why::Call(results) | Why::Returned(_, results) => Some(match results {
                Results::InRegisters => CONVENTION.results.map(|it| add(in_register(it))).into(),
                Results::InAreas { offset, count } => (0..u32::from(count))
                    .map(|index| add(self.in_memory(Place::area(offset + 8 * index))))
                    .collect(),
            }),
            Why::Exit(_) | Why::Poll => None,
        };
        let own_frame = (!self.frame.is_parents()).then(|| add(self.address(Place::frame(0))));
        let older = |&index: &usize| self.areas[index].1.get();
        let areas = std::iter::successors(innermost.newest_area.get(), older);
        let areas = areas.map(|index| self.areas[index].0.clone()).collect();
        Snapshot::new(site.why, methods, values, own_frame, results, areas)
    }

    fn locate(&self, Packed(packed): Packed, carried: &[Packed]) -> Located {
        let (sort, number) = (packed & ((1 << SORT_BITS) - 1), packed >> SORT_BITS);
        let place = |first: i32| {
            let regions = [Region::Frame, Region::Areas, Region::Spills];
            Place::new(regions[(sort - first - 1) as usize], number)
        };
        match sort {
            SMALL => Located::Constant(number as u64),
            NEAR_ANCHOR => Located::Constant(self.anchor.wrapping_add_signed(number.into())),
            POOLED => Located::Constant(self.pool[number as usize]),
            REGISTER => in_register(number as Register),
            CARRIED => self.locate(carried[number as usize], &[]),
            ..MEMORY => self.address(place(ADDRESS)),
            _ => self.in_memory(place(MEMORY)),
        }
    }

    fn offset_from_base(&self, place: Place) -> i32 {
        match place.region() {
            Region::Areas => place.offset() - self.frame_size as i32,
            _ => self.frame.offset_from_base(place),
        }
    }

    fn is_in_parents_frame(&self, place: Place) -> bool {
        place.region() == Region::Frame && self.frame.is_parents()
    }

    fn address(&self, place: Place) -> Located {
        Located::At(match self.is_in_parents_frame(place) {
            true => location(backend::Place::Slot(CONVENTION.entry_count), place.offset()),
            false => location(backend::Place::Base, self.offset_from_base(place)),
        })
    }

    fn in_memory(&self, place: Place) -> Located {
        match self.is_in_parents_frame(place) {
            true => Located::Behind(location(
                backend::Place::Slot(CONVENTION.entry_count),
                place.offset(),
            )),
            false => Located::At(location(
                backend::Place::Slot(self.offset_from_base(place)),
                0,
            )),
        }
    }
}

fn location(place: backend::Place, addend: i32) -> Location {
    let kind = Kind::UNKNOWN;
    Location {
        place,
        kind,
        addend,
    }
}

fn in_register(register: Register) -> Located {
    Located::At(location(Direct::place_of(register), 0))
}
