//! Anonymous mappings, and the limits on them.

use crate::memory::Advice;
use std::io;
use std::ops::Range;

const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
const WRITABLE: i32 = libc::PROT_READ | libc::PROT_WRITE;

/// Whole pages, which are unmapped when it is dropped.
#[derive(Default)]
pub struct Mapping {
    start: usize,
    end: usize,
}

impl Mapping {
    /// It maps more than `bytes` and keeps the highest part. Linux places each mapping just below the
    /// last, so they touch, and count as one towards the limit on mappings.
    pub fn new(bytes: usize, alignment: usize) -> io::Result<Mapping> {
        let padded = bytes.saturating_add(alignment - crate::memory::page_bytes());
        // SAFETY: the kernel chooses an address that nothing else uses.
        let low = unsafe { libc::mmap(std::ptr::null_mut(), padded, WRITABLE, ANONYMOUS, -1, 0) };
        if low == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let (low, high) = (low as usize, low as usize + padded);
        let start = (high - bytes) / alignment * alignment;
        let part = |start, end| Mapping { start, end };
        drop([part(low, start), part(start + bytes, high)]);
        Ok(part(start, start + bytes))
    }

    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// Unmaps all from `start` on.
    pub fn truncate(&mut self, start: usize) {
        let end = std::mem::replace(&mut self.end, start);
        drop(Mapping { start, end });
    }

    #[cfg(target_os = "linux")]
    pub fn advise(&self, pages: Range<usize>, advice: Advice) {
        let advice = match advice {
            Advice::SmallPages => libc::MADV_NOHUGEPAGE,
            Advice::HugePages => libc::MADV_HUGEPAGE,
            Advice::Populate => libc::MADV_POPULATE_WRITE,
        };
        // SAFETY: none of these changes what the pages hold.
        unsafe { libc::madvise(pages.start as *mut _, pages.len(), advice) };
    }

    #[cfg(not(target_os = "linux"))]
    pub fn advise(&self, _: Range<usize>, _: Advice) {}

    /// Returns whether the pages now read as zero.
    ///
    /// # Safety
    /// They are its own, and nothing in them is in use.
    pub unsafe fn release(&self, pages: Range<usize>) -> bool {
        let (start, bytes) = (pages.start as *mut _, pages.len());
        // SAFETY: the caller's promise.
        unsafe {
            // Elsewhere that advice leaves the contents as they may be, so fresh pages take their place.
            match cfg!(target_os = "linux") {
                true => libc::madvise(start, bytes, libc::MADV_DONTNEED) == 0,
                false => {
                    libc::mmap(start, bytes, WRITABLE, ANONYMOUS | libc::MAP_FIXED, -1, 0) == start
                }
            }
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let bytes = self.end - self.start;
        // SAFETY: the pages are the mapping's own, and whoever used them did so through it.
        unsafe {
            // Unmapping fails if it would split a mapping, and the process has all that it may have.
            if bytes != 0 && libc::munmap(self.start as *mut _, bytes) != 0 {
                self.release(self.range());
            }
        }
    }
}

fn configured(name: i32) -> Option<usize> {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(name) }.try_into().ok()
}

pub fn page_bytes() -> usize {
    configured(libc::_SC_PAGESIZE).expect("POSIX requires a page size")
}

pub fn physical_memory() -> usize {
    let bytes = configured(libc::_SC_PHYS_PAGES).map_or(usize::MAX, |pages| pages * page_bytes());
    #[cfg(target_os = "linux")]
    let bytes = super::cgroup::memory_limit().map_or(bytes, |limit| limit.min(bytes));
    bytes
}

pub fn address_space_limit() -> Option<usize> {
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
