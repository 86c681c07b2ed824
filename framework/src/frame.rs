//! Frames: the locals of one guest call.
//!
//! Invariant: a `Frame<L>` is the header of a live activation of a `CallTarget<L>`. Its slots follow
//! it, and they and its arguments hold values of `L`.
#![allow(unsafe_code)]

use crate::hook::{FrameHeader, Words};
use crate::lifted::raw::{cast, slice};
use crate::{CallTarget, GuestValue, Language, Unwind, boundary, in_compiled_code, lift};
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
        self.place(slot).get()
    }

    /// Writes a slot.
    ///
    /// # Panics
    /// If the function's [`FrameDescriptor`](crate::FrameDescriptor) has no such slot.
    #[inline(always)]
    pub fn set(&self, slot: u32, value: L::Value) {
        let place = self.place(slot);
        if in_compiled_code() {
            place.set(value);
        } else {
            write_both_words(place, value);
        }
    }

    /// The values that the caller passed.
    #[inline(always)]
    pub fn arguments(&self) -> &[L::Value] {
        let first = self.header.arguments as *const L::Value;
        // SAFETY: the module's invariant.
        unsafe { slice(first, self.header.argument_count) }
    }

    /// One argument, or the value type's first variant if the caller passed fewer.
    #[inline(always)]
    pub fn argument(&self, index: usize) -> L::Value {
        match self.arguments().get(index) {
            Some(value) => *value,
            None => <L::Value as GuestValue>::ZERO,
        }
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
    fn place(&self, slot: u32) -> &Cell<L::Value> {
        assert!((slot as usize) < self.header.slot_count, "no such slot");
        // SAFETY: the module's invariant, and the check above.
        unsafe {
            let slots = (self as *const Frame<L>).add(1) as *const Cell<L::Value>;
            &*slots.add(slot as usize)
        }
    }
}

/// Rust leaves the payload of a variant without fields as it was. A stale reference there would keep
/// its object alive, since frames are scanned conservatively.
#[boundary(writes)]
#[inline(always)]
fn write_both_words<V: GuestValue>(place: &Cell<V>, value: V) {
    // SAFETY: the words of a guest value are its bytes.
    unsafe { place.as_ptr().cast::<Words>().write(value.to_words()) }
}
