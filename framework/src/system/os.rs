//! Memory and the standard files, as the operating system and the processor provide them. This is
//! x86-64 Linux.
//!
//! Invariant: a [`Region`] is private, readable and writable. It takes memory only where it has been
//! written, and reads as zero elsewhere.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::FromRawFd;

pub(crate) const PAGE_BYTES: usize = 4096;

/// A range of address space, unmapped when dropped. The default is empty.
#[derive(Default)]
pub(crate) struct Region {
    start: usize,
    end: usize,
}

impl Region {
    pub fn reserve(bytes: usize) -> io::Result<Region> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the kernel chooses an address that nothing else uses.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = start as usize;
        let end = start + bytes.next_multiple_of(PAGE_BYTES);
        let region = Region { start, end };
        region.prefer_small_pages();
        Ok(region)
    }

    /// Whole pages that start at a multiple of `alignment`.
    ///
    /// It maps more than that and keeps the highest part. The kernel places each mapping just below
    /// the last, so the regions touch, and count as one towards the limit on mappings.
    pub fn reserve_aligned(bytes: usize, alignment: usize) -> io::Result<Region> {
        let padded = ManuallyDrop::new(Region::reserve(
            bytes.saturating_add(alignment - PAGE_BYTES),
        )?);
        let start = (padded.end - bytes) / alignment * alignment;
        let part = |start, end| Region { start, end };
        drop([part(padded.start, start), part(start + bytes, padded.end)]);
        Ok(part(start, start + bytes))
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// Unmaps the last `bytes`, which are whole pages, and returns the rest if there is any.
    pub fn shorten(mut self, bytes: usize) -> Option<Region> {
        let rest = self.start..self.end.saturating_sub(bytes).max(self.start);
        self.start = rest.end;
        (!rest.is_empty()).then(|| Region {
            start: rest.start,
            end: rest.end,
        })
    }

    /// Returns whether the kernel took the advice.
    ///
    /// # Safety
    /// If the advice changes what the pages hold, nothing in `range` is in use.
    unsafe fn advise(&self, range: Range<usize>, advice: i32) -> bool {
        assert!(self.start <= range.start && range.end <= self.end);
        // SAFETY: the pages are the region's own, and the caller's promise.
        unsafe { libc::madvise(range.start as *mut _, range.len(), advice) == 0 }
    }

    /// Gives advice about speed alone, which a kernel may not know.
    fn hint(&self, range: Range<usize>, advice: i32) {
        // SAFETY: each caller's advice leaves the contents of the pages as they are.
        unsafe { self.advise(range, advice) };
    }

    pub fn prefer_small_pages(&self) {
        self.hint(self.range(), libc::MADV_NOHUGEPAGE);
    }

    pub fn prefer_huge_pages(&self) {
        self.hint(self.range(), libc::MADV_HUGEPAGE);
    }

    /// Takes the memory of `range` at once, which costs less than a fault for each page.
    pub fn populate(&self, range: Range<usize>) {
        self.hint(range, libc::MADV_POPULATE_WRITE);
    }

    /// Makes the lowest page fault when it is touched.
    pub fn guard_first_page(&self) -> io::Result<()> {
        // SAFETY: the page is the region's own, and no reference to its bytes is ever made.
        match unsafe { libc::mprotect(self.start as *mut _, PAGE_BYTES, libc::PROT_NONE) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Gives whole pages back. Returns whether it did, in which case they read as zero.
    ///
    /// # Safety
    /// Nothing in `range` is in use.
    pub unsafe fn release(&self, range: Range<usize>) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.advise(range, libc::MADV_DONTNEED) }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let bytes = self.end - self.start;
        // SAFETY: the pages are the region's own, and whoever used them did so through it.
        unsafe {
            // Unmapping fails if it would split a mapping, and the process has all that it may have.
            if bytes != 0 && libc::munmap(self.start as *mut _, bytes) != 0 {
                self.release(self.range());
            }
        }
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

/// The address space that glibc reserves for four threads that call `malloc`.
pub(crate) const MALLOC_ARENA_BYTES: usize = 256 << 20;

/// Has new threads share the arenas that `malloc` has already, if their own would take more than a
/// quarter of the address space that the process may map.
pub(crate) fn ration_malloc_arenas() {
    if address_space_limit().is_some_and(|limit| limit / 4 < MALLOC_ARENA_BYTES) {
        // SAFETY: glibc sets the parameter under its own lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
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
