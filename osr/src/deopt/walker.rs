//! Guest activations in compiled frames, for the stack walker.
//!
//! Invariant: whatever the walker changes or gives an identity to is noted in [`FrameEdits`], and
//! the code is discarded. So the frame cannot go on without deoptimising, which honours the note.
#![allow(unsafe_code)]

use super::in_memory::InMemory;
use super::stopped::{Addresses, Datum, Stopped};
use crate::code::Code;
use crate::host;
use crate::runtime::Runtime;
use perigord::heap::Gc;
use perigord::hook::{CompiledActivation, FrameHeader, Unit, Words};
use perigord::stack::View;
use perigord_pe::graph::Storage;
use perigord_x64::Frame;
use std::mem::offset_of;

/// What the walker has done to one compiled frame. Discarded code is never entered, so the frame's
/// stack and base name it for as long as the code lives.
#[derive(Default)]
pub(crate) struct FrameEdits {
    frame: FrameName,
    /// Every heap object of the snapshot, if one has been handed out.
    pub(super) heap_objects: Addresses,
    /// The address of each slot that was written, and its value.
    pub(super) slots: Vec<(Datum, Words)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct FrameName {
    stack: usize,
    base: usize,
}

impl FrameEdits {
    /// The words that may be heap references.
    pub(crate) fn words(&self) -> impl Iterator<Item = usize> {
        let payloads = self.slots.iter().map(|(_, [_, payload])| payload);
        let words = self.heap_objects.values().chain(payloads);
        words.map(|&word| word as usize)
    }
}

impl Stopped<'_> {
    fn name(&self) -> FrameName {
        FrameName {
            stack: self.view.identity(),
            base: self.frame.base,
        }
    }

    pub(super) fn take_edits(&self) -> FrameEdits {
        let mut edits = self.code.edits.borrow_mut();
        let index = edits.iter().position(|edit| edit.frame == self.name());
        index.map_or_else(FrameEdits::default, |index| edits.swap_remove(index))
    }

    fn edit<R>(&self, change: impl FnOnce(&mut FrameEdits) -> R) -> R {
        let mut edits = self.take_edits();
        edits.frame = self.name();
        let result = change(&mut edits);
        self.code.edits.borrow_mut().push(edits);
        host::barrier(self.code.edits.as_ptr() as u64);
        result
    }

    fn edited_slot(&self, slot: Datum) -> Option<Words> {
        let edits = self.code.edits.borrow();
        let edits = edits.iter().find(|edit| edit.frame == self.name())?;
        let (_, value) = edits.slots.iter().find(|(address, _)| *address == slot)?;
        Some(*value)
    }
}

impl Runtime {
    /// The frames of a segment, newest first. The framework gives the arguments.
    pub(super) fn frames(
        &self,
        exit_sp: usize,
        view: View,
    ) -> impl Iterator<Item = (Frame, Gc<Code>)> {
        let frame_size = |return_address| {
            let code = self.registry.code_at(return_address)?;
            Some((code.machine_code()?.frame_size, code))
        };
        // SAFETY: the framework passes what the machine held when this segment last called out.
        unsafe { perigord_x64::frames(exit_sp, view.shift(), frame_size) }
    }

    /// See [`Compiler::walk_segment`](perigord::hook::Compiler::walk_segment).
    pub(crate) fn walk(
        &self,
        exit_sp: usize,
        view: View,
        visit: &mut dyn FnMut(&dyn CompiledActivation) -> bool,
    ) -> bool {
        self.frames(exit_sp, view).all(|(frame, code)| {
            if let Some(header) = code.first_tier_frame(frame) {
                return visit(&InMemory {
                    runtime: self,
                    code: &code,
                    header,
                    view,
                });
            }
            let stopped = Stopped::new(&code, frame, view);
            stopped.activations().all(|frame| {
                visit(&Activation {
                    runtime: self,
                    stopped: &stopped,
                    frame,
                })
            })
        })
    }

    /// The function and the position of the newest guest activation in a stopped frame.
    pub(super) fn guest_position(&self, stopped: &Stopped) -> Option<String> {
        let activation = Activation {
            runtime: self,
            stopped,
            frame: stopped.activations().next()?,
        };
        // SAFETY: a frame's unit lives for as long as the frame.
        let unit = unsafe { activation.unit().as_ref() }?;
        Some(host::describe_position(unit, activation.site()))
    }
}

struct Activation<'a> {
    runtime: &'a Runtime,
    stopped: &'a Stopped<'a>,
    frame: Datum,
}

impl Activation<'_> {
    fn header_word(&self, offset: usize) -> u64 {
        self.materialize(self.stopped.load(self.frame.plus(offset)))
    }

    fn slot_address(&self, index: usize) -> Datum {
        let count = self.header_word(offset_of!(FrameHeader, slot_count));
        assert!((index as u64) < count, "no slot {index}");
        (self.frame).plus(size_of::<FrameHeader>() + index * size_of::<Words>())
    }

    fn value_at(&self, address: Datum) -> Words {
        [0, 8].map(|offset| self.materialize(self.stopped.load(address.plus(offset))))
    }

    /// An object that is handed out must be the one that the activation goes on with.
    fn materialize(&self, datum: Datum) -> u64 {
        let stopped = self.stopped;
        let is_missing = matches!(datum, Datum::Inside(object, _)
            if matches!(stopped.object(object).storage, Storage::Heap { .. }));
        if !is_missing {
            return stopped.word(datum, &Addresses::new());
        }
        let cause = "the stack walker read an object that it had not allocated";
        self.runtime.discard(stopped.code, || cause.into());
        stopped.edit(|edits| {
            if edits.heap_objects.is_empty() {
                stopped.rebuild_heap_objects(&mut edits.heap_objects);
            }
            stopped.word(datum, &edits.heap_objects)
        })
    }
}

impl CompiledActivation for Activation<'_> {
    fn unit(&self) -> *const Unit {
        self.header_word(offset_of!(FrameHeader, link.unit)) as *const Unit
    }

    fn replaces(&self) -> Option<*const FrameHeader> {
        // A frame that was lent to a native call may be taken over by a loop as well.
        let address = self.stopped.address_of(self.frame)?;
        Some(address as *const FrameHeader)
    }

    fn site(&self) -> u64 {
        self.header_word(offset_of!(FrameHeader, site))
    }

    fn argument_count(&self) -> usize {
        self.header_word(offset_of!(FrameHeader, argument_count)) as usize
    }

    fn argument(&self, index: usize) -> Words {
        assert!(index < self.argument_count(), "no argument {index}");
        if FrameHeader::is_taken(self.header_word(offset_of!(FrameHeader, taken)), index) {
            return [0, 0];
        }
        let field = self.frame.plus(offset_of!(FrameHeader, arguments));
        self.value_at(self.stopped.load(field).plus(index * size_of::<Words>()))
    }

    fn slot(&self, index: usize) -> Words {
        let address = self.slot_address(index);
        let edited = self.stopped.edited_slot(address);
        edited.unwrap_or_else(|| self.value_at(address))
    }

    fn set_slot(&self, index: usize, value: Words) {
        let (stopped, address) = (self.stopped, self.slot_address(index));
        let cause = "the stack walker wrote one of its locals";
        self.runtime.discard(stopped.code, || cause.into());
        match (
            stopped.in_memory(address),
            stopped.in_memory(address.plus(8)),
        ) {
            // SAFETY: the slot lies in a frame that has memory, and no snapshot will overwrite it.
            (Some(memory), Some(_)) => unsafe {
                stopped
                    .view
                    .translate(memory as *const Words)
                    .cast_mut()
                    .write(value)
            },
            _ => stopped.edit(|edits| {
                edits.slots.retain(|(other, _)| *other != address);
                edits.slots.push((address, value));
            }),
        }
    }
}
