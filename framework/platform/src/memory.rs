//! Address space, and how much memory there is.
//!
//! Invariant: a [`Region`] is private, readable and writable, and consists of whole pages. It takes
//! memory only where it has been written, and reads as zero elsewhere.

use crate::system::memory::{self as system, Mapping};
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

/// Where the system puts heaps, stacks and code, as far as that is known. It is for display alone.
pub const USUAL_ADDRESSES: Range<u64> = match cfg!(all(target_os = "linux", target_arch = "x86_64"))
{
    true => 0x5500_0000_0000..0x7FFF_FFFF_F000,
    false => 0x1_0000_1000..0xFFFF_FFFF_F000,
};

/// The address space that glibc reserves for four threads that call `malloc`.
pub(crate) const MALLOC_ARENA_BYTES: usize = 256 << 20;

/// The part of a limit on address space that is left to `malloc`.
pub fn malloc_share(limit: usize) -> usize {
    MALLOC_ARENA_BYTES.min(limit / 4)
}

/// The size of a page of memory.
pub fn page_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    *BYTES.get_or_init(system::page_bytes)
}

/// The size of the machine's memory, or of the part that the process is confined to.
pub fn physical_memory() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    *BYTES.get_or_init(system::physical_memory)
}

/// How much address space the process may map, if that is limited.
pub fn address_space_limit() -> Option<usize> {
    system::address_space_limit()
}

/// How large a stack may be that is wanted this large. Under a limit on address space, each takes
/// at most a sixteenth, so that the few stacks of a process leave most of it to the heap.
pub fn affordable_stack_bytes(wanted: usize) -> usize {
    let share = address_space_limit().map_or(usize::MAX, |limit| limit / 16);
    wanted.min(share).next_multiple_of(page_bytes())
}

/// The whole pages within `range`. If there are none, an empty range within it.
pub(crate) fn pages_within(range: &Range<usize>) -> Range<usize> {
    let start = range.start.next_multiple_of(page_bytes()).min(range.end);
    start..(range.end - range.end % page_bytes()).max(start)
}

/// `bytes`, rounded up to whole pages.
fn in_pages(bytes: usize) -> io::Result<usize> {
    let rounded = bytes.checked_next_multiple_of(page_bytes());
    rounded.ok_or_else(|| io::ErrorKind::OutOfMemory.into())
}

/// What may make a region faster. None changes what it holds, and a system may ignore any.
#[derive(Clone, Copy)]
pub(crate) enum Advice {
    SmallPages,
    HugePages,
    Populate,
}

/// A range of address space, unmapped when dropped. The default is empty.
#[derive(Default)]
pub struct Region(pub(crate) Mapping);

impl Region {
    /// At least so many bytes.
    pub fn reserve(bytes: usize) -> io::Result<Region> {
        Region::reserve_aligned(bytes, page_bytes())
    }

    /// At least so many bytes, from a multiple of `alignment`, which is whole pages.
    pub fn reserve_aligned(bytes: usize, alignment: usize) -> io::Result<Region> {
        let region = Region(Mapping::new(in_pages(bytes)?, alignment)?);
        region.prefer_small_pages();
        Ok(region)
    }

    /// Its lowest address.
    #[inline]
    pub fn start(&self) -> usize {
        self.range().start
    }

    /// Its addresses.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.0.range()
    }

    /// Gives up the last `bytes`, which are whole pages, and returns the rest if there is any.
    pub fn shorten(mut self, bytes: usize) -> Option<Region> {
        let kept = self.range().len().checked_sub(bytes).filter(|&it| it > 0)?;
        self.0.truncate(self.start() + kept);
        Some(self)
    }

    fn assert_holds(&self, range: &Range<usize>) {
        assert!(self.start() <= range.start && range.end <= self.range().end);
    }

    pub(crate) fn prefer_small_pages(&self) {
        self.0.advise(self.range(), Advice::SmallPages);
    }

    /// Has it take huge pages, where the system has them.
    pub fn prefer_huge_pages(&self) {
        self.0.advise(self.range(), Advice::HugePages);
    }

    /// Takes the memory of `range` at once, which costs less than a fault for each page.
    pub fn populate(&self, range: Range<usize>) {
        self.assert_holds(&range);
        self.0.advise(pages_within(&range), Advice::Populate);
    }

    /// Gives the memory of `range` back. Returns whether it did, in which case all of it reads as
    /// zero. It need not be whole pages: the rest of a page that it shares keeps its contents.
    ///
    /// # Safety
    /// Nothing in `range` is in use.
    pub unsafe fn release(&self, range: Range<usize>) -> bool {
        self.assert_holds(&range);
        let pages = pages_within(&range);
        // SAFETY: the range is the region's own, and the caller's promise.
        unsafe {
            for end in [range.start..pages.start, pages.end..range.end] {
                (end.start as *mut u8).write_bytes(0, end.len());
            }
            pages.is_empty() || self.0.release(pages)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes_of(region: &mut Region) -> &mut [u8] {
        // SAFETY: the module's invariant, and the region is borrowed for as long.
        unsafe { std::slice::from_raw_parts_mut(region.start() as *mut u8, region.range().len()) }
    }

    #[test]
    fn a_release_zeroes_its_range_and_nothing_else() {
        let page = page_bytes();
        let mut region = Region::reserve(4 * page).unwrap();
        for part in [page..3 * page, 8..3 * page + 8, 8..16, page - 8..page + 8] {
            bytes_of(&mut region).fill(1);
            let start = region.start();
            // SAFETY: nothing borrows the bytes.
            assert!(unsafe { region.release(start + part.start..start + part.end) });
            let is_right = |(at, &byte)| byte == u8::from(!part.contains(&at));
            assert!(bytes_of(&mut region).iter().enumerate().all(is_right));
        }
    }

    #[test]
    fn an_aligned_region_is_whole_pages_and_can_be_shortened() {
        let (page, alignment) = (page_bytes(), 4 << 20);
        let mut region = Region::reserve_aligned(2 * page + 1, alignment).unwrap();
        assert_eq!(region.start() % alignment, 0);
        assert_eq!(bytes_of(&mut region), vec![0; 3 * page]);
        bytes_of(&mut region).fill(1);
        let mut rest = region.shorten(2 * page).unwrap();
        assert_eq!(bytes_of(&mut rest), vec![1; page]);
        assert!(rest.shorten(page).is_none());
    }

    #[test]
    fn more_than_there_is_gets_an_error() {
        for bytes in [1 << 62, usize::MAX - page_bytes(), usize::MAX] {
            assert!(Region::reserve_aligned(bytes, 4 << 20).is_err());
        }
    }
}
