//! Finding the references on one stack: in guest frames, in compiled code and behind anchors.
//!
//! Guest frames are traced by tag, and lifted values by type. Memory that compiled or interpreted
//! IR has reserved on the stack is an *area*, which counts only if a live pointer leads into it.
#![allow(unsafe_code)]

use super::View;
use super::fiber::Position;
use super::held::{BORROWS, LENT, OWNED, SLICES};
use crate::compilation::hook::{FrameHeader, Segment, Words, compiler};
use crate::guest::value::GuestValue;
use crate::heap::Tracer;
use crate::lifted::{Identity, PointerSort, Shape, Type};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// What the collector needs to know of an engine's guest values.
#[derive(Clone, Copy)]
pub(crate) struct ValueType {
    single: Identity,
    slice: Identity,
    reference_tags: u64,
}

impl ValueType {
    pub fn of<V: GuestValue>() -> ValueType {
        ValueType {
            single: Identity::of::<V>(),
            slice: Identity::of::<[V]>(),
            reference_tags: V::REFERENCE_TAGS,
        }
    }
}

/// What a type of pointer leads to. Each number has a bit for each tag that is a reference.
pub enum Pointee {
    /// A guest value, which may lie among others.
    Value(u64),
    /// A slice of guest values.
    Slice(u64),
    /// Anything else.
    Other,
}

/// Receives the references of one stack. Addresses are as that stack's own code sees them.
pub struct StackTracer<'a> {
    tracer: &'a mut Tracer,
    view: View,
    values: Option<ValueType>,
    /// The frame that was traced last. A loop that has taken it over comes first, and holds its
    /// true contents.
    last_frame: usize,
    /// Where each frame starts. They have been traced exactly, so no pointer leads into them.
    frames: SmallVec<[usize; 16]>,
    areas: SmallVec<[Range<usize>; 8]>,
    /// Live pointers into this stack that have yet to be followed.
    pointers: SmallVec<[usize; 16]>,
    /// Those that are known to point to guest values, with the tags that are references.
    value_pointers: Vec<(usize, u64)>,
    /// Borrowed locals of lifted code that has run natively.
    borrowed: Vec<Range<usize>>,
}

/// # Safety
/// `position` is where the stack behind `view` waits, and no region is open on it.
pub(super) unsafe fn trace_stack(
    position: Position,
    view: View,
    values: Option<ValueType>,
    tracer: &mut Tracer,
) {
    tracer.charge_for_stack(view.used().len() / 4);
    let mut stack = StackTracer {
        tracer,
        view,
        values,
        last_frame: 0,
        frames: SmallVec::new(),
        areas: SmallVec::new(),
        pointers: SmallVec::new(),
        value_pointers: Vec::new(),
        borrowed: Vec::new(),
    };
    let (mut link, mut exit_sp) = (position.top, position.exit_sp);
    // SAFETY: the caller's promise. A link without a unit starts a segment, and any other a frame.
    unsafe {
        while let Some(entry) = view.translate(link).as_ref() {
            if entry.unit.is_null() {
                let compiler = compiler().expect("only a compiler links segments");
                compiler.trace_segment(exit_sp, &mut stack);
                exit_sp = (*view.translate(link.cast::<Segment>())).older_exit_sp;
            } else if stack.claim_frame(link as usize) {
                stack.trace_frame(link.cast());
            }
            link = entry.previous;
        }
        position.anchors.trace(&mut stack);
        stack.follow_pointers();
    }
}

impl StackTracer<'_> {
    /// Where the stack's memory is now.
    pub fn view(&self) -> View {
        self.view
    }

    /// The collector's own tracer.
    pub fn heap(&mut self) -> &mut Tracer {
        self.tracer
    }

    /// Counts work that takes as long as tracing so many bytes of the heap.
    pub fn charge(&mut self, bytes: usize) {
        self.tracer.charge_for_stack(bytes);
    }

    /// What a pointer of this type leads to.
    pub fn pointee(&self, pointer: &Type) -> Pointee {
        match (pointer.shape, self.values) {
            (Shape::Pointer { target, .. }, Some(values)) if target == values.single => {
                Pointee::Value(values.reference_tags)
            }
            (Shape::Pointer { target, .. }, Some(values)) if target == values.slice => {
                Pointee::Slice(values.reference_tags)
            }
            _ => Pointee::Other,
        }
    }

    /// A live word that may be a number, or point into a cell or an area.
    pub fn trace_word(&mut self, word: usize) {
        if self.view.used().contains(&word) {
            self.pointers.push(word);
        } else {
            self.tracer.visit_interior(word);
        }
    }

    /// The guest value at `address`.
    ///
    /// # Safety
    /// As for [`StackTracer::trace_values`].
    #[inline]
    unsafe fn trace_value(&mut self, address: usize, reference_tags: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            if reference_tags >> self.read::<u64>(address) & 1 != 0 {
                self.tracer.visit_value_at(self.read(address + 8));
            }
        }
    }

    /// A live slice of guest values.
    ///
    /// # Safety
    /// They are live, and a bit of `reference_tags` is set for each tag whose payload is a `Gc`.
    pub unsafe fn trace_values(&mut self, first: usize, count: usize, reference_tags: u64) {
        if count > 0 && !self.view.used().contains(&first) {
            self.tracer.visit_interior(first);
        }
        for index in 0..count {
            // SAFETY: the caller's promise.
            unsafe { self.trace_value(first + index * size_of::<Words>(), reference_tags) };
        }
    }

    /// A live pointer to guest values, of which any in the same area may be used.
    pub fn trace_value_area(&mut self, pointer: usize, reference_tags: u64) {
        self.value_pointers.push((pointer, reference_tags));
        self.trace_word(pointer);
    }

    /// Makes an area known.
    ///
    /// # Safety
    /// It is aligned stack memory, and holds valid words whenever a live pointer leads into it.
    pub unsafe fn add_area(&mut self, range: Range<usize>) {
        self.areas.push(range);
    }

    /// Whether the frame at `address` has yet to be traced. From now on it counts as traced.
    pub fn claim_frame(&mut self, address: usize) -> bool {
        let is_new = std::mem::replace(&mut self.last_frame, address) != address;
        if is_new {
            self.frames.push(address);
        }
        is_new
    }

    /// The arguments of a frame, which lie in memory. `taken` is [`FrameHeader::taken`].
    ///
    /// # Safety
    /// As for [`StackTracer::trace_values`], for those that have not been taken.
    pub unsafe fn trace_arguments(
        &mut self,
        first: usize,
        count: usize,
        taken: u64,
        reference_tags: u64,
    ) {
        for index in 0..count {
            let address = first + index * size_of::<Words>();
            // SAFETY: the caller's promise. A tag is valid even if its payload has been freed.
            unsafe {
                if reference_tags >> self.read::<u64>(address) & 1 == 0 {
                    continue;
                }
                let payload = self.read::<usize>(address + 8);
                match FrameHeader::is_taken(taken, index) {
                    true => self
                        .tracer
                        .visit_taken_argument(self.view.word(address), payload),
                    false => self.tracer.visit_value_at(payload),
                }
            }
        }
        if count > 0 && !self.view.used().contains(&first) {
            self.tracer.visit_argument_list(first);
        }
    }

    unsafe fn read<T>(&self, address: usize) -> T {
        // SAFETY: the caller knows that a `T` lies there.
        unsafe { self.view.translate(address as *const T).read_volatile() }
    }

    unsafe fn trace_frame(&mut self, frame: *const FrameHeader) {
        // SAFETY: the caller passes a live frame, whose slots follow its header.
        unsafe {
            let header = self.view.translate(frame);
            let (unit, slots) = ((*header).link.unit, frame.wrapping_add(1) as usize);
            let reference_tags = (*unit).class.reference_tags;
            self.tracer.visit_value_at(unit as usize);
            for slot in 0..(*header).slot_count {
                self.trace_value(slots + slot * size_of::<Words>(), reference_tags);
            }
            let (first, count) = ((*header).arguments as usize, (*header).argument_count);
            self.trace_arguments(first, count, (*header).taken.get(), reference_tags);
        }
    }

    /// Takes each word of some frames of plain Rust for a reference, if it could be one.
    ///
    /// # Safety
    /// The range is aligned, and lies in the used part of the stack.
    pub(super) unsafe fn scan(&mut self, range: Range<usize>) {
        for address in range.step_by(8) {
            // SAFETY: the caller's promise. The read is volatile, so that what it finds in padding
            // and in dead slots is some integer.
            let word = unsafe { self.read::<usize>(address) };
            if word != 0 && !self.view.used().contains(&word) {
                self.tracer.visit_ambiguous(word);
            }
        }
    }

    /// Traces the `parts` of a value of lifted code, which `flatten` writes out.
    ///
    /// # Safety
    /// The value is live, and has this type.
    pub(super) unsafe fn trace_lifted(
        &mut self,
        of: &Type,
        parts: u8,
        flatten: &mut dyn FnMut(*mut u64),
    ) {
        let mut words: SmallVec<[u64; 8]> = smallvec![0; of.words];
        flatten(words.as_mut_ptr());
        of.for_each_pointer(&words, &mut |pointer, at| {
            let Shape::Pointer {
                sort, target_bytes, ..
            } = pointer.shape
            else {
                return;
            };
            let (address, words) = (words[at] as usize, &words[at..]);
            let is_slice = pointer.words == 2 && parts & SLICES != 0;
            match self.pointee(pointer) {
                _ if sort != PointerSort::Reference && parts & OWNED == 0 => {}
                _ if sort != PointerSort::Reference => self.trace_word(address),
                // SAFETY: the words are those of a live slice of guest values.
                Pointee::Slice(tags) if is_slice => unsafe {
                    self.trace_values(address, words[1] as usize, tags);
                },
                Pointee::Slice(_) => {}
                _ if parts & LENT != 0 => self.trace_word(address),
                _ if is_slice || parts & BORROWS != 0 => {
                    // SAFETY: the words are those of a live reference.
                    self.trace_borrow(address, unsafe { target_bytes(words.as_ptr()) });
                }
                _ => {}
            }
        });
    }

    fn trace_borrow(&mut self, address: usize, bytes: usize) {
        if self.view.used().contains(&address) {
            (self.borrowed).push(address.next_multiple_of(8)..(address + bytes) & !7);
        } else {
            self.tracer.visit_interior(address);
        }
    }

    /// Traces the stack memory that live pointers lead to.
    unsafe fn follow_pointers(&mut self) {
        if (self.pointers.is_empty() || self.areas.is_empty()) && self.borrowed.is_empty() {
            return;
        }
        self.frames.sort_unstable();
        let is_frame = |frames: &[usize], address| frames.binary_search(&address).is_ok();
        let mut areas = std::mem::take(&mut self.areas);
        areas.retain(|area| area.start < area.end && !is_frame(&self.frames, area.start));
        areas.sort_unstable_by_key(|area| (area.start, area.end));
        let area_at = |pointer: usize| {
            let after = areas.partition_point(|area| area.start <= pointer);
            after.checked_sub(1).filter(|&it| pointer < areas[it].end)
        };
        for range in std::mem::take(&mut self.borrowed) {
            if range.is_empty() || is_frame(&self.frames, range.start) {
                continue;
            }
            for address in range.step_by(8) {
                // SAFETY: the word lies in a borrowed value.
                let word = unsafe { self.read::<usize>(address) };
                // A borrowed local may itself borrow another, whose size nothing here tells.
                if self.view.used().contains(&word)
                    && area_at(word).is_none()
                    && !is_frame(&self.frames, word)
                {
                    // SAFETY: the range lies in the used part of the stack.
                    unsafe { self.scan(word & !7..self.view.used().end) };
                }
                self.trace_word(word);
            }
        }
        let mut is_traced: SmallVec<[_; 8]> = smallvec![false; areas.len()];
        let mut reference_tags: SmallVec<[_; 8]> = smallvec![None; areas.len()];
        for &(pointer, tags) in &self.value_pointers {
            area_at(pointer).inspect(|&index| reference_tags[index] = Some(tags));
        }
        while let Some(pointer) = self.pointers.pop() {
            let Some(index) = area_at(pointer) else {
                continue;
            };
            if std::mem::replace(&mut is_traced[index], true) {
                continue;
            }
            let area = &areas[index];
            for address in area.clone().step_by(8) {
                // SAFETY: a live pointer leads into the area.
                let word = |address| unsafe { self.read::<usize>(address) };
                let is_payload = (address - area.start) % 16 == 8;
                let may_refer = reference_tags[index].is_none_or(|tags| {
                    is_payload && tags.checked_shr(word(address - 8) as u32).unwrap_or(0) & 1 != 0
                });
                if may_refer {
                    self.trace_word(word(address));
                }
            }
        }
    }
}
