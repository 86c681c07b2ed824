//! Where a stop of optimised code keeps the words of its guest frames.
//!
//! Finding one word through a snapshot takes several searches, and a stop that throws errors or asks
//! for its caller is walked again and again. So the searches are made once for each stop.
//!
//! Invariant: an outline depends on the code and the stop alone, and not on the frame through which
//! it was made.

use super::stopped::{Datum, Stopped};
use crate::code::Located;
use perigord::hook::{FrameHeader, Words};
use perigord_backend::Location;
use perigord_pe::graph::{Object, Storage};
use std::mem::offset_of;

/// Where one word is.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Constant(u64),
    At(Location),
    /// In the memory of the guest frame, at the word's own offset.
    InFrame,
    /// Only the snapshot tells. The word may be the address of an object that has no memory.
    Snapshot,
}

/// Where the address of a guest frame's memory is.
#[derive(Clone, Copy)]
pub(super) enum Memory {
    /// The frame has none.
    Missing,
    /// It is the frame that a loop was entered on.
    Parent,
    At(Location),
    /// Only the snapshot tells.
    Snapshot,
}

/// One guest frame at one stop.
pub(crate) struct FrameOutline {
    pub(super) memory: Memory,
    /// The words of the header, and then those of the slots.
    pub(super) words: Box<[Source]>,
    /// The words of the arguments, if the snapshot lists them as an object. Otherwise it is empty.
    pub(super) arguments: Box<[Source]>,
}

impl Stopped<'_> {
    /// An outline of each guest frame, newest first.
    pub(super) fn outline(&self) -> impl Iterator<Item = FrameOutline> {
        let entered = self.stop.frames();
        self.activations().enumerate().map(move |(index, frame)| {
            let memory = match entered.get(index) {
                Some(&address) => self.memory_at(self.stop.locate(address)),
                None => Memory::Parent,
            };
            self.outline_frame(frame, memory)
        })
    }

    fn memory_at(&self, address: Located) -> Memory {
        match address {
            Located::At(location) => Memory::At(location),
            Located::Inside(object, offset) => match self.object(object).storage {
                Storage::At(start) if offset == 0 => self.memory_at(self.stop.locate(start)),
                Storage::At(_) => Memory::Snapshot,
                _ => Memory::Missing,
            },
            Located::Constant(_) | Located::Behind(_) => Memory::Snapshot,
        }
    }

    fn outline_frame(&self, frame: Datum, memory: Memory) -> FrameOutline {
        let unlisted = match memory {
            Memory::Missing => Source::Constant(0),
            Memory::Parent | Memory::At(_) => Source::InFrame,
            Memory::Snapshot => Source::Snapshot,
        };
        let source = |offset| match frame.plus(offset) {
            Datum::Inside(object, offset) => self.source(object, offset).unwrap_or(unlisted),
            Datum::Word(_) => unlisted,
        };
        let Datum::Word(slots) = self.load(frame.plus(offset_of!(FrameHeader, slot_count))) else {
            unreachable!("a count is no address");
        };
        let bytes = size_of::<FrameHeader>() + slots as usize * size_of::<Words>();
        let arguments = match (
            self.load(frame.plus(offset_of!(FrameHeader, arguments))),
            source(offset_of!(FrameHeader, argument_count)),
        ) {
            (Datum::Inside(list, start), Source::Constant(count)) => (0..2 * count as i32)
                .map(|word| self.source(list, start + 8 * word))
                .map(|source| source.unwrap_or(Source::Snapshot))
                .collect(),
            _ => Box::default(),
        };
        FrameOutline {
            memory,
            words: (0..bytes).step_by(8).map(source).collect(),
            arguments,
        }
    }

    /// Where a word of an object is, if the snapshot lists that word.
    fn source(&self, object: Object, offset: i32) -> Option<Source> {
        let value = self.object(object).value_at(offset)?;
        Some(match self.stop.locate(value) {
            Located::Constant(bits) => Source::Constant(bits),
            Located::At(location) => Source::At(location),
            Located::Inside(..) | Located::Behind(_) => Source::Snapshot,
        })
    }
}
