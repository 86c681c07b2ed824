//! Frames: the locals of one guest call.
//!
//! Invariant: a `Frame<L>` is the header of a live activation of a `CallTarget<L>`. Its slots follow
//! it, and they and its arguments hold values of `L`.
#![allow(unsafe_code)]

use crate::call::CallTarget;
use crate::compilation::hook::FrameHeader;
use crate::guest::language::Language;
use crate::guest::value::{GuestValue, Unwind};
use crate::lifted::raw::{cast, slice};
use perigord_macros::lift;
use std::cell::Cell;
use std::marker::PhantomData;

/// The arguments and the slots of a call in progress.
///
/// In compiled code a frame exists only in registers. Passing it to a boundary writes it out and
/// reads it back, so keep that off hot paths.
#[repr(transparent)]
pub struct Frame<L> {
    header: FrameHeader,
    language: PhantomData<L>,
}

impl<L: Language> Frame<L> {
    /// # Safety
    /// `header` is that of a live activation of a `CallTarget<L>`.
    pub(crate) unsafe fn of(header: &FrameHeader) -> &Frame<L> {
        // SAFETY: the caller's promise.
        unsafe { cast::<FrameHeader, Frame<L>>(header) }
    }

    pub(crate) fn header(&self) -> &FrameHeader {
        &self.header
    }
}

#[lift]
impl<L: Language> Frame<L> {
    /// Reads a slot.
    ///
    /// # Panics
    /// If the function's [`FrameDescriptor`](crate::FrameDescriptor) has no such slot.
    #[inline(always)]
    pub fn get(&self, slot: u32) -> L::Value {
        self.slot_cell(slot).get()
    }

    /// Writes a slot.
    ///
    /// # Panics
    /// If the function's [`FrameDescriptor`](crate::FrameDescriptor) has no such slot.
    #[inline(always)]
    pub fn set(&self, slot: u32, value: L::Value) {
        self.slot_cell(slot).set(value);
    }

    /// The values that the caller passed.
    ///
    /// # Panics
    /// If the frame has let go of any.
    #[inline(always)]
    pub fn arguments(&self) -> &[L::Value] {
        self.arguments_from(0)
    }

    /// The values that the caller passed, but for the first few.
    ///
    /// # Panics
    /// If the frame has let go of any of them.
    #[inline(always)]
    pub fn arguments_from(&self, first: usize) -> &[L::Value] {
        assert!(
            !self.has_let_go(first, u64::MAX),
            "the frame has let go of these arguments"
        );
        let all = self.passed();
        &all[all.len().min(first)..]
    }

    /// One argument. It is the value type's first variant if the caller passed fewer, or if the
    /// frame has let go of it.
    #[inline(always)]
    pub fn argument(&self, index: usize) -> L::Value {
        match self.passed().get(index) {
            Some(value) if !self.has_let_go(index, 1) => *value,
            _ => <L::Value as GuestValue>::ZERO,
        }
    }

    /// Reads an argument for the last time, as when it moves into a slot. Otherwise it stays alive
    /// for the whole call, whatever is assigned to that slot. Only the first 63 can be let go of
    /// one by one.
    #[inline(always)]
    pub fn take_argument(&self, index: usize) -> L::Value {
        let value = self.argument(index);
        if index < 63 {
            self.header.taken.set(self.header.taken.get() | 1 << index);
        }
        value
    }

    /// Lets go of all arguments but the first few, of which there can be up to 63. A function that
    /// only passes its arguments on does this first, so that it does not keep them alive. A slice
    /// that was read earlier can still be passed on, but may lose values at the next poll.
    #[inline(always)]
    pub fn release_arguments(&self, first: usize) {
        if first <= 63 {
            (self.header.taken).set(self.header.taken.get() | u64::MAX << first);
        }
    }

    #[inline(always)]
    fn passed(&self) -> &[L::Value] {
        let first = self.header.arguments as *const L::Value;
        // SAFETY: the module's invariant.
        unsafe { slice(first, self.header.argument_count) }
    }

    /// Whether it has let go of one of the arguments from `first` on that have a bit in `mask`.
    #[inline(always)]
    fn has_let_go(&self, first: usize, mask: u64) -> bool {
        self.header.taken.get() >> first.min(63) & mask != 0
    }

    /// The function that runs in this frame.
    #[inline(always)]
    pub fn target(&self) -> &CallTarget<L> {
        // SAFETY: the module's invariant; a function's unit is the start of its target.
        unsafe { &*(self.header.link.unit as *const CallTarget<L>) }
    }

    /// Starts a `break`, a `return` or the like: return the result as an `Err`. `signal` is any
    /// number but zero, and a node of the same function must [`catch`](Frame::catch) it.
    #[inline(always)]
    pub fn unwind(&self, signal: u64) -> Unwind {
        self.header.signal.set(signal);
        Unwind
    }

    /// After an `Err`: whether it is this signal, in which case the unwinding is over.
    #[inline(always)]
    pub fn catch(&self, signal: u64) -> bool {
        if self.signal() != signal {
            return false;
        }
        self.header.signal.set(0);
        true
    }

    /// After an `Err`: the signal, or zero for an error or a termination.
    #[inline(always)]
    pub fn signal(&self) -> u64 {
        self.header.signal.get()
    }

    /// Like [`Frame::signal`], and clears it. Code that cleans up takes the signal first, and passes
    /// it to [`Frame::unwind`] afterwards.
    #[inline(always)]
    pub fn take_signal(&self) -> u64 {
        let signal = self.signal();
        self.header.signal.set(0);
        signal
    }

    /// Records how far this call has come, for the stack walker. Do it before a call or an error; in
    /// compiled code it costs nothing. [`Language::locate`] says what the number means.
    #[inline(always)]
    pub fn set_site(&self, site: u64) {
        self.header.site.set(site);
    }

    /// What [`Frame::set_site`] last recorded, or zero.
    #[inline(always)]
    pub fn site(&self) -> u64 {
        self.header.site.get()
    }

    #[inline(always)]
    fn slot_cell(&self, slot: u32) -> &Cell<L::Value> {
        assert!((slot as usize) < self.header.slot_count, "no such slot");
        // SAFETY: the module's invariant, and the check above.
        unsafe {
            let slots = (self as *const Frame<L>).add(1) as *const Cell<L::Value>;
            &*slots.add(slot as usize)
        }
    }
}
