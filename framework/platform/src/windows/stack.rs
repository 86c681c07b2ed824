//! A stack that the system grows as it does a thread's own, so that an idle one commits little.
//!
//! Guard pages lie just below the committed part. When one is touched, the system commits more, provided
//! that the thread's environment block describes this stack. The unwinder needs that description too.
//!
//! Invariant: the committed part never shrinks. So frames can be copied back to where they once were.

use super::memory::Reservation;
use crate::memory::page_bytes;
use std::cell::Cell;
use std::io;
use std::ops::Range;
use windows_sys::Win32::System::Memory::{
    MEM_RESET, PAGE_GUARD, PAGE_READWRITE, VirtualAlloc, VirtualUnlock,
};

/// What is committed at first.
const FIRST_BYTES: usize = 16 << 10;

/// Covers the guard pages, and the room that Rust asks for to report an overflow.
const GUARD_BYTES: usize = 32 << 10;

/// What a thread's environment block says of its stack. A switch saves and replaces it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Bounds {
    /// The list of exception handlers, which only Wine keeps on x86-64.
    pub handlers: usize,
    pub base: usize,
    /// The lowest address that is committed.
    pub limit: usize,
    pub reservation: usize,
}

pub struct Memory {
    reservation: Reservation,
    /// As of the last time that the stack was left.
    pub bounds: Cell<Bounds>,
}

impl Memory {
    pub fn reserve(bytes: usize) -> io::Result<Memory> {
        let whole = bytes.checked_next_multiple_of(page_bytes());
        let whole = whole.filter(|&it| it > FIRST_BYTES + GUARD_BYTES);
        let whole = whole.ok_or(io::ErrorKind::InvalidInput)?;
        let reservation = Reservation::new(whole)?;
        let base = reservation.0 + whole;
        let limit = base - FIRST_BYTES;
        // SAFETY: both ranges lie in the fresh reservation.
        unsafe {
            reservation.commit(limit..base, PAGE_READWRITE)?;
            reservation.commit(limit - GUARD_BYTES..limit, PAGE_READWRITE | PAGE_GUARD)?;
        }
        let bounds = Cell::new(Bounds {
            handlers: usize::MAX,
            base,
            limit,
            reservation: reservation.0,
        });
        Ok(Memory {
            reservation,
            bounds,
        })
    }

    pub fn start(&self) -> usize {
        self.reservation.0
    }

    /// # Safety
    /// Nothing in the pages is in use.
    pub unsafe fn release(&self, pages: Range<usize>) {
        let (running, own) = (crate::processor::running_bounds(), self.bounds.get());
        let limit = match running.base == own.base {
            true => running.limit,
            false => own.limit,
        };
        if limit < pages.end {
            let pages = pages.start.max(limit)..pages.end;
            // SAFETY: the pages are committed, and stay so; and the caller's promise.
            unsafe {
                VirtualAlloc(pages.start as _, pages.len(), MEM_RESET, PAGE_READWRITE);
                // Unlocking pages that are not locked takes them out of the working set.
                VirtualUnlock(pages.start as _, pages.len());
            }
        }
    }
}
