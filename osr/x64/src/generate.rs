//! The back end from end to end: allocation, layout and emission.

use crate::convention::RESULTS;
use crate::ir::{Function, Origin, Recorded, Reg};
use crate::{Annotations, Features, Location, Place, allocate, emit};

/// The most virtual registers that the allocator can name.
const MAXIMUM_REGISTERS: usize = regalloc2::VReg::MAX;

/// How to generate code.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The instructions to use.
    pub features: Features,
    /// Runs the register allocator's checker, which is slow.
    pub check: bool,
}

/// Why a function has no code.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is beyond the register allocator's limits.
    #[error("the function has too many values")]
    TooLarge,
    /// The register allocator refused it, or its checker found a fault.
    #[error("register allocation failed: {0}")]
    Allocation(String),
}

/// The machine code of a [`Function`].
#[derive(Debug)]
pub struct Code {
    /// Position independent, with the entry first.
    pub bytes: Vec<u8>,
    /// How far the stack pointer is below the frame base.
    pub frame_size: u32,
    /// The return address of each of [`Function::stops`], relative to the entry.
    pub stops: Vec<u32>,
    /// The location of each of [`Function::recorded`].
    pub locations: Vec<Location>,
    /// For [`disassemble`](crate::disassemble).
    pub annotations: Annotations,
}

/// Allocates registers for `function` and assembles it.
pub fn generate(mut function: Function, options: &Options) -> Result<Code, Error> {
    if function.kinds.len() >= MAXIMUM_REGISTERS {
        return Err(Error::TooLarge);
    }
    let spill_bytes = allocate::allocate(&mut function, options)?;
    let frame_size = (spill_bytes + function.stack_bytes).next_multiple_of(16);
    let emitted = emit::emit(&function, frame_size, options.features);
    Ok(Code {
        bytes: emitted.bytes,
        frame_size,
        stops: emitted.stops,
        locations: function
            .recorded
            .iter()
            .map(|value| locate(value, frame_size as i32))
            .collect(),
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
