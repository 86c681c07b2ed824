//! Memory and the standard files, as the operating system and the processor provide them. This is
//! x86-64 Linux.
//!
//! Invariant: a [`Region`] is private, readable and writable. It takes memory only where it has been
//! written, and reads as zero elsewhere.
#![allow(unsafe_code)]

use memmap2::{Advice, MmapMut, MmapOptions, UncheckedAdvice};
use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::FromRawFd;

pub(crate) const PAGE_BYTES: usize = 4096;
pub(crate) const HUGE_PAGE_BYTES: usize = 2 << 20;

/// A range of address space, unmapped when dropped.
pub(crate) struct Region {
    map: MmapMut,
    start: usize,
}

impl Region {
    pub fn reserve(bytes: usize) -> io::Result<Region> {
        let mut map = MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?;
        // Advice is a hint, which a kernel without huge pages refuses.
        let _ = map.advise(Advice::NoHugePage);
        let start = map.as_mut_ptr() as usize;
        Ok(Region { map, start })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn prefer_huge_pages(&self, range: Range<usize>) {
        let offset = range.start - self.start;
        let _ = self.map.advise_range(Advice::HugePage, offset, range.len());
    }

    /// Takes the memory of `range` at once, which costs less than a fault for each page.
    pub fn populate(&self, range: Range<usize>) {
        let offset = range.start - self.start;
        let _ = self
            .map
            .advise_range(Advice::PopulateWrite, offset, range.len());
    }

    /// Makes the lowest page fault when it is touched.
    pub fn guard_first_page(&self) -> io::Result<()> {
        // SAFETY: the page is the region's own, and no reference to its bytes is ever made.
        match unsafe { libc::mprotect(self.start as *mut _, PAGE_BYTES, libc::PROT_NONE) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Likewise for the page at `address`, without splitting the mapping. Kernels before Linux 6.13
    /// cannot do that, and leave the page as it is.
    pub fn advise_guard_page(&self, address: usize) {
        const MADV_GUARD_INSTALL: i32 = 102;
        assert!(address.wrapping_sub(self.start) < self.map.len());
        // SAFETY: the page is the region's own, and no reference to its bytes is ever made.
        unsafe { libc::madvise(address as *mut _, PAGE_BYTES, MADV_GUARD_INSTALL) };
    }

    /// Gives whole pages back. Returns whether it did, in which case they read as zero.
    ///
    /// # Safety
    /// Nothing in `range` is in use.
    pub unsafe fn release(&self, range: Range<usize>) -> bool {
        let (advice, offset) = (UncheckedAdvice::DontNeed, range.start - self.start);
        // SAFETY: the caller's promise.
        unsafe { self.map.unchecked_advise_range(advice, offset, range.len()) }.is_ok()
    }
}

/// The size of the machine's memory.
pub(crate) fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    usize::try_from(pages).map_or(usize::MAX, |pages| pages * PAGE_BYTES)
}

/// How much address space the process may map, if that is limited.
pub(crate) fn address_space_limit() -> Option<usize> {
    let limit_of = |resource| {
        let mut limit = libc::rlimit {
            rlim_cur: libc::RLIM_INFINITY,
            rlim_max: libc::RLIM_INFINITY,
        };
        // SAFETY: the pointer is to a live `rlimit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur
    };
    // Private writable mappings count towards the limit on data too.
    let limit = limit_of(libc::RLIMIT_AS).min(limit_of(libc::RLIMIT_DATA));
    (limit != libc::RLIM_INFINITY).then_some(limit as usize)
}

/// How large a stack may be that is wanted this large. Under a limit on address space, each takes
/// at most a sixteenth, so that the few stacks of a process leave most of it to the heap.
pub fn affordable_stack_bytes(wanted: usize) -> usize {
    let share = address_space_limit().map_or(usize::MAX, |limit| limit / 16);
    wanted.min(share).next_multiple_of(PAGE_BYTES)
}

/// Starts to fetch the cache line of `address`, which need not be mapped.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch never faults, and every x86-64 has the instruction.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) }
}

/// A standard file of the process, without the standard library's buffer.
#[derive(Clone, Copy)]
pub(crate) enum StandardFile {
    Input,
    Output,
}

impl StandardFile {
    /// Runs `operation` on it. Another process that shares the file may have made it non-blocking,
    /// so an operation that would block is tried again when the file is ready.
    #[inline]
    pub fn when_ready<R>(self, mut operation: impl FnMut(&File) -> io::Result<R>) -> io::Result<R> {
        let (fd, events) = match self {
            StandardFile::Input => (libc::STDIN_FILENO, libc::POLLIN),
            StandardFile::Output => (libc::STDOUT_FILENO, libc::POLLOUT),
        };
        // SAFETY: Rust's I/O safety takes the standard descriptors to be open, and this never
        // closes one.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(fd) });
        loop {
            match operation(&file) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            let revents = 0;
            let mut wanted = libc::pollfd {
                fd,
                events,
                revents,
            };
            // SAFETY: the pointer is to one live `pollfd`.
            if unsafe { libc::poll(&mut wanted, 1, -1) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
    }
}
