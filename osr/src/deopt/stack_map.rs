//! The references of a compiled frame, which are those of its snapshot.
//!
//! A snapshot holds all that the interpreter would need to go on, so the frame keeps alive just
//! what interpreted frames would. Whatever else the code has in its registers, the interpreter
//! could reach from there. Two things could break that, and are dealt with elsewhere: the result of
//! a pure call is never shared across a collection, and code is discarded when one of its constants
//! dies.
#![allow(unsafe_code)]

use super::stopped::{Datum, Stopped};
use crate::code::{Contents, MethodState, Stop};
use crate::interpreter::memory;
use crate::roots::{Content, Live, live_in};
use crate::runtime::Runtime;
use hashbrown::HashSet;
use perigord::heap::Trace;
use perigord::hook::{FrameHeader, Unit, Words};
use perigord::stack::StackTracer;
use perigord_backend::StoppedFrame;
use perigord_pe::graph::{Object, Storage};
use smallvec::SmallVec;
use std::mem::offset_of;

/// Tracing a compiled frame takes about as long as tracing this many bytes of the heap.
const FRAME_COST: usize = 1024;

impl Content for Datum {
    fn as_word(self) -> Option<u64> {
        match self {
            Datum::Word(word) => Some(word),
            Datum::Inside(..) => None,
        }
    }
}

impl Runtime {
    /// See [`Compiler::trace_segment`](perigord::hook::Compiler::trace_segment).
    pub(crate) fn trace_frames(&self, exit_sp: usize, stack: &mut StackTracer) {
        let (view, mut traced_sites) = (stack.view(), HashSet::new());
        for (frame, code) in self.frames(exit_sp, view) {
            code.trace(stack.heap());
            stack.charge(FRAME_COST);
            let stopped = Stopped::new(&code, frame, view);
            stopped.add_areas(stack);
            let mut map = StackMap {
                stopped: &stopped,
                stack,
                traced: SmallVec::new(),
            };
            stopped.activations().for_each(|frame| map.frame(frame));
            let Stop::First(snapshot) = stopped.stop else {
                stopped.methods().for_each(|method| map.method(method));
                continue;
            };
            snapshot.holders().for_each(|method| map.method(method));
            if traced_sites.insert(frame.return_address()) {
                (snapshot.constants.iter()).for_each(|&address| stack.trace_word(address));
            }
        }
    }
}

struct StackMap<'a, 'b> {
    stopped: &'a Stopped<'a>,
    stack: &'a mut StackTracer<'b>,
    /// The objects of the snapshot that have been traced.
    traced: SmallVec<[Object; 8]>,
}

impl StackMap<'_, '_> {
    fn word_at(&self, address: Datum) -> u64 {
        (self.stopped.load(address).as_word()).expect("a tag or a count is no address")
    }

    fn frame(&mut self, frame: Datum) {
        if let Datum::Inside(object, _) = frame {
            self.traced.push(object);
        }
        let address = self.stopped.address_of(frame);
        if address.is_some_and(|address| !self.stack.claim_frame(address as usize)) {
            return;
        }
        let header = |offset| self.word_at(frame.plus(offset));
        let unit = header(offset_of!(FrameHeader, link.unit)) as usize;
        let slot_count = header(offset_of!(FrameHeader, slot_count)) as usize;
        let count = header(offset_of!(FrameHeader, argument_count)) as usize;
        let taken = header(offset_of!(FrameHeader, taken));
        // SAFETY: a frame's unit is the start of a cell, which the frame has kept alive.
        let tags = unsafe {
            self.stack.heap().visit_value_at(unit);
            (*(unit as *const Unit)).class.reference_tags
        };
        self.values(frame.plus(size_of::<FrameHeader>()), 0..slot_count, tags);

        let first = (self.stopped).load(frame.plus(offset_of!(FrameHeader, arguments)));
        if let Some(first) = self.stopped.address_of(first) {
            // SAFETY: these are the arguments of a call in progress.
            return unsafe { (self.stack).trace_arguments(first as usize, count, taken, tags) };
        }
        let kept = (0..count).filter(|&index| !FrameHeader::is_taken(taken, index));
        self.values(first, kept, tags);
        // A heap object has to be whole once it is allocated, but for what the frame clears.
        if let Datum::Inside(object, offset) = first
            && let data = self.stopped.object(object)
            && let Storage::Heap { .. } = data.storage
        {
            let arguments = offset..offset + (count * size_of::<Words>()) as i32;
            for (_, value) in data.fields().filter(|it| !arguments.contains(&it.0.offset)) {
                self.word(self.stopped.datum(value));
            }
        }
    }

    fn values(&mut self, first: Datum, indices: impl Iterator<Item = usize>, reference_tags: u64) {
        for value in indices.map(|index| first.plus(index * size_of::<Words>())) {
            if reference_tags >> (self.word_at(value) & 63) & 1 != 0 {
                self.word(self.stopped.load(value.plus(8)));
            }
        }
    }

    fn method(&mut self, state: MethodState) {
        let stopped = self.stopped;
        let read = |wanted| {
            let found = state
                .registers
                .iter()
                .find(|(register, _)| *register == wanted);
            found.map(|&(_, value)| stopped.datum(value))
        };
        for &(register, _) in state.registers {
            match live_in(state.method, register, read, self.stack) {
                None => {}
                Some(Live::Word(datum)) => self.word(datum),
                Some(Live::Values(first, count, tags)) => match stopped.address_of(first) {
                    // SAFETY: the method will use this slice again.
                    Some(first) => unsafe { Live::Values(first, count, tags).trace(self.stack) },
                    None => self.unallocated_values(first, Some(count), tags),
                },
                Some(Live::ValueArea(pointer, tags)) => match stopped.address_of(pointer) {
                    Some(pointer) => self.stack.trace_value_area(pointer as usize, tags),
                    None => self.unallocated_values(pointer, None, tags),
                },
            }
        }
    }

    /// So many values from `first`, or else all of the object that they lie in.
    fn unallocated_values(&mut self, first: Datum, count: Option<usize>, reference_tags: u64) {
        let Datum::Inside(object, _) = first else {
            unreachable!("a word is an address");
        };
        match (self.stopped.object(object).storage, count) {
            (Storage::Stack { .. }, Some(count)) => self.values(first, 0..count, reference_tags),
            (Storage::Stack { bytes }, None) => {
                let count = bytes as usize / size_of::<Words>();
                self.values(Datum::Inside(object, 0), 0..count, reference_tags);
            }
            _ => self.word(first),
        }
    }

    /// Traces what a live word leads to. A chain of objects can be long, so this does not recurse.
    fn word(&mut self, datum: Datum) {
        let (mut first, mut waiting) = (Some(datum), SmallVec::<[Datum; 8]>::new());
        while let Some(datum) = first.take().or_else(|| waiting.pop()) {
            let object = match datum {
                Datum::Word(word) => {
                    self.stack.trace_word(word as usize);
                    continue;
                }
                Datum::Inside(object, _) if self.traced.contains(&object) => continue,
                Datum::Inside(object, _) => object,
            };
            self.traced.push(object);
            let data = self.stopped.object(object);
            if let Storage::At(address) = data.storage {
                waiting.push(self.stopped.datum(address));
            }
            if !self.trace_by_type(data) {
                let values = data.fields().map(|(_, value)| value);
                let addresses = values.filter(|&value| !self.stopped.is_number(value));
                waiting.extend(addresses.map(|value| self.stopped.datum(value)));
            }
        }
    }

    /// Has a heap object's own type say which of its words are references, since the payload of a
    /// value that has none may be a stale address. That takes a copy of the object, which cannot
    /// be made if it refers to another that has no memory.
    fn trace_by_type(&mut self, data: Contents) -> bool {
        let Storage::Heap { header, bytes } = data.storage else {
            return false;
        };
        let mut copy: SmallVec<[u64; 32]> = smallvec::smallvec![0; bytes.div_ceil(8) as usize];
        let address = copy.as_mut_ptr() as u64;
        for (field, value) in data.fields() {
            let Some(word) = self.stopped.address_of(self.stopped.datum(value)) else {
                return false;
            };
            // SAFETY: the field lies within the object's size.
            unsafe { memory::store(address, field, word) };
        }
        // SAFETY: deoptimisation would give a cell with this header just these contents.
        unsafe {
            self.stack
                .heap()
                .visit_unallocated(header, address as usize)
        }
    }
}
