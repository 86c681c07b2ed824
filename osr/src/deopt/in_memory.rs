//! The guest activation of a first-tier frame, for the stack walker. It is all in memory, and up to
//! date wherever the code can stop.
#![allow(unsafe_code)]

use crate::code::Code;
use crate::runtime::Runtime;
use perigord::hook::{CompiledActivation, FrameHeader, Unit, Words};
use perigord::stack::View;

pub(super) struct InMemory<'a> {
    pub(super) runtime: &'a Runtime,
    pub(super) code: &'a Code,
    /// The frame of a stopped activation, as its own stack sees it.
    pub(super) header: *const FrameHeader,
    pub(super) view: View,
}

impl InMemory<'_> {
    fn header(&self) -> &FrameHeader {
        // SAFETY: the code has filled the header before it could stop, but for its link to an older
        // frame, which is a raw pointer that nothing here reads.
        unsafe { &*self.view.translate(self.header) }
    }

    fn slot_address(&self, index: usize) -> *mut Words {
        assert!(index < self.header().slot_count, "no slot {index}");
        let first = self.header.wrapping_add(1).cast::<Words>();
        self.view.translate(first.wrapping_add(index)).cast_mut()
    }
}

impl CompiledActivation for InMemory<'_> {
    fn unit(&self) -> *const Unit {
        self.header().link.unit
    }

    fn replaces(&self) -> Option<*const FrameHeader> {
        Some(self.header)
    }

    fn site(&self) -> u64 {
        self.header().site.get()
    }

    fn argument_count(&self) -> usize {
        self.header().argument_count
    }

    fn argument(&self, index: usize) -> Words {
        let header = self.header();
        assert!(index < header.argument_count, "no argument {index}");
        if FrameHeader::is_taken(header.taken.get(), index) {
            return [0, 0];
        }
        // SAFETY: the arguments outlast the call, and this one is among them.
        unsafe {
            self.view
                .translate(header.arguments.wrapping_add(index))
                .read()
        }
    }

    fn slot(&self, index: usize) -> Words {
        // SAFETY: the slot lies in the frame.
        unsafe { self.slot_address(index).read() }
    }

    /// The code may know what tag the slot had, so it must not go on.
    fn set_slot(&self, index: usize, value: Words) {
        (self.runtime).discard(self.code, || {
            "the stack walker wrote one of its locals".into()
        });
        // SAFETY: the slot lies in the frame, and its activation is stopped.
        unsafe { self.slot_address(index).write(value) };
    }
}
