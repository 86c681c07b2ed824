//! Guest activations in compiled frames, for the stack walker.
//!
//! Invariant: whatever the walker changes or gives an identity to is noted in [`FrameEdits`], and
//! the code is discarded. So the frame cannot go on without deoptimising, which honours the note.
#![allow(unsafe_code)]

use super::in_memory::InMemory;
use super::outline::{FrameOutline, Memory, Source};
use super::stopped::{Addresses, Datum, Stopped};
use crate::backend::{Frame, Target};
use crate::code::Code;
use crate::host;
use crate::runtime::Runtime;
use perigord::heap::Gc;
use perigord::hook::{CompiledActivation, FrameHeader, Unit, Words};
use perigord::stack::View;
use perigord_backend::{Backend, StoppedFrame};
use perigord_pe::graph::Storage;
use std::cell::OnceCell;
use std::mem::offset_of;
use std::rc::Rc;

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
            base: self.frame.base(),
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
        unsafe { Target::frames(exit_sp, view.shift(), frame_size) }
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
            let walked = Walked::new(self, &code, frame, view);
            let outlines = walked.outlines();
            outlines.iter().enumerate().all(|(depth, outline)| {
                visit(&Activation {
                    walked: &walked,
                    depth,
                    outline,
                })
            })
        })
    }

    /// The function and the position of the newest guest activation in a stopped frame.
    pub(super) fn guest_position(&self, stopped: &Stopped) -> Option<String> {
        let activation = Activation {
            walked: &Walked::new(self, stopped.code, stopped.frame, stopped.view),
            depth: 0,
            outline: &stopped.outline().next()?,
        };
        // SAFETY: a frame's unit lives for as long as the frame.
        let unit = unsafe { activation.unit().as_ref() }?;
        Some(host::describe_position(unit, activation.site()))
    }
}

/// A stopped frame whose snapshot is read only if an outline does not tell enough.
struct Walked<'a> {
    runtime: &'a Runtime,
    code: &'a Code,
    frame: Frame,
    view: View,
    stopped: OnceCell<Stopped<'a>>,
}

impl<'a> Walked<'a> {
    #[inline]
    fn new(runtime: &'a Runtime, code: &'a Code, frame: Frame, view: View) -> Walked<'a> {
        Walked {
            runtime,
            code,
            frame,
            view,
            stopped: OnceCell::new(),
        }
    }

    fn stopped(&self) -> &Stopped<'a> {
        (self.stopped).get_or_init(|| Stopped::new(self.code, self.frame, self.view))
    }

    #[inline]
    fn outlines(&self) -> Rc<[FrameOutline]> {
        let mut known = self.code.outlines.borrow_mut();
        if let Some(outlines) = known.get(&self.frame.return_address()) {
            return outlines.clone();
        }
        let outlines: Rc<[_]> = self.stopped().outline().collect();
        known.insert(self.frame.return_address(), outlines.clone());
        outlines
    }
}

struct Activation<'a, 'code> {
    walked: &'a Walked<'code>,
    /// How many activations of the same compiled frame are newer.
    depth: usize,
    outline: &'a FrameOutline,
}

impl Activation<'_, '_> {
    /// Its guest frame, as the snapshot has it.
    fn frame(&self) -> Datum {
        let frame = self.walked.stopped().activations().nth(self.depth);
        frame.expect("each outline is that of an activation")
    }

    /// The address of its guest frame, if that has memory.
    #[inline(never)]
    fn memory(&self) -> Option<u64> {
        let frame = self.walked.frame;
        match self.outline.memory {
            Memory::Missing => None,
            // SAFETY: only `enter` calls a loop's code, and this frame has yet to return to it.
            Memory::Parent => Some(unsafe { frame.entry_count() } as u64),
            // SAFETY: the frame waits at the stop that was outlined.
            Memory::At(location) => Some(unsafe { frame.read(location) }),
            Memory::Snapshot => self.walked.stopped().address_of(self.frame()),
        }
    }

    /// The word at an address in its guest frame or among its arguments.
    #[inline]
    fn read_memory(&self, address: u64) -> u64 {
        // SAFETY: a running activation's frame and arguments are readable.
        unsafe { self.walked.view.translate(address as *const u64).read() }
    }

    /// The word that `source` describes, unless that takes the snapshot. `offset` is its offset in the
    /// guest frame.
    #[inline(always)]
    fn read(&self, source: Source, offset: usize) -> Option<u64> {
        match source {
            Source::Constant(bits) => Some(bits),
            // SAFETY: the frame waits at the stop that was outlined.
            Source::At(location) => Some(unsafe { self.walked.frame.read(location) }),
            Source::InFrame => Some(self.read_memory(self.memory()? + offset as u64)),
            Source::Snapshot => None,
        }
    }

    /// The word at `offset` in its guest frame.
    #[inline(always)]
    fn frame_word(&self, offset: usize) -> u64 {
        // Most are constants, and this test is cheaper than the jump through a table that `read` makes.
        let word = match self.outline.words[offset / 8] {
            Source::Constant(bits) => return bits,
            source => self.read_variable(source, offset),
        };
        word.unwrap_or_else(|| self.frame_word_by_snapshot(offset))
    }

    #[inline(never)]
    fn read_variable(&self, source: Source, offset: usize) -> Option<u64> {
        self.read(source, offset)
    }

    #[cold]
    fn frame_word_by_snapshot(&self, offset: usize) -> u64 {
        self.materialize(self.walked.stopped().load(self.frame().plus(offset)))
    }

    /// The word with this index among those of its arguments.
    fn argument_word(&self, index: usize) -> u64 {
        const FIELD: usize = offset_of!(FrameHeader, arguments);
        let word = match self.outline.arguments.get(index) {
            Some(&source) => self.read(source, 0),
            None => (self.read(self.outline.words[FIELD / 8], FIELD))
                .map(|list| self.read_memory(list + 8 * index as u64)),
        };
        word.unwrap_or_else(|| {
            let stopped = self.walked.stopped();
            let list = stopped.load(self.frame().plus(FIELD));
            self.materialize(stopped.load(list.plus(8 * index)))
        })
    }

    fn slot_offset(&self, index: usize) -> usize {
        let offset = size_of::<FrameHeader>() + index * size_of::<Words>();
        assert!(offset / 8 < self.outline.words.len(), "no slot {index}");
        offset
    }

    /// An object that is handed out must be the one that the activation goes on with.
    fn materialize(&self, datum: Datum) -> u64 {
        let stopped = self.walked.stopped();
        let is_missing = matches!(datum, Datum::Inside(object, _)
            if matches!(stopped.object(object).storage, Storage::Heap { .. }));
        if !is_missing {
            return stopped.word(datum, &Addresses::new());
        }
        let cause = "the stack walker read an object that it had not allocated";
        self.walked.runtime.discard(stopped.code, || cause.into());
        stopped.edit(|edits| {
            if edits.heap_objects.is_empty() {
                stopped.rebuild_heap_objects(&mut edits.heap_objects);
            }
            stopped.word(datum, &edits.heap_objects)
        })
    }
}

impl CompiledActivation for Activation<'_, '_> {
    #[inline(always)]
    fn unit(&self) -> *const Unit {
        self.frame_word(offset_of!(FrameHeader, link.unit)) as *const Unit
    }

    #[inline(always)]
    fn replaces(&self) -> Option<*const FrameHeader> {
        // A frame that was lent to a native call may be taken over by a loop as well.
        match self.outline.memory {
            Memory::Missing => None,
            _ => Some(self.memory()? as *const FrameHeader),
        }
    }

    #[inline(always)]
    fn site(&self) -> u64 {
        self.frame_word(offset_of!(FrameHeader, site))
    }

    fn argument_count(&self) -> usize {
        self.frame_word(offset_of!(FrameHeader, argument_count)) as usize
    }

    fn argument(&self, index: usize) -> Words {
        assert!(index < self.argument_count(), "no argument {index}");
        if FrameHeader::is_taken(self.frame_word(offset_of!(FrameHeader, taken)), index) {
            return [0, 0];
        }
        [0, 1].map(|word| self.argument_word(2 * index + word))
    }

    fn slot(&self, index: usize) -> Words {
        let offset = self.slot_offset(index);
        if !self.walked.code.edits.borrow().is_empty()
            && let Some(edited) = (self.walked.stopped()).edited_slot(self.frame().plus(offset))
        {
            return edited;
        }
        [self.frame_word(offset), self.frame_word(offset + 8)]
    }

    fn set_slot(&self, index: usize, value: Words) {
        let stopped = self.walked.stopped();
        let address = self.frame().plus(self.slot_offset(index));
        let cause = "the stack walker wrote one of its locals";
        self.walked.runtime.discard(stopped.code, || cause.into());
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
