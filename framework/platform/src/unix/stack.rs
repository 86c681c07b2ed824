//! A stack is a mapping like any other, of which the system needs to know nothing.

use crate::memory::{Region, page_bytes};
use std::io;
use std::ops::Range;

pub struct Memory(Region);

impl Memory {
    pub fn reserve(bytes: usize) -> io::Result<Memory> {
        let region = Region::reserve(bytes)?;
        // SAFETY: the page is the region's own, and no reference to its bytes is ever made.
        match unsafe { libc::mprotect(region.start() as *mut _, page_bytes(), libc::PROT_NONE) } {
            0 => Ok(Memory(region)),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub fn start(&self) -> usize {
        self.0.start()
    }

    /// # Safety
    /// Nothing in the pages is in use.
    pub unsafe fn release(&self, pages: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { self.0.release(pages) };
    }
}
