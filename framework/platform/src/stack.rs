//! Stacks other than the one that a thread starts with.

use crate::memory::pages_within;
use crate::system::stack as system;
use std::io;

/// Memory to run on. It is taken as it is used, and a page that faults lies below it.
pub struct Stack {
    pub(crate) memory: system::Memory,
    pub(crate) base: usize,
}

impl Stack {
    /// So many bytes, a multiple of 16, with the page that faults among them.
    pub fn reserve(bytes: usize) -> io::Result<Stack> {
        let memory = system::Memory::reserve(bytes)?;
        let base = memory.start() + bytes;
        Ok(Stack { memory, base })
    }

    /// The highest address. The stack grows down from here.
    #[inline(always)]
    pub fn base(&self) -> usize {
        self.base
    }

    /// Gives back the memory below `address`. What it holds afterwards is unspecified.
    ///
    /// # Safety
    /// Nothing below `address` is in use.
    pub unsafe fn release_below(&self, address: usize) {
        assert!(address <= self.base);
        let pages = pages_within(&(self.memory.start() + 1..address));
        // SAFETY: the pages are the stack's own, without the lowest; and the caller's promise.
        unsafe { self.memory.release(pages) };
    }
}
