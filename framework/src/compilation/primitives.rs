//! The instructions of lifted code from which polls, profiles, frames and calls are built. The bodies
//! here are what the interpreter runs. Each has the hidden parameter `held`, and passes such a list
//! to its closures.
//!
//! Invariant: an interpreted frame is on `Machine::top`'s chain for exactly as long as it exists.
#![allow(unsafe_code)]

use super::hook::{FrameHeader, Link, Machine, Unit, Words};
use crate::call::interpret_call;
use crate::engine::overflow_stack;
use crate::execution::frame::Frame;
use crate::guest::language::Language;
use crate::guest::value::Unwind;
use crate::heap::HeapState;
use crate::lifted::raw::cast;
use crate::stack::{Held, has_room_for, stack_pointer, with_scratch, without_region};
use perigord_macros::lift;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;

/// Frames up to this size lie in the Rust frame of their call, which is faster than scratch space.
const INLINE_SLOTS: usize = 12;

/// Slots are zeroed this many at a time.
const SLOT_GROUP: usize = 4;

#[inline(always)]
fn is_below_limit() -> bool {
    stack_pointer()
        < HeapState::current()
            .machine
            .stack_limit
            .load(Ordering::Relaxed)
}

/// `Inst::Poll` at `PollSite::Explicit`.
#[lift(intrinsic = PollExplicit)]
#[inline(always)]
pub(crate) fn poll_due() -> bool {
    is_below_limit()
}

/// `Inst::Poll` at `PollSite::Loop`.
#[lift(intrinsic = PollLoop)]
#[inline(always)]
pub(crate) fn poll_due_in_loop() -> bool {
    is_below_limit()
}

/// `Inst::Poll` at `PollSite::Entry`.
#[lift(intrinsic = PollEntry)]
#[inline(always)]
pub(crate) fn poll_due_at_entry() -> bool {
    is_below_limit()
}

/// `Inst::InTier` for `Tier::First`.
#[lift(intrinsic = InFirstTier)]
#[inline(always)]
pub(crate) fn in_first_tier() -> bool {
    false
}

/// What `flag` held when the code was compiled, or else what it holds now. Changing it discards no
/// code, so either answer must be right at any time.
#[lift]
#[inline(always)]
pub(crate) fn when_compiled(flag: &Cell<bool>) -> bool {
    // SAFETY: a `Cell` is its content. As a plain `bool` it folds, and the borrow ends at once.
    unsafe { *cast::<Cell<bool>, bool>(flag) }
}

/// `Inst::LoopKey`.
#[lift(intrinsic = LoopKey)]
#[inline(always)]
pub(crate) fn is_specialized_for(key: u64, unit: &Unit) -> bool {
    let _ = (key, unit);
    false
}

/// `Inst::Rarely`.
#[lift(intrinsic = Rarely)]
#[inline(always)]
pub(crate) fn rarely() {}

/// `Inst::Profile`.
#[lift(intrinsic = Profile)]
#[inline(always)]
pub(crate) fn count_branch(condition: bool, counts: &[Cell<u32>; 2]) -> bool {
    let bump = |count: &Cell<u32>| count.set(count.get().saturating_add(1));
    if condition {
        bump(&counts[1]);
    } else {
        bump(&counts[0]);
    }
    condition
}

/// `Inst::CallGuest`.
///
/// # Safety
/// `unit` is that of a `CallTarget<L>`.
#[lift(intrinsic = CallGuest)]
#[inline(always)]
pub(crate) unsafe fn call_guest<L: Language>(
    unit: &Unit,
    site: Option<&Cell<u32>>,
    arguments: &[L::Value],
) -> Result<L::Value, Unwind> {
    if let Some(calls) = site {
        calls.set(calls.get().saturating_add(1));
    }
    // SAFETY: the caller's promise.
    unsafe { interpret_call::<L>(unit, arguments, held) }
}

/// `Inst::EnterFrame`, then `body`, then `Inst::LeaveFrame`.
///
/// # Safety
/// `unit` is that of a `CallTarget<L>`.
#[lift(intrinsic = EnterFrame)]
#[inline(always)]
pub(crate) unsafe fn with_frame<L: Language>(
    unit: &Unit,
    arguments: &[L::Value],
    body: impl FnOnce(&Frame<L>) -> Result<L::Value, Unwind>,
) -> Result<L::Value, Unwind> {
    #[repr(C)]
    struct InlineFrame(
        FrameHeader,
        [[Words; SLOT_GROUP]; INLINE_SLOTS / SLOT_GROUP],
    );

    let body = |frame: &Frame<L>| body(frame, held);
    let slots = unit.slot_count as usize;
    if slots > INLINE_SLOTS {
        // SAFETY: the caller's promise.
        return unsafe { with_large_frame(unit, arguments, body, held) };
    }
    let mut memory = MaybeUninit::<InlineFrame>::uninit();
    let frame = memory.as_mut_ptr();
    // SAFETY: the groups that cover `slots` lie within `memory`; and the caller's promise.
    unsafe {
        // A constant number of tests keeps this from becoming a call of `memset`.
        for group in 0..INLINE_SLOTS / SLOT_GROUP {
            if group == 0 || slots > group * SLOT_GROUP {
                (&raw mut (*frame).1[group]).write([[0; 2]; SLOT_GROUP]);
            }
        }
        activate(frame.cast(), unit, arguments, body)
    }
}

#[inline(never)]
unsafe fn with_large_frame<L: Language>(
    unit: &Unit,
    arguments: &[L::Value],
    body: impl FnOnce(&Frame<L>) -> Result<L::Value, Unwind>,
    held: Held,
) -> Result<L::Value, Unwind> {
    const HEADER_WORDS: usize = size_of::<FrameHeader>() / 8;
    let words = HEADER_WORDS + 2 * unit.slot_count as usize;
    if !has_room_for(words) {
        return Err(without_region(held, overflow_stack));
    }
    with_scratch(words, |words| {
        words[HEADER_WORDS..].fill(MaybeUninit::new(0));
        // SAFETY: there is room for the header, and the slots are zeroed; and the caller's promise.
        unsafe { activate(words.as_mut_ptr().cast(), unit, arguments, body) }
    })
}

/// Writes the header before zeroed slots, and links it while `body` runs.
#[inline(always)]
unsafe fn activate<L: Language>(
    header: *mut FrameHeader,
    unit: &Unit,
    arguments: &[L::Value],
    body: impl FnOnce(&Frame<L>) -> Result<L::Value, Unwind>,
) -> Result<L::Value, Unwind> {
    struct Unlink<'a>(&'a Machine, *const Link);
    impl Drop for Unlink<'_> {
        #[inline(always)]
        fn drop(&mut self) {
            self.0.top.set(self.1);
        }
    }
    let machine = &HeapState::current().machine;
    let previous = machine.top.get();
    let contents = FrameHeader {
        link: Link { previous, unit },
        arguments: arguments.as_ptr().cast(),
        argument_count: arguments.len(),
        slot_count: unit.slot_count as usize,
        signal: Cell::new(0),
        site: Cell::new(0),
        taken: Cell::new(0),
    };
    // SAFETY: the callers provide the memory.
    let frame = unsafe {
        header.write(contents);
        &*header.cast::<Frame<L>>()
    };
    machine.top.set(header.cast());
    let _unlink = Unlink(machine, previous);
    body(frame)
}
