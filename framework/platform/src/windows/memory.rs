//! Reservations of address space, and the pages that are committed in them.
//!
//! A committed page counts against the system's limit at once, but takes memory only when it is written.

use crate::memory::Advice;
use std::alloc::{Layout, handle_alloc_error};
use std::io;
use std::ops::Range;
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};
use windows_sys::Win32::System::SystemInformation::{
    GetSystemInfo, GlobalMemoryStatusEx, MEMORYSTATUSEX, SYSTEM_INFO,
};

/// The start of some address space, which can be given back only as a whole. The default is none.
#[derive(Default)]
pub(super) struct Reservation(pub usize);

impl Reservation {
    pub fn new(bytes: usize) -> io::Result<Reservation> {
        // SAFETY: the system chooses an address that nothing else uses.
        match unsafe { VirtualAlloc(std::ptr::null(), bytes, MEM_RESERVE, PAGE_READWRITE) }.addr() {
            0 => Err(io::Error::last_os_error()),
            start => Ok(Reservation(start)),
        }
    }

    /// # Safety
    /// The pages are its own, and not committed.
    pub unsafe fn commit(&self, pages: Range<usize>, protection: u32) -> io::Result<()> {
        // SAFETY: the caller's promise.
        let start = unsafe { VirtualAlloc(pages.start as _, pages.len(), MEM_COMMIT, protection) };
        super::check((!start.is_null()).into())
    }

    /// # Safety
    /// The pages are its own, and nothing in them is in use.
    unsafe fn decommit(&self, pages: Range<usize>) -> bool {
        // SAFETY: the caller's promise.
        unsafe { VirtualFree(pages.start as _, pages.len(), MEM_DECOMMIT) != 0 }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.0 != 0 {
            // SAFETY: whoever used the pages did so through the owner of this.
            unsafe { VirtualFree(self.0 as _, 0, MEM_RELEASE) };
        }
    }
}

/// The committed pages of a reservation, which may be larger so that they are aligned.
#[derive(Default)]
pub struct Mapping {
    reservation: Reservation,
    pages: Range<usize>,
}

impl Mapping {
    pub fn new(bytes: usize, alignment: usize) -> io::Result<Mapping> {
        let padding = alignment - crate::memory::page_bytes();
        let reservation = Reservation::new(bytes.saturating_add(padding))?;
        let start = reservation.0.next_multiple_of(alignment);
        let pages = start..start + bytes;
        // SAFETY: the padding leaves room for them in the fresh reservation.
        unsafe { reservation.commit(pages.clone(), PAGE_READWRITE)? };
        Ok(Mapping { reservation, pages })
    }

    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.pages.clone()
    }

    /// Gives back the memory from `start` on. Its address space goes with the rest.
    pub fn truncate(&mut self, start: usize) {
        let end = std::mem::replace(&mut self.pages.end, start);
        // SAFETY: the pages were the mapping's, whose owner has given them up.
        unsafe { self.reservation.decommit(start..end) };
    }

    pub fn advise(&self, _: Range<usize>, _: Advice) {}

    /// Returns whether the pages now read as zero.
    ///
    /// # Safety
    /// They are its own, and nothing in them is in use.
    pub unsafe fn release(&self, pages: Range<usize>) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            let is_released = self.reservation.decommit(pages.clone());
            // Only the rest of the system can have taken what was just given back. The owner could not
            // go on with pages that fault, so this ends as an allocation of Rust's own would.
            if is_released && (self.reservation.commit(pages.clone(), PAGE_READWRITE)).is_err() {
                handle_alloc_error(Layout::from_size_align_unchecked(pages.len(), 1));
            }
            is_released
        }
    }
}

pub fn page_bytes() -> usize {
    let mut information = SYSTEM_INFO::default();
    // SAFETY: the pointer is to a live local.
    unsafe { GetSystemInfo(&mut information) };
    information.dwPageSize as usize
}

pub fn physical_memory() -> usize {
    let mut status = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..MEMORYSTATUSEX::default()
    };
    // SAFETY: the pointer is to a live local, which states its size.
    match unsafe { GlobalMemoryStatusEx(&mut status) } {
        0 => usize::MAX,
        _ => status.ullTotalPhys as usize,
    }
}

pub fn address_space_limit() -> Option<usize> {
    None
}
