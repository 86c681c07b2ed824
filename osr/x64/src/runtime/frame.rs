//! Reading stopped frames of generated code.
//!
//! Invariant: a stopped frame has made a call, so its return address lies just below its stack
//! pointer. If that call was a trap, its registers lie below that, as `stubs` saved them.
#![allow(unsafe_code)]

use super::stubs::{FLOAT_REGISTERS, SAVED_BYTES};
use perigord_backend::{Location, Place, Size, StoppedFrame};

/// A frame of generated code that is waiting for a call or a trap to return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Its `rsp`.
    pub(super) stack_pointer: usize,
    /// Its `rbp`.
    pub(super) base: usize,
    /// Where it will go on.
    pub(super) return_address: usize,
    /// How far its memory has been moved from those addresses, wrapping.
    pub(super) shift: usize,
}

impl StoppedFrame for Frame {
    #[inline]
    fn stack_pointer(&self) -> usize {
        self.stack_pointer
    }

    #[inline]
    fn base(&self) -> usize {
        self.base
    }

    #[inline]
    fn return_address(&self) -> usize {
        self.return_address
    }

    #[inline]
    unsafe fn read(&self, location: Location) -> u64 {
        let saved = self.stack_pointer - 16 - SAVED_BYTES;
        // SAFETY: a recorded slot lies in the frame. A register is read only in a trap, where the
        // stub has saved it.
        let load =
            |address: usize| unsafe { (address.wrapping_add(self.shift) as *const u64).read() };
        let word = match location.place {
            Place::Register(number) => load(saved + 8 * usize::from(number)),
            Place::FloatRegister(number) => load(saved + FLOAT_REGISTERS + 8 * usize::from(number)),
            Place::Slot(offset) => load(self.base.wrapping_add_signed(offset as isize)),
            Place::Base => self.base as u64,
            Place::Zero => 0,
        };
        let word = match location.kind.size {
            Size::Half => u64::from(word as u32),
            Size::Full => word,
        };
        word.wrapping_add_signed(location.addend.into())
    }

    #[inline]
    fn caller_stack_pointer(&self) -> usize {
        self.base + 16
    }

    /// The entry stub keeps the count on top of its own frame.
    #[inline]
    unsafe fn entry_count(&self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { (self.caller_stack_pointer().wrapping_add(self.shift) as *const usize).read() }
    }
}

/// Where a frame with this stack pointer has the return address of its call.
#[inline]
pub fn return_address_slot(stack_pointer: usize) -> usize {
    stack_pointer.wrapping_sub(8)
}

/// # Safety
/// As for [`Backend::frames`](perigord_backend::Backend::frames).
pub unsafe fn frames<C>(
    exit_sp: usize,
    shift: usize,
    mut frame_size: impl FnMut(usize) -> Option<(u32, C)>,
) -> impl Iterator<Item = (Frame, C)> {
    let mut stack_pointer = exit_sp;
    std::iter::from_fn(move || {
        // SAFETY: `stack_pointer` is that of a stopped frame or of `enter`, both in a call.
        let return_address = unsafe {
            (return_address_slot(stack_pointer).wrapping_add(shift) as *const usize).read()
        };
        let (size, code) = frame_size(return_address)?;
        let base = stack_pointer + size as usize;
        let frame = Frame {
            stack_pointer,
            base,
            return_address,
            shift,
        };
        stack_pointer = frame.caller_stack_pointer();
        Some((frame, code))
    })
}
