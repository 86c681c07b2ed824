//! What a path knows of the frame and of the areas, besides its live words.
//!
//! Invariant: memory is always up to date, but for the zeros that a fresh area is still owed. So
//! anything else here may be forgotten at any time, at the price of a load or a test.

use super::words::{Place, Region};
use perigord::hook::{FrameHeader, Words};
use perigord_backend::direct::{Register, Registers};
use std::mem::offset_of;

const HEADER_WORDS: usize = size_of::<FrameHeader>() / 8;
/// How many slots of the frame, and how many values in the areas, can have a known tag.
const TRACKED_SLOTS: usize = 40;
const TRACKED_VALUES: usize = 16;
const FRAME_ENTRIES: usize = HEADER_WORDS + TRACKED_SLOTS;

const UNKNOWN: i16 = i16::MIN;

/// What a register is known to hold: the word at a place, or the anchor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mirrored(u32);

impl Mirrored {
    const NOTHING: Mirrored = Mirrored(0);
    /// The address relative to which constant addresses are reached.
    pub const ANCHOR: Mirrored = Mirrored(u32::MAX);
    const OFFSET_BITS: u32 = 30;

    pub fn at(place: Place) -> Mirrored {
        Mirrored((place.region() as u32) << Self::OFFSET_BITS | place.offset() as u32)
    }

    fn lies_in(self, region: Region) -> bool {
        self != Mirrored::ANCHOR && self.0 >> Self::OFFSET_BITS == region as u32
    }
}

#[derive(Clone)]
pub(super) struct Knowledge {
    /// The words of the frame's header, and then the tags of its slots and of values in the areas.
    constants: [i16; FRAME_ENTRIES + TRACKED_VALUES],
    mirrors: [Mirrored; Registers::BITS as usize],
    /// The registers that mirror something.
    pub mirroring: Registers,
    /// The registers that point into a cell which no collection has seen. Stores to it need no barrier.
    pub fresh: Registers,
    /// A bit for each of the first words of the areas that should be zero and has not been written.
    /// Most are overwritten before anything could see them.
    pub owed_zeros: u64,
}

impl Knowledge {
    pub const NONE: Knowledge = Knowledge {
        constants: [UNKNOWN; _],
        mirrors: [Mirrored::NOTHING; _],
        mirroring: 0,
        fresh: 0,
        owed_zeros: 0,
    };

    #[inline(always)]
    fn entry(place: Place) -> Option<usize> {
        let offset = place.offset() as usize;
        let tag = |offset: usize, most| {
            let index = offset / size_of::<Words>();
            (offset.is_multiple_of(size_of::<Words>()) && index < most).then_some(index)
        };
        match place.region() {
            Region::Frame if offset < size_of::<FrameHeader>() => Some(offset / 8),
            Region::Frame => {
                Some(HEADER_WORDS + tag(offset - size_of::<FrameHeader>(), TRACKED_SLOTS)?)
            }
            Region::Areas => Some(FRAME_ENTRIES + tag(offset, TRACKED_VALUES)?),
            Region::Spills => None,
        }
    }

    /// The word at `place`, if it is known.
    #[inline(always)]
    pub fn constant(&self, place: Place) -> Option<u64> {
        let known = self.constants[Knowledge::entry(place)?];
        (known != UNKNOWN).then_some(known as u64)
    }

    /// The signal that is unwinding the frame, if that is known.
    pub fn signal(&self) -> Option<u64> {
        self.constant(Place::frame(offset_of!(FrameHeader, signal)))
    }

    /// Notes what `place` holds, or with `None` that this is not known.
    #[inline(always)]
    pub fn set_constant(&mut self, place: Place, bits: Option<u64>) {
        if let Some(entry) = Knowledge::entry(place) {
            let small = bits.and_then(|bits| i16::try_from(bits as i64).ok());
            self.constants[entry] = small.unwrap_or(UNKNOWN);
        }
    }

    /// Notes that so many slots of the frame have tag zero.
    pub fn clear_slots(&mut self, count: usize) {
        self.constants[HEADER_WORDS..][..count.min(TRACKED_SLOTS)].fill(0);
    }

    #[inline(always)]
    fn registers_with(&self, test: impl Fn(Mirrored) -> bool) -> Registers {
        let (mut found, mut rest) = (0, self.mirroring);
        while rest != 0 {
            let register = rest.trailing_zeros() % Registers::BITS;
            found |= Registers::from(test(self.mirrors[register as usize])) << register;
            rest &= rest - 1;
        }
        found
    }

    /// The registers that hold `wanted`.
    #[inline(always)]
    pub fn mirrors_of(&self, wanted: Mirrored) -> Registers {
        self.registers_with(|mirrored| mirrored == wanted)
    }

    /// The place whose word `register` holds.
    pub fn mirrored_by(&self, register: Register) -> Option<Place> {
        let mirrored = self.mirrors[usize::from(register)];
        let regions = [Region::Frame, Region::Areas];
        let region = regions.into_iter().find(|&it| mirrored.lies_in(it))?;
        let offset = (mirrored.0 & ((1 << Mirrored::OFFSET_BITS) - 1)) as i32;
        (self.mirroring >> register & 1 != 0).then_some(Place::new(region, offset))
    }

    #[inline(always)]
    pub fn set_mirror(&mut self, register: Register, mirrored: Mirrored) {
        self.mirrors[usize::from(register)] = mirrored;
        self.mirroring |= 1 << register;
    }

    /// These registers are about to change.
    #[inline(always)]
    pub fn forget_registers(&mut self, registers: Registers) {
        self.mirroring &= !registers;
        self.fresh &= !registers;
    }

    /// The word at `place` is about to change.
    #[inline(always)]
    pub fn forget_place(&mut self, place: Place) {
        self.mirroring &= !self.mirrors_of(Mirrored::at(place));
        self.set_constant(place, None);
    }

    pub fn forget_region(&mut self, region: Region) {
        self.mirroring &= !self.registers_with(|mirrored| mirrored.lies_in(region));
        match region {
            Region::Frame => self.constants[..FRAME_ENTRIES].fill(UNKNOWN),
            Region::Areas => self.constants[FRAME_ENTRIES..].fill(UNKNOWN),
            Region::Spills => {}
        }
    }

    /// The areas from `offset` on are about to be used for something else.
    pub fn forget_areas_from(&mut self, offset: u32) {
        let first = Mirrored::at(Place::area(offset)).0;
        self.mirroring &= !self.registers_with(|it| it.lies_in(Region::Areas) && it.0 >= first);
        let kept = (offset as usize / size_of::<Words>()).min(TRACKED_VALUES);
        self.constants[FRAME_ENTRIES + kept..].fill(UNKNOWN);
        self.owed_zeros &= !u64::MAX.unbounded_shl(offset / 8);
    }

    /// Keeps what `other` knows too.
    pub fn intersect(&mut self, other: &Knowledge) {
        for (own, other) in self.constants.iter_mut().zip(other.constants) {
            *own = if *own == other { other } else { UNKNOWN };
        }
        self.fresh &= other.fresh;
        self.mirroring &= other.mirroring;
        let mut rest = self.mirroring;
        while rest != 0 {
            let register = (rest.trailing_zeros() % Registers::BITS) as usize;
            if self.mirrors[register] != other.mirrors[register] {
                self.mirroring &= !(1 << register);
            }
            rest &= rest - 1;
        }
    }
}
