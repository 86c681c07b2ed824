//! The running engine, as the runtime sees it: its machine, its heap and its frames.
//!
//! Invariant: the runtime is called only while its own engine is entered.
#![allow(unsafe_code)]

use perigord::heap::raw;
use perigord::hook::{FrameHeader, Machine, Unit};
use std::cell::Cell;
use std::ops::Deref;

#[inline]
pub(crate) fn machine<'a>() -> &'a Machine {
    // SAFETY: an engine outlives whatever runs inside it.
    unsafe { raw::current_machine().as_ref() }.expect("no engine is running")
}

/// Lends `words` zeroed words of the stack, which the collector does not look at.
pub(crate) fn with_scratch<R>(words: usize, body: impl FnOnce(&[Cell<u64>]) -> R) -> R {
    perigord::stack::with_zeroed_scratch(words, |start| {
        // SAFETY: that many initialised words are ours until `body` returns.
        body(unsafe { std::slice::from_raw_parts(start.cast(), words) })
    })
}

/// The address of a zeroed value. It never collects.
///
/// # Safety
/// `header` and `bytes` are the operands of a twin's `Allocate`, whose stores follow before a poll.
pub(crate) unsafe fn allocate(header: usize, bytes: usize) -> u64 {
    raw::allocate(header, bytes) as u64
}

pub(crate) fn barrier(address: u64) {
    raw::write_barrier(address as usize);
}

/// The stack pointer, and the limit that compiled code would compare it with.
#[inline]
pub(crate) fn stack_extent() -> (usize, usize) {
    let limit = machine()
        .stack_limit
        .load(std::sync::atomic::Ordering::Relaxed);
    (perigord::stack::stack_pointer(), limit)
}

/// The function that runs in `frame`.
pub(crate) fn function_of(frame: &FrameHeader) -> &Unit {
    // SAFETY: a frame has a unit, and keeps it alive.
    unsafe { &*frame.link.unit }
}

/// The tag and the payload of each slot.
pub(crate) fn slots_of(frame: &FrameHeader) -> &[[Cell<u64>; 2]] {
    let slots = std::ptr::from_ref(frame).addr() + size_of::<FrameHeader>();
    // SAFETY: that many slots follow a header, and change only through cells.
    unsafe { std::slice::from_raw_parts(slots as *const _, frame.slot_count) }
}

/// A function's name, and where in it an activation has recorded that it is.
pub(crate) fn describe_position(unit: &Unit, site: u64) -> String {
    let location = (unit.class.locate)(unit, site);
    let position = location.map_or_else(|| "builtin".into(), |at| at.to_string());
    format!("{} ({position})", (unit.class.name)(unit))
}

/// Where the newest activation is, if the interpreter runs it.
pub(crate) fn interpreted_position() -> Option<String> {
    let top = machine().top.get();
    // SAFETY: the chain holds live links, and one with a unit starts a frame.
    let (unit, frame) = unsafe { (top.as_ref()?.unit.as_ref()?, &*top.cast::<FrameHeader>()) };
    Some(describe_position(unit, frame.site.get()))
}

/// Where the newest activation with a source is, if the interpreter runs it and the builtins above it.
pub(crate) fn interpreted_location() -> Option<perigord::Location> {
    let mut link = machine().top.get();
    loop {
        // SAFETY: the chain holds live links, and one with a unit starts a frame.
        let (unit, frame) =
            unsafe { (link.as_ref()?.unit.as_ref()?, &*link.cast::<FrameHeader>()) };
        match (unit.class.locate)(unit, frame.site.get()) {
            None => link = frame.link.previous,
            location => return location,
        }
    }
}

/// A unit, held by a cell that keeps it alive.
pub(crate) struct UnitPointer(*const Unit);

impl UnitPointer {
    /// The holder must trace the unit's address, and not follow it in its destructor.
    pub(crate) fn new(unit: &Unit) -> UnitPointer {
        UnitPointer(unit)
    }
}

impl Deref for UnitPointer {
    type Target = Unit;

    fn deref(&self) -> &Unit {
        // SAFETY: the holder keeps it alive.
        unsafe { &*self.0 }
    }
}
