//! What the first tier knows of a value: that it is a constant, or where it is.

use crate::backend::Direct;
use perigord_backend::direct::{Assembler, Convention, Register, Registers};

pub(super) const CONVENTION: Convention = Direct::CONVENTION;

/// The registers of each class that hold values.
pub(super) const GENERAL: Registers = CONVENTION.general;
pub(super) const FLOATS: Registers = CONVENTION.floats;

/// A part of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Region {
    /// The guest frame, laid out as the interpreter's.
    Frame = 1,
    /// The function's arguments, and then the memory that lifted methods reserve.
    Areas,
    /// Words that have had to leave their registers.
    Spills,
}

/// An address on the stack: a region in the high half, and an offset in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place(u64);

impl Place {
    #[inline(always)]
    pub fn new(region: Region, offset: i32) -> Place {
        Place((region as u64) << 32 | u64::from(offset as u32))
    }

    pub fn frame(offset: usize) -> Place {
        Place::new(Region::Frame, offset as i32)
    }

    pub fn area(offset: u32) -> Place {
        Place::new(Region::Areas, offset as i32)
    }

    pub fn spill(index: u32) -> Place {
        Place::new(Region::Spills, 8 * index as i32)
    }

    #[inline(always)]
    pub fn region(self) -> Region {
        match self.0 >> 32 {
            1 => Region::Frame,
            2 => Region::Areas,
            _ => Region::Spills,
        }
    }

    #[inline(always)]
    pub fn offset(self) -> i32 {
        self.0 as i32
    }

    #[inline(always)]
    pub fn plus(self, bytes: i32) -> Place {
        Place(self.0 >> 32 << 32 | u64::from(self.offset().wrapping_add(bytes) as u32))
    }
}

/// A value. A float is its bits, in whichever class of register last had a use for it.
///
/// Every variant holds 64 bits, so that rustc passes a word in two registers. With narrower ones it
/// copies words piecemeal through memory, which makes compiling a third slower.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word {
    /// A constant through which memory is never read while compiling.
    Number(u64),
    /// The constant address of something that is alive.
    Pointer(u64),
    /// The address of a place.
    Address(Place),
    /// The word in a [`Register`].
    Register(u64),
    /// The word at a place. One in the frame or in an area has not been copied yet, so it has to
    /// be before anything overwrites that place.
    Memory(Place),
    /// 1 if the path's last comparison has this outcome, which is 0 or 1. Nothing has put that in a
    /// register yet, so the comparison has to be *settled* before code that may lose it.
    Pending(u64),
    /// In a caller that waits: the word at this index of the path's carried words.
    Carried(usize),
}

impl Word {
    pub const ZERO: Word = Word::Number(0);

    #[inline(always)]
    pub fn in_register(register: Register) -> Word {
        Word::Register(register.into())
    }

    /// The register that it is in.
    #[inline(always)]
    pub fn register(self) -> Option<Register> {
        match self {
            Word::Register(register) => Some(register as Register),
            _ => None,
        }
    }

    /// Its bits, if it is a constant.
    #[inline(always)]
    pub fn bits(self) -> Option<u64> {
        match self {
            Word::Number(bits) | Word::Pointer(bits) => Some(bits),
            _ => None,
        }
    }

    /// Whether it stays the same whatever code is emitted.
    #[inline(always)]
    pub fn is_static(self) -> bool {
        matches!(self, Word::Number(_) | Word::Pointer(_) | Word::Address(_))
    }

    /// The register that it is in, as a set.
    #[inline(always)]
    pub fn registers(self) -> Registers {
        match self {
            Word::Register(register) => 1 << register,
            _ => 0,
        }
    }

    /// The word so many bytes further, if that takes no code.
    #[inline(always)]
    pub fn offset(self, bytes: i32) -> Option<Word> {
        Some(match self {
            Word::Number(bits) => Word::Number(bits.wrapping_add_signed(bytes.into())),
            Word::Pointer(bits) => Word::Pointer(bits.wrapping_add_signed(bytes.into())),
            Word::Address(place) => Word::Address(place.plus(bytes)),
            _ if bytes == 0 => self,
            _ => return None,
        })
    }
}
